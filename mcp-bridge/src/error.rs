//! Why a call could not be done, in a form that a model can act on.

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    Usage(String),
    #[error(
        "the bridge was started in {}, which holds the user's home and is no project; open the project in the editor \
         and run `fixseal init` there, or add `-C` and the project's folder to the server's arguments",
        .0.display()
    )]
    NoProject(PathBuf),
    #[error("the server's folder {} {problem}, so it serves no project; start the server in one, or with `-C`", folder.display())]
    NotServed { folder: PathBuf, problem: &'static str },
    #[error("{path:?} is outside the project {}, once symbolic links are followed", project.display())]
    Outside { path: String, project: PathBuf },
    #[error("cannot find {path:?} in {}: {cause}", folder.display())]
    NotFound { path: String, folder: PathBuf, cause: io::Error },
    #[error("{0} has no proof yet")]
    Unproven(String),
    #[error("no fix has been proposed for {0}")]
    Unfixed(String),
    /// With what to do, where the code alone does not tell.
    #[error("{0}")]
    Advised(Box<Error>, String),

    #[error("the call's worker crashed ({0}); the bridge is unharmed, and its standard error has the details")]
    Crashed(String),
    #[error("cannot start a worker ({0}); restart this MCP server")]
    NoWorker(String),
    #[error("the call was cancelled")]
    Cancelled,
    #[error("listing the project's files took too long; add what is not source to .gitignore, and call again")]
    SlowListing,
    #[error("this bridge has {0} unfinished calls")]
    Busy(usize),

    #[error(transparent)]
    Server(#[from] fixseal_client::Failure),
    #[error(transparent)]
    Audit(#[from] fixseal_audit::Error),
    #[error(transparent)]
    Proof(#[from] fixseal_orchestrator::Error),
    #[error(transparent)]
    Project(#[from] fixseal_project::Error),
    #[error(transparent)]
    Sandbox(#[from] fixseal_sandbox::Error),
    #[error(transparent)]
    Skills(#[from] fixseal_skills::Error),
    #[error(transparent)]
    Vault(#[from] fixseal_vault::Error),
}

/// An error as it travels from a worker to the client.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub(crate) code: String,
    pub(crate) message: String,
    pub(crate) advice: Option<String>,
}

impl Error {
    pub(crate) fn code(&self) -> &str {
        match self {
            Self::Advised(error, _) => error.code(),
            Self::Usage(_) => "usage",
            Self::NoProject(_) | Self::NotServed { .. } => "no_project",
            Self::Outside { .. } => "path_not_allowed",
            Self::NotFound { .. } => "not_found",
            Self::Unfixed(_) => "no_fix",
            Self::Unproven(_) => "no_proof",
            Self::Crashed(_) => "crashed",
            Self::NoWorker(_) => "no_worker",
            Self::Cancelled => "cancelled",
            Self::SlowListing => "timeout",
            Self::Busy(_) => "busy",
            Self::Server(failure) => &failure.code,
            Self::Audit(error) => error.code(),
            Self::Proof(error) => error.code(),
            Self::Project(error) => error.code(),
            Self::Sandbox(error) => error.code(),
            Self::Skills(error) => error.code(),
            Self::Vault(error) => error.code(),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let advice = if let Error::Advised(_, advice) = &error { Some(advice.clone()) } else { None };
        Self { code: error.code().to_owned(), message: error.to_string(), advice }
    }
}

impl Failure {
    /// The libraries' messages name commands and flags. This names the tool that does the same.
    pub(crate) fn next(&self) -> &str {
        if let Some(advice) = &self.advice {
            return advice;
        }
        match self.code.as_str() {
            "usage" | "invalid_fix" => "Change what the message names, and call again.",
            "path_not_allowed" | "not_found" => "Give a path inside the project, relative to its top.",
            "not_scanned" => "Call audit_scan first.",
            "unknown_finding" => "Call audit_get_findings, and use a finding_id from its answer.",
            "wrong_status" | "no_fix" | "no_proof" => "Call audit_get_findings, and do what the finding's `next` says.",
            "stale_fix" => "Call audit_get_context with stage `fix`, and then audit_propose_fix.",
            "no_model" => "Do the step yourself: audit_get_context, then audit_record_verdict or audit_propose_fix.",
            "unknown_proof" | "untrusted_key" | "invalid_proof" => {
                "Check the proof_id, or prove the change again. A running proof is lost when its bridge stops."
            }
            "invalid_patch" | "patch_does_not_apply" | "no_change" => {
                "Give a unified diff against the files as they are now. If they have the change already, give `base`."
            }
            "patch_already_applied" => "Give `base`, such as HEAD, in place of `patch`.",
            "no_tests" | "command_not_allowed" => "Give a `command` that selects the tests in the project's runner.",
            "crashed" => {
                "Tell the user. If one file causes it, they can list that under `exclude` in fixseal.toml's [scan]."
            }
            "unknown_skill" => "Call skillsmp_list_installed, and use a name from its answer.",
            "ambiguous_skill" => "Ask the user which is meant, and call again with `scope` or `client`.",
            "skill_exists" => "Ask the user whether to replace it, and then give `overwrite`; or give another `name`.",
            "invalid_name" => "Call again with a `name`.",
            "dependencies_failed" => "Tell the user. With `dependencies: false` the skill is installed without them.",
            "rate_limited" => "Tell the user when it resets. Do not call again before then.",
            "declined" => "Do not try another way. Ask the user what they want.",
            "cancelled" => "Call again if the work is still wanted.",
            "busy" | "queue_full" => "Wait for earlier calls to end, and call again.",
            "no_project" | "no_worker" | "timeout" | "untrusted_server" | "unauthorized" | "forbidden" => {
                "Tell the user what the message says."
            }
            _ => "Do what the message says, or tell the user. audit_doctor checks the setup.",
        }
    }
}
