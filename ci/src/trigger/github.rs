//! GitHub Actions, which leaves the webhook's payload in a file.

use std::path::Path;

use serde::Deserialize;

use super::{PullRequest, Trigger, Variables, fetched_branch};
use crate::{Error, Result};

#[derive(Deserialize)]
struct Payload {
    pull_request: Option<Pull>,
    merge_group: Option<MergeGroup>,
    repository: Option<Repository>,
}

#[derive(Deserialize)]
struct Pull {
    number: u64,
    title: String,
    #[serde(default)]
    labels: Vec<Label>,
    base: Branch,
    head: Branch,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

#[derive(Deserialize)]
struct Branch {
    #[serde(rename = "ref")]
    name: String,
    sha: String,
}

#[derive(Deserialize)]
struct MergeGroup {
    base_sha: String,
    head_sha: String,
}

#[derive(Deserialize)]
struct Repository {
    default_branch: Option<String>,
}

pub(super) fn trigger(variables: &Variables) -> Result<Trigger> {
    let path = Path::new(variables.require("GITHUB_EVENT_PATH")?);
    let bytes = std::fs::read(path).map_err(Error::io("read", path))?;
    let payload: Payload =
        serde_json::from_slice(&bytes).map_err(|cause| Error::Event(format!("{}: {cause}", path.display())))?;
    if let Some(Pull { number, title, labels, base, head }) = payload.pull_request {
        return Ok(Trigger::PullRequest(PullRequest {
            number,
            title,
            labels: labels.into_iter().map(|label| label.name).collect(),
            // The payload's commit can be older than the branch.
            base: vec![fetched_branch(&base.name), base.sha],
            head: head.sha,
            may_be_merged: true,
        }));
    }
    if let Some(MergeGroup { base_sha, head_sha }) = payload.merge_group {
        return Ok(Trigger::PullRequest(PullRequest { base: vec![base_sha], head: head_sha, ..Default::default() }));
    }
    // Passing on any other branch would satisfy a required check of the same name.
    let default_branch = payload.repository.and_then(|repository| repository.default_branch);
    // A ruleset can protect a tag too.
    let branch = variables.get("GITHUB_REF").and_then(|name| name.strip_prefix("refs/heads/"));
    let is_base = |branch| default_branch.as_deref() == Some(branch) || variables.is_true("GITHUB_REF_PROTECTED");
    match variables.require("GITHUB_EVENT_NAME")? {
        "schedule" => Ok(Trigger::BaseBranch),
        "push" | "workflow_dispatch" if branch.is_some_and(is_base) => Ok(Trigger::BaseBranch),
        _ => Err(Error::NoPullRequest(
            "run this job on `pull_request`, and on `push` only for the default branch or a protected one",
        )),
    }
}
