//! A failure as an HTTP answer.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{ALLOW, CONTENT_TYPE, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use fixseal_client::api::ErrorAnswer;

use super::Shared;
use crate::{Failure, log};

const LONGEST_REJECTION: usize = 4096;

pub(crate) struct Refusal(pub(crate) Failure);

/// How many requests have been refused since the start, by status.
#[derive(Default)]
pub(crate) struct Refusals(Mutex<BTreeMap<u16, u64>>);

impl<E: Into<Failure>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl Refusal {
    pub(crate) fn status(&self) -> StatusCode {
        match self.0.code.as_str() {
            "usage" | "invalid_policy" | "invalid_archive" | "path_not_allowed" => StatusCode::BAD_REQUEST,
            "unauthorized" => StatusCode::UNAUTHORIZED,
            "forbidden" | "wrong_host" | "wrong_origin" => StatusCode::FORBIDDEN,
            "not_found" | "unknown_job" | "unknown_proof" | "unknown_token" => StatusCode::NOT_FOUND,
            "upload_stalled" => StatusCode::REQUEST_TIMEOUT,
            "job_ended" | "name_taken" | "no_result" => StatusCode::CONFLICT,
            "expired" => StatusCode::GONE,
            "upload_too_large" | "tree_too_large" => StatusCode::PAYLOAD_TOO_LARGE,
            "queue_full" | "busy" => StatusCode::TOO_MANY_REQUESTS,
            "secret_blocked" | "session_required" | "model_blocked" | "session_asleep" | "out_of_scope"
            | "wrong_domain" | "machine_pending" | "machine_blocked" => StatusCode::FORBIDDEN,
            question if fixseal_vault::QUESTION_CODES.contains(&question) => StatusCode::FORBIDDEN,
            "unknown_secret" => StatusCode::NOT_FOUND,
            "secret_exists" | "ambiguous_secret" => StatusCode::CONFLICT,
            "secret_expired" => StatusCode::GONE,
            "vault_locked" | "wrong_key" | "key_unavailable" | "damaged_record" | "call_failed" => {
                StatusCode::FAILED_DEPENDENCY
            }
            "stopping" => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = self.status();
        if status.is_server_error() {
            log(&self.0);
        }
        let mut response = (status, Extension(self.0.clone()), Json(ErrorAnswer { error: self.0 })).into_response();
        let extra = match status {
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer realm=\"fixseal\"")),
            StatusCode::TOO_MANY_REQUESTS => Some((RETRY_AFTER, "5")),
            _ => None,
        };
        response.headers_mut().extend(extra.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

impl Refusals {
    pub(crate) fn counts(&self) -> BTreeMap<u16, u64> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// Counts refusals, and gives those that the framework makes below `/api` the shape of our own.
pub(super) async fn explain(State(service): Shared, request: Request, next: Next) -> Response {
    let is_api = request.uri().path().starts_with("/api/");
    let response = next.run(request).await;
    let status = response.status();
    if status.as_u16() < 400 {
        return response;
    }
    *service.refusals.0.lock().unwrap_or_else(PoisonError::into_inner).entry(status.as_u16()).or_default() += 1;
    if !is_api || response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == "application/json") {
        return response;
    }
    let allowed = response.headers().get(ALLOW).cloned();
    let text = to_bytes(response.into_body(), LONGEST_REJECTION).await.unwrap_or_default();
    let (status, error) = match status {
        StatusCode::NOT_FOUND => {
            (status, Failure::new("not_found", "there is no such route; see /api/v1/openapi.json"))
        }
        StatusCode::METHOD_NOT_ALLOWED => (status, Failure::new("usage", "the route does not take this method")),
        _ => (StatusCode::BAD_REQUEST, Failure::new("usage", String::from_utf8_lossy(&text))),
    };
    let mut response = (status, Json(ErrorAnswer { error })).into_response();
    response.headers_mut().extend(allowed.map(|methods| (ALLOW, methods)));
    response
}
