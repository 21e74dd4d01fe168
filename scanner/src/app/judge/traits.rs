//! What a query's own filters say, whichever way leads to it.

use std::rc::Rc;

use super::Judge;
use super::tables::is_among;
use crate::app::flow::{Input, Pairing, QueryId, Subject, Term};
use crate::app::vocabulary::{CAPABILITY, is_ordinary_role};
use crate::database::model::Operation;
use crate::database::vocabulary::{ADMIN, ELEVATED, HIDDEN, ROLE, SHOWN, Words};

pub(super) struct Traits {
    /// The request value that picks its rows, directly or through other queries.
    pub(super) origin: Option<Rc<Input>>,
    /// A value that could not be traced picks its rows.
    pub(super) is_untraced: bool,
    /// A token or a code from the request picks its rows.
    pub(super) has_pass: bool,
    /// It asks only for rows that are marked as shown.
    pub(super) is_published: bool,
    pub(super) asks_for_rank: bool,
    pub(super) is_within_tenant: bool,
}

pub(super) fn is_capability(column: &str) -> bool {
    CAPABILITY.occur_in(column) && !Words("zip postal country area currency language product status").occur_in(column)
        || Words("share").occur_in(column)
}

impl Judge<'_> {
    /// The queries before it must have theirs.
    pub(super) fn traits_of(&self, id: QueryId) -> Traits {
        let filters = &self.trace.queries[id].filters;
        let is_pass = |it: &Pairing| is_capability(&it.column) && it.has_input();
        Traits {
            origin: filters.iter().flat_map(Pairing::terms).find_map(|it| self.origin(it)),
            is_untraced: filters.iter().flat_map(Pairing::terms).any(|it| self.is_untraced(it)),
            has_pass: filters.iter().any(is_pass),
            is_published: filters.iter().any(|it| self.picks_published(id, it)),
            asks_for_rank: self.asks_for_rank(id),
            is_within_tenant: self.is_within_tenant(id),
        }
    }

    pub(super) fn origin(&self, term: &Term) -> Option<Rc<Input>> {
        match term {
            Term::Input(input) => Some(input.clone()),
            Term::Field(query, _) => self.traits.get(*query)?.origin.clone(),
            _ => None,
        }
    }

    pub(super) fn is_untraced(&self, term: &Term) -> bool {
        match term {
            Term::Field(query, _) => self.traits.get(*query).is_some_and(|it| it.is_untraced),
            _ => matches!(term, Term::Other | Term::Doubt(_) | Term::Setting(_)),
        }
    }

    /// Whether a row from the query is itself a rank, as one of `admins` is, or one whose `role` is `admin`.
    fn asks_for_rank(&self, id: QueryId) -> bool {
        let query = &self.trace.queries[id];
        let is_rank = |it: &Pairing| {
            it.constant().is_some_and(|value| match value {
                "true" => ELEVATED.end(&it.column),
                _ => ADMIN.occur_in(value) || ROLE.occur_in(&it.column) && !is_ordinary_role(value),
            })
        };
        let is_named = match &query.subject {
            Subject::Function(name) => ADMIN.occur_in(name) || Words("staff moderator").occur_in(name),
            _ => self
                .table(id)
                .is_some_and(|it| ADMIN.occur_in(&it.name.name) || Words("staff moderator").end(&it.name.name)),
        };
        query.operation == Operation::Select && (is_named || query.filters.iter().any(is_rank))
    }

    /// Whether a role that the query finds holds only for a tenant, or for a row that the request picks.
    fn is_within_tenant(&self, id: QueryId) -> bool {
        let users = self.table(id).map_or(&[][..], |it| &it.user_columns);
        let is_chosen = |it: &Pairing| {
            !is_among(&it.column, users) && !is_capability(&it.column) && it.terms().any(|it| self.origin(it).is_some())
        };
        self.table(id).is_some_and(|it| it.is_tenant_membership) || self.trace.queries[id].filters.iter().any(is_chosen)
    }

    fn picks_published(&self, id: QueryId, filter: &Pairing) -> bool {
        let (Some(value), column) = (filter.constant(), &*filter.column) else { return false };
        let published = self.table(id).map_or(&[][..], |it| &it.published);
        published
            .iter()
            .any(|it| it.column == column && it.value.as_deref().is_some_and(|known| (known == value) == it.equal))
            || SHOWN.occur_in(value)
            || value == "true" && (SHOWN.occur_in(column) || Words("share").occur_in(column))
            || value == "false" && HIDDEN.occur_in(column)
    }
}
