//! The facts that a reviewer should know, whatever the verdict.

use std::collections::BTreeSet;

use super::side::timed_out;
use super::wording::{ending, listed, problem, tests_that};
use super::{Comparison, outside_tests};
use crate::{Caveat, CaveatKind, Ending, Evidence, Scope, Stage};

pub(super) fn caveats(evidence: &Evidence, tests: &Comparison) -> Vec<Caveat> {
    let mut caveats = Vec::new();
    let mut add = |kind, detail| caveats.push(Caveat { kind, detail });
    let change = &evidence.change;

    let before = evidence.observations(Stage::Before, Scope::Tests);
    let crashed = |run: &crate::Observation| matches!(run.ending, Ending::Crashed { .. } | Ending::Stopped { .. });
    if let Some(run) = before.iter().find(|run| crashed(run) && !timed_out(run)) {
        add(CaveatKind::CrashBefore, format!("Without the patch, the run {}.", ending(run)));
    }
    if let Some(run) = before.iter().find(|run| timed_out(run)) {
        add(CaveatKind::TimeoutBefore, format!("Without the patch, the run {}.", ending(run)));
    }
    if !tests.expectations_changed.is_empty() {
        let count = tests_that(tests.expectations_changed.len(), "was", "were");
        let names = listed(&tests.expectations_changed);
        add(
            CaveatKind::ExpectationsChanged,
            format!("{count} rewritten or removed, and would not pass with the fix in the old form: {names}."),
        );
    }
    if !change.harness_files.is_empty() {
        let files = listed(&change.harness_files);
        add(
            CaveatKind::HarnessChanged,
            format!("The patch changes how tests run, in {files}. Both sides ran with that."),
        );
    }
    if !tests.fixed.is_empty() && tests.still_passing.is_empty() {
        let detail = "No test passes on both sides, so nothing shows that what should work still does.";
        add(CaveatKind::NoAllowTest, detail.to_owned());
    }

    let mut broken = Vec::new();
    if !tests.still_failing.is_empty() {
        let count = tests_that(tests.still_failing.len(), "fails", "fail");
        broken.push(format!("{count} with or without the patch: {}.", listed(&tests.still_failing)));
    }
    if let Some(error) = outside_tests::load_errors(evidence).old.first() {
        broken.push(format!("An error outside the tests occurs with or without the patch: {}.", problem(error)));
    }
    if !broken.is_empty() {
        add(CaveatKind::PreexistingFailures, broken.join(" "));
    }

    if let Some(first) = change.mirrored_literals.first() {
        let literals = listed(change.mirrored_literals.iter().map(|mention| &mention.text));
        let detail = format!("The fix, in {}, compares against {literals}, which the new tests use too.", first.file);
        add(CaveatKind::MirrorsTestInput, detail);
    }
    let failed = outside_tests::failed_migrations(evidence).old;
    if let Some(first) = failed.first() {
        let detail = format!(
            "Migration statements fail on both sides ({} in all), so the tests saw part of the schema. The first: {}.",
            failed.len(),
            problem(first)
        );
        add(CaveatKind::PartialSchema, detail);
    }
    let idle = listed(idle_files(evidence));
    if !idle.is_empty() {
        add(CaveatKind::TestsNotRun, format!("The patch changes tests in {idle}, and the commands ran none of them."));
    }
    caveats
}

/// Empty unless the runs went to their end and said where each test is.
fn idle_files(evidence: &Evidence) -> impl Iterator<Item = &String> {
    let after = || evidence.runs_of(Stage::After).map(|run| &run.observation);
    let ran: Option<BTreeSet<_>> = after().flat_map(|run| run.tests.values()).map(|test| test.file.as_ref()).collect();
    let ran = ran.filter(|ran| !ran.is_empty() && after().all(|run| run.complete()));
    evidence.change.declaring_files.iter().filter(move |file| ran.as_ref().is_some_and(|ran| !ran.contains(file)))
}
