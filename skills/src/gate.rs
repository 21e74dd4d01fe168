//! From findings to a risk, and from a risk to what may be installed.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use fixseal_audit::{Evidence, Finding, Report, RiskLevel, disarm};
use fixseal_proof::Digest;
use fixseal_scanner::agent::{ScannedFiles, scan_untrusted};
use fixseal_scanner::{Severity, Skipped};
use serde::{Deserialize, Serialize};

use crate::skill::Skill;
use crate::text::{count, plain};
use crate::{Origin, Trial};

const RULES_NAMED: usize = 6;

/// What is known of a skill.
#[derive(Debug, Clone, Serialize)]
pub struct Assessment {
    pub name: String,
    pub description: String,
    #[serde(flatten)]
    pub ruling: Ruling,
    #[serde(flatten)]
    pub origin: Origin,
    /// The digest of its tree.
    pub sha256: Digest,
    pub files: usize,
    /// In bytes.
    pub size: u64,
    #[serde(flatten)]
    pub report: Report,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trial: Option<Trial>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ruling {
    pub risk: RiskLevel,
    pub gate: Gate,
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    Open,
    NeedsForce,
    Blocked,
}

/// Findings, with the evidence of those that a trial saw, and what was not read or not observed.
#[derive(Clone, Default)]
pub(crate) struct Known {
    pub(crate) findings: Vec<(fixseal_scanner::Finding, Option<Evidence>)>,
    pub(crate) skipped: Vec<Skipped>,
}

impl Known {
    pub(crate) fn from_scan(skill: &Skill) -> Self {
        let ScannedFiles { findings, skipped } = scan_untrusted(&skill.tree);
        Self { findings: findings.into_iter().map(|finding| (finding, None)).collect(), skipped }
    }

    pub(crate) fn and(mut self, more: Self) -> Self {
        self.findings.extend(more.findings);
        self.skipped.extend(more.skipped);
        self
    }

    pub(crate) fn ruling(&self) -> Ruling {
        rule(self.findings.iter().map(|(it, _)| (it.id.as_str(), it.severity)).collect(), self.skipped.is_empty())
    }

    pub(crate) fn report(mut self) -> Report {
        self.findings.sort_by_key(|(finding, evidence)| Reverse((finding.severity, evidence.is_some())));
        let numbered =
            (1..).zip(self.findings).map(|(number, (it, evidence))| Finding::unrecorded(number, it, evidence));
        let shown = |it: Skipped| Skipped { file: disarm(&it.file), reason: disarm(&it.reason), ..it };
        let skipped = self.skipped.into_iter().map(shown).collect();
        Report::new(numbered.map(Finding::disarmed).collect(), skipped, Severity::High)
    }

    pub(crate) fn assess(self, skill: &Skill, trial: Option<Trial>) -> Assessment {
        let mut ruling = self.ruling();
        ruling.reason.extend(trial.iter().filter(|it| !it.steps.is_empty()).map(|it| format!(" {}", it.extent())));
        let mut report = self.report();
        let settings =
            skill.tree.iter().filter(|(path, _)| path.file_name() == ".env" || path.file_name() == ".env.local");
        report.notes.extend(
            settings
                .take(1)
                .map(|(path, _)| format!("It has {}, which is installed like any file.", plain(path.as_str(), 200))),
        );
        Assessment {
            name: plain(&skill.name, 100),
            description: skill.description(),
            ruling,
            origin: skill.origin.clone(),
            sha256: skill.tree.digest(),
            files: skill.tree.len(),
            size: skill.tree.size(),
            report,
            trial,
        }
    }
}

/// Counts rules and not lines, so that one habit, repeated, weighs once.
fn rule(found: BTreeSet<(&str, Severity)>, is_complete: bool) -> Ruling {
    let worst = found.iter().map(|(_, severity)| *severity).max();
    let counts = |severity: Severity| worst < Some(Severity::High) || Some(severity) == worst;
    let rules: BTreeSet<&str> = found.iter().filter(|(_, severity)| counts(*severity)).map(|(id, _)| *id).collect();
    let (risk, what) = match (worst, rules.len()) {
        (Some(Severity::Critical), _) => (RiskLevel::Critical, "Critical findings"),
        (Some(Severity::High), _) => (RiskLevel::High, "High findings"),
        (_, 5..) => (RiskLevel::High, "Warnings"),
        (_, 3..) => (RiskLevel::Medium, "Warnings"),
        _ if !is_complete => (RiskLevel::Medium, "Warnings"),
        (_, 1..) => (RiskLevel::Low, "Warnings"),
        (_, 0) => (RiskLevel::Safe, "Warnings"),
    };
    let named = rules.iter().copied().take(RULES_NAMED).collect::<Vec<_>>().join(", ");
    let mut reason = match rules.len() {
        0 => "No rule found anything.".to_owned(),
        all => {
            format!("{what} from {}: {named}{}.", count(all, "rule"), if all > RULES_NAMED { " and more" } else { "" })
        }
    };
    if !is_complete {
        reason += " Not all of it could be checked.";
    }
    let gate = match risk {
        RiskLevel::Safe | RiskLevel::Low => Gate::Open,
        RiskLevel::Medium | RiskLevel::High => Gate::NeedsForce,
        RiskLevel::Critical => Gate::Blocked,
    };
    Ruling { risk, gate, reason }
}

impl Ruling {
    pub fn risk_name(&self) -> String {
        format!("{:?}", self.risk).to_lowercase()
    }
}

#[cfg(test)]
mod tests {
    use Severity::{Critical, High, Low, Medium};

    use super::*;

    #[test]
    fn the_risk_follows_the_worst_finding_the_number_of_rules_and_what_was_not_read() {
        let warnings = [("A", Low), ("B", Medium), ("C", Low), ("D", Medium), ("E", Low)];
        for (found, is_complete, risk, gate) in [
            (&[][..], true, "safe", Gate::Open),
            (&warnings[..1], true, "low", Gate::Open),
            (&[("A", Low), ("A", Medium), ("B", Low), ("B", Medium)], true, "low", Gate::Open),
            (&warnings[..3], true, "medium", Gate::NeedsForce),
            (&warnings[..4], true, "medium", Gate::NeedsForce),
            (&warnings, true, "high", Gate::NeedsForce),
            (&[("A", High)], true, "high", Gate::NeedsForce),
            (&[("A", High), ("B", Critical)], true, "critical", Gate::Blocked),
            (&[], false, "medium", Gate::NeedsForce),
            (&warnings[..2], false, "medium", Gate::NeedsForce),
            (&warnings, false, "high", Gate::NeedsForce),
            (&[("A", Critical)], false, "critical", Gate::Blocked),
        ] {
            let ruling = rule(found.iter().copied().collect(), is_complete);
            assert_eq!((&*ruling.risk_name(), ruling.gate), (risk, gate), "{found:?} {is_complete}");
        }
    }
}
