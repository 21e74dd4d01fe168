//! The filters of a query whose conditions depend on a test, as in `isAdmin ? undefined : eq(owner, id)`.

use crate::app::flow::{Machine, Outcome, Pairing, Query, Term, Value, Ways};
use crate::database::model::Operation;

const MAX_VARIANTS: usize = 16;
/// Conditions share their parts, so the number that are read is bounded as well as their depth.
pub(super) const MAX_CONDITIONS: usize = 400;

pub(super) struct Variants(Vec<(Ways, Vec<Pairing>)>);

impl Variants {
    pub(super) fn of(filters: impl IntoIterator<Item = Pairing>) -> Self {
        Self(vec![(Ways::always(), filters.into_iter().collect())])
    }

    /// The variants of each thing that the value may be.
    pub(super) fn each(value: &Value, budget: &mut usize, read: impl Fn(&Value, &mut usize) -> Self) -> Self {
        let mut all = Vec::new();
        for (ways, option) in value.options() {
            let Some(left) = budget.checked_sub(1) else { return Self::of([]) };
            *budget = left;
            all.extend(read(&option, budget).0.into_iter().map(|(more, filters)| (ways.and(&more), filters)));
        }
        Self(all)
    }

    /// For a query that the library refuses to run with no filter.
    pub(super) fn filtered(mut self) -> Self {
        if self.0.iter().any(|(_, filters)| !filters.is_empty()) {
            self.0.retain(|(_, filters)| !filters.is_empty());
        }
        self
    }

    pub(super) fn of_lists(mut self, are_lists: bool) -> Self {
        self.0.iter_mut().flat_map(|(_, filters)| filters).for_each(|it| it.is_list |= are_lists);
        self
    }

    pub(super) fn terms(&self) -> impl Iterator<Item = &Term> {
        self.0.iter().flat_map(|(_, filters)| filters).flat_map(Pairing::terms)
    }

    pub(super) fn and(self, other: Self) -> Self {
        let pairs = self.0.iter().flat_map(|(ways, filters)| {
            other.0.iter().map(move |(more, others)| (ways.and(more), [&filters[..], others].concat()))
        });
        let mut all: Vec<_> = pairs.collect();
        // Those with the fewest filters reach the most.
        all.sort_by_key(|(_, filters)| filters.len());
        all.truncate(MAX_VARIANTS);
        Self(all)
    }

    /// Alternatives count together, unless the request alone decides one, which opens rows whatever the others say.
    pub(super) fn any(alternatives: impl Iterator<Item = Self>) -> Self {
        let is_chosen =
            |it: &Self| it.terms().next().is_some() && it.terms().all(|term| matches!(term, Term::Input(_)));
        let (chosen, others): (Vec<_>, Vec<_>) = alternatives.partition(is_chosen);
        let counted = if chosen.is_empty() { others } else { chosen };
        counted.into_iter().fold(Self::of([]), Self::and)
    }

    /// Records the query once for each variant and each row that it may write.
    pub(super) fn run(
        self,
        machine: &mut Machine,
        query: &Query,
        written: &Value,
        result: impl Fn(&Outcome) -> Value,
    ) -> Value {
        let indexes = self.0.iter().enumerate().map(|(at, (ways, _))| (ways.clone(), Value::Number(at as f64)));
        let rows = written.options().into_iter().map(|(ways, it)| match it {
            Value::List(_) | Value::Many(_) => (ways, it.any_item()),
            _ => (ways, it),
        });
        let (rows, is_read) = (Value::either(rows), query.operation == Operation::Select);
        machine.each(&Value::either(indexes), |machine, index| {
            let Value::Number(at) = index else { return Value::unknown() };
            machine.each(&rows, |machine, row| {
                let mut query = query.clone();
                query.filters.extend(self.0[*at as usize].1.iter().cloned());
                query.write(row);
                let result = result(&machine.record(query));
                // A query that throws if it finds nothing has one option, which the code after it can rely on.
                machine.refusals += usize::from(is_read && result.options().len() == 1);
                machine.each(&result, |_, it| it.clone())
            })
        })
    }
}
