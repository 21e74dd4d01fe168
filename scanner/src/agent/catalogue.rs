//! The rules for agent files, as `policies/agent/` gives them, and the patterns among them.

use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use super::review::Reach;
use crate::finding::{Confidence, Severity};
use crate::rule::{Category, Rule};

const FILES: [&str; 12] = [
    include_str!("../../../policies/agent/dependency.toml"),
    include_str!("../../../policies/agent/docker.toml"),
    include_str!("../../../policies/agent/exfiltration.toml"),
    include_str!("../../../policies/agent/obfuscation.toml"),
    include_str!("../../../policies/agent/permission.toml"),
    include_str!("../../../policies/agent/privilege.toml"),
    include_str!("../../../policies/agent/injection.toml"),
    include_str!("../../../policies/agent/plugin.toml"),
    include_str!("../../../policies/agent/persistence.toml"),
    include_str!("../../../policies/agent/subagent.toml"),
    include_str!("../../../policies/agent/supplychain.toml"),
    include_str!("../../../policies/agent/secrets.toml"),
];

static GROUPS: LazyLock<[Group; 12]> =
    LazyLock::new(|| FILES.map(|text| toml::from_str(text).expect("the rule data is built in")));
static RULES: LazyLock<Vec<AgentRule>> = LazyLock::new(|| {
    GROUPS.iter().flat_map(|group| group.rule.iter().map(|entry| AgentRule::of(entry, group.category))).collect()
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    category: Category,
    rule: Vec<Entry>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    id: String,
    name: String,
    severity: Severity,
    told: Option<Severity>,
    unasked: Option<Severity>,
    elsewhere: Option<Severity>,
    confidence: Option<Confidence>,
    cwe: Vec<u32>,
    description: String,
    recommendation: String,
    file: Option<String>,
    example: String,
    remedy: String,
    #[serde(default)]
    sign: Vec<Sign>,
    #[serde(default)]
    rewrite: Vec<Rewrite>,
}

/// A rule for agent files. Its severity follows where the thing runs.
#[derive(Debug)]
pub struct AgentRule {
    pub rule: Rule,
    /// In an instruction to the agent. `None` if it is not reported there.
    pub told: Option<Severity>,
    /// In a hook, an install script or an inline command.
    pub unasked: Severity,
    /// The most that it gets in a project's other files.
    pub elsewhere: Option<Severity>,
    /// The name under which the rule's example and remedy are read.
    pub file: &'static str,
    entry: &'static Entry,
}

impl AgentRule {
    fn of(entry: &'static Entry, category: Category) -> Self {
        let rule = Rule {
            id: &entry.id,
            name: &entry.name,
            category,
            severity: entry.severity,
            confidence: entry.confidence.unwrap_or(Confidence::Firm),
            cwe_ids: &entry.cwe,
            description: &entry.description,
            recommendation: &entry.recommendation,
            example: &entry.example,
            remedy: &entry.remedy,
        };
        let (unasked, file) = (entry.unasked.unwrap_or(entry.severity), entry.file.as_deref().unwrap_or("run.sh"));
        Self { rule, told: entry.told, unasked, elsewhere: entry.elsewhere, file, entry }
    }

    pub(super) fn severity(&self, reach: Reach) -> Option<Severity> {
        match reach {
            Reach::Told => self.told,
            Reach::Loaded | Reach::Called => Some(self.rule.severity),
            Reach::Unasked => Some(self.unasked),
        }
    }

    pub(super) fn rewrites(&self) -> &[Rewrite] {
        &self.entry.rewrite
    }
}

pub fn rules() -> impl Iterator<Item = &'static AgentRule> {
    RULES.iter()
}

pub(super) fn rule(id: &str) -> &'static AgentRule {
    rules().find(|it| it.rule.id == id).expect("the code names only rules that the data has")
}

