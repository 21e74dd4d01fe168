//! Decides, for each query of a trace, whether some way to it leaves a gap.
//!
//! `standing` works out what the caller has proved, and `rows`, `writes` and `files` whether that is enough.

mod files;
mod models;
mod rows;
mod standing;
mod tables;
mod traits;
mod writes;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

pub(super) use tables::{Tables, is_same_column};

use self::rows::HANDED_OUT;
use self::standing::{Standing, Trust};
use self::traits::Traits;
use super::entries::Entry;
use super::flow::{Fact, Input, Pairing, Power, QueryId, Run, Subject, Term, Trace, Way, Ways};
use super::sources::Site;
use super::syntax::Text;
use super::vocabulary::PAYMENT_PROVIDER;
use crate::database::model::Operation;
use crate::database::vocabulary::Words;
use crate::database::{Actor, Summaries, TableSummary};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Cause {
    /// The request picks a row.
    Row,
    /// The request picks a user or a tenant.
    Scope,
    /// Nothing limits the query.
    Unscoped,
    /// The request picks a file.
    Path,
    /// The request's fields are written, these among them.
    Fields(Vec<String>),
    /// Where `user_metadata` is read, and the path in it.
    Metadata(Site, Text),
    Session(Site),
    Unsigned,
}

#[derive(Clone, Debug)]
pub(super) struct Gap {
    pub(super) cause: Cause,
    pub(super) query: QueryId,
    pub(super) who: Actor,
    pub(super) input: Option<Rc<Input>>,
    pub(super) column: Option<Text>,
    /// Why it may be no hole, as a sentence.
    pub(super) doubt: Option<&'static str>,
    /// Where the rows that were read leave the code.
    pub(super) shown: Option<Site>,
}

pub(super) struct Judge<'a> {
    pub(super) trace: &'a Trace,
    pub(super) schema: Option<Summaries<'a>>,
    run: &'a Run,
    tables: Vec<Option<Rc<TableSummary>>>,
    traits: Vec<Traits>,
    is_payment_webhook: bool,
    standings: RefCell<HashMap<(Way, Trust), Rc<Standing>>>,
}

impl<'a> Judge<'a> {
    pub(super) fn new<'t: 'a>(entry: &Entry, run: &'a mut Run, tables: &mut Tables<'t>) -> Self {
        let resolved = run.trace.queries.iter_mut().map(|query| tables.resolve(&entry.app, query)).collect();
        let route = entry.route.as_deref().unwrap_or_default();
        let is_named = PAYMENT_PROVIDER.occur_in(route) && Words("webhook hook ipn").occur_in(route);
        let mut judge = Self {
            trace: &run.trace,
            schema: tables.schema(&entry.app),
            is_payment_webhook: run.trace.is_about_payment || is_named,
            run,
            tables: resolved,
            traits: Vec::new(),
            standings: RefCell::default(),
        };
        for id in 0..judge.trace.queries.len() {
            judge.traits.push(judge.traits_of(id));
        }
        judge
    }

    pub(super) fn table(&self, query: QueryId) -> Option<&TableSummary> {
        self.tables[query].as_deref()
    }

    fn standing(&self, way: Way, trust: Trust) -> Rc<Standing> {
        let mut known = self.standings.borrow_mut();
        known.entry((way, trust)).or_insert_with(|| Rc::new(Standing::of(self, way, trust))).clone()
    }

