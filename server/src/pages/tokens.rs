//! An admin's page for tokens.

use askama::Template;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use fixseal_client::api::{NewToken, Role, Token, TokenRequest};
use serde::Deserialize;

use super::frame::Area;
use super::session::{Posted, Session};
use super::text;
use crate::http::{Refusal, Reply, Shared};
use crate::service::Service;
use crate::{Failure, Result};

#[derive(Template)]
#[template(path = "tokens.html")]
struct Page<'a> {
    session: &'a Session,
    /// Those in use first.
    tokens: Vec<Token>,
    made: Option<NewToken>,
    problem: Option<String>,
    /// What the form holds.
    draft: TokenRequest,
}

#[derive(Deserialize)]
pub(super) struct Wish {
    name: String,
    role: Role,
    own_token: String,
}

#[derive(Deserialize)]
pub(super) struct Named {
    name: String,
}

pub(super) async fn list(State(service): Shared, session: Session) -> Reply<Response> {
    session.caller.token.require(Role::Admin)?;
    Ok(Page::new(&service, &session)?.response())
}

pub(super) async fn create(State(service): Shared, Posted(session, wish): Posted<Wish>) -> Reply<Response> {
    session.caller.token.require(Role::Admin)?;
    let draft = TokenRequest { name: wish.name.trim().to_owned(), role: wish.role };
    // Every program on the server's host name gets the cookie, so a session alone must not give lasting access.
    let made = match service.store.caller(wish.own_token.trim())? {
        Some(shown) if shown.id == session.caller.id => service.create_token(draft.clone(), &session.caller),
        _ => Err(Failure::new("forbidden", "that is not the token that you signed in with")),
    };
    let page = Page::new(&service, &session)?;
    Ok(match made {
        Ok(token) => Page { made: Some(token), ..page }.response(),
        Err(failure) => {
            let page = Page { problem: Some(text::sentence(&failure.message)), draft, ..page };
            (Refusal(failure).status(), page.response()).into_response()
        }
    })
}

pub(super) async fn revoke(State(service): Shared, Posted(session, Named { name }): Posted<Named>) -> Reply<Redirect> {
    session.caller.token.require(Role::Admin)?;
    service.revoke_token(&name, &session.caller)?;
    Ok(Redirect::to("/tokens"))
}

impl<'a> Page<'a> {
    fn new(service: &Service, session: &'a Session) -> Result<Self> {
        let mut tokens = service.store.tokens()?;
        tokens.sort_by_key(|token| token.revoked_at.is_some());
        let draft = TokenRequest { name: String::new(), role: Role::Submit };
        Ok(Self { session, tokens, made: None, problem: None, draft })
    }

    fn response(&self) -> Response {
        self.session.page(Area::Tokens, "Tokens", self)
    }
}
