//! How far one way through a condition takes a stranger.

use super::{Access, Group};
use crate::database::hole::Actor;
use crate::database::logic::{Fact, Row, Term, Way};
use crate::database::model::{Expr, Name, Operation, Policy};
use crate::database::vocabulary::{GLOBAL, HIDDEN, LISTED, ORDINARY, PASS, REMOVED, SECRET, SHOWN, Words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    /// It takes a rank or a secret, or gives only rows that are nobody's.
    Nothing,
    /// Rows that are tied to the caller.
    Own,
    /// Anyone's rows that are marked as shown.
    Published,
    /// Anyone's rows in a state that usually means that they are shown, such as approved.
    Listed,
    /// Anyone's rows that are in some other state.
    Some,
    All,
}

impl Access<'_> {
    /// Which of `target`'s table's rows a caller with no special standing can have as `target`.
    pub(crate) fn reach(&self, way: &Way, target: &Row, actor: Actor) -> Reach {
        let group = Group::of_row(way, target);
        let is_barred = |fact: &Fact| match fact {
            Fact::Unknown => true,
            Fact::Unmatched(inputs) => inputs.iter().all(|input| group.contains_input(input)),
            _ => takes_secret(fact),
        };
        if !way.is_consistent() || way.facts().any(is_barred) || self.takes_standing(way, &group, target, actor) {
            return Reach::Nothing;
        } else if group.has_caller {
            return Reach::Own;
        }
        let joined = way.rows().filter(|row| row.filtered && group.contains(row));
        let visible = joined.map(|row| self.ownership.reads(&row.table, actor));
        let tested = way.facts().filter(|fact| group.touches(fact)).map(|fact| self.narrowing(fact));
        visible.chain(tested).min().unwrap_or(Reach::All)
    }

    /// Whether the way asks something of the caller that has nothing to do with the target, and that not everyone has.
    fn takes_standing(&self, way: &Way, target_group: &Group, target: &Row, actor: Actor) -> bool {
        let mut others: Vec<&Row> = way.rows().filter(|row| !target_group.contains(row) && !row.is_written()).collect();
        others.sort();
        others.dedup();
        let is_special = |row: &&Row| {
            let is_about_caller = Group::of_row(way, row).has_caller
                || row.filtered && self.ownership.reads(&row.table, actor) <= Reach::Own;
            // Whoever founds a tenant can have any rank in it, so that rank says nothing about another tenant's rows.
            let is_tenant_rank = || {
                self.ownership.is_tenant_membership_over(&row.table, &target.table)
                    && !self
                        .ranks(way, row)
                        .flat_map(Fact::leaves)
                        .filter_map(Term::constant)
                        .any(|it| GLOBAL.occur_in(it))
            };
            // A row that was meant to be tied to the target is no standing: it is about some other tenant or parent.
            let is_out_of_reach = || {
                !self.ownership.anyone_has_row(&row.table) || self.ranks(way, row).next().is_some() && !is_tenant_rank()
            };
            row.filtered && self.is_unreadable(&row.table)
                || is_about_caller && (actor == Actor::Visitor || !way.is_vacuous() && is_out_of_reach())
        };
        way.facts().any(|fact| !target_group.touches(fact) && takes_claim(fact)) || others.iter().any(is_special)
    }

    fn is_unreadable(&self, table: &Name) -> bool {
        let shows = |policy: &Policy| policy.covers(Operation::Select);
        self.schema.tables.get(table).is_some_and(|it| it.row_security && !it.assumed && !it.policies.iter().any(shows))
    }

    /// Whether the way takes a rank, in a tenant or anywhere.
    pub(crate) fn takes_rank(&self, way: &Way) -> bool {
        let is_ranked = |row: &Row| {
            !row.is_subject() && self.ranks(way, row).next().is_some() && Group::of_row(way, row).has_caller
        };
        way.rows().any(is_ranked)
            || way.facts().any(|it| takes_claim(it) && it.leaves().all(|leaf| leaf.row().is_none()))
    }

    /// Whether any user can meet the way for their own row of `table`, with no rank and no hold over its parent.
    pub(crate) fn is_self_service(&self, way: &Way, table: &Name) -> bool {
        let is_peer = |row: &Row| *row.table == *table || self.ownership.is_per_user(&row.table);
        self.reach(way, &Row::subject(table), Actor::User) > Reach::Nothing
            && !self.takes_rank(way)
            && way.rows().all(|row| is_peer(row) || !Group::of_row(way, row).has_caller)
    }

    /// What is asked of `row` beyond being tied to something, and beyond what a new user has.
    fn ranks<'w>(&'w self, way: &'w Way, row: &'w Row) -> impl Iterator<Item = &'w Fact> {
        way.facts().filter(move |fact| {
            let is_about_row = fact.leaves().any(|leaf| leaf.row() == Some(row));
            is_about_row
                && match fact {
                    Fact::Equal(Term::Field(_, column), Term::Const(value))
                        if self.is_initial(&row.table, column, value) =>
                    {
                        false
                    }
                    Fact::Equal(_, other) => fact.is_positive() && other.constant().is_some(),
                    Fact::Differ(_, other) => other.constant().is_some_and(|it| ORDINARY.occur_in(it)),
                    _ => !fact.leaves().any(|leaf| leaf.is_caller() || leaf.row().is_some_and(|other| other != row)),
                }
        })
    }

    fn is_initial(&self, table: &Name, column: &str, value: &str) -> bool {
        let default = self.schema.tables.get(table).and_then(|it| it.column(column)?.default.as_ref());
        let is_default = default.is_some_and(|it| matches!(it.expr.without_casts(), Expr::Text(text) if text == value));
        value == "user" || is_default && ORDINARY.occur_in(value)
    }

    /// The rows that are left by a fact which does not involve the caller.
    fn narrowing(&self, fact: &Fact) -> Reach {
        let mut fields =
            fact.leaves().filter_map(|it| if let Term::Field(row, name) = it { Some((row, name)) } else { None });
        let is_chosen = |leaf: &Term| leaf.is_caller() || matches!(leaf, Term::Input(_) | Term::Metadata(_));
        let Some((row, column)) = fields.next().filter(|_| !fact.leaves().any(is_chosen)) else { return Reach::All };
        let belonging = self.belonging(&row.table);
        let says_whose = belonging.user_columns.contains(column) || belonging.parent(column).is_some();
        let is_required =
            || self.schema.tables.get(&row.table).and_then(|it| it.column(column)).is_some_and(|it| it.not_null);
        let is_file = *row.table == Name::storage_objects();
        match fact {
            _ if fields.any(|(other, _)| other != row) || mentions(fact, column, REMOVED) => Reach::All,
            _ if is_file && ["bucket_id", "metadata"].contains(&column.as_str()) => Reach::All,
            Fact::Equal(Term::Derived(function, _), _) if is_file && function == "extension" => Reach::All,
            Fact::Equal(Term::Field(..), Term::Null | Term::Const(_)) if says_whose => Reach::Nothing,
            // What stands in for a missing token is no row's token.
            Fact::Equal(Term::Field(..), Term::Const(text)) if text.is_empty() || SECRET.end(column) => Reach::Nothing,
            Fact::Differ(_, Term::Null) if says_whose || is_required() => Reach::All,
            _ if SECRET.occur_in(column) => Reach::Some,
            _ if mentions(fact, column, SHOWN) || mentions(fact, column, HIDDEN) => Reach::Published,
            _ if mentions(fact, column, LISTED) => Reach::Listed,
            _ => Reach::Some,
        }
    }
}

