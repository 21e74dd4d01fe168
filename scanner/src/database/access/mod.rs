//! What a stranger can do to a table: the questions that rules ask.

mod conditions;
mod exposure;
mod links;
mod power;
mod reach;
mod triggers;

pub(crate) use conditions::{Conditions, Side};
pub(crate) use exposure::Exposure;
pub(crate) use links::Group;
pub(crate) use power::{Grant, Power};
pub(crate) use reach::Reach;
pub(crate) use triggers::{pins, sign_up_effects};

use super::hole::Actor;
use super::logic::{Row, Way, Ways};
use super::model::{Name, Operation, Policy, Privilege, Schema, Table};
use super::ownership::{Belonging, Ownership};

/// A schema and what is known of whose rows it holds.
#[derive(Clone, Copy)]
pub(crate) struct Access<'a> {
    pub(crate) schema: &'a Schema,
    pub(crate) ownership: &'a Ownership,
}

/// A policy that lets a stranger at other people's rows.
pub(crate) struct Opening<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) way: Way,
    pub(crate) reach: Reach,
}

impl<'a> Access<'a> {
    pub(crate) fn belonging(&self, table: &Name) -> &'a Belonging {
        self.ownership.table(table)
    }

    /// The project's tables that the API serves to someone.
    pub(crate) fn served_tables(&self) -> impl Iterator<Item = &'a Table> {
        let is_served = |table: &&Table| Actor::ALL.iter().any(|actor| self.schema.serves(&table.name, actor.role()));
        self.schema.tables.values().filter(|table| !table.name.is_platform()).filter(is_served)
    }

    /// Those of them in which policies decide.
    pub(crate) fn secured_tables(&self) -> impl Iterator<Item = &'a Table> {
        self.served_tables().filter(|table| table.row_security)
    }

    /// Whether grants let a request do `operation`.
    pub(crate) fn is_granted(&self, table: &Table, actor: Actor, operation: Operation) -> bool {
        (table.name == Name::storage_objects() || self.schema.serves(&table.name, actor.role()))
            && table.grants.allows(actor.role(), Privilege::Rows(operation))
    }

    /// Each permissive policy, with the ways in which it and all restrictive ones let a request through.
    pub(crate) fn passes(
        &self,
        table: &'a Table,
        actor: Actor,
        operation: Operation,
        side: Side,
    ) -> Vec<(&'a Policy, Ways)> {
        let granted = self.is_granted(table, actor, operation);
        if granted { self.ownership.conditions.passes(table, actor, operation, side) } else { Vec::new() }
    }

    /// The ways in which a stranger reaches rows that are not theirs. Those that take forged metadata are left out.
    pub(crate) fn openings(&self, table: &'a Table, actor: Actor, operation: Operation) -> Vec<Opening<'a>> {
        let subject = Row::subject(&table.name);
        let side = Side::reached_by(operation);
        let mut openings = Vec::new();
        for (policy, ways) in self.passes(table, actor, operation, side) {
            for way in ways.iter().filter(|way| !way.trusts_metadata()) {
                let reach = self.reach(way, &subject, actor);
                if reach > Reach::Own {
                    openings.push(Opening { policy, way: way.clone(), reach });
                }
            }
        }
        // A stranger who reaches a row can make it their own, so any check that they can meet will do.
        let meets_a_check = || {
            let checks = self.passes(table, actor, operation, Side::New);
            checks.iter().flat_map(|(_, ways)| ways.iter()).any(|way| {
                let reach = self.reach(way, &subject, actor);
                reach > Reach::Own || reach == Reach::Own && self.can_take_over(table, way)
            })
        };
        let stands = openings.is_empty()
            || (operation != Operation::Update || meets_a_check()) && self.passes_triggers(table, actor, operation);
        if stands { openings } else { Vec::new() }
    }

    /// Whether the table itself lets a stranger do `operation` to every row.
    pub(crate) fn is_open_anyway(&self, table: &Name, actor: Actor, operation: Operation) -> bool {
        self.schema.tables.get(table).is_none_or(|table| match table.row_security {
            true => self.openings(table, actor, operation).iter().any(|it| it.reach == Reach::All),
            false => self.is_granted(table, actor, operation),
        })
    }

    /// Whether a user may update one of the columns by which `way` ties a row to them.
    fn can_take_over(&self, table: &Table, way: &Way) -> bool {
        table.columns.iter().any(|column| {
            Group::of_column(way, &column.name).has_caller
                && !table.is_unique(&column.name)
                && self.can_set(table, Actor::User, Operation::Update, &column.name)
        })
    }
}
