//! A finding as users see it.

use std::collections::BTreeSet;
use std::fmt;

use fixseal_proof::Caveat;
use fixseal_reproducer::Evidence;
use fixseal_scanner::app::Breach;
use fixseal_scanner::database::Hole;
use fixseal_scanner::{Category, Confidence, FlowStep, Severity};
use serde::{Deserialize, Serialize};

use crate::{FindingId, Review};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// The rule's id.
    pub id: String,
    pub finding_id: FindingId,
    pub fingerprint: String,
    pub name: String,
    pub severity: Severity,
    pub confidence: Confidence,
    pub category: Category,
    pub location: Location,
    pub object: Option<String>,
    pub code: String,
    pub message: String,
    pub recommendation: String,
    pub fix_hint: String,
    pub cwe_ids: Vec<u32>,
    pub status: Status,
    /// The forbidden access happened in the sandbox: on today's files, or on those before the fix that closed it.
    pub reproduced: bool,
    pub review: Option<Review>,
    pub fix: Option<Fix>,
    /// The last proof of the fix, whatever its verdict.
    pub proof_id: Option<String>,
    /// It counts in the summary, the risk score and the exit code: the project has it, and it is not suppressed.
    pub active: bool,
    /// See [`fixseal_scanner::Finding::exposure`].
    #[serde(default)]
    pub exposure: BTreeSet<String>,
    /// The access that happened. Without `reproduced`, it may be one that is meant to.
    pub evidence: Option<Evidence>,
    pub decision: Option<Decision>,
    /// The reason that fixseal.toml gives for suppressing it.
    pub suppression: Option<String>,
    /// Why the sandbox has not settled it, or why a verdict did not count.
    pub note: Option<String>,
    /// The `root` of its database in the report.
    pub database: Option<String>,
    /// Set when the scan was compared with a baseline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline_state: Option<crate::BaselineState>,
    /// In app code: the way from the entry point to `location`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flow: Vec<FlowStep>,
    /// In app code: the request that does the forbidden thing, and what it reaches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub breach: Option<Box<Breach>>,
    #[serde(skip)]
    pub hole: Option<Hole>,
}

impl Finding {
    /// One that no store keeps. Evidence makes it reproduced.
    pub fn unrecorded(number: u32, found: fixseal_scanner::Finding, evidence: Option<Evidence>) -> Self {
        let (location, exposure) = (Location::of(&found), found.exposure());
        Self {
            id: found.id,
            finding_id: FindingId(number),
            fingerprint: found.fingerprint,
            name: found.name,
            severity: found.severity,
            confidence: found.confidence,
            category: found.category,
            location,
            object: found.object,
            code: found.code,
            message: found.message,
            recommendation: found.recommendation,
            fix_hint: found.fix_hint,
            cwe_ids: found.cwe_ids,
            status: if evidence.is_some() { Status::Confirmed } else { Status::Open },
            reproduced: evidence.is_some(),
            review: None,
            fix: None,
            proof_id: None,
            active: true,
            exposure,
            evidence,
            decision: None,
            suppression: None,
            note: None,
            database: None,
            baseline_state: None,
            flow: found.flow,
            breach: found.breach,
            hole: found.hole,
        }
    }
}

/// Lines count from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// Relative to the project root.
    pub file: String,
    pub line: u32,
    pub end_line: u32,
}

impl Location {
    pub(crate) fn of(found: &fixseal_scanner::Finding) -> Self {
        let fixseal_scanner::Location { file, line, end_line, .. } = found.location.clone();
        Self { file, line, end_line }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Open,
    Confirmed,
    Suppressed,
    /// A model looked, and was not sure.
    Unverified,
    FixProposed,
    Verified,
}

impl Status {
    pub const ALL: [Self; 6] =
        [Self::Open, Self::Confirmed, Self::Suppressed, Self::Unverified, Self::FixProposed, Self::Verified];

    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Confirmed => "confirmed",
            Self::Suppressed => "suppressed",
            Self::Unverified => "unverified",
            Self::FixProposed => "fix_proposed",
            Self::Verified => "verified",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A proposed fix. Paths are relative to the project root.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fix {
    pub summary: String,
    /// `fixseal`, a hosted model's name, or `agent:NAME`.
    pub author: String,
    /// What a hosted model used to write it, failed tries included.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<crate::Tokens>,
    /// The project's files have the fix.
    pub applied: bool,
    /// The project had the fix, and its files have been changed since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub edited: bool,
    /// A proof verified it, and no longer does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lapsed: bool,
    /// What the fix changes for this finding. Empty when another finding's fix closes this one too.
    pub files: Vec<String>,
    /// That change, cut short if it is very long.
    pub diff: String,
    pub test: Option<String>,
    pub patch: String,
    pub test_patch: String,
    /// The other findings that the same patch fixes.
    pub shared_with: Vec<FindingId>,
    /// Once verified: the tests that fail without the fix and pass with it.
    pub fixed_tests: Vec<String>,
    /// Once verified: the tests or assertions in `test` that pass on both sides.
    pub allow_tests: Vec<String>,
    pub caveats: Vec<Caveat>,
    /// Why it is not verified, once a proof has been tried.
    pub problem: Option<String>,
}

/// What a person must settle before a hole can be fixed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    pub question: String,
    /// Where the failing test belongs in the project.
    pub test: String,
    /// Its copy under `.audit/`.
    pub saved: String,
}
