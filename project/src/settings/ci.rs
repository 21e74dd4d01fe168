//! `[ci]` in fixseal.toml: what is asked of a pull request.

use serde::{Deserialize, Serialize};

use super::rules::Grade;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CiSettings {
    /// Labels that mark a pull request as a fix.
    pub fix_labels: Vec<String>,
    /// Types of a conventional title that do, such as the `fix` of `fix(cart): round down`.
    pub fix_types: Vec<String>,
    /// The lowest severity at which a new finding fails a pull request.
    pub fail_on: Grade,
}

impl Default for CiSettings {
    fn default() -> Self {
        Self {
            fix_labels: ["bug", "bugfix", "fix"].map(str::to_owned).into(),
            fix_types: ["fix", "bugfix", "hotfix"].map(str::to_owned).into(),
            fail_on: Grade::High,
        }
    }
}
