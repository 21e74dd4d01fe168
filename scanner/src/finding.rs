//! What a scan reports.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::Range;

use fixseal_project::{Certainty, Grade};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::app::Breach;
use crate::database::{Actor, Hole};
use crate::rule::{Category, Rule};

/// In an [exposure](Finding::exposure): no sign-in is needed.
pub const VISITOR: &str = "visitor";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Low,
    Medium,
    High,
    Critical,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    Tentative,
    Firm,
    Certain,
}

impl From<Grade> for Severity {
    fn from(grade: Grade) -> Self {
        match grade {
            Grade::Low => Self::Low,
            Grade::Medium => Self::Medium,
            Grade::High => Self::High,
            Grade::Critical => Self::Critical,
        }
    }
}

impl From<Certainty> for Confidence {
    fn from(certainty: Certainty) -> Self {
        match certainty {
            Certainty::Tentative => Self::Tentative,
            Certainty::Firm => Self::Firm,
            Certainty::Certain => Self::Certain,
        }
    }
}

/// A stretch of a file. Lines count from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// Relative to the project root.
    pub file: String,
    pub line: u32,
    pub end_line: u32,
    /// Byte offsets into the file's decoded text.
    pub span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// The rule's id.
    pub id: String,
    /// Names the problem by its content, so it is the same in every clone and after lines move.
    pub fingerprint: String,
    pub name: String,
    pub severity: Severity,
    pub confidence: Confidence,
    pub category: Category,
    pub location: Location,
    /// The database object, as `schema.name`.
    pub object: Option<String>,
    /// The source at `location`, with LF line ends, cut short if it is very long.
    pub code: String,
    pub message: String,
    pub recommendation: String,
    pub fix_hint: String,
    pub cwe_ids: Vec<u32>,
    /// The forbidden access, on a database finding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hole: Option<Hole>,
    /// The forbidden access, on a finding in app code that has a query.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub breach: Option<Box<Breach>>,
    /// The way from the entry point to `location`, on a finding in app code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flow: Vec<FlowStep>,
}

/// A place on the way to a finding. Lines count from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FlowStep {
    pub file: String,
    pub line: u32,
    /// What happens there.
    pub note: String,
}

impl Finding {
    /// A finding with its rule's defaults. `identity` tells it from the rule's other findings, and holds no position.
    pub fn new(rule: &Rule, identity: &[&str], location: Location, code: &str, message: String) -> Self {
        const MAX_CODE_LINES: usize = 60;
        const MAX_CODE_CHARS: usize = 4000;
        let lines: Vec<&str> = code.lines().flat_map(|line| line.split('\r')).take(MAX_CODE_LINES).collect();
        Self {
            id: rule.id.to_owned(),
            fingerprint: fingerprint([rule.id].iter().chain(identity).copied()),
            name: rule.name.to_owned(),
            severity: rule.severity,
            confidence: rule.confidence,
            category: rule.category,
            location,
            object: None,
            code: lines.join("\n").chars().take(MAX_CODE_CHARS).collect(),
            message,
            recommendation: rule.recommendation.to_owned(),
            fix_hint: String::new(),
            cwe_ids: rule.cwe_ids.to_vec(),
            hole: None,
            breach: None,
            flow: Vec::new(),
        }
    }

    /// How far the hole reaches, in words that can be compared: `visitor`, operations, and `column:NAME`.
    pub fn exposure(&self) -> BTreeSet<String> {
        let (who, operations, columns) = match (&self.hole, &self.breach) {
            (Some(hole), _) => hole.extent(),
            (_, Some(breach)) => (breach.who, &[][..], breach.protected_columns.iter().collect()),
            _ => return BTreeSet::new(),
        };
        let words =
            (who == Actor::Visitor).then_some(VISITOR).into_iter().chain(operations.iter().map(|it| it.keyword()));
        words.map(str::to_owned).chain(columns.iter().map(|it| format!("column:{it}"))).collect()
    }
}

pub(crate) fn fingerprint<'a>(identity: impl Iterator<Item = &'a str>) -> String {
    let mut hash = Sha256::new();
    for part in identity {
        hash.update((part.len() as u64).to_be_bytes());
        hash.update(part);
    }
    hex::encode(&hash.finalize()[..16])
}

/// Something that should have been read and was not. Any of these makes a scan incomplete.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    pub file: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub reason: String,
}

impl Skipped {
    pub(crate) fn whole(file: &str, reason: String) -> Self {
        Self { file: file.to_owned(), line: None, reason }
    }

    pub(crate) fn at(location: &Location, reason: String) -> Self {
        Self { file: location.file.clone(), line: Some(location.line), reason }
    }

    pub(crate) fn unreadable(file: &str, cause: impl Display) -> Self {
        Self::whole(file, format!("Cannot be read: {cause}."))
    }
}

/// The most severe first, then by file and line. Equals keep their order.
pub(crate) fn sort_for_report(findings: &mut [Finding]) {
    findings.sort_by_cached_key(|it| (Reverse(it.severity), it.location.file.clone(), it.location.line));
}
