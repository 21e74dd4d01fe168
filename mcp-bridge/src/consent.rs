//! Puts a question to the person, in the way of the client's protocol era.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequestParams, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, InputRequest,
    InputRequiredResult,
};
use rmcp::service::RequestContext;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::error::{Error, Result};

const REQUEST_NAME: &str = "consent";
const PATIENCE: Duration = Duration::from_secs(10 * 60);

/// What a worker knows of the person.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Person {
    pub(crate) can_be_asked: bool,
    pub(crate) said_yes_to: Option<String>,
}

pub(crate) enum Asked {
    Yes,
    /// The client gets this in place of a result, and calls again with the answer.
    Later(InputRequiredResult),
}

pub(crate) fn can_ask(context: &RequestContext<RoleServer>) -> bool {
    context.client_capabilities().and_then(|client| client.elicitation).is_some_and(|it| it.supports_form())
}

/// The question to which a repeated call brings a yes. The state is the question, so that a yes counts for no other.
pub(crate) fn brought(request: &CallToolRequestParams) -> Result<Option<String>> {
    let answer = request.input_responses.as_ref().and_then(|responses| responses.get(REQUEST_NAME));
    let Some((answer, question)) = answer.zip(request.request_state.as_ref()) else { return Ok(None) };
    require_yes(serde_json::from_value(answer.clone()).ok(), question).map(|()| Some(question.clone()))
}

pub(crate) async fn ask(context: &RequestContext<RoleServer>, question: &str) -> Result<Asked> {
    let form = json!({"mode": "form", "message": question, "requestedSchema": {"type": "object", "properties": {}}});
    let form: ElicitRequestParams = serde_json::from_value(form).expect("it is a form with no fields");
    if context.protocol_version().is_some_and(|version| !version.has_initialize()) {
        let requests = [(REQUEST_NAME.to_owned(), InputRequest::Elicitation(ElicitRequest::new(form)))];
        return Ok(Asked::Later(InputRequiredResult::new(Some(requests.into()), Some(question.to_owned()))));
    }
    let answer = context.ct.run_until_cancelled(tokio::time::timeout(PATIENCE, context.peer.create_elicitation(form)));
    require_yes(answer.await.ok_or(Error::Cancelled)?.ok().and_then(Result::ok), question).map(|()| Asked::Yes)
}

fn require_yes(answer: Option<ElicitResult>, question: &str) -> Result<()> {
    match answer.map(|answer| answer.action) {
        Some(ElicitationAction::Accept) => Ok(()),
        _ => Err(fixseal_client::Failure::new("declined", format!("the user did not say yes to: {question}")).into()),
    }
}
