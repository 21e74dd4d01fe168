//! The answer of a scan.

use std::collections::BTreeMap;

use fixseal_reproducer::{FailedStatement, TableAccess};
use fixseal_scanner::{Category, Severity, Skipped};
use serde::{Deserialize, Serialize};

use crate::{Finding, FindingId, Location, Status};

const MAX_SCORE: u32 = 100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub summary: Summary,
    /// The most severe first.
    pub findings: Vec<Finding>,
    pub risk_score: RiskScore,
    pub skipped: Vec<Skipped>,
    pub fail_on: Severity,
    /// What the rules reported and the sandbox disproved.
    pub cleared: Vec<Cleared>,
    pub databases: Vec<DatabaseReport>,
    /// The project's files that this step wrote.
    pub written: Vec<String>,
    pub notes: Vec<String>,
}

/// Counts active findings only.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    #[serde(flatten)]
    pub counts: SeverityTally,
    pub errors: u32,
    pub warnings: u32,
    /// No errors, and complete, or no less so than the baseline.
    pub passed: bool,
    pub complete: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SeverityTally {
    pub critical: u32,
    pub high: u32,
    pub medium: u32,
    pub low: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RiskScore {
    pub total: u32,
    pub level: RiskLevel,
    pub by_severity: SeverityTally,
    /// The highest score first.
    pub by_category: Vec<CategoryScore>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RiskLevel {
    Safe,
    Low,
    Medium,
    High,
    Critical,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CategoryScore {
    pub category: Category,
    pub score: u32,
    pub findings_count: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cleared {
    /// The rule's id.
    pub id: String,
    pub finding_id: FindingId,
    pub location: Location,
    pub object: Option<String>,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DatabaseReport {
    /// The app's folder, or nothing for the top of the project.
    pub root: String,
    /// How many SQL files make it.
    pub files: usize,
    /// These very files have been tried in the sandbox.
    pub tried: bool,
    pub access_matrix: Vec<TableAccess>,
    pub failed_statements: Vec<FailedStatement>,
    /// How a new migration reaches the live database.
    pub deploy: String,
}

impl Report {
    /// Counts and scores the findings.
    pub fn new(findings: Vec<Finding>, skipped: Vec<Skipped>, fail_on: Severity) -> Self {
        let active: Vec<&Finding> = findings.iter().filter(|finding| finding.active).collect();
        let errors = active.iter().filter(|finding| finding.severity >= fail_on).count() as u32;
        let summary = Summary {
            counts: SeverityTally::of(&active, |_| 1),
            errors,
            warnings: active.len() as u32 - errors,
            passed: errors == 0 && skipped.is_empty(),
            complete: skipped.is_empty(),
        };
        let risk_score = RiskScore::of(&active);
        let (cleared, databases, written, notes) = Default::default();
        Self { summary, findings, risk_score, skipped, fail_on, cleared, databases, written, notes }
    }

    /// The same report about some of its findings. What was not read still counts.
    pub(crate) fn narrowed(self, keep: impl Fn(FindingId, &Location) -> bool) -> Self {
        let Self { mut findings, mut cleared, skipped, fail_on, databases, written, notes, .. } = self;
        findings.retain(|finding| keep(finding.finding_id, &finding.location));
        cleared.retain(|cleared| keep(cleared.finding_id, &cleared.location));
        Self { cleared, databases, written, notes, ..Self::new(findings, skipped, fail_on) }
    }

    /// Whether no finding is left without a proven fix, applied or not.
    pub fn is_settled(&self) -> bool {
        self.findings.iter().all(|finding| finding.status == Status::Verified)
    }
}

impl SeverityTally {
    fn of(findings: &[&Finding], value: impl Fn(Severity) -> u32) -> Self {
        let sum = |severity| findings.iter().filter(|it| it.severity == severity).count() as u32 * value(severity);
        Self {
            critical: sum(Severity::Critical),
            high: sum(Severity::High),
            medium: sum(Severity::Medium),
            low: sum(Severity::Low),
        }
    }
}

impl RiskScore {
    fn of(findings: &[&Finding]) -> Self {
        let mut categories = BTreeMap::new();
        for &&Finding { category, severity, .. } in findings {
            let sum = categories.entry(category).or_insert(CategoryScore { category, score: 0, findings_count: 0 });
            sum.score += points(severity);
            sum.findings_count += 1;
        }
        let mut by_category: Vec<_> = categories.into_values().collect();
        by_category.sort_by_key(|sum| std::cmp::Reverse(sum.score));
        let total = by_category.iter().map(|sum| sum.score).sum::<u32>().min(MAX_SCORE);
        let level = match total {
            0 => RiskLevel::Safe,
            1..=25 => RiskLevel::Low,
            26..=50 => RiskLevel::Medium,
            51..=75 => RiskLevel::High,
            _ => RiskLevel::Critical,
        };
        Self { total, level, by_severity: SeverityTally::of(findings, points), by_category }
    }
}

fn points(severity: Severity) -> u32 {
    match severity {
        Severity::Critical => 40,
        Severity::High => 20,
        Severity::Medium => 10,
        Severity::Low => 5,
    }
}
