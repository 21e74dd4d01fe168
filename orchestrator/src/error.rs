//! Why a proof could not be made or read. A verdict, however bad, is not an error.

use std::io;
use std::path::{Path, PathBuf};

use fixseal_proof::{BundleError, PolicyError};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{name}: {cause}")]
    Patch { name: String, cause: fixseal_project::Error },
    #[error("there is nothing to prove: the project is the same with the change and without it")]
    NoChange,
    #[error(
        "found no test command for this project; give one with --command, or as `command` under [prove] in fixseal.toml"
    )]
    NoCommand,
    #[error(
        "the `{policy}` policy allows only a command that selects tests of a known runner, such as `pytest tests/test_x.py`, which `{command}` is not"
    )]
    CommandNotAllowed { policy: String, command: String },
    #[error("`{command}` {ending} and reported no tests; {advice}. The end of its output:\n{log}")]
    NoTests {
        command: String,
        ending: String,
        advice: String,
        /// Nothing went wrong: every run exited with 0, and the patch brings no test that should have run.
        has_none: bool,
        log: String,
    },
    #[error("{0:?} is neither a built-in policy (default, strict) nor a file")]
    UnknownPolicy(String),
    #[error("cannot use the policy {name}: {cause}")]
    Policy { name: String, cause: PolicyError },
    #[error("{0}")]
    OutOfRange(&'static str),

    #[error("there is no proof {0:?}; `fixseal proof list` shows this project's")]
    NoSuchProof(String),
    #[error("{0:?} begins the ids of several proofs; give more of the id")]
    AmbiguousProof(String),
    #[error("cannot use the proof in {}: {cause}", folder.display())]
    Bundle { folder: PathBuf, cause: BundleError },
    #[error("cannot use the proof in {}: {file} is not the file that was signed", folder.display())]
    AlteredFile { folder: PathBuf, file: String },
    #[error("that folder holds more than one proof; name {} or, for the first, {}", later.display(), file.display())]
    NestedProof { file: PathBuf, later: PathBuf },
    #[error("cannot use the proof that was sent: {0}")]
    Received(String),
    #[error("cannot replay the proof: {0}")]
    Unreplayable(String),
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },

    #[error(transparent)]
    Glob(#[from] fixseal_change::GlobError),
    #[error(transparent)]
    Project(#[from] fixseal_project::Error),
    #[error(transparent)]
    Runner(#[from] fixseal_runners::Error),
    #[error(transparent)]
    Sandbox(#[from] fixseal_sandbox::Error),
}

impl Error {
    /// A stable name for scripts.
    pub fn code(&self) -> &'static str {
        match self {
            Self::NoChange => "no_change",
            Self::NoCommand | Self::NoTests { .. } => "no_tests",
            Self::CommandNotAllowed { .. } => "command_not_allowed",
            Self::UnknownPolicy(_) | Self::Policy { .. } => "invalid_policy",
            Self::OutOfRange(_) => "usage",
            Self::NoSuchProof(_) | Self::AmbiguousProof(_) | Self::NestedProof { .. } => "unknown_proof",
            Self::Bundle { cause: BundleError::UntrustedKey(_), .. } => "untrusted_key",
            Self::Bundle { .. } | Self::AlteredFile { .. } | Self::Received(_) => "invalid_proof",
            Self::Unreplayable(_) => "cannot_replay",
            Self::Io { .. } => "io",
            Self::Glob(_) => "invalid_settings",
            Self::Patch { cause: error, .. } | Self::Project(error) => error.code(),
            Self::Runner(error) => error.code(),
            Self::Sandbox(error) => error.code(),
        }
    }

    /// For `map_err`.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        move |cause| Self::Io { action, path, cause }
    }

    /// For `map_err`: says which of several patches is meant.
    pub(crate) fn in_patch(name: impl ToString) -> impl FnOnce(fixseal_project::Error) -> Self {
        move |cause| match cause {
            fixseal_project::Error::Io { .. } => Self::Project(cause),
            cause => Self::Patch { name: name.to_string(), cause },
        }
    }
}
