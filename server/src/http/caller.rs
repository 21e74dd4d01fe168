//! Who is asking. A route is closed by taking a [`Caller`].

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use fixseal_vault::{Claims, Standing};

use super::{Peer, Refusal, Reply};
use crate::Failure;
use crate::service::Service;
use crate::store::Caller;

impl FromRequestParts<Arc<Service>> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, service: &Arc<Service>) -> Reply<Self> {
        // A browser's session, which `pages::attend` lends only to a request that reads.
        if let Some(caller) = request.extensions.get::<Self>().filter(|_| !request.headers.contains_key(AUTHORIZATION))
        {
            return Ok(caller.clone());
        }
        Ok(bearer(&request.headers, service)?.0)
    }
}

impl Caller {
    /// A new token of the same name has neither the old one's session nor its machines.
    pub(crate) fn at_vault(&self, standing: Standing, Peer(address): Peer, claims: Claims) -> fixseal_vault::Caller {
        let caller = fixseal_vault::Caller::new(standing, format!("token {}", self.id), claims);
        fixseal_vault::Caller { user: Some(self.token.name.clone()), address, ..caller }
    }
}

/// The caller, and the secret that they showed.
pub(crate) fn bearer<'a>(headers: &'a HeaderMap, service: &Service) -> Reply<(Caller, &'a str)> {
    let refuse = |message| Refusal(Failure::new("unauthorized", message));
    let given = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let (_, secret) = (given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")))
        .ok_or_else(|| refuse("send a token, as `Authorization: Bearer TOKEN`"))?;
    let caller = service.store.caller(secret.trim())?;
    Ok((caller.ok_or_else(|| refuse("the server does not know the token, or has revoked it"))?, secret.trim()))
}
