//! What one call of a `SECURITY DEFINER` function can do to other people's rows, for DB-006.

use super::wording::high_if;
use crate::database::access::{Access, Exposure, Grant, Group, Reach};
use crate::database::hole::Actor;
use crate::database::logic::{Cases, Effect, Evaluator, Fact, Row, Term, Way, Ways};
use crate::database::model::{Function, Name, Operation, Policy};
use crate::database::ownership::{Audience, Owner};
use crate::database::vocabulary::{ADMIN, COUNTER, COUNTERPART, FORM, ORDINARY, Words, is_mere_count};
use crate::finding::Severity;

/// The worst that a call can do, and whether there was too much to look at.
pub(super) fn exposure(access: Access, function: &Function, actor: Actor) -> (Option<Exposure>, bool) {
    let Outcome { worst, partial, table_arguments } = follow(access, function, actor, None);
    let named = table_arguments.iter().filter_map(|argument| by_naming(access, function, actor, argument));
    (Exposure::worst(named.chain(worst)), partial)
}

/// Follows the call with the name of one table after another, so that a list of allowed names counts.
fn by_naming(access: Access, function: &Function, actor: Actor, argument: &str) -> Option<Exposure> {
    let is_private = |name: &Name| access.belonging(name).audience.is_private();
    let mut tables: Vec<&Name> = access.schema.tables.keys().collect();
    tables.retain(|it| is_private(it) || access.belonging(it).owner.is_some());
    tables.sort_by_key(|it| (it.is_platform(), !is_private(it)));
    let mut first = None;
    for table in tables {
        let found = follow(access, function, actor, Some((argument, &table.name))).worst;
        let Some(found) = found.filter(|it| it.table == *table) else { continue };
        let found = Exposure { picked: Some((argument.to_owned(), None)), ..found };
        if found.severity >= Severity::High {
            return Some(found);
        }
        first.get_or_insert(found);
    }
    first
}

struct Outcome {
    worst: Option<Exposure>,
    partial: bool,
    /// The arguments that name a table, unless a table of the project lists the names that they may have.
    table_arguments: Vec<String>,
}

fn follow(access: Access, function: &Function, actor: Actor, fixed: Option<(&str, &str)>) -> Outcome {
    let mut evaluator = Evaluator::new(access.schema, actor);
    let run = evaluator.request_with(function, fixed);
    let mut output: Cases = run.output.into_iter().map(|(ways, term)| (ways.and(&run.ends), term)).collect();
    for effect in &run.effects {
        output.extend(effect.sent.iter().flatten().map(|(ways, term)| (ways.and(&effect.ways), term.clone())));
    }
    let (reads, mut partial) = access.shown(&evaluator, &output, &function.name, actor);
    let call = Call { access, function, actor, evaluator: &evaluator, effects: &run.effects };
    let mut writes = Vec::new();
    for effect in &run.effects {
        partial |= effect.ways.partial;
        match &effect.change {
            Some((Operation::Insert, row)) if !row.filtered => writes.extend(call.insert(effect, row)),
            Some((operation, row)) if !row.filtered => writes.extend(call.change(effect, *operation, row)),
            _ => {}
        }
    }
    let is_listed = |way: &Way, argument: &str| {
        way.facts().any(|fact| {
            matches!(fact, Fact::Equal(Term::Field(row, _), Term::Input(name))
                if name == argument && access.schema.tables.contains_key(&row.table))
        })
    };
    let dynamic = || run.effects.iter().filter(|it| it.change.is_none()).flat_map(|it| it.ways.iter());
    let table_arguments = evaluator.table_arguments.iter().filter(|it| !dynamic().all(|way| is_listed(way, it)));
    Outcome {
        worst: Exposure::worst(writes.into_iter().chain(reads)),
        partial: partial || run.ends.partial,
        table_arguments: table_arguments.cloned().collect(),
    }
}

struct Call<'a> {
    access: Access<'a>,
    function: &'a Function,
    actor: Actor,
    evaluator: &'a Evaluator<'a>,
    effects: &'a [Effect],
}

