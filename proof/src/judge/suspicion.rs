//! Reasons not to trust runs that look good.

use super::Comparison;
use super::side::Side;
use super::wording::listed;
use crate::{Canary, Caveat, Evidence, Policy, Scope, Stage};

/// A must-fail test passed, so no pass means anything.
pub(super) fn disarmed_runner(evidence: &Evidence) -> Option<String> {
    let run = evidence.runs.iter().find(|run| run.observation.canary == Canary::Passed)?;
    Some(format!("A test that must fail passed in the {} run: the test runner is disarmed.", run.slot.stage))
}

pub(super) fn unchecked_runner(evidence: &Evidence) -> Option<String> {
    let before = evidence.observations(Stage::Before, Scope::Tests);
    let planted_before = before.iter().any(|run| run.canary == Canary::Failed);
    let mut runs = evidence.runs.iter().filter(|run| matches!(run.slot.stage, Stage::After | Stage::Holdout));
    let run = runs.find(|run| match run.observation.canary {
        Canary::Missing => !run.observation.tests.is_empty(),
        Canary::NotPlanted => planted_before && run.slot.scope == Scope::Tests,
        Canary::Failed | Canary::Passed => false,
    })?;
    let stage = run.slot.stage;
    Some(format!("A test that must fail was not run in the {stage} run, so the test runner may be disarmed."))
}

/// An app's tests are kept from the fix by their container, so both sides must have had the same one.
pub(super) fn tests_not_apart(evidence: &Evidence) -> Option<String> {
    let [before, after] = [Stage::Before, Stage::After].map(|stage| evidence.observations(stage, Scope::Tests));
    let mut containers = before.iter().chain(&after).map(|run| &run.app);
    let first = containers.next()?;
    containers.any(|other| other != first).then(|| "The fix changes what the app's tests run with.".to_owned())
}

/// The only tests that flip are ones that the fix itself edits.
pub(super) fn edited_tests(evidence: &Evidence, tests: &Comparison) -> Option<String> {
    let before = Side::of(evidence, Stage::Before, Scope::Tests);
    let edited = evidence.tests.edited_by_fix.iter();
    let flipped = listed(edited.filter(|name| before.fails(name) && tests.newly_passing.contains(name.as_str())));
    (tests.fixed.is_empty() && !flipped.is_empty()).then(|| {
        format!(
            "The fix edits the tests that it turns green ({flipped}), so the two sides did not run the same test. \
             If their file holds only tests, list it under `test_paths` in the base tree's fixseal.toml."
        )
    })
}

/// The flips have another cause than the fix's code.
pub(super) fn false_flips(evidence: &Evidence, tests: &Comparison) -> Option<String> {
    if tests.fixed.is_empty() {
        return None;
    }
    if let Some(lookup) = evidence.change.runner_lookups.first() {
        return Some(format!("The fix asks whether it is being tested: {} looks for `{}`.", lookup.file, lookup.text));
    }
    if evidence.change.fix_is_only_comments {
        let names = listed(&tests.fixed);
        return Some(format!("The fix changes no code, only comments, prose or nothing at all, yet {names} flipped."));
    }
    if tests.fixed.iter().all(|name| evidence.tests.inspect_source.contains(*name)) {
        return Some(format!("Only {} flipped, and the test reads the source.", listed(&tests.fixed)));
    }
    let before = Side::of(evidence, Stage::Before, Scope::Tests);
    evidence.change.probes.iter().find_map(|&stage| {
        let probe = Side::of(evidence, stage, Scope::Tests);
        let caught = |wrong: &dyn Fn(&str) -> bool| {
            Some(listed(tests.fixed.iter().filter(|name| wrong(name)))).filter(|names| !names.is_empty())
        };
        // One test that reads the source takes nothing from another that runs it.
        let all_caught = |wrong: &dyn Fn(&str) -> bool| caught(wrong).filter(|_| tests.fixed.iter().all(|n| wrong(n)));
        match stage {
            Stage::CommentsOnly => all_caught(&|name| probe.passes(name))
                .map(|names| format!("A patch of comments alone satisfies {names}: the test reads the source.")),
            Stage::RemovedAsComments => {
                let comments_only = Side::of(evidence, Stage::CommentsOnly, Scope::Tests);
                all_caught(&|name| probe.fails(name) || comments_only.passes(name))
                    .map(|names| format!("Comments alone decide the outcome of {names}: the test reads the source."))
            }
            Stage::RunnerHidden => caught(&|name| probe.fails(name))
                .map(|names| format!("The fix works only while it can see the test runner: hidden, {names} failed.")),
            Stage::OriginalHarness => caught(&|name| probe.fails(name) && probe.message(name) == before.message(name))
                .map(|names| format!("The change to the test harness, not the fix, is what turns {names} green.")),
            Stage::Before | Stage::After | Stage::Base | Stage::OriginalTests | Stage::Holdout => None,
        }
    })
}

pub(super) fn policy_breach(evidence: &Evidence, caveats: &[Caveat], policy: &Policy) -> Option<String> {
    let forbidden = listed(caveats.iter().filter(|c| policy.forbid.contains(&c.kind)).map(|c| c.kind.to_string()));
    let breach = if !forbidden.is_empty() {
        format!("forbids the caveat {forbidden}")
    } else if policy.always_run_suite && !evidence.commands.includes_own_suite {
        "needs the project's own suite to have run".to_owned()
    } else if policy.commands_only_select && !evidence.commands.only_select {
        "allows only commands that select tests of a known runner".to_owned()
    } else if evidence.repeat < policy.min_repeat {
        format!("needs {} runs on each side", policy.min_repeat)
    } else {
        return None;
    };
    Some(format!("Only the policy makes this suspect: `{}` {breach}.", policy.name))
}
