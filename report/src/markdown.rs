//! A report as GitHub-flavoured Markdown, for a pull request or a job's summary.

use std::fmt::{Result, Write};

use fixseal_audit::{Finding, Fix, Report};
use fixseal_orchestrator::markdown::{code, escaped, prose};

use crate::inert::inert;
use crate::matrix::{self, Mark, Matrix, State};
use crate::wording;

pub fn markdown(report: &Report) -> String {
    written(|page| write_page(page, report))
}

pub(crate) fn written(write: impl FnOnce(&mut String) -> Result) -> String {
    let mut page = String::new();
    write(&mut page).expect("writing to a string cannot fail");
    // Escaping leaves the characters that are invisible or reorder text.
    inert(&page)
}

fn write_page(page: &mut String, report: &Report) -> Result {
    writeln!(page, "# fixseal: {}\n\n{}", wording::outcome(report), wording::summary(report))?;
    if report.risk_score.total > 0 {
        writeln!(page, "Risk score {} of 100 ({}).", report.risk_score.total, wording::risk(report))?;
    }
    report.notes.iter().try_for_each(|note| writeln!(page, "\n> {}", prose(note)))?;
    if !report.findings.is_empty() {
        writeln!(page, "\n| Finding | Severity | Rule | Where | Status |\n|---|---|---|---|---|")?;
    }
    for finding in &report.findings {
        let (id, severity, state) = (finding.finding_id, wording::severity(finding.severity), wording::state(finding));
        let object = escaped(finding.object.as_ref().unwrap_or(&finding.location.file));
        writeln!(page, "| {id} | {severity} | {} | {object} | {state} |", escaped(&finding.id))?;
    }
    report.findings.iter().try_for_each(|finding| write_finding(page, finding))?;
    matrix::matrices(report).iter().try_for_each(|matrix| write_matrix(page, matrix))?;
    let cleared = report.cleared.iter().map(|it| {
        let object = code(it.object.as_ref().unwrap_or(&it.location.file));
        format!("{}, {} on {object}: {}", it.finding_id, escaped(&it.id), prose(&it.reason))
    });
    let skipped =
        report.skipped.iter().map(|it| format!("{}: {}", code(&wording::skipped_place(it)), prose(&it.reason)));
    write_list(page, "## Cleared in the sandbox", cleared)?;
    write_list(page, "## Not checked", skipped)?;
    write_list(page, "## Files written", report.written.iter().map(|file| code(file)))?;
    write_list(page, "## Next", wording::next_steps(report).iter().map(|step| prose(step)))
}

pub(crate) fn write_finding(page: &mut String, finding: &Finding) -> Result {
    writeln!(page, "\n## {}: {}\n", finding.finding_id, prose(&finding.name))?;
    writeln!(page, "{}: {}", code(&wording::place(finding)), prose(&finding.message))?;
    write_block(page, if finding.database.is_some() { "sql" } else { "" }, &finding.code)?;
    for (index, step) in finding.flow.iter().enumerate() {
        let place = code(&format!("{}:{}", step.file, step.line));
        writeln!(page, "{}{}. {place}: {}", if index == 0 { "\n" } else { "" }, index + 1, prose(&step.note))?;
    }
    if let Some(evidence) = &finding.evidence {
        write_remark(page, if finding.reproduced { "Reproduced" } else { "Observed" }, &evidence.summary)?;
        let statements: Vec<&str> = evidence.given.as_deref().into_iter().chain([&*evidence.statement]).collect();
        write_block(page, if finding.breach.is_some() { "js" } else { "sql" }, &statements.join("\n"))?;
        write_block(page, "", &evidence.returned)?;
    }
    let remarks = [
        ("Review", wording::review(finding)),
        ("Suppressed", finding.suppression.clone()),
        ("Note", finding.note.clone()),
    ];
    for (label, text) in remarks {
        text.iter().try_for_each(|text| write_remark(page, label, text))?;
    }
    match (&finding.fix, &finding.decision) {
        (Some(fix), _) => write_fix(page, finding, fix),
        (None, Some(decision)) => {
            write_remark(page, "To decide", &decision.question)?;
            writeln!(page, "The test in {} fails until then.", code(&decision.saved))
        }
        (None, None) => write_remark(page, "Remedy", wording::advice(finding)),
    }
}

fn write_fix(page: &mut String, finding: &Finding, fix: &Fix) -> Result {
    write_remark(page, "Fix", &fix.summary)?;
    write_block(page, "diff", &wording::diff_lines(fix).iter().map(|line| line.text()).collect::<Vec<_>>().join("\n"))?;
    write_list(page, "These tests fail without it and pass with it:", fix.fixed_tests.iter().map(|name| code(name)))?;
    write_list(page, "These pass on both sides:", fix.allow_tests.iter().map(|name| code(name)))?;
    for caveat in &fix.caveats {
        write_remark(page, "Caveat", &format!("`{}`: {}", caveat.kind, caveat.detail))?;
    }
    fix.problem.iter().try_for_each(|problem| write_remark(page, "Not verified", problem))?;
    wording::proof_folder(finding).iter().try_for_each(|folder| writeln!(page, "\n**Proof.** {}", code(folder)))
}

fn write_matrix(page: &mut String, matrix: &Matrix) -> Result {
    writeln!(page, "\n## {}\n\n{}\n", escaped(&matrix.title), matrix::EXPLANATION)?;
    writeln!(page, "| table | {} | |\n|---|---|---|---|---|", matrix::ROLES.join(" | "))?;
    for row in &matrix.rows {
        let remarks = escaped(&[&row.findings[..], &row.remarks].concat().join(", "));
        writeln!(page, "| {} | {} | {remarks} |", escaped(&row.name), row.marks.map(cell).join(" | "))?;
    }
    Ok(())
}

fn cell(marks: [Mark; 4]) -> String {
    let word = |mark: &Mark| match mark.state {
        State::Allowed => Some(mark.operation.keyword().to_owned()),
        State::Exposed => Some(format!("**{}**", mark.operation.keyword())),
        State::NotTested => Some(format!("{} not tested", mark.operation.keyword())),
        State::Denied => None,
    };
    match marks.iter().filter_map(word).collect::<Vec<_>>() {
        _ if marks.iter().all(|mark| mark.state == State::NotTested) => "not tested".to_owned(),
        words if words.is_empty() => "nothing".to_owned(),
        words => words.join(", "),
    }
}

fn write_remark(page: &mut String, label: &str, text: &str) -> Result {
    writeln!(page, "\n**{label}.** {}", prose(text))
}

fn write_list(page: &mut String, heading: &str, items: impl Iterator<Item = String>) -> Result {
    let items: String = items.map(|item| format!("- {item}\n")).collect();
    if items.is_empty() { Ok(()) } else { write!(page, "\n{heading}\n\n{items}") }
}

/// The fence is longer than any in the text, so the text cannot close it.
pub(crate) fn write_block(page: &mut String, language: &str, text: &str) -> Result {
    let text = inert(text);
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    if text.trim().is_empty() { Ok(()) } else { writeln!(page, "\n{fence}{language}\n{}\n{fence}", text.trim_end()) }
}
