//! The forbidden access behind a database finding, in a form that can be tried and fixed.

use serde::{Deserialize, Serialize};

use super::model::{Name, Operation};

/// Who makes a request through the API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Actor {
    /// Not signed in.
    Visitor,
    /// Signed in, with no special rights.
    User,
}

impl Actor {
    pub const ALL: [Actor; 2] = [Actor::Visitor, Actor::User];

    /// Every pairing, a visitor's first.
    pub(crate) fn with_each_operation() -> impl Iterator<Item = (Actor, Operation)> {
        Self::ALL.into_iter().flat_map(|actor| Operation::ALL.map(|operation| (actor, operation)))
    }

    /// The PostgreSQL role that the API takes on.
    pub fn role(self) -> &'static str {
        match self {
            Actor::Visitor => "anon",
            Actor::User => "authenticated",
        }
    }
}

/// In every variant, `who` is the least trusted actor who gets through, and `policies` are those that let them.
/// `arguments` are a function's argument types, which tell overloads apart.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Hole {
    /// DB-001, DB-002: row-level security is off, so grants alone decide.
    Unprotected { table: Name, operations: Vec<Operation>, who: Actor },
    /// DB-003, DB-004: policies reach rows that are not the caller's.
    OpenPolicy { table: Name, operations: Vec<Operation>, who: Actor, policies: Vec<String> },
    /// DB-005: a user gets through by setting `key` (a path) in their own metadata, to `value` or to the row's
    /// `column`.
    Metadata {
        table: Name,
        operations: Vec<Operation>,
        policies: Vec<String>,
        key: Vec<String>,
        value: Option<String>,
        column: Option<String>,
    },
    /// DB-006: the function does `operation` on anyone's rows of `table`. `argument` picks them by `column`, or,
    /// with no column, names the table.
    Definer {
        function: Name,
        arguments: Vec<String>,
        who: Actor,
        table: Name,
        operation: Operation,
        argument: Option<String>,
        column: Option<String>,
    },
    /// DB-007: the text of `argument` runs as SQL.
    Injection { function: Name, arguments: Vec<String>, who: Actor, argument: String },
    /// DB-008: the view shows rows of `table` that the caller cannot read there, and passes `writes` on to them.
    View {
        view: Name,
        who: Actor,
        table: Name,
        #[serde(default)]
        writes: Vec<Operation>,
    },
    /// DB-008: the view passes updates or deletes on to anyone's rows of `table`.
    ViewWrite { view: Name, who: Actor, table: Name, operations: Vec<Operation> },
    /// DB-009: policies on `storage.objects` reach other people's files, in one bucket or (`None`) in all.
    Bucket { bucket: Option<String>, operations: Vec<Operation>, who: Actor, policies: Vec<String> },
    /// DB-010, DB-011: a user can set `column` on their own row. `value` is one that grants something.
    OwnColumn {
        table: Name,
        column: String,
        /// Further columns of the same kind that are open in the same way.
        other_columns: Vec<String>,
        operations: Vec<Operation>,
        policies: Vec<String>,
        value: Option<String>,
    },
    /// DB-010, DB-011: the function puts `argument`, or else a constant, into `column` of its caller's own row.
    SelfAward {
        function: Name,
        arguments: Vec<String>,
        table: Name,
        column: String,
        argument: Option<String>,
        value: Option<String>,
    },
    /// DB-012: `key` of the sign-up metadata lands in `column`.
    SignUp { function: Name, table: Name, column: String, key: Vec<String>, value: Option<String> },
    /// DB-013: a caller can write a row whose `column` names another user, or another's parent row or tenant.
    Impersonation { table: Name, column: String, operations: Vec<Operation>, who: Actor, policies: Vec<String> },
    /// DB-013: a user can make themselves a member of any tenant.
    JoinTenant {
        table: Name,
        user_column: String,
        tenant_column: String,
        operations: Vec<Operation>,
        policies: Vec<String>,
    },
}

impl Hole {
    /// The object that a finding names.
    pub fn object(&self) -> Name {
        match self {
            Hole::Definer { function, .. }
            | Hole::Injection { function, .. }
            | Hole::SelfAward { function, .. }
            | Hole::SignUp { function, .. } => function.clone(),
            Hole::View { view, .. } | Hole::ViewWrite { view, .. } => view.clone(),
            Hole::Bucket { .. } => Name::storage_objects(),
            Hole::Unprotected { table, .. }
            | Hole::OpenPolicy { table, .. }
            | Hole::Metadata { table, .. }
            | Hole::OwnColumn { table, .. }
            | Hole::Impersonation { table, .. }
            | Hole::JoinTenant { table, .. } => table.clone(),
        }
    }

    /// Who gets through, with which operations, and which protected columns they can set.
    pub(crate) fn extent(&self) -> (Actor, &[Operation], Vec<&String>) {
        match self {
            Hole::Unprotected { who, operations, .. }
            | Hole::OpenPolicy { who, operations, .. }
            | Hole::View { who, writes: operations, .. }
            | Hole::ViewWrite { who, operations, .. }
            | Hole::Bucket { who, operations, .. }
            | Hole::Impersonation { who, operations, .. } => (*who, operations, Vec::new()),
            Hole::Definer { who, .. } | Hole::Injection { who, .. } => (*who, &[], Vec::new()),
            Hole::Metadata { operations, .. } | Hole::JoinTenant { operations, .. } => {
                (Actor::User, operations, Vec::new())
            }
            Hole::OwnColumn { operations, column, other_columns, .. } => {
                (Actor::User, operations, other_columns.iter().chain([column]).collect())
            }
            Hole::SelfAward { column, .. } | Hole::SignUp { column, .. } => (Actor::User, &[], vec![column]),
        }
    }

    /// What tells this hole from others of the same rule on the same object. Renaming a policy leaves it as it is.
    pub(crate) fn discriminator(&self) -> String {
        let kind = |operations: &[Operation]| if operations == [Operation::Select] { "read" } else { "write" };
        match self {
            Hole::OpenPolicy { operations, .. } | Hole::ViewWrite { operations, .. } => kind(operations).to_owned(),
            Hole::Definer { arguments, .. } | Hole::Injection { arguments, .. } | Hole::SelfAward { arguments, .. } => {
                arguments.join(",")
            }
            Hole::Bucket { bucket, operations, .. } => {
                format!("{} {}", kind(operations), bucket.as_deref().unwrap_or_default())
            }
            Hole::Impersonation { column, .. } | Hole::JoinTenant { tenant_column: column, .. } => column.clone(),
            _ => String::new(),
        }
    }
}
