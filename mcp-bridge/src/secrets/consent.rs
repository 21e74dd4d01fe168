//! Puts the vault's question to the person, in the way of the client's protocol era.

use std::time::Duration;

use fixseal_vault::{Consent, Witness};
use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequestParams, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, InputRequest,
    InputRequiredResult,
};
use rmcp::service::RequestContext;
use serde_json::json;

use crate::error::{Error, Result};

const REQUEST_NAME: &str = "consent";
const PATIENCE: Duration = Duration::from_secs(10 * 60);

pub(super) enum Asked {
    Yes(Consent),
    /// The client gets this in place of a result, and calls again with the answer.
    Later(InputRequiredResult),
}

pub(super) fn can_ask(context: &RequestContext<RoleServer>) -> bool {
    context.client_capabilities().and_then(|client| client.elicitation).is_some_and(|it| it.supports_form())
}

/// The answer that came with a repeated call. The state is the question, so that a yes counts for no other.
pub(super) fn brought(request: &CallToolRequestParams) -> Result<Option<Consent>> {
    let answer = request.input_responses.as_ref().and_then(|responses| responses.get(REQUEST_NAME));
    let Some((answer, question)) = answer.zip(request.request_state.as_ref()) else { return Ok(None) };
    consent(serde_json::from_value(answer.clone()).ok(), question).map(Some)
}

pub(super) async fn ask(context: &RequestContext<RoleServer>, question: &str) -> Result<Asked> {
    let form = json!({"mode": "form", "message": question, "requestedSchema": {"type": "object", "properties": {}}});
    let form: ElicitRequestParams = serde_json::from_value(form).expect("it is a form with no fields");
    if context.protocol_version().is_some_and(|version| !version.has_initialize()) {
        let requests = [(REQUEST_NAME.to_owned(), InputRequest::Elicitation(ElicitRequest::new(form)))];
        return Ok(Asked::Later(InputRequiredResult::new(Some(requests.into()), Some(question.to_owned()))));
    }
    let answer = context.ct.run_until_cancelled(tokio::time::timeout(PATIENCE, context.peer.create_elicitation(form)));
    consent(answer.await.ok_or(Error::Cancelled)?.ok().and_then(Result::ok), question).map(Asked::Yes)
}

fn consent(answer: Option<ElicitResult>, question: &str) -> Result<Consent> {
    match answer.map(|answer| answer.action) {
        Some(ElicitationAction::Accept) => Ok(Consent { witness: Witness::Asked, question: Some(question.to_owned()) }),
        _ => Err(fixseal_client::Failure::new("declined", format!("the user did not say yes to: {question}")).into()),
    }
}
