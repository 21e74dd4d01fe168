//! Tries each operation on each table as a visitor, another user and the owner.

use fixseal_scanner::database::model::{Name, Operation};

use crate::access::blindly;
use crate::attempt::{Caller, Response};
use crate::bench::Bench;
use crate::error::Result;
use crate::report::{Access, Cell, Role, TableAccess};
use crate::world::Row;

const CALLERS: [Caller; 3] = [Caller::Visitor, Caller::BOB, Caller::ALICE];

impl Bench {
    /// The tables that are for users, then the buckets.
    pub(super) fn matrix(&self) -> Result<Vec<(Name, TableAccess)>> {
        let mut matrix = Vec::new();
        for table in self.catalogue.own_tables().filter(|it| self.catalogue.is_for_users(it)) {
            matrix.push((table.name.clone(), self.line(&table.name, self.world.target(&table.name))?));
        }
        for file in self.world.files.values() {
            matrix.push((file.table.clone(), self.line(&file.table, Some(file))?));
        }
        Ok(matrix)
    }

    fn line(&self, table: &Name, row: Option<&Row>) -> Result<TableAccess> {
        let accesses = match row {
            Some(row) => self.probe(row)?,
            None => {
                vec![Access::NotTested { cause: self.world.why_empty(table) }; CALLERS.len() * Operation::ALL.len()]
            }
        };
        let places = Operation::ALL.into_iter().flat_map(|operation| Role::ALL.map(|role| (role, operation)));
        let mut cells: Vec<Cell> =
            places.zip(accesses).map(|((role, operation), access)| Cell { role, operation, access }).collect();
        cells.sort_by_key(|cell| cell.role as usize);
        let bucket = row.and_then(Row::bucket).map(str::to_owned);
        Ok(TableAccess { table: table.to_string(), bucket, owned: self.is_owned(table), seeded: row.is_some(), cells })
    }

    /// By operation, then by caller.
    fn probe(&self, row: &Row) -> Result<Vec<Access>> {
        let callers = [CALLERS[0], CALLERS[1], Caller::User(row.owner)];
        let attempts = self.accesses(&callers, row, &Operation::ALL)?;
        let mut responses = self.try_all(&attempts)?;

        let policies = &self.table_of(row).policies;
        let may_work_blindly = |&at: &usize| {
            let (attempt, reading) = (&attempts[at], &responses[at % callers.len()]);
            let has_policy = policies.iter().any(|it| it.applies(attempt.who.role(), attempt.operation));
            responses[at] == Response::Refused && !reading.happened() && has_policy
        };
        let blind =
            (0..attempts.len()).filter(may_work_blindly).filter_map(|at| Some((at, blindly(&attempts[at], row)?)));
        let (places, blind): (Vec<_>, Vec<_>) = blind.unzip();
        for (at, response) in places.into_iter().zip(self.try_all(&blind)?).filter(|(_, it)| it.happened()) {
            responses[at] = response;
        }

        let by_operation = responses.chunks(callers.len()).flat_map(|same| same.iter().map(move |it| (it, same)));
        Ok(by_operation.map(|(response, same)| access(response, same)).collect())
    }
}

/// `same` are the responses to every caller's try of this operation.
fn access(response: &Response, same: &[Response]) -> Access {
    match response {
        Response::Happened(_) => Access::Allowed,
        Response::Refused => Access::Denied,
        // If somebody got through, the project's code minded the caller and not the values.
        Response::Raised(_) if same.iter().any(Response::happened) => Access::Denied,
        Response::Raised(cause) | Response::Failed(cause) => Access::NotTested { cause: cause.clone() },
    }
}
