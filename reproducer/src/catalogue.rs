//! The true schema: the scanner's model of it, and the details that running SQL against it takes.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use fixseal_project::ScanSettings;
use fixseal_scanner::Skipped;
use fixseal_scanner::database::model::{ForeignKey, Function, Name, Policy, Schema, Step, Table, Write};
use fixseal_scanner::database::{Belonging, Owner, Ownership, SchemaBuilder};
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::session::Session;
use crate::sql::{constants, distinct, joined, mentions, names_in};

/// Stands for the file of whatever no statement of the project is known to have made.
pub(crate) const NO_FILE: &str = "(database catalogue)";

#[derive(Debug, Deserialize)]
pub(crate) struct ColumnType {
    pub(crate) name: String,
    /// Quoted, with its modifiers.
    pub(crate) sql: String,
    /// PostgreSQL's own name for the type, or for that under a domain: `int4`, `timestamptz`.
    pub(crate) base: String,
    /// `pg_type.typcategory`.
    pub(crate) category: char,
    /// By a length, a precision or a domain.
    pub(crate) narrowed: bool,
    pub(crate) generated: bool,
    pub(crate) labels: Vec<String>,
    pub(crate) domain_checks: Vec<String>,
}

#[derive(Deserialize)]
struct Relation {
    name: Name,
    /// A view's query.
    definition: Option<String>,
    /// The names of its foreign keys that keep a parent from being deleted.
    restricted_by: Vec<String>,
    /// It has an exclusion constraint, or a unique index that is partial or on an expression.
    irregular_keys: bool,
    columns: Vec<ColumnType>,
}

#[derive(Deserialize)]
pub(crate) struct Routine {
    pub(crate) name: Name,
    pub(crate) signature: String,
    pub(crate) definition: String,
    /// Empty if the body is in the SQL standard's form.
    pub(crate) body: String,
    pub(crate) argument_types: Vec<String>,
}

#[derive(Deserialize)]
struct Dump {
    ddl: String,
    relations: Vec<Relation>,
    routines: Vec<Routine>,
}

pub(crate) struct Catalogue {
    pub(crate) schema: Schema,
    /// What of the catalogue the scanner could not read.
    pub(crate) skipped: Vec<Skipped>,
    pub(crate) routines: Vec<Routine>,
    pub(crate) ownership: Ownership,
    relations: BTreeMap<Name, Relation>,
    /// The definitions of functions and views, by their bare names in lower case.
    definitions: BTreeMap<String, String>,
    tables_by_name: BTreeMap<String, Vec<Name>>,
    children: BTreeMap<Name, Vec<(Name, ForeignKey)>>,
    /// For each name in lower case, the tables whose policies or triggers lead to it.
    uses: OnceCell<BTreeMap<String, Vec<Name>>>,
}

impl Catalogue {
    /// `written` is the model of the project's files, which knows the statement behind each part.
    pub(crate) fn read(session: &Session, written: &Schema, settings: &ScanSettings) -> Result<Self> {
        let dump: Option<Dump> = session.query(include_str!("catalogue.sql"))?.pop();
        let dump = dump.ok_or_else(|| Error::Unreadable("its catalogue is empty".to_owned()))?;
        let mut builder = SchemaBuilder::without_default_grants();
        builder.apply(NO_FILE, &dump.ddl);
        let (mut schema, skipped) = builder.finish();
        schema.adopt_origins(written);

        let mut definitions = BTreeMap::<String, String>::new();
        let views = dump.relations.iter().filter_map(|view| Some((&view.name, view.definition.as_ref()?)));
        for (name, text) in dump.routines.iter().map(|routine| (&routine.name, &routine.definition)).chain(views) {
            *definitions.entry(name.name.to_lowercase()).or_default() += &format!("{text}\n");
        }
        let (mut tables_by_name, mut children) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for table in schema.tables.values() {
            tables_by_name.entry(table.name.name.to_lowercase()).or_default().push(table.name.clone());
            for key in &table.foreign_keys {
                children.entry(key.table.clone()).or_default().push((table.name.clone(), key.clone()));
            }
        }
        Ok(Self {
            ownership: Ownership::of(&schema, settings),
            relations: dump.relations.into_iter().map(|relation| (relation.name.clone(), relation)).collect(),
            routines: dump.routines,
            schema,
            skipped,
            definitions,
            tables_by_name,
            children,
            uses: OnceCell::new(),
        })
    }

    pub(crate) fn table(&self, name: &Name) -> Option<&Table> {
        self.schema.tables.get(name)
    }

    /// The project's own tables, without the platform's.
    pub(crate) fn own_tables(&self) -> impl Iterator<Item = &Table> {
        self.schema
            .tables
            .values()
            .filter(|table| !["auth", "storage", "realtime"].contains(&table.name.schema.as_str()))
    }

    /// Whether the API serves the table, or its policies show that users reach it.
    pub(crate) fn is_for_users(&self, table: &Table) -> bool {
        self.schema.exposed.contains(&table.name.schema) || !table.policies.is_empty()
    }

    pub(crate) fn belonging(&self, table: &Name) -> &Belonging {
        self.ownership.table(table)
    }

