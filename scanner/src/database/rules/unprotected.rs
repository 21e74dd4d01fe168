//! What DB-001 and DB-002 share: a table whose row-level security is off.

use super::wording::high_if;
use crate::database::access::Access;
use crate::database::hole::{Actor, Hole};
use crate::database::model::{Name, Operation, Table};
use crate::database::ownership::Audience;
use crate::finding::Severity;

pub(super) fn hole(access: Access, table: &Table) -> Option<Hole> {
    let belonging = access.belonging(&table.name);
    Actor::ALL.into_iter().filter(|_| !table.row_security).find_map(|who| {
        let is_meant =
            |operation: &Operation| *operation == Operation::Select && belonging.audience == Audience::Public;
        let granted = Operation::ALL.into_iter().filter(|operation| access.is_granted(table, who, *operation));
        let operations: Vec<Operation> = granted.filter(|operation| !is_meant(operation)).collect();
        let is_form = operations == [Operation::Insert] && belonging.owner.is_none();
        (!operations.is_empty() && !is_form).then(|| Hole::Unprotected { table: table.name.clone(), operations, who })
    })
}

pub(super) fn severity(access: Access, table: &Name, operations: &[Operation], who: Actor) -> Severity {
    let belonging = access.belonging(table);
    let root = access.schema.tables.get(table).and_then(|it| access.schema.partition_root(it));
    match belonging.audience {
        // Its parent is open too, and has a finding of its own.
        _ if root.is_some_and(|it| !it.row_security && access.is_granted(it, who, Operation::Select)) => {
            Severity::Medium
        }
        // PostgREST leaves partitions out of its schema cache, so not every API reaches them.
        Audience::Private(_) if who == Actor::Visitor && root.is_none() => Severity::Critical,
        Audience::Private(_) => Severity::High,
        _ => high_if(belonging.owner.is_some() || operations.iter().any(|it| *it > Operation::Insert)),
    }
}
