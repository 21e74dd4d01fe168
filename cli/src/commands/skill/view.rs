//! The answers of `fixseal skill`, as text.

use anstyle::{AnsiColor, Style};
use fixseal_audit::RiskLevel;
use fixseal_skills::{
    Assessment, Audit, Audits, Ending, Gate, Installation, Installed, Inventory, Origin, Record, Results, Ruling,
    Screening, StepReport,
};

use crate::view::report::terminal;
use crate::view::style::{inert_line, short_path};

const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();
const ITEMS_SHOWN: usize = 8;
const TIME: &str = "%F %T UTC";

fn row(label: &str, style: Style, text: &str) -> String {
    terminal().row(label, style, text)
}

fn rows(label: &str, style: Style, texts: &[String]) -> String {
    texts.iter().map(|text| row(label, style, text)).collect()
}

fn some_of(label: &str, style: Style, items: &[String]) -> String {
    let more = items.len().saturating_sub(ITEMS_SHOWN);
    let shown = items.iter().take(ITEMS_SHOWN).cloned().chain((more > 0).then(|| format!("and {more} more")));
    if items.is_empty() { String::new() } else { row(label, style, &shown.collect::<Vec<_>>().join(", ")) }
}

fn ruling(ruling: &Ruling) -> String {
    let style = match ruling.risk {
        RiskLevel::Safe | RiskLevel::Low => GREEN,
        RiskLevel::Medium => YELLOW,
        RiskLevel::High | RiskLevel::Critical => RED,
    };
    row(&ruling.risk_name(), style, &ruling.reason)
}

fn origin(origin: &Origin) -> String {
    origin.pinned.as_ref().or(origin.source.as_ref()).map(|place| row("from", DIM, place)).unwrap_or_default()
}

fn size(files: usize, bytes: u64) -> String {
    format!("{files} file{}, {} kB", if files == 1 { "" } else { "s" }, bytes.div_ceil(1000))
}

fn step(step: &StepReport) -> String {
    let (label, style) = match step.ending {
        Ending::Ran => ("ran", GREEN),
        Ending::Failed => ("failed", YELLOW),
        Ending::Stopped => ("stopped", YELLOW),
        Ending::NotRun => ("not run", YELLOW),
    };
    let place = if step.kind == "script" { step.file.clone() } else { format!("{}:{}", step.file, step.line) };
    let title = match (step.kind.as_str(), step.command.as_str()) {
        (kind, "") => format!("{kind} {place}"),
        ("script", command) => command.to_owned(),
        (kind, command) => format!("{kind} {place}: {command}"),
    };
    let programs: Vec<_> = step.started.iter().filter_map(|it| it.split(' ').next()?.rsplit('/').next()).collect();
    let firsts =
        programs.iter().enumerate().filter(|(at, it)| !programs[..*at].contains(it)).map(|(_, it)| (*it).to_owned());
    row(label, style, &title)
        + &rows("", DIM, step.detail.as_slice())
        + &some_of("stand-ins", DIM, &step.stand_ins)
        + &some_of("opened", DIM, &step.opened)
        + &some_of("changed", DIM, &step.changed)
        + &some_of("started", DIM, &firsts.skip(usize::from(step.kind == "script")).collect::<Vec<_>>())
        + &some_of("asked for", DIM, &step.hosts)
}

fn findings_and_ruling(skill: &Assessment) -> String {
    let steps: String = skill.trial.iter().flat_map(|trial| &trial.steps).map(step).collect();
    let mut blocks = vec![steps, terminal().findings(&skill.report).trim_end().to_owned() + "\n"];
    blocks.retain(|block| !block.trim().is_empty());
    let mut ending =
        row("skill", CYAN, &format!("{} ({})", skill.name, size(skill.files, skill.size))) + &origin(&skill.origin);
    ending += &rows("note", YELLOW, &skill.report.notes);
    if let Some(trial) = &skill.trial {
        ending += &(rows("note", YELLOW, &trial.notes) + &row("record", DIM, &short_path(&trial.record)));
    }
    blocks.push(ending + &ruling(&skill.ruling));
    blocks.join("\n")
}

pub(super) fn assessment(skill: &Assessment) -> String {
    let gate = match skill.ruling.gate {
        Gate::Open => "It can be installed.",
        Gate::NeedsForce => "Installing it needs --force.",
        Gate::Blocked => "It is blocked, and nothing overrides that.",
    };
    findings_and_ruling(skill) + &row("gate", CYAN, gate)
}

pub(super) fn installation(it: &Installation) -> String {
    let mut text = findings_and_ruling(&it.assessment);
    for folder in &it.dependencies {
        text +=
            &row("note", YELLOW, &format!("npm filled {folder}, with scripts off. Those packages were not scanned."));
    }
    text + &match (it.installed, it.assessment.ruling.gate) {
        (true, _) => row(if it.replaced { "replaced" } else { "installed" }, GREEN, &short_path(&it.path)),
        (false, Gate::Blocked) => {
            row("blocked", RED, "Nothing was installed, and nothing overrides a critical finding.")
        }
        (false, _) => row("refused", RED, "Nothing was installed. If you accept the risk, add --force."),
    }
}

