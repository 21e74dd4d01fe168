//! DB-008, where the view is written to and not read.

use super::Account;
use super::wording::{verbs, who};
use crate::database::access::{Access, Reach};
use crate::database::hole::{Actor, Hole};
use crate::database::logic::{Evaluator, Term, Ways};
use crate::database::model::{Operation, Privilege, Table, View};
use crate::finding::Severity;

const MAX_NESTING: usize = 12;

pub(super) fn hole(access: Access, view: &View) -> Option<Hole> {
    let below = |view: &&View| access.schema.views.get(view.written_to()?);
    let chain: Vec<&View> = std::iter::successors(Some(view), below).take(MAX_NESTING).collect();
    let table = access.schema.tables.get(chain.last()?.written_to()?)?;
    let is_passed_on =
        |operation: &Operation| chain.iter().all(|it| !it.security_invoker && !it.intercepted.contains(operation));
    Actor::ALL.into_iter().filter(|who| access.schema.serves(&view.name, who.role())).find_map(|who| {
        let operations = Operation::CHANGES.into_iter().filter(is_passed_on);
        let operations: Vec<Operation> = operations.filter(|it| gets_through(access, view, table, who, *it)).collect();
        (!operations.is_empty()).then(|| Hole::ViewWrite {
            view: view.name.clone(),
            who,
            table: table.name.clone(),
            operations,
        })
    })
}

fn gets_through(access: Access, view: &View, table: &Table, actor: Actor, operation: Operation) -> bool {
    if !view.grants.allows(actor.role(), Privilege::Rows(operation)) {
        return false;
    }
    let mut evaluator = Evaluator::new(access.schema, actor);
    let output = evaluator.view(view);
    let rows = output.iter().flat_map(|(_, term)| term.leaves()).filter_map(Term::row);
    // Any later row of the table is a subquery's.
    let Some(row) = rows.filter(|row| *row.table == table.name).min() else { return false };
    let has_plain_column = output.iter().any(|(_, term)| term.row() == Some(row));
    (operation == Operation::Delete || has_plain_column)
        && evaluator.reading(&Ways::always(), row).iter().any(|way| access.reach(way, row, actor) > Reach::Own)
        && access.passes_triggers(table, actor, operation)
        && !access.is_open_anyway(&table.name, actor, operation)
}

pub(super) fn account(access: Access, hole: &Hole) -> Option<Account> {
    let Hole::ViewWrite { view, who: actor, table, operations } = hole else { return None };
    let is_owned = access.belonging(table).owner.is_some();
    Some(Account {
        severity: if is_owned && *actor == Actor::Visitor { Severity::Critical } else { Severity::High },
        origin: access.schema.views.get(view).map(|it| it.origin.clone()).unwrap_or_default(),
        message: format!(
            "{} can {} {} of {table} through the view {view}, which passes writes on with its owner's rights.",
            who(*actor),
            verbs(operations),
            if is_owned { "other people's rows" } else { "the rows" }
        ),
        hint: format!("Run `revoke insert, update, delete on {} from public, anon, authenticated`.", view.quoted()),
    })
}
