//! Policies, combined as PostgreSQL combines them.

use std::collections::BTreeMap;

use crate::database::hole::Actor;
use crate::database::logic::{Evaluator, Way, Ways};
use crate::database::model::{Name, Operation, Policy, Schema, Sql, Table};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    /// `USING`: the row as it is.
    Old,
    /// `WITH CHECK`, or else `USING`: the row as it would be.
    New,
}

impl Side {
    /// The one that decides which rows the operation can reach.
    pub(crate) fn reached_by(operation: Operation) -> Self {
        if operation == Operation::Insert { Side::New } else { Side::Old }
    }
}

#[derive(Clone, Debug)]
struct Evaluated {
    using: Option<Ways>,
    with_check: Option<Ways>,
}

impl Evaluated {
    fn side(&self, side: Side) -> Option<&Ways> {
        self.with_check.as_ref().filter(|_| side == Side::New).or(self.using.as_ref())
    }
}

/// For each table and actor, the conditions of its policies in the table's order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Conditions(BTreeMap<Name, [Vec<Evaluated>; 2]>);

impl Conditions {
    pub(crate) fn of(schema: &Schema) -> Self {
        let evaluate = |table: &Table, actor: Actor| {
            let mut evaluator = Evaluator::new(schema, actor);
            let evaluated = table.policies.iter().map(|policy| {
                let applies = Operation::ALL.iter().any(|operation| policy.applies(actor.role(), *operation));
                let mut ways =
                    |sql: &Option<Sql>| Some(evaluator.condition(table, &sql.as_ref().filter(|_| applies)?.expr));
                Evaluated { using: ways(&policy.using), with_check: ways(&policy.with_check) }
            });
            evaluated.collect()
        };
        Self(schema.tables.values().map(|it| (it.name.clone(), Actor::ALL.map(|actor| evaluate(it, actor)))).collect())
    }

    fn evaluated<'a>(&self, table: &'a Table, actor: Actor) -> impl Iterator<Item = (&'a Policy, &Evaluated)> + Clone {
        table.policies.iter().zip(self.0.get(&table.name).map_or(&[][..], |both| &both[actor as usize]))
    }

    /// A permissive policy with no condition allows nothing, and a restrictive one forbids nothing.
    pub(crate) fn passes<'a>(
        &self,
        table: &'a Table,
        actor: Actor,
        operation: Operation,
        side: Side,
    ) -> Vec<(&'a Policy, Ways)> {
        let applicable = self.evaluated(table, actor).filter(|(policy, _)| policy.applies(actor.role(), operation));
        let applicable = applicable.filter_map(|(policy, evaluated)| Some((policy, evaluated.side(side)?)));
        let restrictive = applicable.clone().filter(|(policy, _)| !policy.permissive);
        let required = restrictive.fold(Ways::always(), |all, (_, ways)| all.and(ways));
        applicable.filter(|(policy, _)| policy.permissive).map(|(policy, ways)| (policy, ways.and(&required))).collect()
    }

    /// Every way in which any condition of any policy holds for a signed-in user.
    pub(crate) fn all<'a>(&'a self, table: &'a Table) -> impl Iterator<Item = (&'a Policy, &'a Way)> {
        self.evaluated(table, Actor::User).flat_map(|(policy, it)| {
            it.using.iter().chain(&it.with_check).flat_map(Ways::iter).map(move |way| (policy, way))
        })
    }

    /// The policies with more alternatives than were looked at.
    pub(crate) fn partial<'a>(&self, table: &'a Table) -> Vec<&'a Policy> {
        let mut partial = Vec::new();
        for (actor, operation) in Actor::with_each_operation() {
            let passes = [Side::Old, Side::New].into_iter().flat_map(|side| self.passes(table, actor, operation, side));
            partial.extend(passes.filter(|(_, ways)| ways.partial).map(|(policy, _)| policy));
        }
        partial.sort_by_key(|policy| &policy.name);
        partial.dedup_by_key(|policy| &policy.name);
        partial
    }
}
