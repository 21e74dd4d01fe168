//! Folds events into an observation. They come from the sandbox, so nothing about them is taken for granted.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::time::Instant;

use fixseal_proof::{Canary, Digest, Ending, Limit, Observation, Outcome, Problem, TestResult};

use crate::event::Event;

const MOST_TESTS: usize = 100_000;
const MOST_PROBLEMS: usize = 1_000;
const LONGEST_NAME: usize = 1_000;
const LONGEST_MESSAGE: usize = 2_000;
/// For all names and messages together, with `OVERHEAD` for each thing kept.
const MOST_BYTES: usize = 32 << 20;
const OVERHEAD: usize = 64;

#[derive(Default)]
pub(crate) struct Recorder {
    runners: HashMap<String, Runner>,
    runner_names: BTreeSet<String>,
    tests: BTreeMap<String, TestResult>,
    /// How often each name, and each name made by numbering, has been given out.
    uses: HashMap<String, usize>,
    load_errors: Vec<Problem>,
    failed_migrations: Vec<Problem>,
    bytes: usize,
}

#[derive(Default)]
struct Runner {
    takes_canary: bool,
    canary: Option<Outcome>,
    ran_tests: bool,
    ended: bool,
    /// By the name that the runner gave, oldest first.
    running: HashMap<String, VecDeque<Running>>,
    /// For each name, the recorded name of its latest test that is paused, and of the latest that has a result.
    paused: HashMap<String, String>,
    settled: HashMap<String, String>,
    crash: Option<String>,
}

impl Runner {
    fn stop(&mut self, name: &str) -> Option<Running> {
        let same = self.running.get_mut(name)?;
        let oldest = same.pop_front();
        if same.is_empty() {
            self.running.remove(name);
        }
        oldest
    }
}

struct Running {
    recorded_as: String,
    file: Option<String>,
    parent: Option<String>,
    since: Instant,
}

impl Recorder {
    pub(crate) fn has_runner(&self) -> bool {
        !self.runners.is_empty()
    }

    pub(crate) fn has_failure(&self) -> bool {
        !self.load_errors.is_empty() || self.tests.values().any(|test| is_failure(test.outcome))
    }

    pub(crate) fn take_problems_from(&mut self, other: Self) {
        self.load_errors.splice(..0, other.load_errors);
        self.failed_migrations.splice(..0, other.failed_migrations);
    }

    fn is_full(&self) -> bool {
        self.uses.len() > MOST_TESTS || self.bytes > MOST_BYTES
    }

    pub(crate) fn record(&mut self, event: Event, now: Instant) {
        if self.is_full() {
            return;
        }
        match event {
            Event::Begin { id, runner, canary } => {
                let name = self.keep(runner, 40);
                self.runner_names.insert(name);
                let runner = self.runner(id);
                runner.takes_canary = canary;
                runner.ended = false;
            }
            Event::Start { id, name, file, parent } => {
                let name = self.keep_name(name);
                let resumed = self.runner(id.clone()).paused.remove(&name);
                let running = Running {
                    recorded_as: resumed.unwrap_or_else(|| self.number(&name)),
                    file: file.map(|file| self.keep(file, LONGEST_NAME)),
                    parent: parent.map(|parent| self.keep_name(parent)),
                    since: now,
                };
                self.runner(id).running.entry(name).or_default().push_back(running);
            }
            Event::Result { id, name, file, outcome, message } => {
                let name = self.keep_name(name);
                let file = file.map(|file| self.keep(file, LONGEST_NAME));
                let message = message.filter(|text| !text.is_empty()).map(|text| self.keep(text, LONGEST_MESSAGE));
                self.settle(id, name, TestResult { outcome, file, message, millis: 0 }, now);
            }
            Event::Pause { id, name } => {
                let name = self.keep_name(name);
                let runner = self.runner(id);
                if let Some(running) = runner.stop(&name) {
                    runner.paused.insert(name, running.recorded_as);
                }
            }
            Event::LateFailure { id, name, message } => {
                let name = self.keep_name(name);
                let message = message.map(|text| self.keep(text, LONGEST_MESSAGE));
                let recorded_as = self.runner(id.clone()).settled.get(&name).cloned();
                match recorded_as.and_then(|recorded_as| self.tests.get_mut(&recorded_as)) {
                    Some(test) if test.outcome == Outcome::Failed => {}
                    Some(test) => (test.outcome, test.message) = (Outcome::Failed, message),
                    None => self.settle(
                        id,
                        name,
                        TestResult { outcome: Outcome::Failed, file: None, message, millis: 0 },
                        now,
                    ),
                }
            }
            Event::Crash { id, message } => {
                let message = self.keep(message, LONGEST_MESSAGE);
                self.runner(id).crash.get_or_insert(message);
            }
            Event::Canary { id, outcome } => {
                let canary = &mut self.runner(id).canary;
                // The most alarming report stands.
                if canary.is_none_or(is_failure) || outcome == Outcome::Passed {
                    *canary = Some(outcome);
                }
            }
            Event::LoadError { file, line, message } => {
                let problem = self.problem(file, line, message);
                if self.load_errors.len() < MOST_PROBLEMS && !self.load_errors.contains(&problem) {
                    self.load_errors.push(problem);
                }
            }
            Event::FailedMigration { file, line, message } => {
                let problem = self.problem(file, line, message);
                self.failed_migrations.push(problem);
            }
            Event::End { id } => self.runner(id).ended = true,
        }
    }

