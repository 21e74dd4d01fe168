//! What hooks report, as one JSON object a line on `$FIXSEAL_EVENTS`, and what readers make of a runner's output.

use fixseal_proof::Outcome;
use serde::Deserialize;

/// `id` names one runner process, or one test file where each has its own. `file` is relative to the project.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Event {
    Begin {
        id: String,
        runner: String,
        /// Whether this runner takes a canary.
        #[serde(default = "yes")]
        canary: bool,
    },
    /// Sent before the test's code runs, so that a crash or a hang is pinned on it.
    Start {
        id: String,
        name: String,
        file: Option<String>,
        parent: Option<String>,
    },
    /// Needs no `Start`. A name that comes again is numbered.
    Result {
        id: String,
        name: String,
        file: Option<String>,
        outcome: Outcome,
        message: Option<String>,
    },
    /// The test waits for its turn. It is not running until its next `Start`, which is no repeat.
    Pause {
        id: String,
        name: String,
    },
    /// A failure that came after the result of the latest test of this name.
    LateFailure {
        id: String,
        name: String,
        message: Option<String>,
    },
    /// The error that is ending the runner. It becomes the message of the interrupted test.
    Crash {
        id: String,
        message: String,
    },
    /// The outcome of the injected test that must fail.
    Canary {
        id: String,
        outcome: Outcome,
    },
    /// A file that does not load or compile, or an error outside any test. It needs no `Begin`.
    LoadError {
        file: Option<String>,
        line: Option<u32>,
        message: String,
    },
    FailedMigration {
        file: Option<String>,
        line: Option<u32>,
        message: String,
    },
    /// The runner came to its regular end. A `Begin` without one is a crash.
    End {
        id: String,
    },
}

impl Event {
    /// One that belongs to no file.
    pub(crate) fn load_error(message: impl Into<String>) -> Self {
        Self::LoadError { file: None, line: None, message: message.into() }
    }
}

fn yes() -> bool {
    true
}
