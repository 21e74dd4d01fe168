//! Why a job could not be done, in the words and with the code that a local run would give.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// A stable name for scripts.
    pub code: String,
    pub message: String,
}

impl Failure {
    pub fn new(code: &str, message: impl ToString) -> Self {
        Self { code: code.to_owned(), message: message.to_string() }
    }

    /// For `map_err`. `action` completes "cannot".
    pub fn io(action: &str) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::new("io", format!("cannot {action}: {cause}"))
    }
}

macro_rules! from_coded_errors {
    ($($error:ty),*) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::new(error.code(), &error)
            }
        }
    )*};
}

from_coded_errors!(
    fixseal_audit::Error,
    fixseal_orchestrator::Error,
    fixseal_project::Error,
    fixseal_sandbox::Error,
    fixseal_vault::Error
);
