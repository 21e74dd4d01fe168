//! What the reproducer hands back.

use std::collections::{BTreeMap, BTreeSet};

use fixseal_project::{Entry, Mode, RelPath, Tree};
use fixseal_scanner::database::model::Operation;
use fixseal_scanner::{Finding, Skipped};
use serde::{Deserialize, Serialize};

/// What trying a database showed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reproduction {
    /// Every finding that was handed in, then those that only the real database showed.
    pub findings: Vec<Tried>,
    pub matrix: Vec<TableAccess>,
    pub failed_statements: Vec<FailedStatement>,
    /// What was not checked, and why: failed statements, and tables that could not be given rows.
    /// With any of these, the database is not clean.
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tried {
    pub finding: Finding,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Outcome {
    /// The forbidden access happened.
    Reproduced { evidence: Evidence },
    /// The access happened, but the schema does not tell whether it is meant to. The finding is below `high`.
    Observed { evidence: Evidence },
    /// The attack was properly tried and refused, so the finding is wrong.
    Cleared { reason: String },
    /// Nothing was learnt, and the finding stands as it was.
    NotTested { cause: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    /// `Bob`, `a visitor` or `a new user`.
    pub who: String,
    /// One sentence, such as "Bob could read Alice's row of public.invoices."
    pub summary: String,
    /// SQL that set the scene beforehand, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub given: Option<String>,
    pub statement: String,
    /// What a read returned or a write left behind, as JSON rows or an error's text, cut short if long.
    pub returned: String,
}

/// Who could do what to one user's row of a table, or to their file in a bucket.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableAccess {
    /// As `schema.name`.
    pub table: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bucket: Option<String>,
    /// Whether the rows belong to someone. If not, `owner` is just another signed-in user.
    pub owned: bool,
    pub seeded: bool,
    /// Each role with each operation. An insert is of a row in the owner's name.
    pub cells: Vec<Cell>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cell {
    pub role: Role,
    pub operation: Operation,
    #[serde(flatten)]
    pub access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Visitor,
    OtherUser,
    Owner,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Visitor, Self::OtherUser, Self::Owner];
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "access", rename_all = "snake_case")]
pub enum Access {
    Allowed,
    Denied,
    NotTested { cause: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedStatement {
    pub file: String,
    pub line: u32,
    pub error: String,
}

/// What a database has, and what people can do in it.
#[derive(Clone, Debug, Default)]
pub struct Abilities {
    /// Such as "the table public.notes".
    pub objects: BTreeSet<String>,
    /// A key stands for the same request in any database.
    pub by_key: BTreeMap<String, Ability>,
}

#[derive(Clone, Debug)]
pub struct Ability {
    pub who: String,
    /// To follow "can" or "cannot".
    pub aim: String,
    pub access: Access,
    /// It may be meant, so losing it needs a reason.
    pub may_be_meant: bool,
    /// A refusal shows that it cannot be done, and not just that an argument was badly guessed.
    pub is_conclusive: bool,
    /// The columns that a read gives.
    pub columns: BTreeSet<String>,
    /// The columns that a read or an update is not granted.
    pub withheld: BTreeSet<String>,
}

/// What closing some holes may change, by the keys of [`Abilities`].
#[derive(Clone, Debug, Default)]
pub struct Leeway {
    pub abilities: BTreeSet<String>,
    /// A key, and a column that it need no longer give.
    pub columns: BTreeSet<(String, String)>,
}

/// What can be done about a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remedy {
    Fix(Fix),
    /// No safe fix is mechanical. `test` fails until someone answers `question` with a migration.
    Decide {
        question: String,
        test: NewFile,
    },
    /// The hole was reproduced, and a fix that was adopted since has closed it too.
    AlreadyClosed,
    /// There is nothing to write a test from.
    NotReproduced,
}

/// A migration and its regression test. In the lab, the attacks stopped working and the rightful accesses did not.
/// Only a proof verifies it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    /// What the migration does, and anything that its user must do beside it.
    pub summary: String,
    pub migration: NewFile,
    pub test: NewFile,
}

/// A file that the project does not have yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewFile {
    pub path: RelPath,
    pub text: String,
}

impl NewFile {
    pub fn added_to(&self, tree: &Tree) -> Tree {
        let mut tree = tree.clone();
        tree.insert(self.path.clone(), Entry::from_bytes(Mode::File, self.text.as_str()));
        tree
    }
}
