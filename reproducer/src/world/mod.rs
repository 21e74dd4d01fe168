//! The users and rows that the probes act on.

mod candidates;
mod choices;
mod files;
mod fixture;
mod order;
mod partitions;
mod pattern;
mod seed;
mod sign_up;
mod solver;

use std::collections::BTreeMap;

use fixseal_scanner::database::model::Name;

pub(crate) use candidates::{Purpose, constant_default};
pub(crate) use sign_up::{json_keys, nested, sign_up_statement};

use crate::sql::{ident, joined, literal, value};

/// Alice owns what is attacked. Bob has nothing to do with her and has no special standing.
/// Carol fills in where a row needs a second party, and holds posts such as a row in `admins`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Person {
    Alice,
    Bob,
    Carol,
    /// Has only signed up, so whatever he can do, anybody can.
    Dave,
}

impl Person {
    /// Those who are given rows.
    pub(crate) const ALL: [Self; 3] = [Self::Alice, Self::Bob, Self::Carol];

    pub(crate) fn name(self) -> &'static str {
        ["Alice", "Bob", "Carol", "Dave"][self as usize]
    }

    pub(crate) fn pronoun(self) -> &'static str {
        ["her", "his", "her", "his"][self as usize]
    }

    pub(crate) fn handle(self) -> String {
        self.name().to_lowercase()
    }

    /// Not one that a project's seed file would have.
    pub(crate) fn email(self) -> String {
        format!("{}@fixseal.test", self.handle())
    }

    pub(crate) fn id(self) -> String {
        self.uuid(0)
    }

    /// An id that shows whose it is.
    pub(crate) fn uuid(self, number: u64) -> String {
        format!("{}-0000-4000-8000-{number:012}", ["a11ce000", "b0b00000", "ca201000", "da7e0000"][self as usize])
    }
}

/// Values as text, by column. `None` is null.
pub(crate) type Cells = Vec<(String, Option<String>)>;

#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub(crate) table: Name,
    pub(crate) owner: Person,
    pub(crate) cells: Cells,
    /// The columns that tell it from other rows.
    pub(crate) key: Vec<String>,
    /// A trigger or a migration made it, so a real user is never without it.
    pub(crate) found: bool,
}

impl Row {
    pub(crate) fn get(&self, column: &str) -> Option<&str> {
        self.cells.iter().find(|(name, _)| name == column)?.1.as_deref()
    }

    pub(crate) fn with(&self, column: &str, value: &str) -> Self {
        let mut row = self.clone();
        row.cells.iter_mut().filter(|(name, _)| name == column).for_each(|cell| cell.1 = Some(value.to_owned()));
        row
    }

    /// A condition that holds for rows with this one's values in `columns`.
    pub(crate) fn matching(&self, columns: &[String]) -> String {
        let tests = columns.iter().map(|column| match self.get(column) {
            Some(text) => format!("{} = {}", ident(column), literal(text)),
            None => format!("{} is null", ident(column)),
        });
        if columns.is_empty() { "true".to_owned() } else { joined(tests, " and ") }
    }

    pub(crate) fn filter(&self) -> String {
        self.matching(&self.key)
    }

    pub(crate) fn select(&self, what: &str) -> String {
        format!("select {what} from {} where {}", self.table.quoted(), self.filter())
    }

    pub(crate) fn update(&self, column: &str, to: Option<&str>) -> String {
        format!("update {} set {} = {} where {}", self.table.quoted(), ident(column), value(to), self.filter())
    }

    pub(crate) fn delete(&self) -> String {
        format!("delete from {} where {}", self.table.quoted(), self.filter())
    }

    pub(crate) fn bucket(&self) -> Option<&str> {
        self.get("bucket_id").filter(|_| self.table == Name::storage_objects())
    }
}

#[derive(Default)]
pub(crate) struct World {
    rows: BTreeMap<(Name, Person), Row>,
    /// Alice's file in each bucket.
    pub(crate) files: BTreeMap<String, Row>,
    /// Why a table has no row.
    pub(crate) unseeded: BTreeMap<Name, String>,
    /// Every row that seeding made, those of triggers too.
    snapshot: BTreeMap<Name, Vec<Cells>>,
    /// Tables that had rows from the migrations or the seed file.
    pub(crate) prefilled: Vec<Name>,
    /// Rows with a later `xmin` were made by seeding.
    first_transaction: u64,
    /// What a user sends when signing up.
    pub(crate) sign_up_metadata: serde_json::Map<String, serde_json::Value>,
}

impl World {
    pub(crate) fn row(&self, table: &Name, person: Person) -> Option<&Row> {
        self.rows.get(&(table.clone(), person))
    }

    /// The row of this table that strangers go for.
    pub(crate) fn target(&self, table: &Name) -> Option<&Row> {
        self.row(table, Person::Alice).or_else(|| self.row(table, Person::Carol))
    }

    /// That row, or for `storage.objects` the file in each bucket.
    pub(crate) fn targets(&self, table: &Name) -> Vec<&Row> {
        if *table == Name::storage_objects() {
            self.files.values().collect()
        } else {
            self.target(table).into_iter().collect()
        }
    }

    /// The tables in which signing up gives a user a row.
    pub(crate) fn filled_at_sign_up(&self) -> impl Iterator<Item = &Name> {
        self.rows.values().filter(|row| row.found && row.owner == Person::Alice).map(|row| &row.table)
    }

    pub(crate) fn why_empty(&self, table: &Name) -> String {
        match self.unseeded.get(table) {
            Some(cause) => format!("{table} could not be given a row: {cause}"),
            None => format!("{table} is not in the database that the migrations make"),
        }
    }
}

/// `overriding` lets it write a column that is always generated as an identity.
pub(crate) fn insert_statement(table: &Name, cells: &Cells, overriding: bool) -> String {
    if cells.is_empty() {
        return format!("insert into {} default values", table.quoted());
    }
    let columns = joined(cells.iter().map(|(column, _)| ident(column)), ", ");
    let values = joined(cells.iter().map(|(_, text)| value(text.as_deref())), ", ");
    let overriding = if overriding { " overriding system value" } else { "" };
    format!("insert into {} ({columns}){overriding} values ({values})", table.quoted())
}