    /// Every result gets a name of its own, so none can replace another.
    fn settle(&mut self, id: String, name: String, mut result: TestResult, now: Instant) {
        let runner = self.runner(id.clone());
        runner.ran_tests |= result.outcome != Outcome::Skipped;
        let recorded_as = match runner.stop(&name) {
            Some(running) => {
                result.millis = millis_between(running.since, now);
                result.file = result.file.or(running.file);
                running.recorded_as
            }
            None => runner.paused.remove(&name).unwrap_or_else(|| self.number(&name)),
        };
        self.runner(id).settled.insert(name, recorded_as.clone());
        self.tests.insert(recorded_as, result);
    }

    /// A runner that reports without having begun still has to end, and to fail its canary.
    fn runner(&mut self, id: String) -> &mut Runner {
        if !self.runners.contains_key(&id) {
            self.bytes += id.len() + 4 * OVERHEAD;
        }
        self.runners.entry(id).or_insert_with(|| Runner { takes_canary: true, ..Runner::default() })
    }

    /// `name` the first time, then `name #2` and so on.
    fn number(&mut self, name: &str) -> String {
        let mut candidate = name.to_owned();
        while self.uses.contains_key(&candidate) {
            let uses = self.uses.entry(name.to_owned()).or_default();
            *uses += 1;
            candidate = format!("{name} #{uses}");
        }
        self.uses.insert(candidate.clone(), 1);
        candidate
    }

    /// Long names stay apart by a digest of the whole.
    fn keep_name(&mut self, name: String) -> String {
        let digest = (name.len() > LONGEST_NAME).then(|| Digest::of(&name).short());
        self.keep(name, LONGEST_NAME) + digest.as_deref().unwrap_or("")
    }

    fn keep(&mut self, mut text: String, longest: usize) -> String {
        if text.len() > longest {
            text = format!("{}…", &text[..text.floor_char_boundary(longest)]);
        }
        self.bytes += text.len() + OVERHEAD;
        text
    }

    fn problem(&mut self, file: Option<String>, line: Option<u32>, message: String) -> Problem {
        Problem {
            file: file.map(|file| self.keep(file, LONGEST_NAME)),
            line,
            message: self.keep(message, LONGEST_MESSAGE),
        }
    }

    fn canary(&self) -> Canary {
        let runners = || self.runners.values();
        let failed = |runner: &Runner| runner.canary.is_some_and(is_failure);
        if runners().any(|runner| runner.canary == Some(Outcome::Passed)) {
            Canary::Passed
        } else if runners().any(|runner| runner.takes_canary && runner.ran_tests && runner.ended && !failed(runner)) {
            Canary::Missing
        } else if runners().any(failed) {
            Canary::Failed
        } else if runners().any(|runner| !runner.takes_canary)
            && !runners().any(|runner| runner.takes_canary && runner.ran_tests)
        {
            Canary::NotPlanted
        } else {
            Canary::Missing
        }
    }

    /// `ending` is how the command ended. A runner that stopped midway turns `Finished` into `Crashed`.
    pub(crate) fn finish(mut self, ending: Ending, mut limits_reached: Vec<Limit>, now: Instant) -> Observation {
        let midway = self.runners.values().any(|runner| !runner.ended || !runner.running.is_empty());
        let ending = match ending {
            _ if self.is_full() => Ending::Stopped { limit: Limit::Output },
            Ending::Finished { exit_code } if midway => Ending::Crashed { exit_code },
            other => other,
        };
        if let Ending::Stopped { limit } = ending {
            limits_reached.push(limit);
        }
        limits_reached.sort();
        limits_reached.dedup();

        let canary = self.canary();
        for runner in self.runners.values() {
            let parents: HashSet<_> =
                runner.running.values().flatten().filter_map(|test| test.parent.as_ref()).collect();
            for test in runner.running.iter().filter(|(name, _)| !parents.contains(name)).flat_map(|(_, same)| same) {
                let millis = millis_between(test.since, now);
                let (file, message) = (test.file.clone(), runner.crash.clone());
                let result = TestResult { outcome: Outcome::Interrupted, file, message, millis };
                self.tests.insert(test.recorded_as.clone(), result);
            }
        }
        Observation {
            ending,
            limits_reached,
            runners: self.runner_names.into_iter().collect(),
            canary,
            tests: self.tests,
            load_errors: self.load_errors,
            failed_migrations: self.failed_migrations,
            app: None,
        }
    }
}

fn is_failure(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Failed | Outcome::SubtestFailed)
}

fn millis_between(start: Instant, end: Instant) -> u64 {
    u64::try_from(end.duration_since(start).as_millis()).unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests;
