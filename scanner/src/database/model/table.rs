use super::{Expr, Grants, Name, Operation, Origin};

/// An expression, as written and as parsed. Only `expr` follows later renames.
#[derive(Clone, Debug)]
pub struct Sql {
    pub text: String,
    pub expr: Expr,
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub name: Name,
    pub columns: Vec<Column>,
    /// The primary key, unique constraints and plain unique indexes.
    pub keys: Vec<Key>,
    pub foreign_keys: Vec<ForeignKey>,
    pub checks: Vec<Check>,
    pub row_security: bool,
    /// The statement that last turned row-level security on or off.
    pub(crate) row_security_origin: Option<Origin>,
    pub policies: Vec<Policy>,
    pub triggers: Vec<Trigger>,
    pub grants: Grants,
    pub partition_of: Option<Name>,
    /// Names under which older policies know the table.
    pub former_names: Vec<String>,
    /// No statement creates the table, so only what later statements say of it is known.
    pub assumed: bool,
    pub origin: Origin,
}

#[derive(Clone, Debug, Default)]
pub struct Column {
    pub name: String,
    /// Without modifiers, under PostgreSQL's usual name: `integer`, `character varying`, `text[]`, `public.mood`.
    pub data_type: String,
    pub not_null: bool,
    pub default: Option<Sql>,
    /// An identity or serial column.
    pub identity: bool,
    /// Computed from other columns.
    pub generated: bool,
    /// Names under which older policies and views know the column.
    pub former_names: Vec<String>,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub struct Key {
    pub name: String,
    pub columns: Vec<String>,
    pub primary: bool,
}

#[derive(Clone, Debug)]
pub struct ForeignKey {
    pub name: String,
    pub columns: Vec<String>,
    pub table: Name,
    pub references: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    pub condition: Sql,
}

#[derive(Clone, Debug)]
pub struct Policy {
    pub name: String,
    pub permissive: bool,
    /// `None` is `FOR ALL`.
    pub command: Option<Operation>,
    /// `public` stands for every role.
    pub roles: Vec<String>,
    pub using: Option<Sql>,
    pub with_check: Option<Sql>,
    pub origin: Origin,
}

impl Policy {
    pub fn applies(&self, role: &str, operation: Operation) -> bool {
        self.covers(operation) && self.roles.iter().any(|it| it == role || it == "public")
    }

    /// For whichever roles it has.
    pub(crate) fn covers(&self, operation: Operation) -> bool {
        self.command.is_none_or(|command| command == operation)
    }

    /// What a new row must satisfy.
    pub fn check(&self) -> Option<&Sql> {
        self.with_check.as_ref().or(self.using.as_ref())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Timing {
    Before,
    After,
    InsteadOf,
}

#[derive(Clone, Debug)]
pub struct Trigger {
    pub name: String,
    pub(crate) timing: Timing,
    pub events: Vec<Operation>,
    /// `UPDATE OF` these columns; empty for any.
    pub columns: Vec<String>,
    pub(crate) for_each_row: bool,
    pub when: Option<Expr>,
    pub function: Name,
    pub enabled: bool,
    pub origin: Origin,
}

impl Table {
    /// By its name, or else by a former one.
    pub fn column(&self, name: &str) -> Option<&Column> {
        let renamed = || self.columns.iter().find(|column| column.former_names.iter().any(|former| former == name));
        self.columns.iter().find(|column| column.name == name).or_else(renamed)
    }

    pub fn policy(&self, name: &str) -> Option<&Policy> {
        self.policies.iter().find(|policy| policy.name == name)
    }

    pub fn primary_key(&self) -> &[String] {
        self.keys.iter().find(|key| key.primary).map_or(&[], |key| &key.columns)
    }

    pub fn is_unique(&self, column: &str) -> bool {
        self.keys.iter().any(|key| key.columns == [column])
    }

    /// The table and column that `column` refers to.
    pub fn reference(&self, column: &str) -> Option<(&Name, &str)> {
        self.foreign_keys.iter().find_map(|key| {
            let index = key.columns.iter().position(|it| it == column)?;
            Some((&key.table, key.references.get(index).map_or("id", String::as_str)))
        })
    }

    pub(super) fn adopt_origins(&mut self, source: &Table) {
        let or_table = |origin: Option<&Origin>| origin.unwrap_or(&source.origin).clone();
        self.origin = source.origin.clone();
        self.row_security_origin.clone_from(&source.row_security_origin);
        self.former_names.clone_from(&source.former_names);
        for column in &mut self.columns {
            column.origin = or_table(source.column(&column.name).map(|it| &it.origin));
        }
        for policy in &mut self.policies {
            policy.origin = or_table(source.policy(&policy.name).map(|it| &it.origin));
        }
        for trigger in &mut self.triggers {
            trigger.origin = or_table(source.triggers.iter().find(|it| it.name == trigger.name).map(|it| &it.origin));
        }
        for grant in &mut self.grants.0 {
            let same = source.grants.held(&grant.role, grant.privilege).find(|it| it.column == grant.column);
            grant.origin = or_table(same.map(|it| &it.origin));
        }
    }
}
