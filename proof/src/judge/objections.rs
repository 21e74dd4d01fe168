//! Reasons that the runs themselves give against a patch, or against any verdict on it.

use super::side::Side;
use super::wording::{ending, listed, problem, tests_that};
use super::{Comparison, outside_tests};
use crate::{Ending, Evidence, Run, Scope, Stage};

pub(super) fn incomplete_record(evidence: &Evidence) -> Option<String> {
    if let Some(run) = evidence.runs.iter().find(|run| matches!(run.observation.ending, Ending::Fault { .. })) {
        return Some(format!("The {} run {}.", run.slot.stage, run.observation.ending));
    }
    evidence.missing_runs().first().map(|slot| format!("The record lacks the run `{slot}`."))
}

pub(super) fn disagreement(evidence: &Evidence, tests: &Comparison) -> Option<String> {
    if !tests.flaky.is_empty() {
        return Some(format!("Repeated runs of the same tree disagree on {}.", listed(&tests.flaky)));
    }
    evidence.scopes().iter().find_map(|&scope| {
        let after = evidence.observations(Stage::After, scope);
        let cut_short = after.iter().find(|run| !run.finished()).filter(|_| after.iter().any(|run| run.finished()))?;
        Some(format!("With the patch, one run finished and another {}.", ending(cut_short)))
    })
}

/// A sentence on how the patched tree's run went wrong, if it did.
fn trouble_after(evidence: &Evidence) -> String {
    let troubled = evidence.runs_of(Stage::After).map(|run| &run.observation).find_map(|run| {
        let cut_short = !run.finished() || !run.limits_reached.is_empty();
        cut_short.then(|| format!(" With the patch, the run {}.", ending(run)))
    });
    let errors = outside_tests::load_errors(evidence).new;
    let unloaded = || errors.first().map(|error| format!(" With the patch: {}.", problem(error)));
    troubled.or_else(unloaded).unwrap_or_default()
}

pub(super) fn not_fixed(evidence: &Evidence, tests: &Comparison) -> Option<String> {
    if let Some(error) = outside_tests::failed_migrations(evidence).new.first() {
        return Some(format!("A migration statement fails with the patch: {}.", problem(error)));
    }
    if !tests.not_fixed.is_empty() {
        let held_out = |name: &&str| {
            let passes = |&scope| Side::of(evidence, Stage::After, scope).always_passes(name);
            let ran = |run: &Run| run.slot.stage != Stage::Holdout && run.observation.tests.contains_key(*name);
            evidence.scopes().iter().all(passes) || !evidence.runs.iter().any(ran)
        };
        let count = tests_that(tests.not_fixed.len(), "does", "do");
        let kind = if tests.not_fixed.iter().all(held_out) { count.replacen(' ', " held-out ", 1) } else { count };
        return Some(format!(
            "{kind} not pass with the patch: {}.{}",
            listed(&tests.not_fixed),
            trouble_after(evidence)
        ));
    }
    let errors = outside_tests::load_errors(evidence).new;
    let error = errors.into_iter().find(|error| outside_tests::is_in_changed_test(evidence, error))?;
    Some(format!("A new or changed test file does not load with the patch: {}.", problem(error)))
}

pub(super) fn regression(evidence: &Evidence, tests: &Comparison) -> Option<String> {
    if !tests.regressed.is_empty() {
        let count = tests_that(tests.regressed.len(), "that passed no longer does", "that passed no longer do");
        return Some(format!("{count}: {}.{}", listed(&tests.regressed), trouble_after(evidence)));
    }
    if let Some(error) = outside_tests::load_errors(evidence).new.first() {
        return Some(format!("The patch brings an error outside any test: {}.", problem(error)));
    }
    evidence.scopes().iter().find_map(|&scope| {
        let unpatched = if scope == Scope::Tests { Stage::Before } else { Stage::Base };
        let finished_unpatched = evidence.observations(unpatched, scope).iter().all(|run| run.finished());
        let after = evidence.observations(Stage::After, scope);
        let run = after.iter().find(|run| finished_unpatched && !run.finished())?;
        Some(format!("The run finishes without the patch. With it, the run {}.", ending(run)))
    })
}

pub(super) fn emptied_by_harness(evidence: &Evidence) -> Option<String> {
    let files = &evidence.change.harness_files;
    (!files.is_empty() && evidence.runs_of(Stage::After).any(|run| run.observation.tests.is_empty()))
        .then(|| format!("No test runs with the patch, which changes how tests run, in {}.", listed(files)))
}

/// Tests that never ran with the patch may have regressed.
pub(super) fn unfinished(evidence: &Evidence) -> Option<String> {
    evidence.runs_of(Stage::After).find_map(|Run { slot, observation, .. }| {
        let command = evidence.commands.of(slot.scope);
        if !observation.finished() {
            Some(format!("`{command}` finishes on neither side. With the patch, the run {}.", ending(observation)))
        } else {
            observation.tests.is_empty().then(|| format!("`{command}` ran no test with the patch."))
        }
    })
}

/// A held-out test must pass explicitly, so one that did not run counts against the patch.
pub(super) fn unanswered_holdout(evidence: &Evidence) -> Option<String> {
    let files = evidence.change.holdout_files.as_ref()?;
    let runs: Vec<_> = evidence.runs_of(Stage::Holdout).collect();
    for Run { slot, observation, .. } in &runs {
        if !observation.finished() {
            return Some(format!("With the held-out tests, the run {}.", ending(observation)));
        }
        let after = evidence.observations(Stage::After, slot.scope);
        let is_new = |file: &Option<String>| after.iter().flat_map(|run| &run.load_errors).all(|e| e.file != *file);
        if let Some(error) = observation.load_errors.iter().find(|error| is_new(&error.file)) {
            return Some(format!("The held-out tests do not load: {}.", problem(error)));
        }
    }
    let tests = || runs.iter().flat_map(|run| &run.observation.tests);
    let is_new = |name: &str| evidence.runs_of(Stage::After).all(|run| !run.observation.tests.contains_key(name));
    let unplaced_new_test = tests().any(|(name, test)| test.file.is_none() && is_new(name));
    let ran = |file: &String| tests().any(|(_, test)| test.file.as_ref() == Some(file));
    let idle = listed(files.iter().filter(|file| !ran(file)));
    let any_ran = tests().any(|(name, test)| is_new(name) || test.file.as_ref().is_some_and(|f| files.contains(f)));
    let hint = "Give a `--suite` that runs them.";
    if !idle.is_empty() && !unplaced_new_test {
        Some(format!("The held-out tests in {idle} did not run. {hint}"))
    } else {
        (!any_ran).then(|| format!("No held-out test ran. {hint}"))
    }
}
