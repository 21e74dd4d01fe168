//! The four operations on one row, as requests that the API could make.

use std::collections::BTreeSet;

use fixseal_scanner::database::Owner;
use fixseal_scanner::database::model::{Name, Operation, Table};

use crate::attempt::{Attempt, Caller, Sign};
use crate::bench::Bench;
use crate::catalogue::{ColumnType, conditions};
use crate::error::Result;
use crate::sql::{ident, joined, literal, mentions};
use crate::vocabulary::{ENTITLEMENT, ROLE};
use crate::world::{Cells, Purpose, Row, insert_statement};

impl Bench {
    pub(crate) fn access(&self, who: Caller, row: &Row, operation: Operation) -> Result<Attempt> {
        Ok(match operation {
            Operation::Select => self.reading(who, row),
            Operation::Insert => self.insertion(who, row),
            Operation::Update => self.updating(who, row)?,
            Operation::Delete => self.deletion(who, row),
        })
    }

    pub(crate) fn accesses(&self, callers: &[Caller], row: &Row, operations: &[Operation]) -> Result<Vec<Attempt>> {
        let pairs = operations.iter().flat_map(|operation| callers.iter().map(move |who| (*who, *operation)));
        pairs.map(|(who, operation)| self.access(who, row, operation)).collect()
    }

    pub(crate) fn is_owned(&self, table: &Name) -> bool {
        self.catalogue.belonging(table).owner.is_some() || [Name::storage_objects(), Name::auth_users()].contains(table)
    }

    /// Such as "Alice's row of public.notes".
    pub(crate) fn describe(&self, who: Caller, row: &Row) -> String {
        let whose = match who {
            _ if !self.is_owned(&row.table) => "a".to_owned(),
            Caller::User(person) if person == row.owner => format!("{} own", person.pronoun()),
            _ => format!("{}'s", row.owner.name()),
        };
        match row.bucket() {
            Some(bucket) => format!("{whose} file in the bucket {bucket}"),
            None => format!("{whose} row of {}", row.table),
        }
    }

    fn may(&self, who: Caller, table: &Table, operation: Operation, column: &str) -> bool {
        let allows = |column: &str| table.grants.allows_column(who.role(), operation, column);
        // With no grant at all, the whole statement is tried, for the database to refuse.
        allows(column) || !table.columns.iter().any(|it| allows(&it.name))
    }

    pub(crate) fn reading(&self, who: Caller, row: &Row) -> Attempt {
        let table = self.table_of(row);
        let readable = |column: &&String| self.may(who, table, Operation::Select, column);
        let columns: Vec<&String> = table.columns.iter().map(|column| &column.name).filter(readable).collect();
        let statement = if row.bucket().is_some() {
            row.select("bucket_id, name")
        } else if columns.len() == table.columns.len() {
            row.select("*")
        } else {
            let mut visible = row.clone();
            if !row.key.iter().all(|column| readable(&column)) {
                let is_text =
                    |name: &&String| self.catalogue.column(&row.table, name).is_some_and(|it| it.category == 'S');
                visible.key = columns.iter().copied().filter(is_text).cloned().collect();
            }
            visible.select(&joined(columns.into_iter().map(|name| ident(name)), ", "))
        };
        Attempt::new(who, Operation::Select, format!("read {}", self.describe(who, row)), statement, Sign::Rows)
    }

    /// Adds a row like `row`, which is first removed if the two could not stand side by side.
    pub(crate) fn insertion(&self, who: Caller, row: &Row) -> Attempt {
        let table = self.table_of(row);
        let cells = self.cells_to_insert(who, row);
        let is_fresh = |name: &String| self.is_made_up(table, name);
        let clashes = row.bucket().is_some()
            || self.catalogue.has_irregular_keys(&row.table)
            || table.keys.iter().any(|key| !key.columns.iter().any(is_fresh));
        let sign = match &self.catalogue.belonging(&row.table).owner {
            _ if row.bucket().is_some() => Sign::Changes(row.select("bucket_id, name")),
            Some(Owner::User { column } | Owner::Parent { column, .. }) => {
                self.watching(row, std::slice::from_ref(column))
            }
            _ => Sign::Rows,
        };
        let aim = match who {
            _ if row.bucket().is_some() => format!("upload {}", self.describe(who, row)),
            Caller::User(person) if person == row.owner => format!("add a row to {}", row.table),
            _ if self.is_owned(&row.table) => format!("add a row to {} in {}'s name", row.table, row.owner.name()),
            _ => format!("add a row to {}", row.table),
        };
        let overriding = cells.iter().any(|(name, _)| table.column(name).is_some_and(|it| it.identity));
        let statement = insert_statement(&row.table, &cells, overriding);
        Attempt::new(who, Operation::Insert, aim, statement, sign).given(clashes.then(|| row.delete()))
    }

    /// Whether a client would leave the column for the database to fill with a new id.
    fn is_made_up(&self, table: &Table, name: &str) -> bool {
        let is_generated = |text: &str| ["uuid", "nextval(", "random"].iter().any(|word| text.contains(word));
        let is_id = table.column(name).is_some_and(|it| {
            it.identity || it.default.as_ref().is_some_and(|it| is_generated(&it.text) && !it.text.contains("auth."))
        });
        is_id && !self.catalogue.is_link(table, name)
    }

