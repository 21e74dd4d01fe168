//! Whether a query reaches rows that are not the caller's.

use super::standing::Trust;
use super::tables::{is_among, is_same_column, is_tenant_column};
use super::{Cause, Gap, Judge};
use crate::app::flow::{Fact, Pairing, QueryId, Term, Use, Way, Ways};
use crate::app::vocabulary::BOOKKEEPING;
use crate::database::model::Operation;
use crate::database::vocabulary::{LISTED, ON_SHOW, PROFILE, PUBLIC_FACE, ROLE, SECRET, USER_COLUMN, Words};
use crate::database::{Actor, Audience};

pub(super) const NO_SCHEMA: &str = "No migration or model declares the table. Do its rows have owners?";
pub(super) const HANDED_OUT: &str = "Is the id of a link or an invitation meant to be the way in?";
const PASS: Words = Words("link share invite invitation viewer guest");
/// A value of such a column names a row.
const KEY: Words = Words("id uuid slug email number reference ref username handle phone by owner");

impl Judge<'_> {
    /// `None` if the caller may do anything, or if row-level security decides.
    pub(super) fn actor(&self, id: QueryId, way: Way, trust: Trust) -> Option<Actor> {
        let standing = self.standing(way, trust);
        let is_impersonating = self.trace.shows(way, &Fact::Impersonating);
        let is_free = standing.is_trusted || is_impersonating || standing.is_limited(&self.trace.queries[id]);
        (!is_free).then(|| standing.actor())
    }

    /// The first value that a column may be given, and that is not shown to be the caller's.
    pub(super) fn unvouched<'p>(&self, pairing: &'p Pairing, way: Way, trust: Trust) -> Option<&'p Term> {
        let is_open = |(guard, term): &&(Ways, Term)| {
            let mut standings = guard.within(way).map(|way| self.standing(way, trust));
            standings.any(|it| !it.is_trusted && !it.vouches(term))
        };
        pairing.options.iter().filter(is_open).map(|(_, term)| term).min_by_key(|it| self.origin(it).is_none())
    }

    pub(super) fn is_scope(&self, id: QueryId, column: &str) -> bool {
        let is_known =
            self.table(id).is_some_and(|it| is_among(column, &it.user_columns) || is_among(column, &it.tenant_columns));
        let is_parent = self.table(id).is_some_and(|it| is_among(column, &it.parent_columns));
        column != "id" && (is_known || USER_COLUMN.occur_in(column) || is_tenant_column(column) && !is_parent)
    }

    fn is_key(&self, id: QueryId, column: &str) -> bool {
        self.is_scope(id, column)
            || KEY.end(column)
            || self.table(id).is_some_and(|it| is_among(column, &it.unique_columns))
    }

    /// Whether a lookup by the same value has found nothing.
    pub(super) fn is_absent(&self, id: QueryId, filter: &Pairing, way: Way) -> bool {
        self.trace.shown(way, false).any(|fact| {
            let Fact::Found(lookup) = fact else { return false };
            let is_same = |it: &Pairing| is_same_column(&it.column, &filter.column) && it.terms().eq(filter.terms());
            self.table(*lookup).map(|it| &it.name) == self.table(id).map(|it| &it.name)
                && self.trace.queries[*lookup].filters.iter().any(is_same)
        })
    }

    /// How the query comes to reach other people's rows, whatever the table holds.
    pub(super) fn reach(&self, id: QueryId, way: Way, trust: Trust) -> Option<Gap> {
        let (who, query) = (self.actor(id, way, trust)?, &self.trace.queries[id]);
        if self.standing(way, trust).owns(id) {
            return None;
        }
        let (mut gap, mut is_blurred) = (Gap::new(Cause::Unscoped, id, who), false);
        for filter in query.filters.iter().filter(|it| !it.options.is_empty()) {
            let term = self.unvouched(filter, way, trust).filter(|_| !self.is_absent(id, filter, way))?;
            let (is_scope, is_key) = (self.is_scope(id, &filter.column), self.is_key(id, &filter.column));
            match self.origin(term) {
                Some(input) if is_key && (gap.input.is_none() || is_scope) => {
                    let is_direct = matches!(term, Term::Input(_));
                    gap.cause = if is_scope && is_direct { Cause::Scope } else { Cause::Row };
                    gap.column = is_direct.then(|| filter.column.clone());
                    gap.input = Some(input);
                    gap = gap.doubting(
                        self.is_from_open_row(id, term),
                        "The row is found through one that anyone may see. Is that meant?",
                    );
                }
                None if is_key => is_blurred |= self.is_untraced(term) || is_scope && matches!(term, Term::Constant(_)),
                _ => {}
            }
        }
        if is_blurred && gap.input.is_none() {
            return None;
        }
        let is_handed_out = who == Actor::Visitor && gap.input.is_some() && self.shows_a_pass(way);
        Some(
            gap.doubting(is_handed_out, HANDED_OUT)
                .doubting(is_blurred, "Another filter's value could not be traced. Is it the caller's?"),
        )
    }

    /// Whether the request has named a link, an invitation or a guest, whose id only its holders know.
    pub(super) fn shows_a_pass(&self, way: Way) -> bool {
        let is_id = |name: &str| PASS.occur_in(name) && Words("id").end(name);
        self.trace.shown(way, true).any(|fact| match fact {
            Fact::Found(id) => {
                let is_pass = self.table(*id).is_some_and(|it| PASS.end(&it.name.name));
                self.trace.queries[*id].filters.iter().any(|it| it.has_input() && (is_pass || is_id(&it.column)))
            }
            Fact::Equal(Term::Input(_), field @ Term::Field(..))
            | Fact::Equal(field @ Term::Field(..), Term::Input(_)) => is_id(field.name()),
            _ => false,
        })
    }

    /// As a product's seller is, whom a buyer's request leads to.
    fn is_from_open_row(&self, id: QueryId, term: &Term) -> bool {
        let Term::Field(source, _) = term else { return false };
        self.table(*source).is_some_and(|table| {
            Some(&table.name) != self.table(id).map(|it| &it.name)
                && (table.audience == Audience::Public || !table.is_owned)
        })
    }

    pub(super) fn read_gap(&self, used: &Use, way: Way, trust: Trust) -> Option<Gap> {
        let (query, table) = (&self.trace.queries[used.query], self.table(used.query)?);
        let gap = Gap { shown: Some(used.site), ..self.reach(used.query, way, trust)? };
        let columns: Vec<&str> = match &*used.column {
            "" => query.selected.iter().map(|it| &**it).collect(),
            column => vec![column],
        };
        let are_all = |words: Words| !columns.is_empty() && columns.iter().all(|it| words.end(it));
        let is_secret = columns.iter().any(|it| SECRET.occur_in(it));
        let is_quiet = !used.is_shown && !is_secret;
        if table.audience == Audience::Public
            || table.open.contains(&(gap.who, Operation::Select))
            || are_all(Words("id count"))
            || is_quiet && (gap.input.is_none() || self.is_payment_webhook)
            || table.audience == Audience::Unclear
                && !table.is_owned
                && gap.cause == Cause::Unscoped
                && gap.who == Actor::User
        {
            return None;
        }
        let is_listing =
            |it: &Pairing| it.constant().is_some() && (ROLE.end(&it.column) || LISTED.occur_in(&it.column));
        let is_face = are_all(PUBLIC_FACE) && (PROFILE.end(&table.name.name) || gap.cause == Cause::Unscoped);
        let is_directory = gap.cause == Cause::Unscoped && query.filters.iter().any(is_listing);
        let is_state = |it: &Pairing| it.constant().is_some_and(|it| it == "true" || LISTED.occur_in(it));
        let is_put_up = ON_SHOW.end(&table.name.name) && query.filters.iter().any(is_state);
        let may_be_on_show =
            is_face || is_directory || is_put_up || are_all(Words("status")) || !table.audience.is_private();
        let is_record = BOOKKEEPING.end(&table.name.name) && !table.is_owned;
        Some(
            gap.doubting(table.columns.is_empty() && !table.is_owned, NO_SCHEMA)
                .doubting(is_quiet, "The rows go to another service or a library. Can the caller get at them there?")
                .doubting(may_be_on_show || is_record, "Are they meant to be seen?"),
        )
    }
}
