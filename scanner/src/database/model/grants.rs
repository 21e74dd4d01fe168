use serde::{Deserialize, Serialize};

use super::Origin;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Select,
    Insert,
    Update,
    Delete,
}

impl Operation {
    pub const ALL: [Operation; 4] = [Operation::Select, Operation::Insert, Operation::Update, Operation::Delete];
    /// Those that alter a row which is there.
    pub(crate) const CHANGES: [Operation; 2] = [Operation::Update, Operation::Delete];

    pub fn keyword(self) -> &'static str {
        match self {
            Operation::Select => "select",
            Operation::Insert => "insert",
            Operation::Update => "update",
            Operation::Delete => "delete",
        }
    }
}

/// The privileges that matter through the API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Privilege {
    Rows(Operation),
    Execute,
    Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ObjectKind {
    /// Tables and views.
    Relation,
    Function,
    Namespace,
}

impl ObjectKind {
    /// What `ALL PRIVILEGES` stands for.
    pub(crate) fn privileges(self) -> Vec<Privilege> {
        match self {
            ObjectKind::Relation => Operation::ALL.map(Privilege::Rows).to_vec(),
            ObjectKind::Function => vec![Privilege::Execute],
            ObjectKind::Namespace => vec![Privilege::Usage],
        }
    }
}

#[derive(Clone, Debug)]
pub struct Grant {
    /// `public` stands for every role.
    pub role: String,
    pub privilege: Privilege,
    /// `None` for the whole object.
    pub column: Option<String>,
    pub origin: Origin,
}

/// What new objects are granted.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DefaultGrant {
    /// `None` for every schema.
    pub(crate) schema: Option<String>,
    pub(crate) kind: ObjectKind,
    pub(crate) role: String,
    pub(crate) privilege: Privilege,
}

#[derive(Clone, Debug, Default)]
pub struct Grants(pub(crate) Vec<Grant>);

impl Grants {
    /// The grants that give `role` the privilege, on the whole object or on a column.
    pub fn held(&self, role: &str, privilege: Privilege) -> impl Iterator<Item = &Grant> {
        self.0
            .iter()
            .filter(move |grant| grant.privilege == privilege && (grant.role == role || grant.role == "public"))
    }

    /// Whether `role` has the privilege on at least one column.
    pub fn allows(&self, role: &str, privilege: Privilege) -> bool {
        self.held(role, privilege).next().is_some()
    }

    pub fn allows_column(&self, role: &str, operation: Operation, column: &str) -> bool {
        self.held(role, Privilege::Rows(operation)).any(|grant| grant.column.as_deref().is_none_or(|it| it == column))
    }

    pub(crate) fn grant(&mut self, grant: Grant) {
        if !self
            .0
            .iter()
            .any(|it| it.role == grant.role && it.privilege == grant.privilege && it.column == grant.column)
        {
            self.0.push(grant);
        }
    }

    /// As in PostgreSQL, revoking on the table takes the column grants too, while revoking on a column leaves a grant
    /// on the table in force.
    pub(crate) fn revoke(&mut self, role: &str, privilege: Privilege, column: Option<&str>) {
        self.0.retain(|it| {
            !(it.role == role && it.privilege == privilege && (column.is_none() || it.column.as_deref() == column))
        });
    }
}
