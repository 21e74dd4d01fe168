//! The rules' documentation.

use fixseal_audit::Rule;

use super::{BOLD, CYAN, GREEN, RED, Terminal, severity_style};
use crate::wording;

impl Terminal {
    /// A line for each rule.
    pub fn rules(&self, rules: &[&Rule]) -> String {
        let width = rules.iter().map(|rule| rule.id.len()).max().unwrap_or(0);
        let line = |rule: &&Rule| {
            let severity =
                self.paint(severity_style(rule.severity), &format!("{:8}", wording::severity(rule.severity)));
            format!("{}  {severity}  {}\n", self.paint(BOLD, &format!("{:width$}", rule.id)), rule.name)
        };
        rules.iter().map(line).collect()
    }

    pub fn rule(&self, rule: &Rule) -> String {
        let mut rating = vec![wording::severity(rule.severity).to_owned(), wording::confidence(rule.confidence).into()];
        rating.extend(rule.cwe_ids.iter().map(|id| format!("CWE-{id}")));
        let mut text = self.row(rule.id, BOLD, &format!("{} ({})", rule.name, rating.join(", ")));
        for paragraph in rule.description.split("\n\n") {
            text += &self.row("", BOLD, &paragraph.split_whitespace().collect::<Vec<_>>().join(" "));
        }
        text += &(self.row("example", CYAN, "The rule reports this:") + &self.verbatim(RED, rule.example.trim()));
        text += &self.row("remedy", CYAN, rule.recommendation);
        if rule.remedy.is_empty() { text } else { text + &self.verbatim(GREEN, rule.remedy.trim()) }
    }
}