pub(super) fn record(record: &Record) -> String {
    let mut text: String = record.steps.iter().map(step).collect();
    for finding in &record.findings {
        let severity = format!("{:?}", finding.severity).to_lowercase();
        text += &row(&severity, RED, &format!("{} in {}: {}", finding.id, finding.file, finding.message));
    }
    text.extend(record.skipped.iter().map(|it| row("not checked", YELLOW, &format!("{}: {}", it.file, it.reason))));
    text += &row("skill", CYAN, &format!("{} (SHA-256 {})", record.name, record.sha256));
    text + &origin(&record.origin)
        + &rows("note", YELLOW, &record.notes)
        + &row("valid", GREEN, &format!("A trusted key signed this trial of {}.", record.tried_at.strftime(TIME)))
}

pub(super) fn results(results: &Results) -> String {
    let mut text = String::new();
    for skill in &results.skills {
        let updated = skill.updated_at.map(|time| format!(", updated {}", time.strftime("%F"))).unwrap_or_default();
        text += &row("skill", CYAN, &format!("{} by {} ({} stars{updated})", skill.name, skill.author, skill.stars));
        text += &row("", DIM, &skill.description);
        text += &row("from", DIM, skill.github_url.as_deref().unwrap_or("no address on GitHub"));
        text += &match &skill.scan {
            Some(Screening::Scanned { ruling: it, .. }) => ruling(it) + "\n",
            Some(Screening::Failed { error }) => row("not scanned", YELLOW, error) + "\n",
            None => "\n".to_owned(),
        };
    }
    let quota = results.quota;
    text + &rows("note", YELLOW, &results.notes)
        + &row(
            "found",
            GREEN,
            &format!("{}. Nobody vets the marketplace; `fixseal skill scan` checks one.", results.skills.len()),
        )
        + &row(
            "quota",
            DIM,
            &format!("{} of {} searches left until {}", quota.remaining, quota.limit, quota.resets_at.strftime(TIME)),
        )
}

pub(super) fn inventory(inventory: &Inventory) -> String {
    let width = inventory.skills.iter().map(|skill| skill.name.chars().count()).max().unwrap_or(0).min(40);
    let line = |skill: &Installed| {
        let scanned = skill.scanned.as_ref();
        let risk = scanned.map(|it| it.ruling.risk_name()).unwrap_or_default();
        let facts = scanned.map(|it| format!("{}  {}", it.sha256.short(), size(it.files, it.size))).unwrap_or_default();
        let changed =
            if scanned.is_some_and(|it| it.modified == Some(true)) { ", changed since its install" } else { "" };
        let (name, client, scope) = (inert_line(&skill.name), skill.client.name(), skill.scope.name());
        format!("{name:width$}  {risk:8}  {client:6}  {scope:7}  {facts}{changed}\n")
    };
    let lines: String = inventory.skills.iter().map(line).collect();
    let lines = if lines.is_empty() { "No skills are installed.\n".to_owned() } else { lines };
    lines + &rows("problem", YELLOW, &inventory.problems)
}

/// A skill with nothing to tell gets only its count, unless it was asked for by name.
pub(super) fn audits(audits: &Audits, is_named: bool) -> String {
    let one = |audit: &Audit| {
        let since = audit.installed_at.map(|time| time.strftime(TIME).to_string()).unwrap_or_default();
        let changes = match &audit.changes {
            None => row("note", YELLOW, "No lock file has it, so there is nothing to compare it with."),
            Some(changes) if changes.is_empty() => row("unchanged", GREEN, &format!("since its install at {since}")),
            Some(it) => {
                some_of("added", RED, &it.added)
                    + &some_of("changed", RED, &it.changed)
                    + &some_of("removed", RED, &it.removed)
            }
        };
        findings_and_ruling(&audit.assessment) + &row("in", DIM, &audit.path) + &changes + "\n"
    };
    let text: String = audits.skills.iter().filter(|audit| is_named || !audit.passed()).map(one).collect();
    let count = |is_one: fn(&&Audit) -> bool| audits.skills.iter().filter(is_one).count();
    let summary = format!(
        "Skills: {}. Stopped by the gate: {}. Changed since their install: {}. In no lock file: {}.",
        audits.skills.len(),
        count(|audit| audit.assessment.ruling.gate != Gate::Open),
        count(|audit| audit.changes.as_ref().is_some_and(|changes| !changes.is_empty())),
        count(|audit| audit.changes.is_none()),
    );
    let (label, style) = if audits.passed { ("passed", GREEN) } else { ("failed", RED) };
    text + &rows("problem", YELLOW, &audits.problems) + &row(label, style, &summary)
}
