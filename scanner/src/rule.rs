//! The rule registry.

use serde::{Deserialize, Serialize};

use crate::finding::{Confidence, Severity};
use crate::{agent, app, database};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Category {
    Authorization,
    Injection,
    Secrets,
    Exfiltration,
    Privilege,
    Persistence,
    Permission,
    Obfuscation,
    SupplyChain,
    Docker,
    Dependency,
    Subagent,
    Plugin,
    /// Of an imported or custom finding that fits no other.
    Other,
}

impl Category {
    /// Those that the built-in rules have.
    pub const NAMED: [(&str, Self); 13] = [
        ("exfiltration", Self::Exfiltration),
        ("privilege", Self::Privilege),
        ("persistence", Self::Persistence),
        ("injection", Self::Injection),
        ("permission", Self::Permission),
        ("obfuscation", Self::Obfuscation),
        ("supplychain", Self::SupplyChain),
        ("secrets", Self::Secrets),
        ("docker", Self::Docker),
        ("dependency", Self::Dependency),
        ("subagent", Self::Subagent),
        ("plugin", Self::Plugin),
        ("authorization", Self::Authorization),
    ];

    /// Also takes longer names, such as `prompt_injection` and `secret-leak`.
    pub fn named(name: &str) -> Option<Self> {
        let letters = name.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphabetic(), "");
        Self::NAMED.iter().find(|(name, _)| letters.contains(name.trim_end_matches('s'))).map(|(_, category)| *category)
    }
}

/// A rule and its documentation. A finding may be rated higher or lower than its rule.
#[derive(Debug, Serialize)]
pub struct Rule {
    pub id: &'static str,
    /// The problem, in one line.
    pub name: &'static str,
    pub category: Category,
    pub severity: Severity,
    pub confidence: Confidence,
    pub cwe_ids: &'static [u32],
    /// What the rule reports and what it leaves alone, in Markdown.
    pub description: &'static str,
    pub recommendation: &'static str,
    /// Source that the rule reports.
    pub example: &'static str,
    /// Source that closes the hole: SQL to add after `example`, or text to take its place.
    pub remedy: &'static str,
}

/// Every rule: the database's, then those for app code, then those for agent files.
pub fn rules() -> impl Iterator<Item = &'static Rule> {
    database::rules().chain(app::rules()).chain(agent::rules().map(|it| &it.rule))
}

pub fn rule(id: &str) -> Option<&'static Rule> {
    rules().find(|rule| rule.id.eq_ignore_ascii_case(id))
}
