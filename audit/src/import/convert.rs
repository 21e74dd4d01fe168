//! Alerts to findings, with fingerprints that survive moved lines.

use std::collections::HashMap;

use fixseal_proof::Digest;
use fixseal_scanner::{Finding, Location};

use super::paths::{self, Paths};
use super::sarif::{Alert, Region, Rule, Rules, Run};
use super::{FLOW_START, rating};
use crate::{disarm, outline};

const MAX_CODE_LINES: usize = 60;
const MAX_FLOW_STEPS: usize = 8;

/// An alert, with what it takes to read it.
pub(super) struct Reported<'a> {
    pub(super) run: &'a Run,
    pub(super) rules: &'a Rules<'a>,
    pub(super) alert: &'a Alert,
}

/// Those of one file, whose text is masked already, so that the store and the reports hold no secret.
pub(super) fn findings(file: &str, text: &str, alerts: &[Reported], paths: &Paths) -> Vec<Finding> {
    let lines: Vec<&str> = text.lines().collect();
    let mut findings: Vec<Finding> = alerts.iter().map(|it| it.finding(file, &lines, paths)).collect();
    findings.sort_by(|a, b| {
        (a.location.line, &a.fingerprint, &a.message).cmp(&(b.location.line, &b.fingerprint, &b.message))
    });
    findings.dedup_by(|a, b| (&a.location, &a.fingerprint, &a.message) == (&b.location, &b.fingerprint, &b.message));

    // The number of twins is part of each one's name, so that none inherits the verdict or the proof of one that has gone.
    let mut twins: HashMap<String, (usize, usize)> = HashMap::new();
    findings.iter().for_each(|finding| twins.entry(finding.fingerprint.clone()).or_default().1 += 1);
    for finding in &mut findings {
        let (place, count) = twins.entry(finding.fingerprint.clone()).or_default();
        finding.fingerprint =
            Digest::of(format!("{} {place} {count}", finding.fingerprint)).to_string()[..32].to_owned();
        *place += 1;
    }
    findings
}

impl Reported<'_> {
    /// Its fingerprint does not tell twins apart yet.
    fn finding(&self, file: &str, lines: &[&str], paths: &Paths) -> Finding {
        let (alert, no_rule, no_region) = (self.alert, Rule::default(), Region::default());
        let rule = self.rules.of_alert(alert).unwrap_or(&no_rule);
        let region = alert.locations.first().map_or(&no_region, |it| &it.physical_location.region);
        let (first, count, code) = quoted(region, lines);
        let last = first + count - 1;

        let tool = self.run.tool.driver.name.trim();
        let id = line_of(
            alert.named_rule().or(Some(rule.id.as_str()).filter(|it| !it.is_empty())).unwrap_or("unnamed"),
            200,
        );
        let title =
            rule.short_description.plain().or(Some(rule.name.as_str()).filter(|it| !it.is_empty())).unwrap_or(&id);
        let message = text_of(&self.rules.message(alert).unwrap_or_else(|| title.to_owned()), 2000);
        let advice = rule.help.plain().or(rule.full_description.plain()).into_iter().chain([rule.help_uri.as_str()]);
        // With no code to tell them apart, as for a package's advisories, the message must.
        let content: String = if code.is_empty() { &message } else { &code }.split_whitespace().collect();
        let maker = tool.split(' ').next().unwrap_or_default().to_lowercase();
        let identity = [&maker, &id, file, outline::function(lines, first).unwrap_or_default(), &content];
        let cwe_ids = rating::cwe_ids(alert, rule);
        Finding {
            fingerprint: identity.join("\0"),
            name: line_of(&format!("{tool}: {title}"), 200),
            severity: rating::severity(alert, rule),
            confidence: rating::confidence(alert, rule),
            category: rating::category(&cwe_ids),
            location: Location { file: file.to_owned(), line: first as u32 + 1, end_line: last as u32 + 1, span: 0..0 },
            object: None,
            code,
            message,
            recommendation: text_of(advice.collect::<Vec<_>>().join(" ").trim(), 600),
            fix_hint: self.flow(paths),
            cwe_ids,
            hole: None,
            breach: None,
            flow: Vec::new(),
            id,
        }
    }

    fn flow(&self, paths: &Paths) -> String {
        let thread = self.alert.code_flows.first().and_then(|flow| flow.thread_flows.first());
        let steps = thread.iter().flat_map(|thread| &thread.locations).filter_map(|step| {
            let place = &step.location.physical_location;
            let file = paths.find(&paths::uri(self.run, &place.artifact_location)?).ok()?;
            Some(format!("{file}:{}", place.region.start_line?.0))
        });
        let mut steps: Vec<String> = steps.collect();
        steps.dedup();
        steps.truncate(MAX_FLOW_STEPS);
        if steps.is_empty() { String::new() } else { format!("{FLOW_START}{}", steps.join(", ")) }
    }
}

/// The first line from 0, the number of lines, and the code. The file may have changed since the scan.
fn quoted(region: &Region, lines: &[&str]) -> (usize, usize, String) {
    let Some(start) = region.start_line.map(|line| line.0.clamp(1, 100_000_000)) else { return (0, 1, String::new()) };
    let count = region.end_line.map_or(start, |line| line.0).saturating_sub(start).clamp(0, MAX_CODE_LINES as i64 - 1)
        as usize
        + 1;
    let snippet = text_of(region.snippet.text.as_deref().unwrap_or_default().trim_end(), 4000);
    let stated = start as usize - 1;
    let first = if snippet.trim().is_empty() { Some(stated) } else { outline::nearest(lines, &snippet, start as u32) };
    match first.filter(|first| *first < lines.len()) {
        Some(first) => {
            let code = &lines[first..lines.len().min(first + count)];
            (
                first,
                code.len(),
                code.iter().flat_map(|line| "\n".chars().chain(line.chars())).skip(1).take(4000).collect(),
            )
        }
        None => (stated, count, snippet),
    }
}

fn text_of(text: &str, limit: usize) -> String {
    disarm(text).chars().take(limit).collect()
}

pub(super) fn line_of(text: &str, limit: usize) -> String {
    text_of(text, limit).replace('\n', " ")
}
