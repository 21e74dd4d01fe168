//! Triggers that guard a table, and those that run at sign-up.

use super::{Access, Reach};
use crate::database::hole::Actor;
use crate::database::logic::{Effect, Evaluator, Fact, Row, Term, Way, Ways};
use crate::database::model::{APP_METADATA, Name, Operation, Schema, Table, Timing, Trigger};
use crate::database::ownership::Owner;
use crate::database::vocabulary::ELEVATED;

fn firing(table: &Table, event: Operation) -> impl Iterator<Item = &Trigger> {
    table.triggers.iter().filter(move |trigger| trigger.enabled && trigger.events.contains(&event))
}

/// Each trigger on new or changed accounts, with its writes.
pub(crate) fn sign_up_effects<'a>(schema: &'a Schema) -> Vec<(&'a Trigger, Vec<Effect>)> {
    let users = Name::auth_users();
    let triggers = schema.tables.get(&users).into_iter().flat_map(|table| &table.triggers).filter(|it| it.enabled);
    let effects = |trigger: &'a Trigger| {
        let mut evaluator = Evaluator::new(schema, Actor::User);
        let event = trigger.events.iter().copied().min().filter(|event| *event != Operation::Delete)?;
        let mut run = evaluator.fire(&users, trigger, event, APP_METADATA)?;
        if trigger.timing == Timing::Before {
            let change = Some((Operation::Update, Row::subject(&users)));
            run.effects.push(Effect {
                change,
                values: vec![(APP_METADATA.to_owned(), run.output)],
                ..Effect::default()
            });
        }
        Some((trigger, run.effects))
    };
    triggers.filter_map(effects).collect()
}

/// Whether the way leaves the caller no free choice of `column` in the new row.
pub(crate) fn pins(way: &Way, column: &str) -> bool {
    let is_column = |leaf: &Term| match leaf {
        Term::Field(row, name) => row.is_subject() && name == column,
        Term::Record(row) => row.is_subject(),
        _ => false,
    };
    let is_other = |leaf: &Term| leaf.is_caller() || leaf.row().is_some_and(|row| !row.is_subject());
    let is_elevated = |leaf: &Term| leaf.constant().is_some_and(|it| ELEVATED.occur_in(it));
    way.facts().filter(|fact| fact.leaves().any(is_column)).any(|fact| match fact {
        Fact::Equal(..) => !fact.leaves().any(is_elevated),
        Fact::Differ(..) => fact.leaves().any(is_elevated),
        Fact::Test(Term::Derived(operator, leaves), holds) => {
            let is_bounded = operator.starts_with('<') == *holds && !leaves.contains(&Term::text(0));
            leaves.iter().any(|leaf| is_other(leaf) || is_elevated(leaf)) || is_bounded
        }
        _ => false,
    })
}

impl Access<'_> {
    /// Whether no trigger stops a stranger's update or delete.
    pub(crate) fn passes_triggers(&self, table: &Table, actor: Actor, operation: Operation) -> bool {
        let rows = [Row::former(&table.name), Row::subject(&table.name)];
        firing(table, operation).filter(|trigger| trigger.columns.is_empty()).all(|trigger| {
            let mut evaluator = Evaluator::new(self.schema, actor);
            let Some(run) = evaluator.fire(&table.name, trigger, operation, "") else { return true };
            let ends = evaluator.completed(&run.ends);
            ends.iter().any(|way| rows.iter().all(|row| self.reach(way, row, actor) > Reach::Own))
        })
    }

    /// Whether grants and triggers let a caller choose the value of `column`.
    pub(crate) fn can_set(&self, table: &Table, actor: Actor, operation: Operation, column: &str) -> bool {
        table.grants.allows_column(actor.role(), operation, column)
            && self.triggers_let_set(table, actor, operation, column)
    }

    pub(crate) fn triggers_let_set(&self, table: &Table, actor: Actor, operation: Operation, column: &str) -> bool {
        let watches = |trigger: &&Trigger| {
            operation == Operation::Insert
                || trigger.columns.is_empty()
                || trigger.columns.iter().any(|it| it == column)
        };
        table.column(column).is_none_or(|it| !it.generated)
            && firing(table, operation).filter(watches).all(|it| self.lets_set(table, it, actor, operation, column))
    }

    fn lets_set(&self, table: &Table, trigger: &Trigger, actor: Actor, operation: Operation, column: &str) -> bool {
        let mut evaluator = Evaluator::new(self.schema, actor);
        let Some(run) = evaluator.fire(&table.name, trigger, operation, column) else { return true };
        let given = Row::subject(&table.name).field(column);
        let mut ways = run.ends;
        if trigger.timing == Timing::Before && trigger.for_each_row {
            let kept = run.output.iter().filter(|(_, term)| *term == given);
            ways = ways.and(&Ways::any(kept.map(|(ways, _)| ways)));
        }
        if let Some(Owner::User { column: owner }) = &self.belonging(&table.name).owner
            && owner != column
            && actor == Actor::User
        {
            for row in [Row::subject(&table.name), Row::former(&table.name)] {
                ways = ways.and(&Ways::when(Fact::Equal(row.field(owner), Term::Caller)));
            }
        }
        evaluator.completed(&ways).iter().any(|way| !pins(way, column) && self.is_self_service(way, &table.name))
    }
}
