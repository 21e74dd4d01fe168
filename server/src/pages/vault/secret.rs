//! One secret's page.

use askama::Template;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use fixseal_vault::operations::{Delete, ListRules, Listed, Purge, Read, Renew, Restore, Show, Update};
use fixseal_vault::{Rule, Selector, Value, Way};
use serde::Deserialize;

use super::{Keeper, address_of, hours, problem, typed, typed_value};
use crate::http::{Peer, Reply, Shared};
use crate::pages::session::{Posted, Session};
use crate::pages::text;
use crate::{Failure, Result};

#[derive(Template)]
#[template(path = "vault/secret.html")]
struct Page<'a> {
    session: &'a Session,
    listed: &'a Listed,
    rules: Vec<Rule>,
    /// Only in the answer to the form that asked for it.
    revealed: Option<Value>,
    edit: Edit,
    problem: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Which {
    name: String,
    id: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Edit {
    tags: String,
    description: String,
    domain: String,
}

#[derive(Deserialize)]
pub(super) struct Wish {
    intent: Intent,
    #[serde(default)]
    own_token: String,
    value: Option<Value>,
    #[serde(default)]
    hours: String,
    #[serde(flatten)]
    edit: Edit,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Intent {
    Reveal,
    Update,
    Renew,
    Delete,
    Restore,
    Purge,
}

pub(super) async fn show(
    State(service): Shared,
    session: Session,
    peer: Peer,
    Query(which): Query<Which>,
) -> Reply<Response> {
    Ok(render(&Keeper::new(&service, &session, peer, "")?, &which, Ok(None), None)?)
}

pub(super) async fn change(
    State(service): Shared,
    peer: Peer,
    Query(which): Query<Which>,
    Posted(session, wish): Posted<Wish>,
) -> Reply<Response> {
    let (keeper, secret) = (Keeper::new(&service, &session, peer, &wish.own_token)?, which.selector());
    let changed = match wish.intent {
        Intent::Reveal => {
            let value = keeper
                .ask(Read::one(Way::Dashboard, secret))
                .map(|mut released| released.secrets.pop().map(|it| it.value));
            return Ok(render(&keeper, &which, value, None)?);
        }
        Intent::Update => wish.update(secret).and_then(|update| keeper.ask(update)),
        Intent::Renew => hours(&wish.hours).and_then(|ttl_hours| keeper.ask(Renew { secret, ttl_hours })),
        Intent::Delete => keeper.ask(Delete(secret)),
        Intent::Restore => keeper.ask(Restore(secret)),
        Intent::Purge => keeper.ask(Purge(secret)),
    };
    Ok(match changed {
        Ok(_) if wish.intent == Intent::Purge => Redirect::to("/vault?show=deleted").into_response(),
        Ok(changed) => Redirect::to(&address_of(&changed.secret)).into_response(),
        Err(failure) => render(&keeper, &which, Err(failure), (wish.intent == Intent::Update).then_some(wish.edit))?,
    })
}

impl Which {
    fn selector(&self) -> Selector {
        Selector { id: Some(self.id.clone()), ..Selector::new(&self.name, Default::default()) }
    }
}

impl Wish {
    fn update(&self, secret: Selector) -> Result<Update> {
        Ok(Update {
            value: self.value.as_ref().and_then(typed_value),
            description: Some(typed(self.edit.description.trim())),
            tags: Some(self.edit.tags.parse()?),
            domain: Some(self.edit.domain.clone()),
            ..Update::of(secret)
        })
    }
}

fn render(keeper: &Keeper, which: &Which, outcome: Result<Option<Value>>, edit: Option<Edit>) -> Result<Response> {
    let (listed, mut rules) = (keeper.ask(Show(which.selector()))?, keeper.ask(ListRules {})?.rules);
    let secret = &listed.secret;
    rules.retain(|rule| rule.guards(&secret.tags));
    let edit = edit.unwrap_or_else(|| Edit {
        tags: secret.tags.to_string(),
        description: secret.description.clone(),
        domain: secret.domain.as_ref().map(ToString::to_string).unwrap_or_default(),
    });
    let (revealed, failure): (_, Option<Failure>) =
        outcome.map_or_else(|failure| (None, Some(failure)), |value| (value, None));
    let page =
        Page { session: keeper.session, listed: &listed, rules, revealed, edit, problem: problem(failure.as_ref()) };
    Ok(keeper.page(&secret.name, &page, failure))
}
