//! Asks the client which folders it has open, in the way of its protocol era.

#![expect(deprecated, reason = "roots are all that Cursor tells a server that it starts in the home folder")]

use std::path::PathBuf;
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{InputRequest, InputRequiredResult, InputResponses, ListRootsRequest, ListRootsResult};
use rmcp::service::RequestContext;
use url::Url;

const REQUEST_NAME: &str = "roots";
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) enum Roots {
    /// Empty if the client has none, or will not say.
    Known(Vec<PathBuf>),
    /// The client gets this in place of a result, and calls again with its roots.
    Ask(InputRequiredResult),
}

pub(crate) async fn of_client(context: &RequestContext<RoleServer>, responses: Option<&InputResponses>) -> Roots {
    let listed = if !has_roots(context) {
        None
    } else if context.protocol_version().is_none_or(|version| version.has_initialize()) {
        tokio::time::timeout(PATIENCE, context.peer.list_roots()).await.ok().and_then(Result::ok)
    } else if let Some(responses) = responses {
        responses.get(REQUEST_NAME).and_then(|it| serde_json::from_value::<ListRootsResult>(it.clone()).ok())
    } else {
        return Roots::Ask(InputRequiredResult::from_input_requests([request()].into()));
    };
    let roots = listed.into_iter().flat_map(|listed| listed.roots);
    let urls = roots.filter_map(|root| Url::parse(&root.uri).ok()).filter(|url| url.scheme() == "file");
    Roots::Known(urls.filter_map(|url| url.to_file_path().ok()).collect())
}

/// A repeated call brings only the answers to the last round's questions, so each round must ask for the roots.
pub(crate) fn ask_again(context: &RequestContext<RoleServer>, round: &mut InputRequiredResult) {
    round.input_requests.get_or_insert_default().extend(has_roots(context).then(request));
}

fn has_roots(context: &RequestContext<RoleServer>) -> bool {
    context.client_capabilities().is_some_and(|client| client.roots.is_some())
}

fn request() -> (String, InputRequest) {
    let request = ListRootsRequest { method: Default::default(), extensions: Default::default() };
    (REQUEST_NAME.to_owned(), InputRequest::ListRoots(request))
}
