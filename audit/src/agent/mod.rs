//! The steps in which a model does the reasoning: it gets a context, and answers with a verdict or a fix.
//!
//! A coding agent calls these steps itself, and `hosted` calls the same ones for a model behind an API.

mod answer;
mod app;
mod block;
mod code;
mod context;
mod database;
mod definitions;
mod edit;
mod feedback;
mod literals;
mod migrations;
mod next;
mod places;
mod propose;
mod secrets;
mod sources;
mod uses;
mod verdict;
mod view;

use regex::Regex;
use serde::Serialize;

pub use answer::parse_answer;
pub(crate) use answer::parse_json;
pub(crate) use block::Block;
pub use context::{Context, DIALOGUE, Stage};
pub use feedback::{Checked, proof_feedback};
pub use propose::{Edit, FileText, FixProposal};
pub use verdict::Opinion;
pub use view::{UNTRUSTED_NOTE, disarm};

use crate::{Error, Finding, Result};

const MAX_NAME_CHARS: usize = 80;

/// A finding after a step, disarmed.
#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub finding: Finding,
    /// What came of the step, and what to do now.
    pub next: String,
}

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}

/// How an agent is recorded.
fn author(agent: Option<&str>) -> Result<String> {
    let name = agent.unwrap_or_default().trim();
    let name = name.strip_prefix("agent:").unwrap_or(name);
    if name.chars().count() > MAX_NAME_CHARS || name.contains('\n') || disarm(name) != name {
        return Err(Error::Usage(format!("`agent` must be a plain name of at most {MAX_NAME_CHARS} characters")));
    }
    Ok(format!("agent:{}", if name.is_empty() { "unknown" } else { name }))
}

impl Finding {
    pub(crate) fn check_takes_fix(&self) -> Result<()> {
        let needs = match self.status {
            crate::Status::Verified if !self.active => "the project has its fix already",
            crate::Status::Confirmed | crate::Status::FixProposed | crate::Status::Verified => return Ok(()),
            _ if self.suppression.is_some() => "fixseal.toml suppresses it; only the user may change that",
            _ => "only a confirmed finding takes a fix: record a verdict that it is real, or reproduce it",
        };
        Err(Error::WrongStatus { id: self.finding_id, status: self.status, needs })
    }
}
