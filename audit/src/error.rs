//! Why a step could not be done. A finding, or a fix that fails its proof, is not an error.

use std::io;
use std::path::{Path, PathBuf};

use crate::{FindingId, ModelError, Status};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this project has not been scanned yet; run `fixseal scan`")]
    NotScanned,
    #[error("there is no finding {0:?}; `fixseal findings` lists this project's")]
    UnknownFinding(String),
    #[error("{0} is no longer found in the project")]
    Gone(FindingId),
    #[error("{id} is {status}, and {needs}")]
    WrongStatus { id: FindingId, status: Status, needs: &'static str },
    #[error("the confidence must be from 0 to 1, not {0}")]
    Confidence(f64),
    #[error("no fix has been proposed for {0}; write one with `fixseal fix {0}`")]
    NoFix(FindingId),
    #[error(
        "fixseal writes fixes only for holes in a database and for a missing owner filter; for {0}, use --hosted, or have a coding agent start from `fixseal context {0}`"
    )]
    NotMechanical(FindingId),
    #[error("the fix for {id} cannot be used, because {problem}; propose it again")]
    UnusableFix { id: FindingId, problem: String },
    #[error("{0}")]
    InvalidFix(String),
    #[error("{0}")]
    Usage(String),
    #[error("cannot import {}: {problem}", path.display())]
    InvalidSarif { path: PathBuf, problem: String },
    #[error("cannot use {} as a baseline: {problem}; make one with `fixseal scan --format json`", path.display())]
    InvalidBaseline { path: PathBuf, problem: String },
    #[error("the project is scanned as untrusted, so nothing may be written to it")]
    Untrusted,

    #[error("{} is damaged ({problem}), and was left as it is; move it away to start afresh", path.display())]
    DamagedStore { path: PathBuf, problem: String },
    #[error("{} has version {version}, from a newer fixseal, and was left as it is; upgrade, or move it away", path.display())]
    NewerStore { path: PathBuf, version: u64 },
    #[error(
        "git tracks fixseal's records, so they count for nothing; run `git rm -r .audit`, or scan with --untrusted"
    )]
    TrackedStore,
    #[error("cannot keep records in .audit/: {0}; `fixseal scan --untrusted` writes nothing")]
    Unwritable(io::Error),
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },

    /// What a server said, or why it could not be asked.
    #[error("{message}")]
    Server { code: String, message: String },

    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Project(#[from] fixseal_project::Error),
    #[error(transparent)]
    Proof(#[from] fixseal_orchestrator::Error),
    #[error(transparent)]
    Reproducer(#[from] fixseal_reproducer::Error),
    #[error(transparent)]
    Sandbox(#[from] fixseal_sandbox::Error),
}

impl Error {
    /// A stable name for scripts.
    pub fn code(&self) -> &str {
        match self {
            Self::Server { code, .. } => code,
            Self::NotScanned => "not_scanned",
            Self::UnknownFinding(_) | Self::Gone(_) => "unknown_finding",
            Self::WrongStatus { .. } => "wrong_status",
            Self::Confidence(_) | Self::Usage(_) | Self::Untrusted => "usage",
            Self::NoFix(_) | Self::NotMechanical(_) => "no_fix",
            Self::UnusableFix { .. } => "stale_fix",
            Self::InvalidFix(_) => "invalid_fix",
            Self::InvalidSarif { .. } => "invalid_sarif",
            Self::InvalidBaseline { .. } => "invalid_baseline",
            Self::Model(error) => error.code(),
            Self::DamagedStore { .. } => "damaged_store",
            Self::NewerStore { .. } => "newer_store",
            Self::TrackedStore => "tracked_store",
            Self::Unwritable(_) | Self::Io { .. } => "io",
            Self::Project(error) => error.code(),
            Self::Proof(error) => error.code(),
            Self::Reproducer(error) => error.code(),
            Self::Sandbox(error) => error.code(),
        }
    }

    /// For `map_err`.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        move |cause| Self::Io { action, path, cause }
    }
}
