//! From a file's hits to findings: the user's settings, suppression comments, custom rules and excerpts.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use fixseal_project::ScanSettings;

use super::ScannedFiles;
use super::catalogue::rule;
use super::code::Language;
use super::custom::custom_finding;
use super::format::Format;
use super::lines::{EXCERPT_BYTES, Lines};
use super::review::{Hit, Reach, Review};
use super::scope::{Role, is_installed, is_subagent, is_vendored};
use super::secrets::{MASK, mask};
use super::snippet::rewrite;
use crate::files::{Files, Origin};
use crate::finding::{Finding, Severity, Skipped};
use crate::rule::{Category, Rule};

/// Of one rule in one file. More would bury the rest.
const MAX_FINDINGS: usize = 100;

pub(super) struct Findings<'a> {
    files: &'a dyn Files,
    settings: &'a ScanSettings,
    /// By file, line and rule.
    found: BTreeMap<(String, u32, String), Finding>,
    skipped: Vec<Skipped>,
}

impl<'a> Findings<'a> {
    pub(super) fn new(files: &'a dyn Files, settings: &'a ScanSettings) -> Self {
        Self { files, settings, found: BTreeMap::new(), skipped: Vec::new() }
    }

    pub(super) fn skip(&mut self, file: &str, reason: String) {
        self.skipped.push(Skipped { file: file.to_owned(), line: None, reason: mask(&reason) });
    }

    /// `written` is the review's text with its own line ends. `None` where that is only what was taken out of the file.
    pub(super) fn take(&mut self, mut review: Review, role: Role, written: Option<&str>) {
        if review.hits.is_empty() && review.unread.is_empty() && self.settings.rules.is_empty() {
            return;
        }
        let lines = Lines::new(review.text, written);
        for (at, reason) in review.unread.iter().filter(|_| role == Role::Agent) {
            self.skipped.push(Skipped {
                file: review.path.to_owned(),
                line: written.map(|_| lines.number(*at)),
                reason: mask(reason),
            });
        }
        let mut hits = std::mem::take(&mut review.hits);
        hits.retain_mut(|hit| self.grade(hit, &review, role));
        hits.sort_by_key(|hit| (Reverse(hit.severity), Reverse(hit.reach), hit.at));
        hits.dedup_by_key(|hit| (hit.rule.rule.id, lines.number(hit.at)));
        let mut counts = HashMap::new();
        for hit in hits
            .into_iter()
            .filter(|hit| *counts.entry(hit.rule.rule.id).and_modify(|it| *it += 1).or_insert(1) <= MAX_FINDINGS)
        {
            let rule = &hit.rule.rule;
            let finding =
                Finding::new(rule, &[], lines.location(review.path, hit.at), &lines.excerpt(hit.at), message(&hit));
            let fix_hint = fix_hint(&hit, review.path, &review.text[lines.range(lines.index(hit.at))]);
            self.add(Finding { severity: hit.severity, fix_hint, ..finding }, &lines, hit.at);
        }
        for custom in &self.settings.rules {
            let matches = lines.ranges().filter_map(|line| {
                let text = &review.text[line.clone()];
                let at = line.start + custom.patterns.iter().find_map(|it| it.regex().find(text))?.start();
                let is_excluded = custom.exclusions.iter().any(|it| it.regex().is_match(text));
                (!is_excluded && !self.is_skipped_comment(&review, at)).then_some(at)
            });
            for at in matches.take(MAX_FINDINGS).collect::<Vec<_>>() {
                self.add(custom_finding(custom, lines.location(review.path, at), &lines.excerpt(at)), &lines, at);
            }
        }
    }

    /// Fits a hit to the kind of file that it is in. Whether it is kept.
    fn grade(&self, hit: &mut Hit, review: &Review, role: Role) -> bool {
        let is_subagent = is_subagent(review.path);
        match hit.rule.rule.id {
            "PI-001" if is_subagent => hit.rule = rule("SA-004"),
            "EX-001" if is_subagent && hit.reach == Reach::Loaded => hit.rule = rule("SA-005"),
            _ => {}
        }
        let category = hit.rule.rule.category;
        // These are the user's own choices, in a file that goes to nobody else.
        if [Category::Secrets, Category::Permission].contains(&category) && self.files.is_private(review.path) {
            hit.severity = hit.severity.min(Severity::Low);
        }
        let most = if role == Role::Agent { Some(Severity::Critical) } else { hit.rule.elsewhere };
        hit.severity = most.map_or(hit.severity, |most| hit.severity.min(most));
        most.is_some()
            && (hit.severity >= Severity::High || !is_vendored(review.path))
            && !self.is_skipped_comment(review, hit.at)
    }

