//! Attacks that update or delete a row through a view.

use fixseal_scanner::database::Actor;
use fixseal_scanner::database::model::{Expr, Name, Operation};

use super::{Plan, Scene, absent};
use crate::attempt::{Attempt, Caller, Sign};
use crate::bench::Bench;
use crate::error::Result;
use crate::sql::ident;
use crate::world::Row;

impl Bench {
    pub(super) fn plan_view_write(
        &self,
        view: &Name,
        who: Actor,
        table: &Name,
        operations: &[Operation],
    ) -> Result<Plan> {
        let Some(query) = self.catalogue.view_query(view) else { return Ok(absent(view)) };
        let Some(row) = self.world.target(table) else { return Ok(self.without_row(table)) };
        let columns: Vec<(&str, &str)> = self
            .catalogue
            .columns(view)
            .filter_map(|it| Some((it.name.as_str(), self.column_behind(view, &it.name)?)))
            .filter(|(_, behind)| row.cells.iter().any(|(name, _)| name == behind))
            .collect();
        let seen = self.as_seen(row, view, &columns);
        let aim = |verb: &str| format!("{verb} {} through {view}", self.describe(Caller::BOB, row));
        let mut requests = Vec::new();
        if operations.contains(&Operation::Update) {
            for (shown, behind) in columns.iter().filter(|(_, behind)| !self.is_tied(row, behind)).take(3) {
                let Some(column) = self.catalogue.column(table, behind) else { continue };
                let Some(value) = self.other_value(row, column)? else { continue };
                let (statement, sign) = (seen.update(shown, Some(&value)), Sign::Changes(row.select(&ident(behind))));
                requests.push(Attempt::new(Caller::BOB, Operation::Update, aim("change"), statement, sign));
            }
        }
        if operations.contains(&Operation::Delete) {
            requests
                .push(Attempt { statement: seen.delete(), ..self.deletion(Caller::BOB, row).aiming(aim("delete")) });
        }
        let callers = self.strangers(table, who);
        let attacks: Vec<Attempt> = callers.iter().flat_map(|who| requests.iter().map(|it| it.by(*who))).collect();
        if self.any_succeeds(&attacks)? {
            return Ok(Plan::of(attacks));
        }
        // The view may show only published rows, which are no less their owner's.
        let published = self.publications(row).into_iter().map(|(column, value)| Scene::new(row, &column, &value));
        let scenes = published.chain(self.scenes(query, row)?);
        let varied = scenes.flat_map(|scene| attacks.iter().map(|it| scene.around(it)).collect::<Vec<_>>());
        let worked = self.successful(varied.collect())?;
        Ok(Plan::of(if worked.is_empty() { attacks } else { worked }))
    }

    /// The table's column that a view, or a stack of them, shows unchanged under this name.
    fn column_behind<'a>(&'a self, relation: &Name, column: &'a str) -> Option<&'a str> {
        const MAX_NESTING: usize = 12;
        let (mut relation, mut column) = (relation, column);
        for _ in 0..MAX_NESTING {
            let Some(view) = self.catalogue.schema.views.get(relation) else { return Some(column) };
            let target = view.query.selects.first()?.targets.iter().find(|it| it.name == column)?;
            let Expr::Column { name, .. } = &target.expr else { return None };
            (relation, column) = (view.written_to()?, name);
        }
        None
    }

    /// The row under the view's names, picked by its key or else by what the view shows of it.
    fn as_seen(&self, row: &Row, view: &Name, columns: &[(&str, &str)]) -> Row {
        let has_key = row.key.iter().all(|key| columns.iter().any(|(_, behind)| behind == key));
        let picks = |behind: &str| match has_key {
            true => row.key.iter().any(|it| it == behind),
            false => {
                self.catalogue.column(&row.table, behind).is_some_and(|it| it.category == 'S' || it.base == "uuid")
            }
        };
        Row {
            table: view.clone(),
            cells: columns
                .iter()
                .map(|(shown, behind)| ((*shown).to_owned(), row.get(behind).map(str::to_owned)))
                .collect(),
            key: columns.iter().filter(|(_, behind)| picks(behind)).map(|(shown, _)| (*shown).to_owned()).collect(),
            ..row.clone()
        }
    }
}
