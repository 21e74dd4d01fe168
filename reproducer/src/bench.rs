//! A seeded database, and everything known about it.

use fixseal_project::ScanSettings;
use fixseal_scanner::database::model::{Operation, Policy, Schema, Table};

use crate::attempt::{self, Attempt, Response};
use crate::catalogue::Catalogue;
use crate::error::Result;
use crate::session::Session;
use crate::sql::{ident, joined};
use crate::world::{Row, World};

pub(crate) struct Bench {
    pub(crate) session: Session,
    pub(crate) catalogue: Catalogue,
    pub(crate) world: World,
    pub(crate) settings: ScanSettings,
    /// The model of the project's files.
    pub(crate) written: Schema,
}

impl Bench {
    pub(crate) fn set_up(session: Session, written: Schema, settings: ScanSettings) -> Result<Self> {
        let catalogue = Catalogue::read(&session, &written, &settings)?;
        let mut bench = Self { session, catalogue, world: World::default(), settings, written };
        bench.prepare_session()?;
        bench.seed()?;
        Ok(bench)
    }

    /// Takes in what a migration changed.
    pub(crate) fn refresh(&mut self) -> Result<()> {
        self.catalogue = Catalogue::read(&self.session, &self.written, &self.settings)?;
        self.prepare_session()
    }

    fn prepare_session(&self) -> Result<()> {
        self.session.query::<()>(&format!("set statement_timeout = '10s'; {}", attempt::FUNCTION)).map(drop)
    }

    pub(crate) fn try_all(&self, attempts: &[Attempt]) -> Result<Vec<Response>> {
        self.session.attempt_all(None, attempts)
    }

    /// Those of `attempts` that get through.
    pub(crate) fn successful(&self, attempts: Vec<Attempt>) -> Result<Vec<Attempt>> {
        let responses = self.try_all(&attempts)?;
        Ok(attempts.into_iter().zip(responses).filter(|(_, response)| response.happened()).map(|(it, _)| it).collect())
    }

    /// Those of `attempts` that do not.
    pub(crate) fn unsuccessful(&self, attempts: Vec<Attempt>) -> Result<Vec<Attempt>> {
        let responses = self.try_all(&attempts)?;
        Ok(attempts.into_iter().zip(responses).filter(|(_, response)| !response.happened()).map(|(it, _)| it).collect())
    }

    /// The permissive policies of `table` that would each let one of `attacks` through with no help from the others.
    pub(crate) fn letting<'a>(&self, table: &'a Table, attacks: &[Attempt]) -> Result<Vec<&'a Policy>> {
        let mut letting = Vec::new();
        for operation in Operation::ALL {
            let attacks: Vec<Attempt> = attacks.iter().filter(|it| it.operation == operation).cloned().collect();
            let applies = |policy: &&Policy| {
                policy.permissive && attacks.iter().any(|it| policy.applies(it.who.role(), operation))
            };
            let rivals: Vec<&Policy> = table.policies.iter().filter(applies).collect();
            for policy in &rivals {
                let name = table.name.quoted();
                let others = rivals.iter().filter(|it| it.name != policy.name);
                let mut change = joined(others.map(|it| format!("drop policy {} on {name};", ident(&it.name))), " ");
                if !table.row_security {
                    change += &format!("alter table {name} enable row level security;");
                }
                if operation != Operation::Select {
                    change += &format!("create policy \"fixseal shows every row\" on {name} for select using (true)");
                }
                if self.session.attempt_all(Some(&change), &attacks)?.iter().any(Response::happened) {
                    letting.push(*policy);
                }
            }
        }
        letting.sort_by_key(|it| &it.name);
        letting.dedup_by_key(|it| &it.name);
        Ok(letting)
    }

    /// The table of a row of the world.
    pub(crate) fn table_of(&self, row: &Row) -> &Table {
        &self.catalogue.schema.tables[&row.table]
    }

    /// Whether the column names the row, or refers to a user or to another row.
    pub(crate) fn is_tied(&self, row: &Row, column: &str) -> bool {
        row.key.iter().any(|it| it == column) || self.catalogue.is_link(self.table_of(row), column)
    }

    pub(crate) fn any_succeeds(&self, attempts: &[Attempt]) -> Result<bool> {
        Ok(self.try_all(attempts)?.iter().any(Response::happened))
    }
}
