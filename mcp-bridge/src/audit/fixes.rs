//! The tools that judge a finding and propose its fix, with the calling agent's reasoning or a hosted model's.

use fixseal_audit::{FixProposal, Model, Opinion, Stage, Status};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::answer::value;
use crate::error::{Error, Result};
use crate::tool::{Effect, Tool};
use crate::worker::{Workplace, tell_progress};

/// Gives what you need to judge a finding (stage `reason`) or to fix it (stage `fix`): instructions, the relevant code
/// and policies, and the schema of your response. Needs no API key.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GetContext {
    /// Such as AUDIT-001.
    finding_id: String,
    /// `reason` leads to audit_record_verdict, and `fix` to audit_propose_fix.
    #[schemars(with = "String", extend("enum" = [Stage::Reason, Stage::Fix]))]
    stage: Stage,
}

impl Tool for GetContext {
    const NAME: &str = "audit_get_context";
    const TITLE: &str = "Get a finding's context";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, here: &Workplace) -> Result<Value> {
        Ok(value(&here.advising(&self.finding_id, here.auditor()?.context(&self.finding_id, self.stage))?))
    }
}

/// Records whether you judge a finding to be real. Vulnerable at a confidence of 0.75 or more confirms it, not
/// vulnerable at 0.7 or more suppresses it, and anything else leaves it `unverified`. A verdict cannot hide a finding
/// that was reproduced.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RecordVerdict {
    /// Such as AUDIT-001.
    finding_id: String,
    /// Whether the hole is real.
    vulnerable: bool,
    /// From 0 to 1.
    #[schemars(range(min = 0, max = 1))]
    confidence: f64,
    /// Who can do what that they should not, or what stops them.
    reasoning: String,
    /// Your name, which is recorded as `agent:NAME`.
    agent: Option<String>,
}

impl Tool for RecordVerdict {
    const NAME: &str = "audit_record_verdict";
    const TITLE: &str = "Record a verdict";
    const EFFECT: Effect = Effect::Records;

    async fn run(self, here: &Workplace) -> Result<Value> {
        let Self { finding_id, vulnerable, confidence, reasoning, agent } = self;
        let opinion = Opinion { vulnerable, confidence, reasoning };
        Ok(value(&here.auditor()?.record_verdict(&finding_id, opinion, agent.as_deref())?))
    }
}

/// Proposes a fix and a regression test for a confirmed finding, in place of any earlier proposal. The test needs a
/// DENY check, which fails without the fix, and an ALLOW check, which passes with and without it. Writes to the project
/// only with `apply`, and then all files or none. Call audit_verify_finding next. To apply a fix that is
/// verified, give only `finding_id` and `apply: true`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ProposeFix {
    /// Such as AUDIT-001.
    finding_id: String,
    /// Changes to files that exist. Empty if the fix only adds files, such as a migration.
    #[serde(default)]
    edits: Vec<Edit>,
    /// Files that the fix adds.
    #[serde(default)]
    new_files: Vec<File>,
    /// The regression test. Every new proposal needs one.
    test: Option<File>,
    /// Selects the test in the project's runner, such as `pytest tests/test_x.py`. By default all tests run.
    command: Option<String>,
    /// Write the fix and its test to the project.
    #[serde(default)]
    apply: bool,
    /// What the fix does, in one sentence.
    summary: Option<String>,
    /// Your name, which is recorded as `agent:NAME`.
    agent: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Edit {
    /// From the top of the project.
    file: String,
    /// Text that occurs exactly once in the file.
    search: String,
    /// What takes its place.
    replace: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct File {
    /// From the top of the project.
    file: String,
    /// The whole text.
    content: String,
}

impl Tool for ProposeFix {
    const NAME: &str = "audit_propose_fix";
    const TITLE: &str = "Propose a fix";
    const EFFECT: Effect = Effect::Edits;

    async fn run(self, here: &Workplace) -> Result<Value> {
        let Self { finding_id, edits, new_files, test, command, apply, summary, agent } = self;
        let test = match test {
            Some(test) => test,
            None if apply && edits.is_empty() && new_files.is_empty() => return apply_saved(here, &finding_id),
            None => {
                let problem = "missing field `test`; to apply the saved fix, give only `finding_id` and `apply: true`";
                return Err(Error::Usage(problem.to_owned()));
            }
        };
        let edit = |Edit { file, search, replace }| fixseal_audit::Edit { file, search, replace };
        let text = |File { file, content }| fixseal_audit::FileText { file, content };
        let (edits, new_files) = (edits.into_iter().map(edit).collect(), new_files.into_iter().map(text).collect());
        let proposal = FixProposal { summary, edits, new_files, test: text(test), command };
        let step = here.auditor()?.propose_fix(&finding_id, proposal, agent.as_deref(), apply);
        Ok(value(&here.advising(&finding_id, step)?))
    }
}

fn apply_saved(here: &Workplace, name: &str) -> Result<Value> {
    Ok(value(&here.advising(name, here.auditor()?.apply_fix(name))?))
}

/// Has the user's hosted model judge a finding, and records its verdict. This needs an API key or a local model, and
/// may cost money. To judge the finding yourself, call audit_get_context.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ExplainFinding {
    /// Such as AUDIT-001.
    finding_id: String,
}

impl Tool for ExplainFinding {
    const NAME: &str = "audit_explain_finding";
    const TITLE: &str = "Judge a finding with a hosted model";
    const EFFECT: Effect = Effect::Records;
    const CALLS_OUT: &str = "Sends code to the user's model service.";
    const IS_SLOW: bool = true;

    async fn run(self, here: &Workplace) -> Result<Value> {
        Ok(value(&here.auditor()?.explain_hosted(&self.finding_id, &model(here)?).await?))
    }
}

/// Has the user's hosted model propose a fix and a regression test for a confirmed finding. This needs an API key or a
/// local model, and may cost money. To write the fix yourself, call audit_get_context. Call audit_verify_finding next.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GenerateFix {
    /// Such as AUDIT-001.
    finding_id: String,
    /// Write the fix and its test to the project.
    #[serde(default)]
    apply: bool,
}

impl Tool for GenerateFix {
    const NAME: &str = "audit_generate_fix";
    const TITLE: &str = "Write a fix with a hosted model";
    const EFFECT: Effect = Effect::Edits;
    const CALLS_OUT: &str = "Sends code to the user's model service.";
    const IS_SLOW: bool = true;

    async fn run(self, here: &Workplace) -> Result<Value> {
        let (auditor, name) = (here.auditor()?, &self.finding_id);
        // That needs no model, so none need be set up.
        if self.apply && auditor.finding(name)?.status == Status::Verified {
            return apply_saved(here, name);
        }
        Ok(value(&here.advising(name, auditor.generate_fix(name, &model(here)?, self.apply).await)?))
    }
}

fn model(here: &Workplace) -> Result<Model> {
    let model = Model::configured(&here.site.home()?)?;
    tell_progress("Asking the model");
    Ok(model)
}
