//! The page of rules.

use askama::Template;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use fixseal_vault::operations::{AddRule, ListRules, RemoveRule};
use fixseal_vault::{Action, Rule};
use serde::Deserialize;

use super::{Keeper, problem};
use crate::http::{Peer, Reply, Shared};
use crate::pages::session::{Posted, Session};
use crate::pages::text;
use crate::{Failure, Result};

#[derive(Template)]
#[template(path = "vault/rules.html")]
struct Page<'a> {
    session: &'a Session,
    rules: Vec<Rule>,
    form: &'a Wish,
    problem: Option<String>,
}

/// With an `action` it adds a rule, and without one it removes the rule `id`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Wish {
    action: Option<Action>,
    tags: String,
    models: String,
    to: String,
    id: String,
    own_token: String,
}

pub(super) async fn show(State(service): Shared, session: Session, peer: Peer) -> Reply<Response> {
    Ok(render(&Keeper::new(&service, &session, peer, "")?, &Wish::default(), None)?)
}

pub(super) async fn change(State(service): Shared, peer: Peer, Posted(session, wish): Posted<Wish>) -> Reply<Response> {
    let keeper = Keeper::new(&service, &session, peer, &wish.own_token)?;
    let changed = match wish.action {
        Some(action) => wish.rule(action).and_then(|rule| keeper.ask(AddRule(rule))),
        None => keeper.ask(RemoveRule { id: wish.id.parse().unwrap_or_default() }),
    };
    Ok(match changed {
        Ok(_) => Redirect::to("/vault/rules").into_response(),
        Err(failure) => render(&keeper, &wish, Some(failure))?,
    })
}

impl Wish {
    fn rule(&self, action: Action) -> Result<Rule> {
        let models = self.models.split(',').map(str::to_owned).collect();
        Ok(Rule { id: 0, action, tags: self.tags.parse()?, models, to: Some(self.to.clone()) })
    }

    fn has_chosen(&self, action: Action) -> bool {
        self.action.unwrap_or(Action::RequireConfirmation) == action
    }
}

fn render(keeper: &Keeper, form: &Wish, failure: Option<Failure>) -> Result<Response> {
    let page = Page {
        session: keeper.session,
        rules: keeper.ask(ListRules {})?.rules,
        form,
        problem: problem(failure.as_ref()),
    };
    Ok(keeper.page("Rules", &page, failure))
}
