//! What every format says in the same words.

use fixseal_audit::{Confidence, Finding, Fix, Report, RiskLevel, Severity, Skipped, Status};

pub(crate) fn severity(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical => "critical",
        Severity::High => "high",
        Severity::Medium => "medium",
        Severity::Low => "low",
    }
}

pub(crate) fn confidence(confidence: Confidence) -> &'static str {
    match confidence {
        Confidence::Certain => "certain",
        Confidence::Firm => "firm",
        Confidence::Tentative => "tentative",
    }
}

pub(crate) fn risk(report: &Report) -> &'static str {
    match report.risk_score.level {
        RiskLevel::Safe => "safe",
        RiskLevel::Low => "low",
        RiskLevel::Medium => "medium",
        RiskLevel::High => "high",
        RiskLevel::Critical => "critical",
    }
}

pub(crate) fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

pub(crate) fn place(finding: &Finding) -> String {
    format!("{}:{}", finding.location.file, finding.location.line)
}

pub(crate) fn skipped_place(skipped: &Skipped) -> String {
    skipped.line.map_or_else(|| skipped.file.clone(), |line| format!("{}:{line}", skipped.file))
}

pub(crate) fn proof_folder(finding: &Finding) -> Option<String> {
    finding.proof_id.as_ref().map(|id| format!(".audit/proofs/{id}"))
}

/// The status, and what it leaves unsaid.
pub(crate) fn state(finding: &Finding) -> &'static str {
    match (finding.status, finding.fix.as_ref().is_some_and(|fix| fix.applied)) {
        (Status::Verified, true) => "verified, applied",
        (Status::Verified, false) => "verified, not applied",
        (Status::FixProposed, true) => "fix applied, not verified",
        (Status::FixProposed, false) => "fix proposed",
        _ if finding.active && finding.is_in_baseline() => "in the baseline",
        (Status::Confirmed, _) if finding.reproduced => "reproduced",
        (status, _) => status.name(),
    }
}

/// What to do about this very finding, or else about any of its rule.
pub(crate) fn advice(finding: &Finding) -> &str {
    if finding.fix_hint.is_empty() { &finding.recommendation } else { &finding.fix_hint }
}

pub(crate) fn review(finding: &Finding) -> Option<String> {
    let review = finding.review.as_ref()?;
    let verdict = if review.vulnerable { "vulnerable" } else { "not vulnerable" };
    Some(format!("{} says {verdict}, with confidence {:.2}: {}", review.model, review.confidence, review.reasoning))
}

/// The lines of a fix's diff that tell what it does: each file's name, then its hunks.
pub(crate) fn diff_lines(fix: &Fix) -> Vec<DiffLine<'_>> {
    let is_header = |line: &str| line == "+" || line.starts_with("+--");
    let mut lines = Vec::new();
    let (mut in_hunk, mut is_new_file) = (false, false);
    for line in fix.diff.lines() {
        if line.starts_with("diff --git ") {
            (in_hunk, is_new_file) = (false, false);
            let name = fix.files.iter().find(|file| line.ends_with(&format!(" b/{file}")));
            let only = fix.files.first().filter(|_| fix.files.len() == 1);
            lines.push(DiffLine::File(name.or(only).map_or(line, String::as_str)));
        } else if !in_hunk {
            is_new_file |= line.starts_with("new file");
            in_hunk = line.starts_with("@@");
            lines.extend((in_hunk && !is_new_file).then_some(DiffLine::Context(line)));
        } else if fix.author == "fixseal" && is_header(line) && matches!(lines.last(), Some(DiffLine::File(_))) {
            // The comment that opens a migration repeats the summary.
        } else {
            lines.push(match line.as_bytes().first() {
                Some(b'+') => DiffLine::Added(line),
                Some(b'-') => DiffLine::Removed(line),
                _ => DiffLine::Context(line),
            });
        }
    }
    lines
}

