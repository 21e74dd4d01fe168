//! What several rules ask of the schema.

use std::collections::BTreeSet;

use crate::database::access::{Access, Opening};
use crate::database::hole::Actor;
use crate::database::model::{Function, Name, Operation, Origin, Policy, Privilege, Step, Table};
use crate::database::vocabulary::COUNTER;

/// Without repeats.
pub(super) fn policy_names<'a>(policies: impl IntoIterator<Item = &'a Policy>) -> Vec<String> {
    let names: BTreeSet<&String> = policies.into_iter().map(|policy| &policy.name).collect();
    names.into_iter().cloned().collect()
}

/// The operations for which `find` gives openings, and the policies of those.
pub(super) fn opened<'a>(
    operations: &[Operation],
    find: impl Fn(Operation) -> Vec<Opening<'a>>,
) -> Option<(Vec<Operation>, Vec<String>)> {
    let found: Vec<_> = operations.iter().map(|it| (*it, find(*it))).filter(|(_, all)| !all.is_empty()).collect();
    let policies = policy_names(found.iter().flat_map(|(_, all)| all).map(|opening| opening.policy));
    (!found.is_empty()).then(|| (found.iter().map(|(operation, _)| *operation).collect(), policies))
}

/// Whether grants leave nothing to update but counts.
pub(super) fn only_counts(table: &Table, actor: Actor, operations: &[Operation]) -> bool {
    let mut granted =
        table.columns.iter().filter(|it| table.grants.allows_column(actor.role(), Operation::Update, &it.name));
    operations == [Operation::Update] && !table.assumed && granted.all(|column| COUNTER.occur_in(&column.name))
}

/// The least trusted actor first.
pub(super) fn callers(access: Access, function: &Function) -> impl Iterator<Item = Actor> {
    Actor::ALL.into_iter().filter(move |actor| {
        function.is_callable()
            && !function.name.is_platform()
            && access.schema.serves(&function.name, actor.role())
            && function.grants.allows(actor.role(), Privilege::Execute)
    })
}

pub(super) fn is_privileged(access: Access, function: &Function) -> bool {
    function.security_definer || wraps_definer(access, function)
}

/// Whether it is the API's way to a definer function in a schema that is not served.
fn wraps_definer(access: Access, function: &Function) -> bool {
    let mut wraps = false;
    Step::visit_names(&mut function.body.clone().unwrap_or_default(), &mut |name| {
        let callees = access.schema.functions.get(name).filter(|_| !access.schema.exposed.contains(&name.schema));
        wraps |= callees.is_some_and(|all| all.iter().any(|callee| callee.security_definer));
    });
    wraps
}

impl<'a> Access<'a> {
    pub(super) fn openings_of(&self, table: &Name, actor: Actor, operations: &[Operation]) -> Vec<Opening<'a>> {
        let table = self.schema.tables.get(table);
        table
            .into_iter()
            .flat_map(|table| operations.iter().flat_map(move |it| self.openings(table, actor, *it)))
            .collect()
    }

    /// The newest of the named policies, or else the table.
    pub(super) fn blame(&self, table: &Name, policies: &[String]) -> Origin {
        let Some(table) = self.schema.tables.get(table) else { return Origin::default() };
        let origins = policies.iter().filter_map(|name| table.policy(name)).map(|policy| &policy.origin);
        origins.max_by_key(|origin| origin.order).unwrap_or(&table.origin).clone()
    }

    pub(super) fn blame_function(&self, name: &Name, arguments: &[String]) -> Origin {
        let function = self.schema.function(name, arguments).or_else(|| self.schema.callee(name, arguments.len()));
        function.map(|function| function.origin.clone()).unwrap_or_default()
    }
}
