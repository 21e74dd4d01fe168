//! Why a job could not be done. A skill that the gate stops is an answer, not an error.

use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::text::plain;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Usage(String),
    #[error("{given:?} names no skill: {problem}")]
    Source { given: String, problem: &'static str },
    #[error("{0:?} cannot name a skill; give --name with up to 64 letters, digits, dots, dashes and underscores")]
    Name(String),
    #[error("{variable} {problem}")]
    Setting { variable: &'static str, problem: &'static str },

    #[error("{service} cannot be reached: {cause}")]
    Unreachable { service: &'static str, cause: String },
    #[error("{service} {problem}")]
    Service { service: &'static str, problem: String },
    #[error("{service} refused {variable}; mend it or unset it")]
    Key { service: &'static str, variable: &'static str },
    #[error("the quota of {service} is used up until {}{advice}", .until.strftime("%F %T UTC"))]
    Quota { service: &'static str, until: Timestamp, advice: &'static str },
    #[error("GitHub redirected the download to {0}, which is not GitHub's; fixseal did not follow")]
    Redirect(String),
    #[error("GitHub has no {0}; check its spelling. A private repository needs GITHUB_TOKEN")]
    NoRepository(String),

    #[error("there is no SKILL.md in {place}{}", .around.as_ref().map(|it| format!("; the skill around it is /{it}")).unwrap_or_default())]
    NoSkill { place: String, around: Option<String> },
    #[error("{place} holds {count} skills; name the folder of one, such as {examples}")]
    SeveralSkills { place: String, count: usize, examples: String },
    #[error("{0}")]
    TooLarge(String),
    #[error("the skill's file {path:?} cannot be used: {problem}")]
    File { path: String, problem: String },

    #[error("{} is there already; give --overwrite, or another --name", .0.display())]
    Exists(PathBuf),
    #[error("no skill named {0:?} is installed")]
    NotInstalled(String),
    #[error("{name:?} is installed in {places}; choose with --scope and --client")]
    Ambiguous { name: String, places: String },
    #[error("{} leads out of the project, so fixseal changes nothing there", .0.display())]
    Outside(PathBuf),
    #[error("there is no project here; use the global scope")]
    NoProject,
    #[error("cannot use the lock file {}: {problem}", path.display())]
    Lock { path: PathBuf, problem: String },
    #[error("cannot get the skill's npm dependencies: {0}")]
    Dependencies(String),
    /// The question to put to the person.
    #[error("{0}")]
    Unconfirmed(String),

    #[error("the trial could not start: {0}")]
    Trial(String),
    #[error("{} is no valid record of a trial: {problem}", path.display())]
    Record { path: PathBuf, problem: String },
    #[error("cannot {action} {}: {cause}", plain(&path.to_string_lossy(), 400))]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Project(#[from] fixseal_project::Error),
    #[error(transparent)]
    Sandbox(#[from] fixseal_sandbox::Error),
}

impl Error {
    /// The name of this kind of error in JSON output.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Usage(_) => "usage",
            Self::Source { .. } => "invalid_source",
            Self::Name(_) => "invalid_name",
            Self::Setting { .. } => "invalid_settings",
            Self::Unreachable { .. } => "service_unreachable",
            Self::Service { .. } => "service_failed",
            Self::Key { .. } => "key_refused",
            Self::Quota { .. } => "rate_limited",
            Self::Redirect(_) => "redirect_refused",
            Self::NoRepository(_) => "unknown_repository",
            Self::NoSkill { .. } | Self::SeveralSkills { .. } => "no_skill",
            Self::TooLarge(_) => "too_large",
            Self::File { .. } => "invalid_skill",
            Self::Exists(_) => "skill_exists",
            Self::NotInstalled(_) => "unknown_skill",
            Self::Ambiguous { .. } => "ambiguous_skill",
            Self::Outside(_) => "path_not_allowed",
            Self::NoProject => "no_project",
            Self::Lock { .. } => "invalid_lock",
            Self::Dependencies(_) => "dependencies_failed",
            Self::Unconfirmed(_) => "confirmation_required",
            Self::Trial(_) => "trial_failed",
            Self::Record { .. } => "invalid_record",
            Self::Io { .. } => "io",
            Self::Project(error) => error.code(),
            Self::Sandbox(error) => error.code(),
        }
    }

    /// For `map_err`. `action` completes "cannot".
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }

    pub(crate) fn file(path: &str, problem: impl ToString) -> Self {
        Self::File { path: plain(path, 300), problem: plain(&problem.to_string(), 400) }
    }
}