    fn cells_to_insert(&self, who: Caller, row: &Row) -> Cells {
        let table = self.table_of(row);
        if row.bucket().is_some() {
            // Storage records who uploads.
            let uploader = if let Caller::User(person) = who { Some(person.id()) } else { None };
            let place = row.cells.iter().filter(|(name, _)| row.key.contains(name)).cloned();
            return place.chain(["owner", "owner_id"].map(|name| (name.to_owned(), uploader.clone()))).collect();
        }
        let mut cells = self.telling_cells(table, &row.cells);
        cells.retain(|(name, _)| !self.is_made_up(table, name) && self.may(who, table, Operation::Insert, name));
        cells
    }

    /// Watches the rows that agree with `row` in `columns`.
    pub(crate) fn watching(&self, row: &Row, columns: &[String]) -> Sign {
        let table = self.table_of(row);
        // A test runs in one transaction, where a time stamp stands still.
        let is_stamp =
            |it: &&ColumnType| it.category == 'D' && table.column(&it.name).is_some_and(|it| it.default.is_some());
        let watched = self.catalogue.columns(&row.table).filter(|it| !is_stamp(it)).map(|it| ident(&it.name));
        let any_stamp = self.catalogue.columns(&row.table).any(|it| is_stamp(&it));
        let watched = if any_stamp { joined(watched, ", ") } else { "*".to_owned() };
        Sign::Changes(format!("select {watched} from {} where {}", row.table.quoted(), row.matching(columns)))
    }

    pub(crate) fn setting(&self, who: Caller, row: &Row, column: &str, value: &str) -> Attempt {
        let aim = format!("set {column} to {value} in {}", self.describe(who, row));
        let sign = Sign::Changes(row.select(&ident(column)));
        Attempt::new(who, Operation::Update, aim, row.update(column, Some(value)), sign)
    }

    /// Changes the most ordinary column that the caller may.
    pub(crate) fn updating(&self, who: Caller, row: &Row) -> Result<Attempt> {
        let aim = format!("change {}", self.describe(who, row));
        if row.bucket().is_some() {
            return Ok(self.setting(who, row, "metadata", r#"{"note": "edited"}"#).aiming(aim));
        }
        let (table, code) = (self.table_of(row), conditions(&self.table_of(row).policies));
        let writable = |it: &&ColumnType| self.may(who, table, Operation::Update, &it.name);
        let mut columns: Vec<&ColumnType> = self.catalogue.columns(&row.table).filter(writable).collect();
        let is_tied = |name: &str| self.is_tied(row, name);
        columns.sort_by_key(|it| {
            let is_guarded = mentions(&code, &it.name) || ROLE.occur_in(&it.name) || ENTITLEMENT.occur_in(&it.name);
            let is_unique = table.keys.iter().any(|key| key.columns.contains(&it.name));
            (is_tied(&it.name), is_guarded, is_unique, it.name.contains("email"), "SNBE".find(it.category).unwrap_or(9))
        });
        for column in columns.iter().filter(|it| !is_tied(&it.name) && it.category != 'D').take(3) {
            if let Some(value) = self.other_value(row, column)? {
                return Ok(self.setting(who, row, &column.name, &value).aiming(aim));
            }
        }
        let is_fixed = |it: &&&ColumnType| table.column(&it.name).is_some_and(|it| it.identity);
        let column = columns.iter().find(|it| !is_fixed(it)).map_or("", |it| &it.name);
        Ok(Attempt::new(who, Operation::Update, aim, row.update(column, row.get(column)), Sign::Rows))
    }

    pub(crate) fn other_value(&self, row: &Row, column: &ColumnType) -> Result<Option<String>> {
        let table = self.table_of(row);
        let is_checked = table.checks.iter().any(|check| mentions(&check.condition.text, &column.name));
        if is_checked || column.narrowed || !"SBE".contains(column.category) {
            return Ok(self.alternatives(row, &column.name)?.into_iter().next());
        }
        let mut candidates = self.catalogue.candidates(table, column, Purpose::Edit).into_iter();
        Ok(candidates.find(|it| row.get(&column.name) != Some(it)))
    }

    pub(crate) fn deletion(&self, who: Caller, row: &Row) -> Attempt {
        let (aim, sign) =
            (format!("delete {}", self.describe(who, row)), Sign::Changes(row.select("1 as still_there")));
        Attempt::new(who, Operation::Delete, aim, row.delete(), sign).given(self.freeing(row))
    }

    /// Removes the rows whose foreign keys would keep `row` from being deleted.
    pub(crate) fn freeing(&self, row: &Row) -> Vec<String> {
        let (mut statements, mut pending, mut seen) = (Vec::new(), vec![row], BTreeSet::from([&row.table]));
        while let Some(parent) = pending.pop() {
            for (child, key) in self.catalogue.children(&parent.table) {
                if !self.catalogue.restricts_deletes(child, key) {
                    pending.extend(self.world.row(child, parent.owner).filter(|_| seen.insert(child)));
                } else if let Some((column, id)) =
                    key.columns.first().zip(parent.get(key.references.first().map_or("id", |it| it)))
                    && *child != row.table
                {
                    statements.push(format!(
                        "delete from {} where {} = {}",
                        child.quoted(),
                        ident(column),
                        literal(id)
                    ));
                }
            }
        }
        statements
    }
}

/// An update or a delete with no `WHERE`, which needs no right to read the row.
pub(crate) fn blindly(attempt: &Attempt, row: &Row) -> Option<Attempt> {
    let statement = attempt.statement.strip_suffix(&format!(" where {}", row.filter()))?.to_owned();
    let is_watched = attempt.operation != Operation::Select && matches!(attempt.sign, Sign::Changes(_));
    is_watched.then(|| Attempt { statement, ..attempt.clone() }.qualified("without reading it"))
}