    /// The columns that can be written.
    pub(crate) fn columns(&self, relation: &Name) -> impl Iterator<Item = &ColumnType> {
        self.relations.get(relation).into_iter().flat_map(|it| &it.columns).filter(|column| !column.generated)
    }

    pub(crate) fn column(&self, relation: &Name, name: &str) -> Option<&ColumnType> {
        self.columns(relation).find(|column| column.name == name)
    }

    pub(crate) fn view_query(&self, view: &Name) -> Option<&str> {
        self.relations.get(view)?.definition.as_deref()
    }

    pub(crate) fn routine(&self, function: &Function) -> Option<&Routine> {
        let mut overloads = self.routines.iter().filter(|routine| routine.name == function.name);
        let plain = |text: &str| text.trim().trim_end_matches(';').trim_end().to_owned();
        overloads.find(|routine| plain(&routine.definition) == plain(&function.definition))
    }

    /// The foreign keys that refer to `table`, each with its own table.
    pub(crate) fn children(&self, table: &Name) -> &[(Name, ForeignKey)] {
        self.children.get(table).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn restricts_deletes(&self, table: &Name, key: &ForeignKey) -> bool {
        self.relations.get(table).is_some_and(|relation| relation.restricted_by.contains(&key.name))
    }

    pub(crate) fn has_irregular_keys(&self, table: &Name) -> bool {
        self.relations.get(table).is_some_and(|relation| relation.irregular_keys)
    }

    /// Whether the column holds the id of a user or of another row.
    pub(crate) fn is_link(&self, table: &Table, column: &str) -> bool {
        self.holds_user(table, column) || self.reference(table, column).is_some()
    }

    /// The table and column that a column refers to, by a foreign key or as the scanner infers.
    pub(crate) fn reference<'a>(&'a self, table: &'a Table, column: &str) -> Option<(&'a Name, &'a str)> {
        table.reference(column).or_else(|| {
            self.belonging(&table.name).parents.iter().find_map(|parent| match parent {
                Owner::Parent { column: own, table, key } if own == column => Some((table, key.as_str())),
                _ => None,
            })
        })
    }

    pub(crate) fn holds_user(&self, table: &Table, column: &str) -> bool {
        self.belonging(&table.name).user_columns.iter().any(|it| it == column)
            || table.reference(column).is_some_and(|(parent, key)| parent.is("auth", "users") && key == "id")
    }

    /// `sql`, and the definitions of the functions and views that it leads to.
    pub(crate) fn with_definitions(&self, sql: &str) -> String {
        let (mut text, mut seen, mut pending) = (sql.to_owned(), BTreeSet::new(), names_in(sql));
        while let Some(name) = pending.pop_first() {
            if let Some(definition) = self.definitions.get(&name).filter(|_| seen.insert(name)) {
                text += &format!("\n{definition}");
                pending.extend(names_in(definition));
            }
        }
        text
    }

    /// The tables that running `sql` may touch, policies and triggers aside.
    pub(crate) fn tables_in(&self, sql: &str) -> Vec<&Table> {
        let names = names_in(&self.with_definitions(sql));
        names
            .iter()
            .filter_map(|name| self.tables_by_name.get(name))
            .flatten()
            .filter_map(|name| self.table(name))
            .collect()
    }

    /// The other tables whose policies or triggers lead to this table, view or function.
    pub(crate) fn dependents(&self, object: &Name) -> Vec<Name> {
        let uses = self.uses.get_or_init(|| {
            let mut uses = BTreeMap::<String, Vec<Name>>::new();
            for table in self.schema.tables.values() {
                let triggers = joined(table.triggers.iter().map(|it| it.function.quoted()), " ");
                for name in names_in(&self.with_definitions(&format!("{} {triggers}", conditions(&table.policies)))) {
                    uses.entry(name).or_default().push(table.name.clone());
                }
            }
            uses
        });
        uses.get(&object.name.to_lowercase()).into_iter().flatten().filter(|it| *it != object).cloned().collect()
    }

    /// The values that an enum, a domain or a check on that column alone lists.
    pub(crate) fn options(&self, table: &Table, column: &ColumnType) -> Vec<String> {
        let alone = |text: &&String| self.columns(&table.name).filter(|it| mentions(text, &it.name)).count() == 1;
        let checks = table.checks.iter().map(|check| &check.condition.text).filter(|text| mentions(text, &column.name));
        let lists = checks.filter(alone).chain(&column.domain_checks).filter(|text| text.contains(" = "));
        let listed = lists.filter(|_| column.category == 'S').flat_map(|text| constants(text));
        distinct(column.labels.iter().cloned().chain(listed))
    }
}

/// The inserts, updates and deletes in the function's own body, however deep.
pub(crate) fn writes_of(function: &Function) -> Vec<&Write> {
    let steps = Step::flatten(function.body.as_deref().unwrap_or_default());
    steps.into_iter().filter_map(|step| if let Step::Write(write) = step { Some(write) } else { None }).collect()
}

/// Both expressions of each policy.
pub(crate) fn conditions<'a>(policies: impl IntoIterator<Item = &'a Policy>) -> String {
    joined(
        policies.into_iter().flat_map(|policy| [&policy.using, &policy.with_check]).flatten().map(|it| &it.text),
        "\n",
    )
}
