//! The routes under `/api/v1`. Each handler's comment and attribute make its part of the OpenAPI document.

mod events;
mod jobs;
mod metrics;
mod proofs;
mod query;
mod status;
mod tokens;
mod upload;
mod vault;

use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router};
use fixseal_client::api::{ErrorAnswer, JobState};
use fixseal_job::Progress;
use serde_json::{Value, json};
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::service::Service;

#[derive(OpenApi)]
#[openapi(
    info(title = "fixseal", description = "Proves patches and audits projects, and signs what it saw."),
    components(schemas(ErrorAnswer, JobState, Progress, jobs::ReportFormat)),
    security(("token" = []))
)]
struct Document;

pub(crate) fn router() -> Router<Arc<Service>> {
    let routes = OpenApiRouter::new()
        .routes(routes!(status::health))
        .routes(routes!(status::about))
        .routes(routes!(status::key))
        .routes(routes!(metrics::metrics))
        .routes(routes!(jobs::submit_job, jobs::list_jobs))
        .routes(routes!(jobs::get_job))
        .routes(routes!(events::follow_job))
        .routes(routes!(jobs::cancel_job))
        .routes(routes!(jobs::get_report))
        .routes(routes!(jobs::get_records))
        .routes(routes!(proofs::list_proofs))
        .routes(routes!(proofs::get_proof))
        .routes(routes!(proofs::download_proof))
        .routes(routes!(proofs::get_proof_file))
        .routes(routes!(tokens::create_token, tokens::list_tokens))
        .routes(routes!(tokens::revoke_token))
        .routes(routes!(vault::use_vault));
    let (router, document) = OpenApiRouter::with_openapi(Document::openapi()).nest("/api/v1", routes).split_for_parts();
    let document = with_errors(serde_json::to_value(document).expect("the document is plain data"));
    router.route("/api/v1/openapi.json", get(Json(document)))
}

/// Adds what all routes share: the token, the refusals that precede a handler, and the body of every error.
fn with_errors(mut document: Value) -> Value {
    document["components"]["securitySchemes"] = json!({"token": {"type": "http", "scheme": "bearer"}});
    let paths = document["paths"].as_object_mut().into_iter().flat_map(|paths| paths.values_mut());
    for operation in paths.filter_map(Value::as_object_mut).flat_map(|methods| methods.values_mut()) {
        let is_closed = operation.get("security").is_none();
        let Some(responses) = operation["responses"].as_object_mut() else { continue };
        let shared = [
            ("400", "The request is not valid.", is_closed),
            ("401", "The token is missing, unknown or revoked.", is_closed),
            ("403", "The token's role is too low, or the Host or Origin header is not the server's.", true),
        ];
        for (status, description, _) in shared.into_iter().filter(|(.., applies)| *applies) {
            responses.entry(status).or_insert_with(|| json!({"description": description}));
        }
        for (_, response) in responses.iter_mut().filter(|(status, _)| status.starts_with('4')) {
            response["content"] = json!({"application/json": {"schema": {"$ref": "#/components/schemas/ErrorAnswer"}}});
        }
    }
    document
}