    pub(super) fn gaps(&self) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for (id, query) in self.trace.queries.iter().enumerate() {
            if query.context.is_in_gate || query.power == Power::Limited {
                continue;
            }
            let ways = &query.context.ways;
            if query.operation != Operation::Select || matches!(query.subject, Subject::Bucket(_)) {
                gaps.extend(self.worst(id, ways, &|way, trust| self.change_gap(id, way, trust)));
                gaps.extend(self.worst(id, ways, &|way, trust| self.field_gap(id, way, trust)));
                continue;
            }
            // A read does no harm until its rows go somewhere, so a check may come after it.
            let mut uses: Vec<_> = self.trace.uses.iter().filter(|it| it.query == id).collect();
            uses.dedup_by(|a, b| (&a.column, &a.ways, a.is_shown) == (&b.column, &b.ways, b.is_shown));
            let reads = uses.into_iter().filter_map(|used| {
                let check = |way, trust| self.read_gap(used, way, Trust { published: true, ..trust });
                self.worst(id, &ways.and(&used.ways), &check)
            });
            gaps.extend(reads.min_by_key(Gap::mildness));
        }
        gaps
    }

    fn worst(&self, id: QueryId, ways: &Ways, check: &dyn Fn(Way, Trust) -> Option<Gap>) -> Option<Gap> {
        let query = &self.trace.queries[id];
        let behind = |gate: &Ways| {
            let gaps: Vec<Gap> = ways.and(gate).iter().filter_map(|way| self.explain(way, check)).collect();
            // What a link opens to visitors, it opens to users too.
            let is_handed_out = gaps.iter().any(|it| it.doubt == Some(HANDED_OUT));
            gaps.into_iter().filter(|it| !is_handed_out || it.who == Actor::Visitor).min_by_key(Gap::mildness)
        };
        let mut gap = behind(&self.run.gate)?;
        let doubt = match () {
            () if query.power == Power::Unknown => "Does this client have the service key?",
            () if query.context.is_in_handler => "It runs after an error. Have the checks passed by then?",
            () if behind(&self.run.soft_gate).is_none_or(|it| it.doubt.is_some()) => {
                "A layout or the middleware has a check, but a crafted request may get round it."
            }
            () => return Some(gap),
        };
        gap.doubt.get_or_insert(doubt);
        Some(gap)
    }

    /// The gap in one way, put down to the weak check that was meant to close it, if there is one.
    fn explain(&self, way: Way, check: &dyn Fn(Way, Trust) -> Option<Gap>) -> Option<Gap> {
        let strict = check(way, Trust::default())?;
        let with = |session, metadata| check(way, Trust { session, metadata, ..Trust::default() });
        let mut gap = match (with(true, false), with(true, true)) {
            (None, _) => Gap { cause: Cause::Session(self.session(way)?), ..strict },
            (Some(gap), None) => Gap { cause: self.metadata(way, gap.query)?, ..gap },
            (_, Some(gap)) => gap,
        };
        if self.trace.shown(way, true).any(|it| matches!(it, Fact::Doubt(_))) {
            gap.doubt = Some("A call that looks like a check could not be followed. Does it stop this?");
        }
        let is_after_fault = self.trace.shows(way, &Fact::Fault);
        Some(gap.doubting(is_after_fault, "It gets there only if an error is caught. Can the caller cause one?"))
    }

    fn session(&self, way: Way) -> Option<Site> {
        let facts = self.trace.shown(way, true).chain(&self.trace.facts);
        facts.into_iter().find_map(|it| if let Fact::Session(site) = it { Some(*site) } else { None })
    }

    fn metadata(&self, way: Way, id: QueryId) -> Option<Cause> {
        let tested = self.trace.shown(way, true).flat_map(|fact| match fact {
            Fact::Rank(term) => vec![term],
            Fact::Equal(a, b) => vec![a, b],
            _ => Vec::new(),
        });
        let pairings = self.trace.queries[..=id].iter().rev().flat_map(|it| it.filters.iter().chain(&it.written));
        tested.chain(pairings.flat_map(Pairing::terms)).find_map(metadata_cause)
    }
}

pub(super) fn metadata_cause(term: &Term) -> Option<Cause> {
    let Term::Caller(caller) = term else { return None };
    Some(Cause::Metadata(caller.metadata?, caller.path.split_once('.').map_or("", |(_, key)| key).into()))
}

impl Gap {
    fn new(cause: Cause, query: QueryId, who: Actor) -> Self {
        Self { cause, query, who, input: None, column: None, doubt: None, shown: None }
    }

    fn doubting(mut self, is_doubtful: bool, doubt: &'static str) -> Self {
        self.doubt = self.doubt.or(is_doubtful.then_some(doubt));
        self
    }

    /// The worst gap has the least.
    pub(super) fn mildness(&self) -> (bool, Actor) {
        (self.doubt.is_some(), self.who)
    }
}
