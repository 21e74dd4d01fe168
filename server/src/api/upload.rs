//! Streams a job's form to the disk, within the limits.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::HeaderMap;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use fixseal_job::{Part, Request};
use fixseal_project::decode;
use futures_util::{Stream, StreamExt, stream};
use serde::Deserialize;
use tokio::io::AsyncWriteExt;
use utoipa::ToSchema;

use crate::{Failure, Result};

const REQUEST: &str = "request";
const MAX_REQUEST_BYTES: u64 = 64 << 10;
/// For each patch, and for the records.
const MAX_OTHER_BYTES: u64 = 64 << 20;
/// The parser holds whatever is not a field's contents in memory, such as a header with no end.
const MAX_UNPARSED_BYTES: u64 = 2 << 20;
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "it only describes the form")]
pub(super) struct JobForm {
    /// As JSON. Without it, the job is a proof with the project's own settings.
    #[schema(nullable = false)]
    request: Option<Request>,
    /// The project without the patch, as a .tar or .tar.gz with its files at the top.
    #[schema(format = Binary, content_media_type = "application/octet-stream")]
    tree: String,
    /// For a proof: the fix, which may hold the tests too.
    #[schema(format = Binary, nullable = false, content_media_type = "application/octet-stream")]
    patch: Option<String>,
    /// The regression tests, as a diff that applies before the fix.
    #[schema(format = Binary, nullable = false, content_media_type = "application/octet-stream")]
    test_patch: Option<String>,
    /// More tests that must pass, as a diff that applies after the fix.
    #[schema(format = Binary, nullable = false, content_media_type = "application/octet-stream")]
    holdout: Option<String>,
    /// What fixseal's own client adds to an audit. Its format is private.
    #[schema(format = Binary, nullable = false, content_media_type = "application/octet-stream")]
    records: Option<String>,
}

/// Writes each part to a file of its name in `folder`.
pub(super) async fn receive(headers: &HeaderMap, body: Body, max_tree_bytes: u64, folder: &Path) -> Result<Request> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    // The other parts share one allowance here, so that a tree past the limit is refused before its first byte.
    let max_bytes = max_tree_bytes + MAX_OTHER_BYTES;
    if text(CONTENT_LENGTH).parse::<u64>().is_ok_and(|length| length > max_bytes) {
        return Err(too_large("the upload", max_bytes));
    }
    let boundary =
        multer::parse_boundary(text(CONTENT_TYPE)).map_err(|_| usage("send a job as multipart/form-data"))?;
    let unparsed = Arc::new(AtomicU64::new(0));
    let mut form = multer::Multipart::new(chunks(body, unparsed.clone()), boundary);
    let mut seen = Vec::new();
    while let Some(mut field) = form.next_field().await.map_err(malformed)? {
        let name = Part::ALL.map(Part::name).into_iter().chain([REQUEST]).find(|name| field.name() == Some(name));
        let name = name.filter(|name| !seen.contains(name));
        let name = name.ok_or_else(|| usage("the form takes each once: request, tree, patch, test_patch, holdout"))?;
        seen.push(name);
        let limit = match name {
            REQUEST => MAX_REQUEST_BYTES,
            _ if name == Part::Tree.name() => max_tree_bytes,
            _ => MAX_OTHER_BYTES,
        };
        let (mut file, mut size) = (tokio::fs::File::create(folder.join(name)).await.map_err(unwritable)?, 0);
        while let Some(chunk) = field.chunk().await.map_err(malformed)? {
            unparsed.fetch_sub(chunk.len() as u64, Relaxed);
            size += chunk.len() as u64;
            if size > limit {
                return Err(too_large(&format!("`{name}`"), limit));
            }
            file.write_all(&chunk).await.map_err(unwritable)?;
        }
        file.flush().await.map_err(unwritable)?;
    }
    if !seen.contains(&REQUEST) {
        return Ok(Request::default());
    }
    let json = tokio::fs::read(folder.join(REQUEST)).await.map_err(unwritable)?;
    serde_json::from_str(&decode(&json)).map_err(|error| usage(format!("`request` is not valid: {error}")))
}

/// Gives one chunk for each poll, since the parser takes in all that is ready before it parses any.
fn chunks(body: Body, unparsed: Arc<AtomicU64>) -> impl Stream<Item = Result<Bytes>> + Send {
    stream::unfold((body.into_data_stream(), unparsed), |(mut body, unparsed)| async {
        tokio::task::yield_now().await;
        let chunk = match tokio::time::timeout(LONGEST_SILENCE, body.next()).await {
            Err(_) => Err(Failure::new("upload_stalled", "the upload sent nothing for a minute")),
            Ok(None) => return None,
            Ok(Some(Err(_))) => Err(usage("the upload was cut short")),
            Ok(Some(Ok(chunk))) if unparsed.fetch_add(chunk.len() as u64, Relaxed) > MAX_UNPARSED_BYTES => {
                Err(usage("the form is not valid: it does not keep to its boundary"))
            }
            Ok(Some(Ok(chunk))) => Ok(chunk),
        };
        Some((chunk, (body, unparsed)))
    })
}

fn malformed(error: multer::Error) -> Failure {
    match error {
        multer::Error::StreamReadFailed(cause) => cause.downcast().map_or_else(usage, |failure| *failure),
        error => usage(format!("the form is not valid: {error}")),
    }
}

fn too_large(what: &str, limit: u64) -> Failure {
    let limit = if limit < 1 << 20 { format!("{} KiB", limit >> 10) } else { format!("{} MiB", limit >> 20) };
    Failure::new("upload_too_large", format!("{what} is over the server's limit of {limit}"))
}

fn unwritable(error: io::Error) -> Failure {
    Failure::io("store the upload")(error)
}

fn usage(problem: impl ToString) -> Failure {
    Failure::new("usage", problem)
}
