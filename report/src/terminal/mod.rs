//! Findings for a terminal, in the manner of a compiler's messages.

mod finding;
mod rule;

use std::collections::BTreeSet;

use anstyle::{AnsiColor, Style};
use fixseal_audit::{Finding, Report, Severity, Skipped, Status};
use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};

use crate::inert::inert_line;
use crate::matrix::{self, Mark, Matrix, State};
use crate::wording;

const LABEL_WIDTH: usize = 12;
const MIN_TEXT_WIDTH: usize = 40;
const MAX_NAME_WIDTH: usize = 48;
const SKIPPED_SHOWN: usize = 10;
/// Stands for a space at which a line must not break. It is one column wide, as a control character is not.
const GLUE: char = '\u{a0}';

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();

#[derive(Clone, Copy, Debug)]
pub struct Terminal {
    pub color: bool,
    /// In columns. Prose is wrapped to it; code and commands never are.
    pub width: usize,
}

impl Terminal {
    /// Each finding that needs attention in full, the rest in a line, then the outcome and what to do next.
    pub fn report(&self, report: &Report, with_matrix: bool) -> String {
        let is_news = |finding: &&Finding| {
            let fix = finding.fix.as_ref();
            (finding.active && !finding.is_in_baseline())
                || fix.is_some_and(|fix| fix.files.iter().any(|file| report.written.contains(file)))
        };
        let (news, rest): (Vec<_>, Vec<_>) = report.findings.iter().partition(is_news);
        let mut blocks: Vec<String> = news.iter().map(|it| self.finding(it, report.fail_on, false)).collect();
        // Findings that share a proof share its caveats.
        let caveats = news.iter().filter_map(|finding| finding.fix.as_ref()).flat_map(|fix| &fix.caveats);
        blocks.push(caveats.map(|caveat| self.caveat(caveat)).collect::<BTreeSet<_>>().into_iter().collect());
        blocks.extend(matrix::matrices(report).iter().filter(|_| with_matrix).map(|matrix| self.matrix(matrix)));
        let cleared = report.cleared.iter().filter(|_| with_matrix).map(|it| {
            let object = it.object.as_ref().unwrap_or(&it.location.file);
            self.row("cleared", GREEN, &format!("{}, {} on {object}: {}", it.finding_id, it.id, it.reason))
        });
        blocks.push(rest.iter().map(|finding| self.brief(finding)).chain(cleared).collect());
        self.with_ending(blocks, report)
    }

    /// Each finding in full and what was not read, for a caller that has an outcome of its own.
    pub fn findings(&self, report: &Report) -> String {
        let findings = report.findings.iter().map(|it| self.finding(it, report.fail_on, false) + "\n");
        findings.chain([self.all_skipped(report)]).collect()
    }

    /// A line for each finding.
    pub fn list(&self, report: &Report) -> String {
        let state_width = report.findings.iter().map(|finding| wording::state(finding).len()).max().unwrap_or(0);
        let rule_width = report.findings.iter().map(|it| it.id.len()).max().unwrap_or(0).min(MAX_NAME_WIDTH);
        let line = |finding: &Finding| {
            let severity = format!("{:8}", wording::severity(finding.severity));
            let subject = finding.object.iter().cloned().chain([wording::place(finding)]).collect::<Vec<_>>();
            format!(
                "{}  {}  {:state_width$}  {:rule_width$}  {}\n",
                self.paint(BOLD, &finding.finding_id.to_string()),
                self.paint(if finding.active { severity_style(finding.severity) } else { DIM }, &severity),
                wording::state(finding),
                inert_line(&finding.id),
                inert_line(&subject.join("  ")),
            )
        };
        self.with_ending(vec![report.findings.iter().map(line).collect()], report)
    }

    fn all_skipped(&self, report: &Report) -> String {
        // One failed statement makes those after it fail, so each file's first tells the most.
        let files: Vec<_> = report.skipped.chunk_by(|a, b| a.file == b.file).collect();
        let mut skipped: String = files.iter().take(SKIPPED_SHOWN).map(|in_file| self.skipped(in_file)).collect();
        if files.len() > SKIPPED_SHOWN || files.len() < report.skipped.len() {
            skipped += &self.row("", DIM, &format!("`--format markdown` lists all {}.", report.skipped.len()));
        }
        skipped
    }

    fn with_ending(&self, mut blocks: Vec<String>, report: &Report) -> String {
        let style = match (report.summary.passed, report.summary.errors) {
            (true, _) => GREEN,
            (false, 0) => YELLOW,
            (false, _) => RED,
        };
        let mut ending: String = report.notes.iter().map(|note| self.row("note", YELLOW, note)).collect();
        ending += &self.row(wording::outcome(report), style, &wording::summary(report));
        ending.extend(wording::next_steps(report).iter().map(|step| self.row("next", CYAN, step)));
        blocks.extend([self.all_skipped(report), ending]);
        blocks.retain(|block| !block.is_empty());
        blocks.join("\n")
    }

