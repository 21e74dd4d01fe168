//! Where a request came from.

use std::net::{IpAddr, SocketAddr};

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::request::Parts;

pub(crate) struct Peer(pub(crate) Option<String>);

impl<S: Sync> FromRequestParts<S> for Peer {
    type Rejection = std::convert::Infallible;

    /// Anyone can send `X-Forwarded-For`, so it is given beside the connection's own address, never in its place.
    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        let own = request.extensions.get().map(|ConnectInfo::<SocketAddr>(address)| address.ip().to_canonical());
        let hops = request.headers.get_all("x-forwarded-for").iter().next_back().and_then(|hops| hops.to_str().ok());
        let last = hops.and_then(|hops| hops.rsplit(',').next()?.trim().parse::<IpAddr>().ok());
        Ok(Self(own.map(|own| last.map_or(own.to_string(), |client| format!("{own} for {client}")))))
    }
}