#[derive(Clone, Copy)]
pub(crate) enum DiffLine<'a> {
    File(&'a str),
    Added(&'a str),
    Removed(&'a str),
    Context(&'a str),
}

impl<'a> DiffLine<'a> {
    pub(crate) fn text(self) -> &'a str {
        let (Self::File(text) | Self::Added(text) | Self::Removed(text) | Self::Context(text)) = self;
        text
    }
}

pub(crate) fn outcome(report: &Report) -> &'static str {
    match (report.summary.errors, report.summary.passed) {
        (0, true) => "passed",
        (0, false) => "incomplete",
        _ => "failed",
    }
}

/// A sentence or two on the whole report.
pub(crate) fn summary(report: &Report) -> String {
    let counts = report.summary.counts;
    let counts = [(counts.critical, "critical"), (counts.high, "high"), (counts.medium, "medium"), (counts.low, "low")];
    let counts: Vec<_> = counts.iter().filter(|(n, _)| *n > 0).map(|(n, name)| format!("{n} {name}")).collect();
    let active = (report.summary.errors + report.summary.warnings) as usize;
    let mut sentences = vec![match active {
        0 if !report.summary.complete => "No open findings in what could be checked.".to_owned(),
        0 if report.databases.is_empty() => "No findings.".to_owned(),
        0 => "No open findings.".to_owned(),
        _ => format!("{} ({}).", count(active, "finding", "findings"), counts.join(", ")),
    }];
    let is_fixed = |finding: &&Finding| finding.status == Status::Verified && !finding.active;
    let tallies = [
        (report.findings.iter().filter(is_fixed).count(), "fixed and verified"),
        (report.findings.iter().filter(|finding| finding.status == Status::Suppressed).count(), "suppressed"),
        (report.cleared.len(), "cleared in the sandbox"),
    ];
    sentences.extend(tallies.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!("{n} {what}.")));
    if !report.summary.complete {
        sentences.push(format!("{} not checked.", count(report.skipped.len(), "thing was", "things were")));
    }
    sentences.join(" ")
}

/// What to do now, with commands in backticks. The live database comes last.
pub(crate) fn next_steps(report: &Report) -> Vec<String> {
    let mut steps = Vec::new();
    let active = || report.findings.iter().filter(|finding| finding.active);
    let is_tried = |finding: &Finding| {
        report.databases.iter().any(|database| database.tried && Some(&database.root) == finding.database.as_ref())
    };
    let mut untouched = active().filter(|it| it.database.is_some() && it.fix.is_none() && it.decision.is_none());
    let in_app = || active().filter(|it| it.fix.is_none()).filter_map(|it| Some((it, it.breach.as_ref()?)));
    let is_untried = |it: &Finding| it.evidence.is_none() && it.note.is_none();
    if untouched.any(|finding| finding.reproduced || !is_tried(finding))
        || in_app().any(|(it, breach)| breach.database.is_some() && is_untried(it))
    {
        steps.push("`fixseal audit` attacks each hole in a sandbox, writes a fix and proves it.".to_owned());
    }
    if let Some((Finding { finding_id: id, .. }, _)) = in_app().find(|(it, _)| it.reproduced) {
        steps.push(format!(
            "In app code, `fixseal audit` adds only a missing owner filter. For another fix, \
             `fixseal context {id} --stage fix` gives a coding agent the failing test."
        ));
    }
    if let Some(finding) = active().find(|it| it.id.starts_with("SL-")).filter(|_| report.notes.is_empty()) {
        steps.push(format!(
            "In your own project, `fixseal fix {}` stores a leaked key in the vault.",
            finding.finding_id
        ));
    }
    if let Some(finding) = active().find(|it| it.fix.as_ref().is_some_and(|_| it.proof_id.is_none())) {
        steps.push(format!("`fixseal prove --finding {}` proves the proposed fix.", finding.finding_id));
    }
    let pending: Vec<_> = active().filter(|finding| finding.status == Status::Verified).collect();
    let is_shared = |finding: &Finding| finding.fix.as_ref().is_some_and(|fix| !fix.shared_with.is_empty());
    let command = match pending.as_slice() {
        [only] if !is_shared(only) => format!("fixseal fix {} --apply", only.finding_id),
        _ => "fixseal audit --apply".to_owned(),
    };
    match pending.len() {
        0 => {}
        1 => steps.push(format!("The project has the hole until the proven fix is applied: `{command}`.")),
        n => steps.push(format!("The project has these {n} holes until the proven fixes are applied: `{command}`.")),
    }
    for database in &report.databases {
        let is_here = |it: &&Finding| it.status == Status::Verified && it.database.as_ref() == Some(&database.root);
        if report.findings.iter().any(|finding| is_here(&finding)) {
            let when = if pending.iter().any(is_here) { "Once the fix is in the project" } else { "To fix it too" };
            steps.push(format!("Your live database is unchanged by fixseal. {when}, {}.", database.deploy));
        }
    }
    steps
}
