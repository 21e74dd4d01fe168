//! Symbolic evaluation: under which conditions an expression holds, or a function's statement runs, for one caller.
//!
//! The answer is a set of [`Ways`], each a list of facts about rows, the caller and the caller's input.
//! Helper functions and views are followed, so rules never see how a condition was spelled.

mod builtins;
mod dynamic;
mod query;
mod routine;
mod scope;
mod steps;
mod taint;
mod term;
mod truth;
mod value;
mod way;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub(crate) use query::aggregates;
pub(crate) use routine::Effect;
pub(crate) use taint::injected_argument;
pub(crate) use term::{Row, Term};
pub(crate) use way::{Fact, Way, Ways};

use self::scope::{Rows, Scope, Variables};
use super::hole::Actor;
use super::model::{Expr, Name, Schema, Table, View};

/// How many expressions one evaluator may visit.
const FUEL: usize = 20_000;
/// How deeply functions and views may call each other.
const MAX_CALL_DEPTH: usize = 12;

/// The values that an expression can have, each with the ways in which it has it.
pub(crate) type Cases = Vec<(Ways, Term)>;

pub(crate) struct Evaluator<'a> {
    schema: &'a Schema,
    actor: Actor,
    /// For each row, the conditions of the query that reads it.
    selections: BTreeMap<u32, Ways>,
    next_row: u32,
    effects: Vec<Effect>,
    /// The ways in which the functions that the current statement calls raise no error.
    survivals: Vec<Ways>,
    /// The functions and views being followed.
    calls: Vec<&'a Name>,
    /// The arguments that dynamic SQL takes for the name of a table.
    pub(crate) table_arguments: BTreeSet<String>,
    /// How many `RAISE` statements have been reached.
    errors: usize,
    fuel: usize,
}

impl<'a> Evaluator<'a> {
    pub(crate) fn new(schema: &'a Schema, actor: Actor) -> Self {
        let (selections, effects, survivals, calls, table_arguments) = Default::default();
        Self {
            schema,
            actor,
            selections,
            next_row: Row::FIRST_FREE,
            effects,
            survivals,
            calls,
            table_arguments,
            errors: 0,
            fuel: FUEL,
        }
    }

    /// The ways in which a policy's condition holds for [`Row::subject`] of `table`.
    pub(crate) fn condition(&mut self, table: &Table, condition: &Expr) -> Ways {
        self.fuel = FUEL;
        let variables = Variables::new();
        let mut scope = Scope::new(&variables, None, false);
        for alias in table.former_names.iter().chain([&table.name.name]) {
            scope.sources.push((alias.clone(), Rows::of(Row::subject(&table.name))));
        }
        let holds = self.truth(condition, &scope).yes;
        let holds = self.surviving(holds);
        self.completed(&holds)
    }

    /// What a view shows.
    pub(crate) fn view(&mut self, view: &'a View) -> Cases {
        self.view_rows(view, false).cases()
    }

    /// `ways`, with the conditions under which `row` is read.
    pub(crate) fn reading(&self, ways: &Ways, row: &Row) -> Ways {
        self.completed(&ways.and(&Ways::when(Fact::Exists(row.clone()))))
    }

    /// Adds to each way the conditions of the queries whose rows it mentions.
    pub(crate) fn completed(&self, ways: &Ways) -> Ways {
        let mut done = Ways::never();
        done.partial = ways.partial || self.fuel == 0;
        for way in ways.iter() {
            let (mut grown, mut seen) = (Ways::from(way.clone()), Vec::new());
            loop {
                let new = grown.iter().flat_map(Way::rows).map(|row| row.id).find(|id| !seen.contains(id));
                let Some(id) = new else { break };
                seen.push(id);
                if let Some(selection) = self.selections.get(&id) {
                    grown = grown.requiring(id, selection);
                }
            }
            done = done.or(&grown);
        }
        done
    }

    /// `ways`, where none of the functions that were called since this was last asked raises an error.
    fn surviving(&mut self, ways: Ways) -> Ways {
        self.survivals.drain(..).fold(ways, |all, survival| all.and(&survival))
    }

    fn new_id(&mut self) -> u32 {
        self.next_row += 1;
        self.next_row - 1
    }

    fn new_row(&mut self, table: &Name, filtered: bool) -> Row {
        Row { id: self.new_id(), table: Arc::new(table.clone()), filtered }
    }

    /// Follows a function or a view, unless it leads back to itself or too deep.
    fn following<T>(&mut self, name: &'a Name, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.calls.len() == MAX_CALL_DEPTH {
            self.fuel = 0;
        }
        // Twice, since one overload often calls another.
        if self.fuel == 0 || self.calls.iter().filter(|it| **it == name).count() == 2 {
            return None;
        }
        self.calls.push(name);
        let result = work(self);
        self.calls.pop();
        Some(result)
    }
}

fn always(term: Term) -> Cases {
    vec![(Ways::always(), term)]
}

/// `cases`, each only in `ways`.
fn within(cases: &Cases, ways: &Ways) -> Cases {
    cases.iter().map(|(own, term)| (own.and(ways), term.clone())).filter(|(ways, _)| !ways.is_never()).collect()
}

/// One case for each value. Very many values become one that depends on them all.
fn merged(cases: impl IntoIterator<Item = (Ways, Term)>) -> Cases {
    const MAX_CASES: usize = 12;
    let mut by_term: BTreeMap<Term, Ways> = BTreeMap::new();
    for (ways, term) in cases.into_iter().filter(|(ways, _)| !ways.is_never()) {
        let known = by_term.entry(term).or_insert_with(Ways::never);
        *known = known.or(&ways);
    }
    if by_term.len() > MAX_CASES {
        return always(Term::derived("either", by_term.keys()));
    }
    by_term.into_iter().map(|(term, ways)| (ways, term)).collect()
}
