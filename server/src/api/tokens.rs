//! An admin's routes for tokens.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use fixseal_client::api::{NewToken, Role, Token, TokenList, TokenRequest};

use crate::http::{Reply, Shared};
use crate::store::Caller;

/// Makes a token. Needs the role `admin`.
#[utoipa::path(post, path = "/tokens", request_body = TokenRequest, responses(
    (status = 201, description = "The secret, for the only time.", body = NewToken),
    (status = 409, description = "A token in use has this name."),
))]
pub(super) async fn create_token(
    State(service): Shared,
    caller: Caller,
    Json(request): Json<TokenRequest>,
) -> Reply<(StatusCode, Json<NewToken>)> {
    caller.token.require(Role::Admin)?;
    Ok((StatusCode::CREATED, Json(service.create_token(request, &caller)?)))
}

/// Lists the tokens, revoked ones too. Needs the role `admin`.
#[utoipa::path(get, path = "/tokens", responses((status = 200, description = "The oldest first.", body = TokenList)))]
pub(super) async fn list_tokens(State(service): Shared, caller: Caller) -> Reply<Json<TokenList>> {
    caller.token.require(Role::Admin)?;
    Ok(Json(TokenList { tokens: service.store.tokens()? }))
}

/// Revokes a token. Its jobs go on. Needs the role `admin`.
#[utoipa::path(delete, path = "/tokens/{name}", responses(
    (status = 200, description = "It no longer works.", body = Token),
    (status = 404, description = "No token in use has this name."),
))]
pub(super) async fn revoke_token(
    State(service): Shared,
    caller: Caller,
    Path(name): Path<String>,
) -> Reply<Json<Token>> {
    caller.token.require(Role::Admin)?;
    Ok(Json(service.revoke_token(&name, &caller)?))
}
