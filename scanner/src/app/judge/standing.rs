//! What a caller has proved by the facts of one way: who they are, and which rows and request values are theirs.

use super::Judge;
use super::traits::{Traits, is_capability};
use crate::app::flow::{Fact, Pairing, Power, Query, QueryId, Term, Way};
use crate::database::Actor;
use crate::database::model::Operation;

/// What is taken on trust. A query that is safe only with one of the first two has that as its flaw.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Trust {
    pub(super) session: bool,
    pub(super) metadata: bool,
    /// A row that is shown to everyone will do, as it does for reading.
    pub(super) published: bool,
}

#[derive(Default)]
pub(super) struct Standing {
    trust: Trust,
    pub(super) is_signed_in: bool,
    /// They have shown a token or a code that a table holds.
    pub(super) has_pass: bool,
    /// An administrator, or a holder of the server's secret.
    pub(super) is_trusted: bool,
    /// They have a role somewhere, if only within a tenant.
    pub(super) has_rank: bool,
    /// By query: whatever it gives is theirs.
    own: Vec<bool>,
    /// By query: it gave something.
    found: Vec<bool>,
    inputs: Vec<Term>,
    /// The request's lists of which every item was found.
    counted: Vec<Term>,
}

impl Standing {
    pub(super) fn of(judge: &Judge, way: Way, trust: Trust) -> Self {
        let facts: Vec<&Fact> = judge.trace.shown(way, true).collect();
        let has = |fact: Fact| facts.contains(&&fact);
        let queries = &judge.trace.queries;
        let has_session = trust.session && facts.iter().any(|it| matches!(it, Fact::Session(_)));
        let is_ranked = |id| facts.iter().any(|it| matches!(it, Fact::Rank(Term::Field(query, _)) if *query == id));
        let mut this = Self {
            trust: Trust { session: trust.session || has(Fact::SignedIn), ..trust },
            is_signed_in: has(Fact::SignedIn) || has(Fact::Admitted) || has_session,
            is_trusted: has(Fact::Secret),
            own: (0..queries.len()).map(|id| trust.published && has(Fact::Published(id))).collect(),
            found: (0..queries.len())
                .map(|id| has(Fact::Found(id)) || has(Fact::Published(id)) || is_ranked(id))
                .collect(),
            counted: facts
                .iter()
                .filter_map(|it| if let Fact::Counted(list) = it { Some(list.clone()) } else { None })
                .collect(),
            ..Self::default()
        };
        let mut known = usize::MAX;
        while std::mem::replace(&mut known, this.size()) != known {
            queries.iter().enumerate().for_each(|(id, query)| this.learn_from(judge, id, query));
            for fact in &facts {
                if let Fact::Equal(a, b) = fact {
                    this.equate(a, b);
                    this.equate(b, a);
                }
            }
        }
        for fact in &facts {
            let (has_rank, query) = match fact {
                Fact::Rank(role @ Term::Field(id, _)) => (this.vouches(role), Some(*id)),
                Fact::Rank(role) => (this.vouches(role), None),
                Fact::Found(id) => (this.own[*id] && judge.traits[*id].asks_for_rank, Some(*id)),
                _ => continue,
            };
            this.has_rank |= has_rank;
            this.is_trusted |= has_rank && !query.is_some_and(|id| judge.traits[id].is_within_tenant);
        }
        this
    }

    fn size(&self) -> usize {
        self.own.iter().chain(&self.found).filter(|it| **it).count() + self.inputs.len()
    }

    pub(super) fn actor(&self) -> Actor {
        if self.is_signed_in || self.has_pass { Actor::User } else { Actor::Visitor }
    }

    pub(super) fn owns(&self, query: QueryId) -> bool {
        self.own[query]
    }

    /// Whether the term is known to name the caller, or something of theirs.
    pub(super) fn vouches(&self, term: &Term) -> bool {
        match term {
            Term::Caller(caller) => {
                (self.trust.session || caller.session.is_none()) && (self.trust.metadata || caller.metadata.is_none())
            }
            Term::Field(query, _) => self.own[*query],
            Term::Input(_) => self.inputs.contains(term),
            _ => false,
        }
    }

    pub(super) fn vouches_for_all(&self, pairing: &Pairing) -> bool {
        !pairing.options.is_empty() && pairing.terms().all(|it| self.vouches(it))
    }

    pub(super) fn is_limited(&self, query: &Query) -> bool {
        query.power == Power::Limited || query.power == Power::UnlessSignedIn && self.is_signed_in
    }

    fn accept(&mut self, term: &Term) {
        match term {
            Term::Field(query, _) => (self.own[*query], self.found[*query]) = (true, true),
            Term::Input(_) if !self.inputs.contains(term) => self.inputs.push(term.clone()),
            _ => {}
        }
    }

    fn equate(&mut self, known: &Term, other: &Term) {
        if self.vouches(known) {
            self.accept(other);
        } else if matches!((known, other), (Term::Input(_), Term::Field(..))) && is_capability(other.name()) {
            self.has_pass = true;
            self.accept(other);
        }
    }

    fn learn_from(&mut self, judge: &Judge, id: QueryId, query: &Query) {
        let readers = judge.table(id).map_or(&[][..], |it| &it.readers);
        let shows_strangers =
            judge.table(id).is_some_and(|table| match self.trust.published && table.has_row_security {
                true => table.open.contains(&(Actor::User, query.operation)),
                false => query.operation == Operation::Select && readers.contains(&Actor::User),
            });
        let is_policed = self.is_limited(query) && !shows_strangers;
        let Traits { has_pass, is_published, .. } = judge.traits[id];
        let drops_others = is_policed || query.filters.iter().any(|it| !it.is_list && self.vouches_for_all(it));
        self.own[id] |= is_policed
            || has_pass
            || query.operation == Operation::Insert && !query.is_upsert && query.filters.is_empty()
            || query.filters.iter().any(|it| self.vouches_for_all(it))
            || self.trust.published && is_published;
        if self.own[id] && self.found[id] {
            self.has_pass |= has_pass;
            self.is_signed_in |= is_policed && judge.table(id).is_some() && !readers.contains(&Actor::Visitor);
            for filter in &query.filters {
                // One row of the caller's says nothing of the list's other items.
                let is_partial = filter.is_list && drops_others && !filter.terms().any(|it| self.counted.contains(it));
                filter.terms().filter(|_| !is_partial).for_each(|term| self.accept(term));
            }
        }
    }
}
