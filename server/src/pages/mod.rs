//! The web pages. They are rendered here in full; `assets/live.js` only fetches them again as things change.

mod assets;
mod diff;
mod excerpt;
mod file;
mod findings;
mod frame;
mod grid;
mod job;
mod lists;
mod proof;
mod session;
mod sign_in;
mod stored;
mod text;
mod tokens;
mod vault;

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};

use self::session::Session;
use crate::http::{Refusal, Shared};
use crate::service::Service;

const MAX_FORM_BYTES: usize = 16 << 10;

pub(crate) fn router() -> Router<Arc<Service>> {
    Router::new()
        .route("/", get(|| async { Redirect::to("/jobs") }))
        .route("/assets/{name}", get(assets::serve))
        .route("/sign-in", get(sign_in::form).post(sign_in::sign_in))
        .route("/sign-out", post(sign_in::sign_out))
        .route("/jobs", get(lists::jobs))
        .route("/jobs/{id}", get(job::show))
        .route("/jobs/{id}/cancel", post(job::cancel))
        .route("/jobs/{id}/findings", get(findings::show))
        .route("/proofs", get(lists::proofs))
        .route("/proofs/{id}", get(proof::show))
        .route("/proofs/{id}/tests", get(proof::tests))
        .route("/proofs/{id}/file", get(file::show))
        .route("/tokens", get(tokens::list).post(tokens::create))
        .route("/tokens/revoke", post(tokens::revoke))
        .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
        .merge(vault::router())
}

/// The only reader of the cookie. A page gets its [`Session`] and has its errors shown as pages, a request that reads
/// the API gets its `Caller`, and any other request gets nothing.
pub(crate) async fn attend(State(service): Shared, mut request: Request, next: Next) -> Response {
    let path = request.uri().path();
    let is_page = !matches!(path.split('/').nth(1), Some("api" | "mcp"));
    let reads_api = path.starts_with("/api/v1/") && matches!(request.method().as_str(), "GET" | "HEAD");
    if !is_page && !reads_api {
        return next.run(request).await;
    }
    let found = Session::of(request.headers(), &service);
    let session = found.clone().ok().flatten();
    match &session {
        Some(session) if is_page => drop(request.extensions_mut().insert(session.clone())),
        Some(session) => drop(request.extensions_mut().insert(session.caller.clone())),
        None => {}
    }
    let response = match found {
        Ok(_) => next.run(request).await,
        Err(failure) => Refusal(failure).into_response(),
    };
    if is_page { frame::error_as_page(response, session.as_ref()) } else { response }
}
