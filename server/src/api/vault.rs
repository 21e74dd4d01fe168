//! The shared vault's one route.

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::State;
use fixseal_client::api::{Role, VaultRequest};
use fixseal_vault::Standing;
use serde_json::Value;

use crate::Failure;
use crate::http::{Peer, Reply, Shared};
use crate::store::Caller;

/// An import's file, with room for its tags and JSON's escapes.
const MAX_BODY_BYTES: usize = 32 << 20;

/// Does one operation on the vault, under its rules. Needs the role `submit`, and a machine that is approved.
#[utoipa::path(post, path = "/vault", request_body = VaultRequest, responses(
    (status = 200, description = "The operation's answer.", body = Object),
    (status = 403, description = "A rule, the session or the machine's state forbids it, or it needs consent."),
    (status = 404, description = "There is no such secret, rule or session."),
    (status = 409, description = "The name is taken, or matches several secrets."),
    (status = 410, description = "The secret has expired."),
    (status = 413, description = "The body has over 32 MiB."),
    (status = 424, description = "The master key, the secret's record or the secret's domain failed."),
))]
pub(super) async fn use_vault(State(service): Shared, caller: Caller, peer: Peer, body: Body) -> Reply<Json<Value>> {
    caller.token.require(Role::Submit)?;
    let too_large = |_| Failure::new("upload_too_large", "a request to the vault has at most 32 MiB");
    let body = to_bytes(body, MAX_BODY_BYTES).await.map_err(too_large)?;
    let VaultRequest { claims, request, .. } = parse(&body)?;
    let standing = if caller.token.role == Role::Admin { Standing::Admin } else { Standing::Member };
    let (caller, vault) = (caller.at_vault(standing, peer, claims), service.vault.clone());
    let answer = tokio::task::spawn_blocking(move || request.perform(&vault, &caller)).await;
    Ok(Json(answer.map_err(|panic| Failure::new("crashed", panic))??))
}

/// serde's own words could quote a value.
fn parse(body: &[u8]) -> Result<VaultRequest, Failure> {
    let problem = match serde_json::from_slice::<VaultRequest>(body) {
        Ok(request) if request.version == VaultRequest::VERSION => return Ok(request),
        Ok(request) => format!("has version {}", request.version),
        Err(error) => format!("is wrong at line {}, column {}", error.line(), error.column()),
    };
    let own = env!("CARGO_PKG_VERSION");
    Err(Failure::new("usage", format!("the request {problem}, and is none that this server, fixseal {own}, knows")))
}
