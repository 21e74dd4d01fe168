//! The final state of a database, as far as access to it goes.

mod expr;
mod grants;
mod name;
mod routine;
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use expr::{Expr, Query, Relation, Select, Source, Target};
pub(crate) use grants::{DefaultGrant, ObjectKind};
pub use grants::{Grant, Grants, Operation, Privilege};
pub use name::{Name, quote_identifier};
pub use routine::{Argument, Function, Step, Write};
pub(crate) use table::Timing;
pub use table::{Check, Column, ForeignKey, Key, Policy, Sql, Table, Trigger};

use crate::finding::Location;

/// The column of `auth.users` that only the server can set, and that goes into a user's token.
pub(crate) const APP_METADATA: &str = "raw_app_meta_data";

/// The statement that made a part of the model. What the platform provides has the default, empty origin.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    pub location: Location,
    pub text: Arc<str>,
    /// The statement's place in the whole history, from 1.
    pub order: usize,
}

impl Origin {
    pub fn is_platform(&self) -> bool {
        self.order == 0
    }
}

#[derive(Clone, Debug, Default)]
pub struct Schema {
    /// With the platform's `auth.users`, `storage.objects` and `storage.buckets`.
    pub tables: BTreeMap<Name, Table>,
    pub views: BTreeMap<Name, View>,
    /// The overloads of each name.
    pub functions: BTreeMap<Name, Vec<Function>>,
    pub enums: BTreeMap<Name, Vec<String>>,
    pub buckets: BTreeMap<String, Bucket>,
    /// Grants of `USAGE`, by the name of the PostgreSQL schema.
    pub(crate) namespaces: BTreeMap<String, Grants>,
    pub(crate) default_grants: Vec<DefaultGrant>,
    /// The PostgreSQL schemas that the API serves.
    pub exposed: BTreeSet<String>,
    /// The folder of the database that this models. Fingerprints include it, to tell a monorepo's databases apart.
    pub root: String,
}

#[derive(Clone, Debug, Default)]
pub struct View {
    pub name: Name,
    pub query: Query,
    pub materialized: bool,
    pub security_invoker: bool,
    /// It only picks rows and columns of one relation, so PostgreSQL passes writes on to that.
    pub(crate) updatable: bool,
    /// The writes that an `INSTEAD OF` trigger takes over.
    pub(crate) intercepted: Vec<Operation>,
    pub grants: Grants,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub struct Bucket {
    pub public: bool,
    pub origin: Origin,
}

impl View {
    /// The relation that writes go to.
    pub fn written_to(&self) -> Option<&Name> {
        match &self.query.selects.first().filter(|_| self.updatable)?.from.first()?.relation {
            Relation::Named(name) => Some(name),
            _ => None,
        }
    }
}

impl Schema {
    pub fn all_functions(&self) -> impl Iterator<Item = &Function> {
        self.functions.values().flatten()
    }

    /// The overload with exactly these argument types.
    pub fn function(&self, name: &Name, arguments: &[String]) -> Option<&Function> {
        self.functions.get(name)?.iter().find(|function| function.argument_types() == arguments)
    }

    /// The overload that a call with `count` arguments runs.
    pub fn callee(&self, name: &Name, count: usize) -> Option<&Function> {
        let overloads = self.functions.get(name)?;
        let exact = overloads.iter().find(|function| function.arguments.len() == count);
        exact.or_else(|| overloads.iter().find(|function| function.arguments.len() > count))
    }

    /// Whether `role` can name `object` in a request to the API.
    pub fn serves(&self, object: &Name, role: &str) -> bool {
        self.exposed.contains(&object.schema)
            && self.namespaces.get(&object.schema).is_some_and(|grants| grants.allows(role, Privilege::Usage))
    }

    /// The topmost table of which `table` is a partition.
    pub fn partition_root(&self, table: &Table) -> Option<&Table> {
        const MAX_LEVELS: usize = 16;
        let parent = |table: &Table| self.tables.get(table.partition_of.as_ref()?);
        std::iter::successors(parent(table), |it| parent(it)).take(MAX_LEVELS).last()
    }

    /// The name with which a table was made, unless another table was made with it too.
    pub(crate) fn first_name(&self, name: &Name) -> Name {
        let first =
            |table: &Table| Name::new(&table.name.schema, table.former_names.first().unwrap_or(&table.name.name));
        let is_free = |wanted: &Name| self.tables.values().filter(|it| first(it) == *wanted).count() == 1;
        let renamed = self.tables.get(name).filter(|table| !table.former_names.is_empty());
        renamed.map(first).filter(is_free).unwrap_or_else(|| name.clone())
    }

    /// The labels of an enum, given a column's `data_type`.
    pub fn enum_labels(&self, data_type: &str) -> Option<&[String]> {
        self.enums.get(&Name::parse(data_type)).map(Vec::as_slice)
    }

    /// Takes the root, the exposed schemas and each part's origin from the model of the project's files.
    /// A part that `written` lacks gets the origin of its table, or keeps its own.
    pub fn adopt_origins(&mut self, written: &Schema) {
        self.root.clone_from(&written.root);
        self.exposed.clone_from(&written.exposed);
        for (name, table) in &mut self.tables {
            if let Some(source) = written.tables.get(name) {
                table.adopt_origins(source);
            }
        }
        for (name, view) in &mut self.views {
            if let Some(source) = written.views.get(name) {
                view.origin = source.origin.clone();
            }
        }
        for function in self.functions.values_mut().flatten() {
            let same = written.function(&function.name, &function.argument_types());
            if let Some(source) = same.or_else(|| written.callee(&function.name, function.arguments.len())) {
                function.origin = source.origin.clone();
            }
        }
        for (id, bucket) in &mut self.buckets {
            if let Some(source) = written.buckets.get(id) {
                bucket.origin = source.origin.clone();
            }
        }
    }
}
