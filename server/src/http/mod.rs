//! What every request passes through, whatever its route.

mod caller;
mod guard;
mod peer;
mod refusal;

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::{Router, middleware};
use tokio_util::io::ReaderStream;

pub(crate) use self::caller::bearer;
pub(crate) use self::peer::Peer;
pub(crate) use self::refusal::{Refusal, Refusals};
use crate::service::Service;
use crate::{Failure, Result, api, pages};

pub(crate) type Shared = State<Arc<Service>>;
pub(crate) type Reply<T> = Result<T, Refusal>;

pub(crate) fn router(service: Arc<Service>) -> Router {
    api::router()
        .merge(pages::router())
        .route("/mcp", axum::routing::any(crate::mcp::answer))
        .layer(middleware::from_fn_with_state(service.clone(), guard::check))
        .layer(middleware::from_fn_with_state(service.clone(), pages::attend))
        .layer(middleware::from_fn_with_state(service.clone(), refusal::explain))
        .layer(middleware::map_response(guard::add_headers))
        .with_state(service)
}

/// Streams a file from its start.
pub(crate) fn download(file: std::io::Result<std::fs::File>, content_type: &'static str) -> Result<Response> {
    let (size, file) =
        file.and_then(|file| Ok((file.metadata()?.len(), file))).map_err(Failure::io("read the job's files"))?;
    let body = Body::from_stream(ReaderStream::new(tokio::fs::File::from_std(file)));
    Ok(([(CONTENT_TYPE, content_type.to_owned()), (CONTENT_LENGTH, size.to_string())], body).into_response())
}
