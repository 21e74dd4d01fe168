//! What policies show of how tables relate to the caller and to each other.

use std::collections::{BTreeMap, BTreeSet};

use crate::database::access::{Conditions, Group};
use crate::database::logic::{Fact, Row, Term, Way};
use crate::database::model::{Name, Operation, Schema};

/// A table and one of its columns.
pub(super) type Place = (Name, String);

#[derive(Clone, Debug, Default)]
pub(super) struct Ties {
    /// Columns that are compared with the caller's id, and how strongly that marks them as the owner's.
    pub(super) callers: BTreeMap<Place, usize>,
    /// Columns that a policy of their own table ties to the caller, directly or through other rows.
    pub(super) tied: BTreeSet<Place>,
    /// Columns that are joined to another table's key.
    pub(super) joins: BTreeMap<Place, Place>,
    /// For each table that may be one of memberships, its user's column and the columns that give access.
    pub(super) memberships: BTreeMap<Name, BTreeSet<(String, String)>>,
    /// What is asked of the columns of the caller's own rows.
    pub(super) trusted: BTreeMap<Place, Vec<String>>,
    /// Tables in which policies look the caller up, with a join that joins nothing.
    pub(super) misjoined: BTreeSet<Name>,
}

fn place(row: &Row, column: &str) -> Place {
    (Name::clone(&row.table), column.to_owned())
}

impl Ties {
    pub(super) fn of(schema: &Schema, conditions: &Conditions) -> Self {
        let mut ties = Self::default();
        for table in schema.tables.values() {
            for (policy, way) in conditions.all(table) {
                let weight = if policy.command == Some(Operation::Select) { 1 } else { 4 };
                ties.note(schema, way, weight);
                // A join that joins nothing still shows which column was meant to be tied.
                ties.tied.extend(way.facts().filter_map(|fact| match fact {
                    Fact::Vacuous(Term::Field(row, column)) if !row.is_subject() => {
                        Some((table.name.clone(), column.clone()))
                    }
                    _ => None,
                }));
            }
        }
        ties
    }

    fn note(&mut self, schema: &Schema, way: &Way, weight: usize) {
        let mut callers_rows = BTreeMap::new();
        for fact in way.facts() {
            if let Fact::Equal(Term::Field(row, column), Term::Caller) = fact {
                *self.callers.entry(place(row, column)).or_default() += if row.is_subject() { weight } else { 0 };
                callers_rows.extend((!row.is_subject()).then_some((row.id, column)));
                self.misjoined.extend((!row.is_subject() && way.is_vacuous()).then(|| Name::clone(&row.table)));
            }
        }
        let is_key =
            |row: &Row, column: &str| schema.tables.get(&row.table).is_some_and(|it| it.primary_key() == [column]);
        for fact in way.facts() {
            if let Fact::Vacuous(Term::Field(row, column)) = fact
                && let Some(user) = callers_rows.get(&row.id).filter(|it| **it != column && !is_key(row, column))
            {
                self.memberships.entry(Name::clone(&row.table)).or_default().insert(((*user).clone(), column.clone()));
            }
        }
        for fact in way.facts().filter(|fact| fact.is_positive()) {
            for leaf in fact.leaves() {
                let Term::Field(row, column) = leaf else { continue };
                if row.is_subject() && Group::of_column(way, column).has_caller {
                    self.tied.insert(place(row, column));
                }
                let user_column = callers_rows.get(&row.id).filter(|it| **it != column);
                let is_join = fact.leaves().any(|other| other.row().is_some_and(|it| it != row));
                if let Some(user_column) = user_column.filter(|_| is_join && !is_key(row, column)) {
                    let known = self.memberships.entry(Name::clone(&row.table)).or_default();
                    known.insert(((*user_column).clone(), column.clone()));
                } else if user_column.is_some() && !is_join {
                    let known = self.trusted.entry(place(row, column)).or_default();
                    let new = fact.leaves().filter_map(Term::constant).find(|it| !known.iter().any(|old| old == it));
                    known.extend(new.map(str::to_owned));
                }
            }
            if let Fact::Equal(Term::Field(a, a_column), Term::Field(b, b_column)) = fact {
                match (is_key(a, a_column), is_key(b, b_column)) {
                    (false, true) => self.joins.insert(place(a, a_column), place(b, b_column)),
                    (true, false) => self.joins.insert(place(b, b_column), place(a, a_column)),
                    _ => None,
                };
            }
        }
    }
}
