//! Sections of Markdown for a CI job's summary, which has a limit on its size and cannot link to a file.

use std::fmt::{Result, Write};

use fixseal_audit::Report;
use fixseal_orchestrator::markdown::{code, escaped, prose};
use fixseal_orchestrator::{Answer, StoredProof};

use crate::inert::clipped;
use crate::markdown::{write_block, write_finding, written};
use crate::wording;

const MAX_ITEMS: usize = 20;
const MAX_NAME_CHARS: usize = 200;
const MAX_SENTENCE_CHARS: usize = 2000;
const MAX_LOG_CHARS: usize = 10_000;

/// The verdict, the tests behind it, its caveats and its signer.
pub fn proof_excerpt(title: &str, proof: &StoredProof) -> String {
    written(|page| write_proof(page, title, proof))
}

/// The findings that the baseline lacks, and what was not checked.
pub fn findings_excerpt(report: &Report) -> String {
    written(|page| write_findings(page, report))
}

/// Several lines of anybody's text.
pub fn log_excerpt(text: &str) -> String {
    written(|page| write_block(page, "text", &clipped(text, MAX_LOG_CHARS)))
}

fn write_proof(page: &mut String, title: &str, proof: &StoredProof) -> Result {
    let (record, details) = (&proof.record, Answer::of(proof).failures);
    let (judgement, tests) = (&record.judgement, &record.judgement.tests);
    writeln!(page, "\n## {}: `{}`\n\n{}", escaped(title), judgement.verdict, sentence(&judgement.reason))?;
    let groups = [
        ("Not fixed", &tests.not_fixed),
        ("Regressed", &tests.regressed),
        ("Flaky", &tests.flaky),
        ("Failing without the patch, passing with it", &tests.fixed),
    ];
    for (heading, names) in groups {
        write_items(page, heading, names, |test| match details.iter().find(|detail| detail.test == *test) {
            Some(it) => format!("{}\n  - {}: {}", name(test), it.stage, name(it.message.lines().next().unwrap_or(""))),
            None => name(test),
        })?;
    }
    write_items(page, "Caveats", &judgement.caveats, |it| format!("`{}`: {}", it.kind, sentence(&it.detail)))?;
    let counts = [
        (tests.still_passing, "passing on both sides"),
        (tests.newly_passing, "passing with the patch only"),
        (tests.still_failing, "failing on both sides"),
        (tests.skipped, "skipped"),
    ];
    let counts: String = counts.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!(", {n} {what}")).collect();
    let (command, policy) = (name(&record.evidence.commands.tests), name(&record.policy.name));
    writeln!(page, "\nRan {command} under the {policy} policy{counts}.")?;
    let key = match record.ephemeral_key {
        true => "an **ephemeral** key, which vouches for nobody: the job had no signing key".to_owned(),
        false => code(proof.key_id()),
    };
    writeln!(page, "The proof {} is signed by {key}.", code(&record.id))
}

fn write_findings(page: &mut String, report: &Report) -> Result {
    let new: Vec<_> = report.findings.iter().filter(|finding| finding.active && !finding.is_in_baseline()).collect();
    new.iter().take(MAX_ITEMS).try_for_each(|finding| write_finding(page, finding))?;
    if new.len() > MAX_ITEMS {
        writeln!(page, "\nThe SARIF file has {} more.", new.len() - MAX_ITEMS)?;
    }
    let unchecked =
        |it: &fixseal_audit::Skipped| format!("{}: {}", name(&wording::skipped_place(it)), sentence(&it.reason));
    write_items(page, "Not checked by the scan", &report.skipped, unchecked)
}

fn write_items<T>(page: &mut String, heading: &str, items: &[T], line: impl Fn(&T) -> String) -> Result {
    if !items.is_empty() {
        writeln!(page, "\n**{heading} ({})**\n", items.len())?;
    }
    items.iter().take(MAX_ITEMS).try_for_each(|item| writeln!(page, "- {}", line(item)))?;
    if items.len() > MAX_ITEMS {
        writeln!(page, "- and {} more", items.len() - MAX_ITEMS)?;
    }
    Ok(())
}

fn name(text: &str) -> String {
    code(&clipped(text, MAX_NAME_CHARS))
}

fn sentence(text: &str) -> String {
    prose(&clipped(text, MAX_SENTENCE_CHARS))
}
