//! The user's own rules for agent files. One that would not work is refused while it is read.

use regex::Regex;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::checks::checked;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Grade {
    Low,
    Medium,
    High,
    Critical,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Certainty {
    Tentative,
    #[default]
    Firm,
    Certain,
}

impl TryFrom<String> for Grade {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        choose(
            &name,
            &[("low", Self::Low), ("medium", Self::Medium), ("high", Self::High), ("critical", Self::Critical)],
        )
    }
}

impl TryFrom<String> for Certainty {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        choose(&name, &[("tentative", Self::Tentative), ("firm", Self::Firm), ("certain", Self::Certain)])
    }
}

fn choose<T: Copy>(name: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let chosen = choices.iter().find(|(it, _)| it.eq_ignore_ascii_case(name.trim())).map(|(_, choice)| *choice);
    chosen
        .ok_or_else(|| format!("{name:?} is none of {}", choices.iter().map(|it| it.0).collect::<Vec<_>>().join(", ")))
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a rule, with an id, a name, a severity and patterns")]
pub struct CustomRule {
    #[serde(deserialize_with = "word")]
    pub id: String,
    pub name: String,
    pub severity: Grade,
    #[serde(default)]
    pub confidence: Certainty,
    #[serde(default)]
    pub category: String,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub message: String,
    #[serde(default)]
    pub recommendation: String,
    #[serde(default)]
    pub fix_hint: String,
    /// As in `CWE-200`.
    #[serde(default, alias = "cwe_ids")]
    pub cwe: Vec<String>,
    /// A line that matches any of these is reported, unless it matches one of the exclusions too.
    #[serde(deserialize_with = "some_patterns")]
    pub patterns: Vec<CustomPattern>,
    #[serde(default)]
    pub exclusions: Vec<CustomPattern>,
}

fn word<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    checked(input, |id: &String| {
        let is_word = !id.is_empty() && id.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
        (!is_word).then(|| format!("{id:?} is not an id (letters, digits and any of \"-_./\")"))
    })
}

fn some_patterns<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<CustomPattern>, D::Error> {
    checked(input, |patterns: &Vec<CustomPattern>| patterns.is_empty().then(|| "the rule has no pattern".into()))
}

#[derive(Debug, Clone)]
pub struct CustomPattern(Regex);

impl CustomPattern {
    pub fn regex(&self) -> &Regex {
        &self.0
    }
}

impl PartialEq for CustomPattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl Eq for CustomPattern {}

impl Serialize for CustomPattern {
    fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_str(self.0.as_str())
    }
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "a pattern must be a regular expression, or {pattern, flags}")]
enum WrittenPattern {
    Plain(String),
    Flagged {
        pattern: String,
        #[serde(default)]
        flags: Vec<String>,
    },
}

impl<'de> Deserialize<'de> for CustomPattern {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let (pattern, flags) = match WrittenPattern::deserialize(input)? {
            WrittenPattern::Plain(pattern) => (pattern, Vec::new()),
            WrittenPattern::Flagged { pattern, flags } => (pattern, flags),
        };
        if let Some(flag) = flags.iter().find(|flag| *flag != "case_insensitive") {
            return Err(D::Error::custom(format!("{flag:?} is not a flag; the only one is case_insensitive")));
        }
        if pattern.is_empty() {
            return Err(D::Error::custom("the pattern is empty, and would match every line"));
        }
        let source = if flags.is_empty() { pattern.clone() } else { format!("(?i){pattern}") };
        Regex::new(&source).map(Self).map_err(|error| {
            // The last line names the fault, and those before it draw an arrow to it.
            let fault = error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned();
            D::Error::custom(format!("{pattern:?} is not a regular expression: {fault}"))
        })
    }
}
