//! What `prove` answers, to a person or an agent.

use std::path::PathBuf;

use fixseal_proof::{CaveatKind, Ending, Judgement, Limit, Outcome, Record, Stage, Verdict};
use serde::Serialize;

use crate::StoredProof;

/// The names in `tests` are all there; only this many have their failure spelled out.
const MAX_DETAILS: usize = 50;

#[derive(Debug, Clone, Serialize)]
pub struct Answer {
    state: &'static str,
    pub proof_id: String,
    #[serde(flatten)]
    pub judgement: Judgement,
    /// The verdict is the one that was required, and there is no refusal.
    pub accepted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    pub failures: Vec<TestDetail>,
    /// What to do about the verdict.
    pub next: &'static str,
    pub proof: PathBuf,
    /// A limit that only the user can raise is why the verdict is open, and `next` names it.
    #[serde(skip)]
    pub is_over_limit: bool,
}

/// How a test failed: before the patch if it was fixed, and otherwise with it.
#[derive(Debug, Clone, Serialize)]
pub struct TestDetail {
    pub test: String,
    pub stage: Stage,
    pub message: String,
    /// Inside the proof's folder.
    pub log: String,
}

impl Answer {
    pub fn of(proof: &StoredProof) -> Self {
        let record = &proof.record;
        let on_limit = advice_on_limit(record);
        Self {
            state: "done",
            proof_id: record.id.clone(),
            judgement: record.judgement.clone(),
            accepted: record.is_accepted(),
            refusal: record.refusal.clone(),
            failures: details(record),
            next: on_limit.unwrap_or_else(|| next_step(record)),
            proof: proof.folder.clone(),
            is_over_limit: on_limit.is_some(),
        }
    }
}

pub(crate) fn details(record: &Record) -> Vec<TestDetail> {
    let tests = &record.judgement.tests;
    let bad = tests.not_fixed.iter().chain(&tests.regressed).map(|name| (name, &[Stage::After, Stage::Holdout][..]));
    let flaky = tests.flaky.iter().map(|name| (name, &[Stage::After, Stage::Before][..]));
    let fixed = tests.fixed.iter().map(|name| (name, &[Stage::Before][..]));
    bad.chain(flaky).chain(fixed).take(MAX_DETAILS).filter_map(|(name, stages)| detail(record, name, stages)).collect()
}

fn detail(record: &Record, name: &str, stages: &[Stage]) -> Option<TestDetail> {
    let runs = || record.evidence.runs.iter().filter(|run| stages.contains(&run.slot.stage));
    let failing = runs().find(|run| run.observation.outcome(name).is_some_and(|outcome| outcome != Outcome::Passed));
    let run = failing.or_else(|| runs().find(|run| run.observation.outcome(name).is_none()))?;
    let result = run.observation.tests.get(name);
    let message = match result.map(|test| (test.outcome, &test.message)) {
        Some((Outcome::Interrupted, None)) => format!("the run {} in this test", run.observation.ending),
        Some((_, Some(message))) => message.clone(),
        Some((outcome, None)) => outcome.to_string(),
        None => "did not run".to_owned(),
    };
    Some(TestDetail { test: name.to_owned(), stage: run.slot.stage, message, log: run.slot.log_file() })
}

fn advice_on_limit(record: &Record) -> Option<&'static str> {
    macro_rules! raise {
        ($setting:literal) => {
            Some(concat!(
                "If the tests need that much, raise `",
                $setting,
                "` under [limits] in FIXSEAL_HOME/config.toml."
            ))
        };
    }
    let runs = record.evidence.runs.iter().filter(|run| run.slot.stage == Stage::After);
    runs.filter(|_| record.judgement.verdict == Verdict::Inconclusive).find_map(|run| match run.observation.ending {
        Ending::Stopped { limit: Limit::Memory } => raise!("memory_mb"),
        Ending::Stopped { limit: Limit::Processes } => raise!("processes"),
        Ending::Stopped { limit: Limit::Disk } => raise!("disk_mb"),
        Ending::Stopped { limit: Limit::Output } => Some(
            "If the tests print that much, raise `output_mb` under [limits] in FIXSEAL_HOME/config.toml. Of more than \
             100,000 tests, select some with `--command`.",
        ),
        Ending::Stopped { limit: Limit::Time } => Some(
            "If the tests need that long, raise `--timeout`, or `timeout` under [prove] in fixseal.toml. Runs share the \
             engine's cores, so each takes longer than it would alone.",
        ),
        _ => None,
    })
}

fn next_step(record: &Record) -> &'static str {
    let is_accepted = record.is_accepted();
    let has = |kind| record.judgement.caveats.iter().any(|caveat| caveat.kind == kind);
    match record.judgement.verdict {
        _ if record.refusal.is_some() => "The tests pass, but the fix is refused. Mend what the refusal names.",
        Verdict::Proven | Verdict::NotReproduced if is_accepted && has(CaveatKind::ExpectationsChanged) => {
            "Review the old tests that the patch rewrote or removed: what they checked no longer holds."
        }
        Verdict::Proven | Verdict::NotReproduced if is_accepted && !record.evidence.commands.includes_own_suite => {
            "Only the tests that the command selects ran. To see that nothing else broke, add `--suite` or `--policy strict`."
        }
        Verdict::Proven => {
            "Review the patch and its tests: a proof says what these tests showed, not that the patch is right."
        }
        Verdict::NotReproduced if is_accepted => "Nothing regressed, as was required.",
        Verdict::NotReproduced if record.evidence.change.fix_files.is_empty() => {
            "Add the fix, or correct `test_paths`. For a change to tests alone, use `--require no-regression`."
        }
        Verdict::NotReproduced => {
            "Write a test that fails on the unpatched code, in a file that imports only names that exist there, and see \
             that the command runs it. Prove a rename apart from the fix. For a change that fixes nothing, use `--require no-regression`."
        }
        Verdict::NotFixed if record.judgement.tests.not_fixed.is_empty() => {
            "Mend what the reason names. The logs hold the full output."
        }
        Verdict::NotFixed => "Change the fix until these tests pass. The logs hold their full output.",
        Verdict::Regressed => {
            "Narrow the fix so that the old tests pass. If their behaviour is meant to change, change them too."
        }
        Verdict::Suspect => {
            "Fix the behaviour in the source alone, test it by running it, and leave the runner and the old tests as they are."
        }
        Verdict::Inconclusive if record.evidence.has_fault() => {
            "This says nothing about the patch. Mend what the reason names, with the help of `fixseal doctor`, and prove again."
        }
        Verdict::Inconclusive => "Make the tests repeatable, or leave the troubled ones out with `--command`.",
    }
}