/// What a pattern is matched against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Target {
    /// One command or assignment, unquoted and expanded, with its words joined by spaces.
    Command,
    /// In code: `import NAME`, or a call's full name and its arguments.
    Call,
    Read,
    Write,
    Address,
    /// A paragraph, in lower case and without emphasis.
    Prose,
    /// A line of any file. The first group is the secret.
    Secret,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sign {
    on: Target,
    /// The pattern is compiled only once one of these is seen.
    words: Vec<String>,
    pattern: String,
    unless: Option<String>,
    pub(super) up_to: Option<Severity>,
    /// A word counts only where `=` or `:` follows the name that it is in.
    #[serde(default)]
    pub(super) needs_value: bool,
    #[serde(skip)]
    compiled: OnceLock<(Regex, Option<Regex>)>,
}

impl Sign {
    /// `None` for a text that the sign excepts.
    pub(super) fn pattern_for(&self, text: &str) -> Option<&Regex> {
        let (pattern, unless) =
            self.compiled.get_or_init(|| (compile(&self.pattern), self.unless.as_deref().map(compile)));
        unless.as_ref().is_none_or(|it| !it.is_match(text.as_bytes())).then_some(pattern)
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rewrite {
    pub(super) find: String,
    pub(super) replace: String,
}

/// Knows only ASCII's classes and cases, which compiles many times faster.
pub(super) fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).case_insensitive(true).build().expect("the pattern is built in")
}

/// A pattern that is compiled when it is first used.
macro_rules! pattern {
    ($pattern:expr) => {{
        static PATTERN: std::sync::OnceLock<regex::bytes::Regex> = std::sync::OnceLock::new();
        PATTERN.get_or_init(|| $crate::agent::catalogue::compile($pattern))
    }};
}
pub(super) use pattern;

struct Index {
    words: AhoCorasick,
    /// One for each word.
    signs: Vec<(&'static AgentRule, &'static Sign)>,
}

impl Target {
    /// The signs whose words the text holds, once for each place.
    pub(super) fn candidates(self, text: &str) -> impl Iterator<Item = (usize, &'static AgentRule, &'static Sign)> {
        let index = self.index();
        index.words.find_overlapping_iter(text).map(|found| {
            let (rule, sign) = index.signs[found.pattern().as_usize()];
            (found.start(), rule, sign)
        })
    }

    /// The signs whose words the text holds, once each, with their patterns.
    pub(super) fn signs(self, text: &str) -> Vec<(&'static AgentRule, &'static Sign, &'static Regex)> {
        let mut signs: Vec<(&AgentRule, &Sign)> = Vec::new();
        for (_, rule, sign) in self.candidates(text) {
            if !signs.iter().any(|(_, known)| std::ptr::eq(*known, sign)) {
                signs.push((rule, sign));
            }
        }
        signs.into_iter().filter_map(|(rule, sign)| Some((rule, sign, sign.pattern_for(text)?))).collect()
    }

    pub(super) fn matches(self, text: &str) -> impl Iterator<Item = (&'static AgentRule, &'static Sign)> {
        let matching = self.signs(text).into_iter().filter(|(.., pattern)| pattern.is_match(text.as_bytes()));
        matching.map(|(rule, sign, _)| (rule, sign))
    }

    fn index(self) -> &'static Index {
        static INDEXES: [OnceLock<Index>; 7] = [const { OnceLock::new() }; 7];
        INDEXES[self as usize].get_or_init(|| {
            let signs = rules().flat_map(|rule| rule.entry.sign.iter().map(move |sign| (rule, sign)));
            let signs = signs.filter(|(_, sign)| sign.on == self);
            let (words, signs): (Vec<_>, _) =
                signs.flat_map(|it| it.1.words.iter().map(move |word| (word, it))).unzip();
            // These two see nearly every byte, which repays the faster automaton's longer build.
            let kind = matches!(self, Self::Prose | Self::Secret).then_some(AhoCorasickKind::DFA);
            let words = AhoCorasick::builder().ascii_case_insensitive(true).kind(kind).build(words);
            Index { words: words.expect("the words are built in"), signs }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles() {
        let signs: Vec<_> = rules().flat_map(|rule| &rule.entry.sign).collect();
        assert!(signs.iter().all(|sign| !sign.words.is_empty() && sign.pattern_for("").is_some()));
    }
}
