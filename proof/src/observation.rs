//! What one sandbox showed: how it ended, and the outcome of each test.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Digest;

/// Everything that one run of a test command reported.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observation {
    pub ending: Ending,
    /// Limits that the run reached, whether or not they ended it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub limits_reached: Vec<Limit>,
    /// The test runners that reported, such as `pytest` or `tap`.
    pub runners: Vec<String>,
    pub canary: Canary,
    /// By name. A name is the same in every run of the same test. A test that never started is absent.
    pub tests: BTreeMap<String, TestResult>,
    /// Test files that did not load or compile, and errors outside any test.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub load_errors: Vec<Problem>,
    /// Migration statements that failed before the tests began.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_migrations: Vec<Problem>,
    /// Present when the tests ran apart from the project's code, and reached it only as a running app.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub app: Option<AppRun>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AppRun {
    /// What served Supabase's REST and auth APIs, with its version.
    pub api: String,
    /// The id of the image of the tests' own container. It holds nothing of the project.
    pub tests_image: String,
    /// All that this container had of the project.
    pub tests_tree: Digest,
}

impl Observation {
    /// A run that the sandbox could not carry out.
    pub fn fault(detail: String) -> Self {
        Self {
            ending: Ending::Fault { detail },
            limits_reached: Vec::new(),
            runners: Vec::new(),
            canary: Canary::Missing,
            tests: BTreeMap::new(),
            load_errors: Vec::new(),
            failed_migrations: Vec::new(),
            app: None,
        }
    }

    pub fn outcome(&self, test: &str) -> Option<Outcome> {
        self.tests.get(test).map(|result| result.outcome)
    }

    pub fn finished(&self) -> bool {
        matches!(self.ending, Ending::Finished { .. })
    }

    /// Whether every test had its chance to run.
    pub fn complete(&self) -> bool {
        self.finished() && self.load_errors.is_empty()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Ending {
    /// The command ended, and every runner that began also reported its end.
    Finished { exit_code: i64 },
    /// The command ended, but a runner stopped midway. Exit code 0 makes no difference.
    Crashed { exit_code: i64 },
    /// A limit ended the run.
    Stopped { limit: Limit },
    /// The engine failed. This says nothing about the project.
    Fault { detail: String },
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finished { .. } => f.write_str("finished"),
            Self::Crashed { exit_code } => write!(f, "stopped midway with exit code {exit_code}"),
            Self::Stopped { limit } => write!(f, "was stopped at {limit}"),
            Self::Fault { detail } => write!(f, "failed in the sandbox ({detail})"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Time,
    Memory,
    Processes,
    Disk,
    Output,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Time => "the time limit",
            Self::Memory => "the memory limit",
            Self::Processes => "the process limit",
            Self::Disk => "the disk limit",
            Self::Output => "the output limit",
        })
    }
}

/// What became of the injected tests that must fail.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Canary {
    /// Each runner that ran tests saw its canary fail, so it can still fail a test.
    Failed,
    /// One passed: the runner is disarmed.
    Passed,
    /// One was skipped or never reported.
    Missing,
    /// The results came from a JUnit or TAP report of a runner that takes no injected test.
    NotPlanted,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResult {
    pub outcome: Outcome,
    /// The file that declares the test, relative to the project, where the runner tells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The failure, error type first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// From the test's start to its end or interruption, by the host's clock.
    pub millis: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    Failed,
    /// Failed only because a test nested in it did.
    SubtestFailed,
    /// Skipped, to do, or expected to fail.
    Skipped,
    /// Started, and was the innermost test running when its runner crashed or was stopped.
    Interrupted,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Passed => "passed",
            Self::Failed | Self::SubtestFailed => "failed",
            Self::Skipped => "skipped",
            Self::Interrupted => "interrupted",
        })
    }
}

/// An error that belongs to no test.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub message: String,
}
