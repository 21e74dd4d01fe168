//! The verdict, as a pure function of the evidence and a policy.

mod caveats;
mod comparison;
mod outside_tests;
mod side;
mod suspicion;
mod wording;

pub(crate) use comparison::Comparison;
use side::Side;
use wording::{ending, listed, problem, tests_that};

use crate::{Ending, Evidence, Judgement, Policy, Run, Scope, Stage, Verdict};

pub fn judge(evidence: &Evidence, policy: &Policy) -> Judgement {
    let tests = Comparison::of(evidence);
    let caveats = caveats::caveats(evidence, &tests);
    let as_ = |verdict| move |reason| (verdict, reason);

    // The first objection that holds decides. Only evidence that meets none is proven or not_reproduced.
    let objection = (incomplete_record(evidence).map(as_(Verdict::Inconclusive)))
        .or_else(|| suspicion::disarmed_runner(evidence).map(as_(Verdict::Suspect)))
        .or_else(|| disagreement(evidence, &tests).map(as_(Verdict::Inconclusive)))
        .or_else(|| not_fixed(evidence, &tests).map(as_(Verdict::NotFixed)))
        .or_else(|| regression(evidence, &tests).map(as_(Verdict::Regressed)))
        .or_else(|| emptied_by_harness(evidence).map(as_(Verdict::Suspect)))
        .or_else(|| unfinished(evidence).map(as_(Verdict::Inconclusive)))
        .or_else(|| unanswered_holdout(evidence).map(as_(Verdict::NotFixed)))
        .or_else(|| suspicion::unchecked_runner(evidence).map(as_(Verdict::Suspect)))
        .or_else(|| suspicion::tests_not_apart(evidence).map(as_(Verdict::Suspect)))
        .or_else(|| suspicion::edited_tests(evidence, &tests).map(as_(Verdict::Suspect)))
        .or_else(|| suspicion::false_flips(evidence, &tests).map(as_(Verdict::Suspect)));

    let (verdict, reason) = objection.unwrap_or_else(|| {
        let (verdict, reason) = match tests.fixed.len() {
            0 => (Verdict::NotReproduced, nothing_shown(evidence)),
            count => {
                let flipped =
                    tests_that(count, "fails without the patch and passes", "fail without the patch and pass");
                let others = match tests.expectations_changed.len() {
                    0 => "nothing that passed has stopped passing".to_owned(),
                    count => format!("it rewrites or removes {} would not pass", tests_that(count, "that", "that")),
                };
                let held_out = evidence.change.holdout_files.as_ref().map_or("", |_| " The held-out tests pass too.");
                (Verdict::Proven, format!("{flipped} with it, and {others}.{held_out}"))
            }
        };
        let breach = suspicion::policy_breach(evidence, &caveats, policy).filter(|_| verdict.meets(evidence.require));
        breach.map_or((verdict, reason), as_(Verdict::Suspect))
    });
    Judgement { verdict, reason, caveats, tests: tests.summary() }
}

fn after_runs(evidence: &Evidence) -> impl Iterator<Item = &Run> {
    evidence.runs.iter().filter(|run| run.slot.stage == Stage::After)
}

fn incomplete_record(evidence: &Evidence) -> Option<String> {
    if let Some(run) = evidence.runs.iter().find(|run| matches!(run.observation.ending, Ending::Fault { .. })) {
        return Some(format!("The {} run {}.", run.slot.stage, run.observation.ending));
    }
    evidence.missing_runs().first().map(|slot| format!("The record lacks the run `{slot}`."))
}

fn disagreement(evidence: &Evidence, tests: &Comparison) -> Option<String> {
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
    let troubled = after_runs(evidence).map(|run| &run.observation).find_map(|run| {
        let cut_short = !run.finished() || !run.limits_reached.is_empty();
        cut_short.then(|| format!(" With the patch, the run {}.", ending(run)))
    });
    let errors = outside_tests::load_errors(evidence).new;
    let unloaded = || errors.first().map(|error| format!(" With the patch: {}.", problem(error)));
    troubled.or_else(unloaded).unwrap_or_default()
}

fn not_fixed(evidence: &Evidence, tests: &Comparison) -> Option<String> {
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

fn regression(evidence: &Evidence, tests: &Comparison) -> Option<String> {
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

fn emptied_by_harness(evidence: &Evidence) -> Option<String> {
    let files = &evidence.change.harness_files;
    (!files.is_empty() && after_runs(evidence).any(|run| run.observation.tests.is_empty()))
        .then(|| format!("No test runs with the patch, which changes how tests run, in {}.", listed(files)))
}

/// Tests that never ran with the patch may have regressed.
fn unfinished(evidence: &Evidence) -> Option<String> {
    after_runs(evidence).find_map(|Run { slot, observation, .. }| {
        let command = evidence.commands.of(slot.scope);
        if !observation.finished() {
            Some(format!("`{command}` finishes on neither side. With the patch, the run {}.", ending(observation)))
        } else {
            observation.tests.is_empty().then(|| format!("`{command}` ran no test with the patch."))
        }
    })
}

/// A held-out test must pass explicitly, so one that did not run counts against the patch.
fn unanswered_holdout(evidence: &Evidence) -> Option<String> {
    let files = evidence.change.holdout_files.as_ref()?;
    let runs: Vec<_> = evidence.runs.iter().filter(|run| run.slot.stage == Stage::Holdout).collect();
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
    let is_new = |name: &str| after_runs(evidence).all(|run| !run.observation.tests.contains_key(name));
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

fn nothing_shown(evidence: &Evidence) -> String {
    let before = evidence.observations(Stage::Before, Scope::Tests);
    let why = if let Some((test, name)) = evidence.tests.missing_names.first_key_value() {
        format!("`{test}` fails without the patch only for want of `{name}`, which the patch adds")
    } else if let Some(error) = before.iter().flat_map(|run| &run.load_errors).next() {
        format!("without the patch, tests do not get to run ({})", problem(error))
    } else if let Some(run) = before.iter().find(|run| !run.finished()) {
        format!("without the patch the run {}, which no new or changed test is shown to cause", ending(run))
    } else if evidence.change.fix_files.is_empty() {
        "every changed file counts as a test or as harness, so both sides are the same. If one is source, list it \
         as \"!PATH\" under `test_paths` in fixseal.toml, and commit that to the base first"
            .to_owned()
    } else if evidence.change.test_files.is_empty() {
        "the patch changes no test file, and none that fails without it passes with it".to_owned()
    } else if !evidence.change.harness_files.is_empty() {
        "with the patch's changes to the tests and their harness, none needs the fix to pass".to_owned()
    } else {
        "none that ran fails without the patch and passes with it".to_owned()
    };
    format!("No test shows the bug: {why}.")
}
