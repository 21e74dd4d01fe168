//! The rows that a request finds, with a mark on the one that it goes for.

use fixseal_scanner::app::Breach;
use fixseal_scanner::database::model::{ForeignKey, Operation};

use super::right::Right;
use crate::bench::Bench;
use crate::catalogue::ColumnType;
use crate::error::Result;
use crate::sql::joined;
use crate::vocabulary::{ENTITLEMENT, ROLE};
use crate::world::{Person, Row};

/// Long enough not to turn up in a page by chance.
const TEXT_MARK: &str = "alice7319";
const NUMBER_MARK: &str = "731902468";

pub(super) struct Scene {
    pub(super) sql: String,
    /// What only Alice's row of the breach's table holds.
    pub(super) mark: Option<&'static str>,
    pub(super) right: Right,
}

impl Bench {
    pub(super) fn scene(&self, breach: &Breach) -> Result<Scene> {
        let tables = breach.touches.iter().chain(self.world.filled_at_sign_up());
        let sql = self.fixture(&joined(tables.map(|it| it.quoted()), " "));
        let mut scene = Scene { sql, mark: None, right: self.right(breach) };
        let Some(table) = &breach.table else { return Ok(scene) };
        let is_sent = |column: &str| {
            breach.parameters.iter().any(|it| it.reaches.as_ref().is_some_and(|it| it.0 == *table && it.1 == column))
        };
        for row in [Person::Alice, Person::Bob].into_iter().filter_map(|it| self.world.row(table, it)) {
            // A condition on a key picks a row, and is no state to put one in.
            for (column, value) in breach.conditions.iter().filter(|(it, _)| self.is_plain(row, it)) {
                self.change(&mut scene.sql, row, column, value.clone())?;
            }
        }
        if let (Right::Teammate, Some(row)) = (scene.right, self.world.row(table, Person::Alice)) {
            let authors =
                self.catalogue.belonging(table).user_columns.iter().filter(|it| !is_sent(it) && !row.key.contains(it));
            scene.sql.extend(authors.map(|it| row.update(it, Some(&Person::Carol.id())) + ";\n"));
        }
        let row = self.world.row(table, Person::Alice).filter(|_| breach.operation == Operation::Select);
        let Some(row) = row else { return Ok(scene) };
        // A value that the request sends may come back whatever the row holds.
        let is_free = |it: &&ColumnType| {
            self.is_plain(row, &it.name)
                && !is_sent(&it.name)
                && breach.conditions.iter().all(|(name, _)| *name != it.name)
        };
        for column in self.catalogue.columns(table).filter(is_free) {
            let text = row.get(&column.name).filter(|it| it.contains("alice"));
            if let Some(text) = text
                && self.change(&mut scene.sql, row, &column.name, text.replace("alice", TEXT_MARK))?
            {
                scene.mark = Some(TEXT_MARK);
            }
        }
        let numbers = self.catalogue.columns(table).filter(is_free).filter(|it| it.category == 'N');
        for column in numbers.filter(|it| !ROLE.occur_in(&it.name) || ENTITLEMENT.occur_in(&it.name)) {
            if scene.mark != Some(TEXT_MARK)
                && self.change(&mut scene.sql, row, &column.name, NUMBER_MARK.to_owned())?
            {
                scene.mark = Some(NUMBER_MARK);
            }
        }
        Ok(scene)
    }

    /// Whether the column is not tied, and no other row refers to it.
    pub(super) fn is_plain(&self, row: &Row, column: &str) -> bool {
        let is_referred_to = |it: &(_, ForeignKey)| it.1.references.iter().any(|it| it == column);
        !self.is_tied(row, column) && !self.catalogue.children(&row.table).iter().any(is_referred_to)
    }

    /// Whether the column can take the value.
    fn change(&self, sql: &mut String, row: &Row, column: &str, value: String) -> Result<bool> {
        let valid = self.valid_changes(row, column, vec![value])?.pop();
        sql.extend(valid.iter().map(|it| row.update(column, Some(it)) + ";\n"));
        Ok(valid.is_some())
    }
}