fn mentions(fact: &Fact, column: &str, words: Words) -> bool {
    fact.leaves().filter_map(Term::constant).chain([column]).any(|it| words.occur_in(it))
}

fn takes_claim(fact: &Fact) -> bool {
    let has_input = fact.leaves().any(|leaf| matches!(leaf, Term::Input(_)));
    let is_own_name = |leaf: &Term| *leaf == Term::Caller || matches!(leaf, Term::Claim(path) if path == &["email"]);
    let has_row = fact.leaves().any(|leaf| leaf.row().is_some());
    match fact {
        Fact::Differ(Term::Claim(_), Term::Null) => true,
        Fact::Equal(Term::Derived(_, leaves), _)
        | Fact::Differ(Term::Derived(_, leaves), _)
        | Fact::Test(Term::Derived(_, leaves), _)
            if leaves.contains(&Term::unknown()) =>
        {
            true
        }
        _ => {
            fact.is_positive() && fact.leaves().any(|it| it.is_caller() && !(is_own_name(it) && (has_input || has_row)))
        }
    }
}

/// A token or a code that the caller has to present.
fn takes_secret(fact: &Fact) -> bool {
    let is_pass = |leaf: &Term| matches!(leaf, Term::Input(name) | Term::Field(_, name) if PASS.occur_in(name));
    matches!(fact, Fact::Equal(..))
        && fact.is_positive()
        && fact.leaves().any(|leaf| matches!(leaf, Term::Input(_)))
        && fact.leaves().any(is_pass)
}