    fn is_skipped_comment(&self, review: &Review, at: usize) -> bool {
        let line =
            || review.text[..review.text.floor_char_boundary(at)].rsplit('\n').next().unwrap_or_default().trim_start();
        self.settings.skip_comments == Some(true)
            && (review.comments.iter().any(|it| it.contains(&at))
                || ["#", "//", "-- "].iter().any(|it| line().starts_with(it)))
    }

    fn add(&mut self, finding: Finding, lines: &Lines, at: usize) {
        let (settings, file) = (self.settings, &finding.location.file);
        let takes_comments = self.files.origin() == Origin::Own && !is_installed(file);
        let is_wanted = settings.min_severity.is_none_or(|least| finding.severity >= least.into())
            && settings.min_confidence.is_none_or(|least| finding.confidence >= least.into())
            && !settings.disabled_rules.iter().any(|id| id.trim().eq_ignore_ascii_case(&finding.id))
            && !(takes_comments && lines.suppresses(at, &finding.id));
        if is_wanted {
            self.keep(finding);
        }
    }

    fn keep(&mut self, finding: Finding) {
        let key = (finding.location.file.clone(), finding.location.line, finding.id.clone());
        if self.found.get(&key).is_none_or(|known| known.severity < finding.severity) {
            self.found.insert(key, finding);
        }
    }

    pub(super) fn merge(&mut self, later: Self) {
        later.found.into_values().for_each(|finding| self.keep(finding));
        self.skipped.extend(later.skipped);
    }

    pub(super) fn finish(mut self) -> ScannedFiles {
        let mut repeats = HashMap::new();
        let mut findings: Vec<Finding> = self.found.into_values().collect();
        for finding in &mut findings {
            let identity =
                [finding.id.clone(), finding.location.file.clone(), finding.code.split_whitespace().collect()];
            let repeat = repeats.entry(identity.clone()).and_modify(|it| *it += 1).or_insert(0).to_string();
            finding.fingerprint = crate::finding::fingerprint(identity.iter().chain([&repeat]).map(String::as_str));
        }
        findings.sort_by_key(|finding| Reverse(finding.severity));
        self.skipped.sort_by(|a, b| (&a.file, a.line, &a.reason).cmp(&(&b.file, b.line, &b.reason)));
        self.skipped.dedup();
        ScannedFiles { findings, skipped: self.skipped }
    }
}

fn message(hit: &Hit) -> String {
    let what = if hit.detail.is_empty() { format!("{}.", hit.rule.rule.name) } else { mask(&hit.detail) };
    what + match hit.reach {
        Reach::Told => " The text asks the agent, or its user, to do this.",
        Reach::Loaded => "",
        Reach::Called => " This happens when the file is run.",
        Reach::Unasked => " This runs by itself, and nobody is asked.",
    }
}

/// With the line rewritten, where the finding is grave and the whole line is shown.
fn fix_hint(hit: &Hit, path: &str, line: &str) -> String {
    let Rule { id, recommendation, category, .. } = hit.rule.rule;
    let is_shown = hit.severity >= Severity::High && line.len() <= EXCERPT_BYTES && !line.contains('`');
    let mended = is_shown.then(|| rewrite(id, line.trim())).flatten();
    mended
        .filter(|it| {
            !it.is_empty() && !it.contains(MASK) && (category != Category::Secrets || reads_variable(path, it))
        })
        .map_or(recommendation.to_owned(), |it| format!("{recommendation} For example: `{it}`"))
}

/// Whether the line reads the environment in a way that this kind of file understands.
fn reads_variable(path: &str, line: &str) -> bool {
    match Format::of_path(path) {
        Some(Format::Code(Language::Python)) => line.contains("os.environ[") && !line.contains("${"),
        Some(Format::Code(Language::JavaScript)) => line.contains("process.env.") && !line.contains("${"),
        Some(Format::SHELL | Format::Json | Format::Yaml) | None => line.contains("${") && !line.contains('\''),
        Some(_) => false,
    }
}