impl Call<'_> {
    /// Whether the table's own policies let the caller do as much.
    fn is_allowed_anyway(&self, row: &Row, operation: Operation) -> bool {
        self.access.is_open_anyway(&row.table, self.actor, operation)
    }

    /// Whether it gives the row's user a role.
    fn appoints(&self, effect: &Effect, row: &Row) -> bool {
        let Some(table) = self.access.schema.tables.get(&row.table) else { return false };
        let is_rank = |(column, cases): &(String, Cases)| {
            let power = table.column(column).and_then(|it| self.access.power(table, it));
            let is_plain = |term: &Term| term.constant().is_some_and(|it| it == "false" || ORDINARY.occur_in(it));
            power.is_some_and(|it| it.is_sure && it.grant == Grant::Role) && !cases.iter().all(|(_, it)| is_plain(it))
        };
        self.access.is_roll(&row.table) || effect.values.iter().any(is_rank)
    }

    /// Whether the value is the caller's choice: an argument, or the id of a user who is looked up.
    fn is_given(&self, term: &Term) -> bool {
        match term {
            Term::Field(row, column) => {
                self.access.ownership.is_per_user(&row.table)
                    && self.access.belonging(&row.table).user_columns.contains(column)
            }
            _ => matches!(term, Term::Input(_)),
        }
    }

    fn change(&self, effect: &Effect, operation: Operation, row: &Row) -> Option<Exposure> {
        let is_count = |(column, _): &(String, _)| is_mere_count(column);
        if operation == Operation::Update && effect.values.iter().all(is_count)
            || self.is_allowed_anyway(row, operation)
        {
            return None;
        }
        let belonging = self.access.belonging(&row.table);
        let says_who_writes = |policy: &Policy| policy.covers(operation);
        let is_someones = belonging.owner.is_some() && belonging.audience != Audience::Public
            || matches!(belonging.owner, Some(Owner::User { .. }))
            || belonging.audience.is_private()
            || ADMIN.occur_in(&self.function.name.name)
            || self.access.schema.tables.get(&row.table).is_some_and(|it| it.policies.iter().any(says_who_writes));
        let is_on_offer = self.access.ownership.reads(&row.table, Actor::User) > Reach::Own;
        let is_claim = effect.values.iter().flat_map(|(_, cases)| cases).any(|(_, term)| *term == Term::Caller);
        let ways = self.evaluator.reading(&effect.ways, row);
        Exposure::worst(ways.iter().filter_map(|way| {
            let reach = self.access.reach(way, row, self.actor);
            // Clearing out what has expired harms nobody, whoever starts it.
            let is_upkeep = reach < Reach::All && !Group::of_row(way, row).has_input();
            let mut exposure = Exposure::new(way, row, operation, Severity::Medium);
            let is_payee = exposure.picked.as_ref().is_some_and(|(argument, _)| COUNTERPART.occur_in(argument));
            let is_dealing = operation == Operation::Update
                && (is_on_offer && is_claim
                    || (is_payee || is_on_offer || is_adjustment(effect, row)) && self.acts_as_caller());
            exposure.severity = high_if(is_someones && (!is_dealing || self.appoints(effect, row)));
            // With an amount that may be negative, a payment to somebody is one from them.
            let is_payment =
                is_dealing && is_payee && is_adjustment(effect, row) && pays_no_less_than_zero(effect, way);
            (reach > Reach::Own && !is_upkeep && !is_payment).then_some(exposure)
        }))
    }

    /// Whether the call also changes or adds a row of the caller's, as a payment or a vote does.
    fn acts_as_caller(&self) -> bool {
        self.effects.iter().any(|effect| match &effect.change {
            Some((Operation::Insert, row)) => {
                let mut values = effect.values.iter().flat_map(|(_, cases)| cases);
                !Words("log audit history").occur_in(&row.table.name) && values.any(|(_, term)| *term == Term::Caller)
            }
            Some((_, row)) => {
                self.evaluator.reading(&effect.ways, row).iter().any(|way| Group::of_row(way, row).has_caller)
            }
            None => false,
        })
    }

    /// A new row in the name of a user, or in a tenant, that an argument picks.
    fn insert(&self, effect: &Effect, row: &Row) -> Option<Exposure> {
        let belonging = self.access.belonging(&row.table);
        let owner = belonging.owner.as_ref().and_then(Owner::column);
        let members = belonging.membership.iter().flat_map(|it| [it.user_column.as_str(), &it.tenant_column]);
        let keys: Vec<&str> = owner.into_iter().chain(members).collect();
        let (mut ways, mut is_chosen) = (effect.ways.clone(), false);
        for (column, cases) in &effect.values {
            let given = cases.iter().filter(|(_, term)| self.is_given(term));
            let given = given.fold(Ways::never(), |all, (ways, term)| {
                all.or(&ways.and(&Ways::when(Fact::Equal(row.field(column), term.clone()))))
            });
            let is_key = keys.contains(&column.as_str());
            if !given.is_never() && (is_key || belonging.parent(column).is_some()) {
                is_chosen |= is_key;
                ways = ways.and(&given);
            }
        }
        if !is_chosen || self.is_allowed_anyway(row, Operation::Insert) {
            return None;
        }
        let is_notice = FORM.end(&row.table.name) || Words("notification activity activities").end(&row.table.name);
        let is_open_group = belonging.membership.as_ref().and_then(|it| it.tenant.as_ref());
        let is_open_group =
            is_open_group.is_some_and(|(tenant, _)| self.access.ownership.reads(tenant, Actor::User) > Reach::Own);
        let is_sure = !is_notice
            && !is_open_group
            && (belonging.membership.is_some() || !self.acts_as_caller() || self.appoints(effect, row));
        let ways = self.evaluator.reading(&ways, row);
        let is_open = |way: &&Way| {
            self.access.reach(way, row, self.actor) > Reach::Published && Group::of_row(way, row).has_input()
        };
        let way = ways.iter().find(is_open)?;
        Some(Exposure::new(way, row, Operation::Insert, high_if(is_sure)))
    }
}

/// Whether the amount that is written is an argument whose sign was checked.
fn pays_no_less_than_zero(effect: &Effect, way: &Way) -> bool {
    let mut leaves = effect.values.iter().flat_map(|(_, cases)| cases).flat_map(|(_, term)| term.leaves());
    leaves.any(|leaf| matches!(leaf, Term::Input(name) if way.facts().any(|it| *it == Fact::NotNegative(name.clone()))))
}

/// Whether an update only adds to or takes from what is there.
fn is_adjustment(effect: &Effect, row: &Row) -> bool {
    effect.values.iter().all(|(column, cases)| {
        COUNTER.occur_in(column) || cases.iter().any(|(_, term)| term.leaves().contains(&row.field(column)))
    })
}
