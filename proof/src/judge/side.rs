//! The repeated runs of one stage, read as one.

use crate::{Ending, Evidence, Limit, Observation, Outcome, Scope, Stage, TestResult};

pub(super) struct Side<'a> {
    pub(super) runs: Vec<&'a Observation>,
}

impl<'a> Side<'a> {
    pub(super) fn of(evidence: &'a Evidence, stage: Stage, scope: Scope) -> Self {
        Self { runs: evidence.observations(stage, scope) }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'a str> {
        self.runs.iter().flat_map(|run| run.tests.keys().map(String::as_str))
    }

    /// The test's result in each run that got to it.
    pub(super) fn results(&self, name: &str) -> impl Iterator<Item = &'a TestResult> {
        self.runs.iter().filter_map(move |run| run.tests.get(name))
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.results(name).next().is_some()
    }

    /// There are runs, and the test passed in every one.
    pub(super) fn always_passes(&self, name: &str) -> bool {
        !self.runs.is_empty() && self.runs.iter().all(|run| run.outcome(name) == Some(Outcome::Passed))
    }

    /// It passed, and no run that had the chance says otherwise. A name that is made of random data fails this.
    pub(super) fn passes(&self, name: &str) -> bool {
        self.results(name).any(|test| test.outcome == Outcome::Passed)
            && self.runs.iter().all(|run| match run.outcome(name) {
                Some(outcome) => matches!(outcome, Outcome::Passed | Outcome::Interrupted),
                None => !run.complete(),
            })
    }

    pub(super) fn fails(&self, name: &str) -> bool {
        self.results(name).any(|test| is_failure(test.outcome))
    }

    pub(super) fn message(&self, name: &str) -> Option<&'a str> {
        self.results(name).find_map(|test| test.message.as_deref())
    }

    /// Whether the repeats contradict each other. A clock that ran out during a test is no contradiction
    /// unless `hang_counts`: the test may have been a bystander.
    pub(super) fn disagrees_on(&self, name: &str, hang_counts: bool) -> bool {
        let mut kinds = self.runs.iter().filter_map(|run| match run.outcome(name)? {
            Outcome::Interrupted if !hang_counts && timed_out(run) => None,
            outcome if is_failure(outcome) => Some(Outcome::Failed),
            outcome => Some(outcome),
        });
        kinds.next().is_some_and(|first| kinds.any(|kind| kind != first))
    }
}

fn is_failure(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Failed | Outcome::SubtestFailed | Outcome::Interrupted)
}

pub(super) fn timed_out(run: &Observation) -> bool {
    run.ending == Ending::Stopped { limit: Limit::Time }
}
