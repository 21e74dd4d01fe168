//! The verdict, as a pure function of the evidence and a policy.

mod caveats;
mod comparison;
mod objections;
mod outside_tests;
mod side;
mod suspicion;
mod wording;

pub(crate) use comparison::Comparison;
use wording::{ending, problem, tests_that};

use crate::{Evidence, Judgement, Policy, Requirement, Scope, Stage, Verdict};

pub fn judge(evidence: &Evidence, policy: &Policy) -> Judgement {
    let tests = Comparison::of(evidence);
    let caveats = caveats::caveats(evidence, &tests);
    let as_ = |verdict| move |reason| (verdict, reason);

    // The first objection that holds decides. Only evidence that meets none is proven or not_reproduced.
    let objection = (objections::incomplete_record(evidence).map(as_(Verdict::Inconclusive)))
        .or_else(|| suspicion::disarmed_runner(evidence).map(as_(Verdict::Suspect)))
        .or_else(|| objections::disagreement(evidence, &tests).map(as_(Verdict::Inconclusive)))
        .or_else(|| objections::not_fixed(evidence, &tests).map(as_(Verdict::NotFixed)))
        .or_else(|| objections::regression(evidence, &tests).map(as_(Verdict::Regressed)))
        .or_else(|| objections::emptied_by_harness(evidence).map(as_(Verdict::Suspect)))
        .or_else(|| objections::unfinished(evidence).map(as_(Verdict::Inconclusive)))
        .or_else(|| objections::unanswered_holdout(evidence).map(as_(Verdict::NotFixed)))
        .or_else(|| suspicion::unchecked_runner(evidence).map(as_(Verdict::Suspect)))
        .or_else(|| suspicion::tests_not_apart(evidence).map(as_(Verdict::Suspect)))
        .or_else(|| suspicion::edited_tests(evidence, &tests).map(as_(Verdict::Suspect)))
        .or_else(|| suspicion::false_flips(evidence, &tests).map(as_(Verdict::Suspect)));

    let (verdict, reason) = objection.unwrap_or_else(|| {
        let (verdict, reason) = unopposed(evidence, &tests);
        let breach = suspicion::policy_breach(evidence, &caveats, policy).filter(|_| verdict.meets(evidence.require));
        breach.map_or((verdict, reason), as_(Verdict::Suspect))
    });
    Judgement { verdict, reason, caveats, tests: tests.summary() }
}

fn unopposed(evidence: &Evidence, tests: &Comparison) -> (Verdict, String) {
    let others = match tests.expectations_changed.len() {
        0 => "nothing that passed has stopped passing".to_owned(),
        count => format!("it rewrites or removes {} would not pass", tests_that(count, "that", "that")),
    };
    match (tests.fixed.len(), evidence.require) {
        (0, Requirement::Fix) => (Verdict::NotReproduced, nothing_shown(evidence)),
        (0, Requirement::NoRegression) => {
            // A pull request's fix may be in any of its projects, so its author still needs the obstacle.
            let remark = obstacle_before(evidence).map(|why| format!(" It shows no fix: {why}.")).unwrap_or_default();
            (Verdict::NotReproduced, format!("The patch need not fix anything, and {others}.{remark}"))
        }
        (count, _) => {
            let flipped = tests_that(count, "fails without the patch and passes", "fail without the patch and pass");
            let held_out = evidence.change.holdout_files.as_ref().map_or("", |_| " The held-out tests pass too.");
            (Verdict::Proven, format!("{flipped} with it, and {others}.{held_out}"))
        }
    }
}

/// Why a failure without the patch does not count.
fn obstacle_before(evidence: &Evidence) -> Option<String> {
    let before = evidence.observations(Stage::Before, Scope::Tests);
    if let Some((test, name)) = evidence.tests.missing_names.first_key_value() {
        Some(format!("`{test}` fails without the patch only for want of `{name}`, which the patch adds"))
    } else if let Some(error) = before.iter().flat_map(|run| &run.load_errors).next() {
        Some(format!("without the patch, tests do not get to run ({})", problem(error)))
    } else {
        let run = before.iter().find(|run| !run.finished())?;
        Some(format!("without the patch the run {}, which no new or changed test is shown to cause", ending(run)))
    }
}

fn nothing_shown(evidence: &Evidence) -> String {
    let why = if let Some(obstacle) = obstacle_before(evidence) {
        obstacle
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