    /// A command at the end of the reason gets a line to itself, so that it can be copied, and a log keeps its lines.
    fn skipped(&self, in_file: &[Skipped]) -> String {
        let (place, reason) = (wording::skipped_place(&in_file[0]), &in_file[0].reason);
        let more =
            if in_file.len() > 1 { format!(" ({} more in this file)", in_file.len() - 1) } else { String::new() };
        if let Some((reason, log)) = reason.split_once(":\n") {
            return self.row("not checked", YELLOW, &format!("{place}: {reason}:")) + &self.verbatim(DIM, log);
        }
        match reason.split_once("run: ") {
            Some((reason, command)) => {
                self.row("not checked", YELLOW, &format!("{place}: {reason}run:")) + &self.verbatim(BOLD, command)
            }
            None => self.row("not checked", YELLOW, &format!("{place}: {reason}{more}")),
        }
    }

    fn brief(&self, finding: &Finding) -> String {
        let object = finding.object.as_ref().unwrap_or(&finding.location.file);
        let (label, style, detail) = match finding.status {
            _ if finding.is_in_baseline() => ("known", DIM, Some("the baseline has it".to_owned())),
            Status::Verified => ("verified", GREEN, wording::proof_folder(finding).map(|it| format!("proof in {it}"))),
            Status::Suppressed => ("suppressed", DIM, finding.suppression.clone().or_else(|| wording::review(finding))),
            _ => ("applied", YELLOW, finding.fix.as_ref().and_then(|fix| fix.problem.clone())),
        };
        let detail = detail.unwrap_or_else(|| format!("`fixseal prove --finding {}` verifies it", finding.finding_id));
        self.row(label, style, &format!("{}, {} on {object}: {detail}", finding.finding_id, finding.id))
    }

    fn matrix(&self, matrix: &Matrix) -> String {
        let names = matrix.rows.iter().map(|row| row.name.chars().count());
        let width = names.max().unwrap_or(0).min(MAX_NAME_WIDTH);
        let [visitor, other, owner] = matrix::ROLES;
        let mut text = format!("{}. {}\n", self.paint(BOLD, &matrix.title), matrix::EXPLANATION);
        text += &format!("  {}\n", self.paint(DIM, &format!("{:width$}  {visitor:10}  {other:10}  {owner}", "")));
        for row in &matrix.rows {
            let cells = row.marks.map(|marks| marks.map(|mark| self.mark(mark)).join(" ")).join("     ");
            let findings = row.findings.iter().map(|id| self.paint(RED, id));
            let remarks: Vec<_> = findings.chain(row.remarks.iter().map(|it| self.paint(DIM, it))).collect();
            text += format!("  {:width$}  {cells}  {}", row.name, remarks.join(", ")).trim_end();
            text.push('\n');
        }
        text + &format!("  {}\n", self.paint(DIM, "S select, I insert, U update, D delete; - denied, ? not tested"))
    }

    fn mark(&self, mark: Mark) -> String {
        let style = match mark.state {
            State::Allowed => GREEN,
            State::Exposed => RED.bold(),
            State::Denied => DIM,
            State::NotTested => YELLOW,
        };
        self.paint(style, &mark.symbol().to_string())
    }

    /// A label in the margin, and wrapped prose beside it. What is in backticks stays on one line.
    pub fn row(&self, label: &str, style: Style, text: &str) -> String {
        let text = inert_line(text);
        let glue =
            |(at, part): (usize, &str)| if at % 2 == 1 { part.replace(' ', &GLUE.to_string()) } else { part.into() };
        let is_balanced = text.matches('`').count().is_multiple_of(2);
        let text = if is_balanced { text.split('`').enumerate().map(glue).collect::<Vec<_>>().join("`") } else { text };
        let width = self.width.saturating_sub(LABEL_WIDTH + 1).max(MIN_TEXT_WIDTH);
        let options = Options::new(width).break_words(false).word_splitter(WordSplitter::NoHyphenation);
        // The defaults depend on the features that other crates ask of textwrap.
        let options = options.word_separator(WordSeparator::AsciiSpace).wrap_algorithm(WrapAlgorithm::FirstFit);
        let lines = textwrap::wrap(&text, options).join(&format!("\n{:LABEL_WIDTH$} ", ""));
        format!("{} {}\n", self.paint(style.bold(), &format!("{label:>LABEL_WIDTH$}")), lines.replace(GLUE, " "))
    }

    /// Lines as they are, under the row before.
    fn verbatim(&self, style: Style, text: &str) -> String {
        let line = |line: &str| format!("{:LABEL_WIDTH$}   {}\n", "", self.paint(style, inert_line(line).trim_end()));
        text.lines().map(line).collect()
    }

    fn paint(&self, style: Style, text: &str) -> String {
        if self.color { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }
}

fn severity_style(severity: Severity) -> Style {
    if severity >= Severity::High { RED } else { YELLOW }
}
