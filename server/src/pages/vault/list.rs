//! The list of secrets, and the form for a new one.

use askama::Template;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use fixseal_vault::operations::{Create, GetStatus, List, Listed, Status};
use fixseal_vault::{Domain, Draft, Secret, Value};
use serde::Deserialize;

use super::{Keeper, address_of, hours, problem, typed, typed_value};
use crate::http::{Peer, Reply, Shared};
use crate::pages::session::{Posted, Session};
use crate::pages::text::{self, Paging};
use crate::{Failure, Result};

const ON_A_PAGE: usize = 50;

#[derive(Template)]
#[template(path = "vault/list.html")]
struct Page<'a> {
    session: &'a Session,
    status: Status,
    filter: &'a Filter,
    secrets: &'a [Listed],
    pages: Paging,
    page_address: String,
    form: &'a Form,
    problem: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Filter {
    search: String,
    /// `deleted`, or else those in use.
    show: String,
    page: usize,
}

/// All that is sent back to the browser if the secret is refused.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Form {
    name: String,
    tags: String,
    description: String,
    domain: String,
    hours: String,
}

#[derive(Deserialize)]
pub(super) struct Wish {
    #[serde(flatten)]
    form: Form,
    value: Value,
}

pub(super) async fn show(
    State(service): Shared,
    session: Session,
    peer: Peer,
    Query(filter): Query<Filter>,
) -> Reply<Response> {
    Ok(render(&Keeper::new(&service, &session, peer, "")?, &filter, &Form::default(), None)?)
}

pub(super) async fn create(State(service): Shared, peer: Peer, Posted(session, wish): Posted<Wish>) -> Reply<Response> {
    let keeper = Keeper::new(&service, &session, peer, "")?;
    Ok(match wish.draft().and_then(|draft| keeper.ask(Create(draft))) {
        Ok(made) => Redirect::to(&address_of(&made.secret)).into_response(),
        Err(failure) => render(&keeper, &Filter::default(), &wish.form, Some(failure))?,
    })
}

impl Wish {
    fn draft(&self) -> Result<Draft> {
        let value = typed_value(&self.value).ok_or_else(|| Failure::new("usage", "give the secret a value"))?;
        Ok(Draft {
            tags: self.form.tags.parse()?,
            description: typed(self.form.description.trim()),
            domain: Domain::parse_optional(&self.form.domain)?,
            ttl_hours: hours(&self.form.hours)?,
            ..Draft::new(self.form.name.trim(), value.expose())
        })
    }
}

impl Filter {
    fn finds(&self, secret: &Secret) -> bool {
        let words = format!("{} {}", secret.label(), secret.description).to_lowercase();
        self.search.to_lowercase().split_whitespace().all(|word| words.contains(word))
    }
}

fn render(keeper: &Keeper, filter: &Filter, form: &Form, failure: Option<Failure>) -> Result<Response> {
    let mut secrets = keeper.ask(List { deleted: filter.show == "deleted", ..List::default() })?.secrets;
    secrets.retain(|listed| filter.finds(&listed.secret));
    let pages = Paging::new(filter.page, secrets.len(), ON_A_PAGE);
    let address = text::link("/vault", &[("search", &filter.search), ("show", &filter.show)]);
    let page = Page {
        session: keeper.session,
        status: keeper.ask(GetStatus {})?,
        filter,
        secrets: &secrets[pages.shown.clone()],
        pages,
        page_address: format!("{address}{}page=", if address.contains('?') { '&' } else { '?' }),
        form,
        problem: problem(failure.as_ref()),
    };
    Ok(keeper.page("Secrets", &page, failure))
}
