//! The JSON of the HTTP API. Times are RFC 3339, in UTC.

use fixseal_job::{Failure, Kind};
use fixseal_proof::Verdict;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ErrorAnswer {
    pub error: Failure,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Job {
    pub id: String,
    pub kind: Kind,
    pub state: JobState,
    pub project: Option<String>,
    pub commit: Option<String>,
    /// The name of the token that submitted it.
    pub submitter: String,
    /// Who runs it, or ran it last.
    pub worker: Option<String>,
    /// How often it has been started. Only a job that was cut off starts again.
    pub attempts: u32,
    pub created_at: String,
    pub started_at: Option<String>,
    pub finished_at: Option<String>,
    /// The ids of its proofs, once it is `done`. A `prove` job has one, with the job's own id.
    pub proofs: Vec<String>,
    /// Of a `prove` job that is `done`.
    #[schema(value_type = Option<String>)]
    pub verdict: Option<Verdict>,
    /// Once it is `done`: whether a local run would exit with 0.
    pub passed: Option<bool>,
    /// Once it is `done`: the result in one sentence.
    pub summary: Option<String>,
    /// Why it is `failed`.
    pub error: Option<Failure>,
    /// Its proofs, report and progress have been deleted for their age.
    pub expired: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Queued,
    Running,
    /// It has a result, whatever the verdict.
    Done,
    /// It could not be done.
    Failed,
    Cancelled,
}

impl JobState {
    pub const ALL: [Self; 5] = [Self::Queued, Self::Running, Self::Done, Self::Failed, Self::Cancelled];

    pub fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }

    pub fn is_final(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct JobList {
    /// The newest first.
    pub jobs: Vec<Job>,
    /// Give it as `before` for the next page. Absent on the last.
    pub next: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ProofSummary {
    pub proof_id: String,
    pub job: String,
    #[schema(value_type = String)]
    pub verdict: Verdict,
    /// The tests pass, but the patch does not count as its finding's fix. `reason` says why.
    pub refused: bool,
    pub reason: String,
    pub project: Option<String>,
    pub commit: Option<String>,
    pub submitter: String,
    pub created_at: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ProofList {
    /// The newest first.
    pub proofs: Vec<ProofSummary>,
    /// Give it as `before` for the next page. Absent on the last.
    pub next: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Key {
    pub key_id: String,
    /// In PEM form.
    pub public_key: String,
}

/// What a client wants to know before it uploads anything.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct About {
    pub version: String,
    pub key: Key,
    /// The caller's own.
    pub token: Token,
    /// For the tree's archive.
    pub max_upload_bytes: u64,
}

/// Each role may do what those before it may.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Read,
    Submit,
    Admin,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Read, Self::Submit, Self::Admin];

    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Submit => "submit",
            Self::Admin => "admin",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub name: String,
    pub role: Role,
    pub created_at: String,
    pub revoked_at: Option<String>,
}

impl Token {
    pub fn require(&self, role: Role) -> Result<(), Failure> {
        if self.role >= role {
            return Ok(());
        }
        let (name, own, needed) = (&self.name, self.role.name(), role.name());
        Err(Failure::new("forbidden", format!("the token {name:?} has the role {own}, and this needs {needed}")))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct TokenList {
    pub tokens: Vec<Token>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TokenRequest {
    /// Stands for the submitter in lists and proofs.
    #[schema(pattern = "^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$")]
    pub name: String,
    pub role: Role,
}

/// Has no `Debug`, so that it cannot reach a log.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct NewToken {
    pub name: String,
    pub role: Role,
    /// The secret. The server keeps only its hash.
    pub token: String,
}

/// Has no `Debug`, since it may hold values.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct VaultRequest {
    #[schema(minimum = 1, maximum = 1)]
    pub version: u32,
    /// What the client says of itself: `client`, `model`, `machine`, `machine_key` and `consent`.
    #[schema(value_type = Object)]
    pub claims: fixseal_vault::Claims,
    /// One operation under its name, such as `{"list": {"tags": {"env": "production"}}}`.
    #[schema(value_type = Object)]
    pub request: fixseal_vault::operations::Request,
}

impl VaultRequest {
    pub const VERSION: u32 = 1;
}
