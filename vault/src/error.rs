//! Why the vault did not do something. No message holds a value or a key.

use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The codes whose message is a question, from the one that the weakest consent answers to the strongest.
pub const QUESTION_CODES: [&str; 3] = ["confirmation_required", "approval_required", "person_required"];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Usage(String),
    #[error("line {line}: {problem}")]
    InvalidFile { line: usize, problem: String },
    #[error("there is no {0}")]
    UnknownSecret(String),
    #[error("several secrets have the name {name}: {choices}. Choose by tags; `KEY=` picks one that lacks that tag")]
    Ambiguous { name: String, choices: String },
    #[error("there is a secret {0} already; update it, or give the new one other tags")]
    Exists(String),
    #[error("there is no such {0}")]
    Unknown(&'static str),

    #[error("rule {rule} always blocks {secret}, which can be read only in the dashboard")]
    Blocked { secret: String, rule: i64 },
    #[error("rule {rule} lets {secret} out only while a session is awake; wake one")]
    SessionRequired { secret: String, rule: i64 },
    #[error("rule {rule} lets only these models read {secret}: {models}. {claimed}")]
    ModelBlocked { secret: String, rule: i64, models: String, claimed: String },
    #[error("the session is asleep, which blocks all access to secrets; wake it")]
    Asleep,
    #[error("{0} is outside the session's scope")]
    OutOfScope(String),
    #[error("{secret} expired at {at}; renew it")]
    Expired { secret: String, at: Timestamp },
    #[error("{0} can make a program load other code, so it is given to one only by its name")]
    LoadsCode(String),

    /// Any consent will do.
    #[error("{0}")]
    ConfirmationRequired(String),
    /// The person must have been asked.
    #[error("{0}")]
    ApprovalRequired(String),
    /// The person must be at a terminal or in the dashboard.
    #[error("{0}")]
    PersonRequired(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("the machine {name} ({id}) is new to this token, and waits for an admin's approval at /vault/access")]
    MachinePending { name: String, id: String },
    #[error("an admin has blocked the machine {0} for this token")]
    MachineBlocked(String),

    #[error("{0}")]
    WrongDomain(String),
    #[error("the request to {domain} failed: {cause}")]
    CallFailed { domain: String, cause: String },

    #[error("the vault is behind a passphrase; give it in FIXSEAL_VAULT_PASSPHRASE, or type it at a terminal")]
    Locked,
    #[error("{0} is not the one that this vault was encrypted with")]
    WrongKey(String),
    #[error("cannot use the master key: {0}")]
    KeyUnavailable(String),
    #[error(
        "the record of {0} was changed outside fixseal, or is damaged; restore the vault from a backup, or purge it"
    )]
    Damaged(String),
    #[error("{0} is from a newer fixseal, and was left as it is")]
    Newer(String),
    #[error("the vault's database failed: {0}")]
    Storage(#[from] rusqlite::Error),
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Project(#[from] fixseal_project::Error),
}

impl Error {
    pub fn code(&self) -> &'static str {
        match self {
            Self::Usage(_) => "usage",
            Self::InvalidFile { .. } => "invalid_file",
            Self::UnknownSecret(_) => "unknown_secret",
            Self::Ambiguous { .. } => "ambiguous_secret",
            Self::Exists(_) => "secret_exists",
            Self::Unknown(_) => "not_found",
            Self::Blocked { .. } => "secret_blocked",
            Self::SessionRequired { .. } => "session_required",
            Self::ModelBlocked { .. } => "model_blocked",
            Self::Asleep => "session_asleep",
            Self::OutOfScope(_) => "out_of_scope",
            Self::Expired { .. } => "secret_expired",
            Self::LoadsCode(_) => "loads_code",
            Self::ConfirmationRequired(_) => QUESTION_CODES[0],
            Self::ApprovalRequired(_) => QUESTION_CODES[1],
            Self::PersonRequired(_) => QUESTION_CODES[2],
            Self::Forbidden(_) => "forbidden",
            Self::MachinePending { .. } => "machine_pending",
            Self::MachineBlocked(_) => "machine_blocked",
            Self::WrongDomain(_) => "wrong_domain",
            Self::CallFailed { .. } => "call_failed",
            Self::Locked => "vault_locked",
            Self::WrongKey(_) => "wrong_key",
            Self::KeyUnavailable(_) => "key_unavailable",
            Self::Damaged(_) => "damaged_record",
            Self::Newer(_) => "newer_store",
            Self::Storage(_) => "storage",
            Self::Io { .. } => "io",
            Self::Project(error) => error.code(),
        }
    }

    /// For `map_err`.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }
}

pub(crate) fn usage<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::Usage(message.into()))
}
