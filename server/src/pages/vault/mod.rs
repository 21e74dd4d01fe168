//! The vault's pages, for admins. They ask the vault as any client does, and decide nothing.

mod access;
mod list;
mod log;
mod rules;
mod secret;

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use fixseal_client::api::Role;
use fixseal_vault::operations::Operation;
use fixseal_vault::{
    Caller, Claims, Consent, MAX_VALUE_BYTES, QUESTION_CODES, Secret, Standing, Value, Vault, Witness,
};

use super::frame::Area;
use super::session::Session;
use super::text::{link, sentence};
use crate::http::{Peer, Refusal};
use crate::service::Service;
use crate::{Failure, Result};

/// A form spells a line break with six characters.
const MAX_FORM_BYTES: usize = 7 * MAX_VALUE_BYTES;

pub(super) fn router() -> Router<Arc<Service>> {
    Router::new()
        .route("/vault", get(list::show).post(list::create))
        .route("/vault/secret", get(secret::show).post(secret::change))
        .route("/vault/rules", get(rules::show).post(rules::change))
        .route("/vault/access", get(access::show).post(access::change))
        .route("/vault/log", get(log::show))
        .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
}

/// An admin at the vault, for one request.
struct Keeper<'a> {
    vault: &'a Vault,
    session: &'a Session,
    caller: Caller,
}

impl<'a> Keeper<'a> {
    /// Every program on the server's host name gets the cookie, so only the token itself shows that the person is here.
    fn new(service: &'a Service, session: &'a Session, peer: Peer, own_token: &str) -> Result<Self> {
        session.caller.token.require(Role::Admin)?;
        let shown = service.store.caller(own_token.trim())?.filter(|shown| shown.id == session.caller.id);
        let consent = shown.map(|_| Consent { witness: Witness::InPerson, question: None });
        let claims =
            Claims { client: "dashboard".to_owned(), machine: "browser".to_owned(), consent, ..Claims::default() };
        Ok(Self { vault: &service.vault, session, caller: session.caller.at_vault(Standing::Dashboard, peer, claims) })
    }

    fn ask<O: Operation>(&self, operation: O) -> Result<O::Answer> {
        Ok(tokio::task::block_in_place(|| self.vault.perform(&self.caller, operation))?)
    }

    /// With the status of the failure that the page tells of.
    fn page(&self, title: &str, body: &impl Template, failure: Option<Failure>) -> Response {
        let page = self.session.page(Area::Vault, title, body);
        match failure {
            Some(failure) => (Refusal(failure).status(), page).into_response(),
            None => page,
        }
    }
}

fn problem(failure: Option<&Failure>) -> Option<String> {
    failure.map(|failure| match QUESTION_CODES.contains(&failure.code.as_str()) {
        true => format!("{} To say yes, send the form with the token that you signed in with.", failure.message),
        false => sentence(&failure.message),
    })
}

fn address_of(secret: &Secret) -> String {
    link("/vault/secret", &[("name", &secret.name), ("id", &secret.id)])
}

/// A browser sends every line break as CR LF.
fn typed(text: &str) -> String {
    text.replace("\r\n", "\n")
}

fn typed_value(value: &Value) -> Option<Value> {
    Some(Value::without_line_ending(&typed(value.expose()))).filter(|text| !text.is_empty()).map(Value::from)
}

fn hours(text: &str) -> Result<Option<f64>> {
    let number = Some(text.trim()).filter(|text| !text.is_empty()).map(str::parse).transpose();
    number.map_err(|_| Failure::new("usage", "a lifetime is a number of hours"))
}
