//! Adds facts and queries to the trace.

use std::rc::Rc;

use super::trace::Context;
use super::ways::MAX_FACTS;
use super::{Fact, Machine, Pairing, Power, Query, Term, Value, Ways};
use crate::app::sources::Site;
use crate::app::syntax::Text;
use crate::database::model::Operation;

const MAX_QUERIES: usize = 200;
/// Where a variable may keep the caller's id.
const ID_PATHS: [&[&str]; 6] =
    [&[], &["id"], &["userId"], &["user", "id"], &["data", "user", "id"], &["data", "claims", "sub"]];

/// What a query may give.
pub(in crate::app) struct Outcome {
    pub(in crate::app) found: Ways,
    pub(in crate::app) missing: Ways,
    pub(in crate::app) row: Value,
}

impl Outcome {
    pub(in crate::app) fn either(&self, found: Value, missing: Value) -> Value {
        Value::either([(self.found.clone(), found), (self.missing.clone(), missing)])
    }

    pub(in crate::app) fn one(&self) -> Value {
        self.either(self.row.clone(), Value::Nothing)
    }

    pub(in crate::app) fn rows(&self) -> Value {
        Value::Many(Rc::new(self.row.clone()))
    }

    pub(in crate::app) fn all(&self) -> Value {
        self.either(self.rows(), Value::list([]))
    }
}

impl Machine<'_> {
    pub(in crate::app) fn fact(&mut self, fact: Fact) -> Ways {
        self.showing(fact, true)
    }

    fn showing(&mut self, fact: Fact, holds: bool) -> Ways {
        let fact = if fact == Fact::SignedIn && self.request.is_in_gate { Fact::Admitted } else { fact };
        let at = self.trace.facts.iter().position(|it| *it == fact).unwrap_or(self.trace.facts.len());
        if self.is_loading {
            return Ways::always();
        } else if at == MAX_FACTS {
            self.trace.is_partial = true;
            return Ways::never();
        } else if at == self.trace.facts.len() {
            self.trace.facts.push(fact);
        }
        Ways::showing(at, holds)
    }

    pub(in crate::app) fn assume(&mut self, fact: Fact) {
        self.ways = self.fact(fact).and(&self.ways);
    }

    /// For a call that throws unless the fact holds.
    pub(in crate::app) fn insist(&mut self, fact: Fact) {
        self.refusals += 1;
        self.assume(fact);
    }

    pub(in crate::app) fn throw(&mut self) {
        self.refusals += usize::from(!self.is_loading);
        self.ways = Ways::never();
    }

    pub(in crate::app) fn is_listed(&self, term: &Term) -> bool {
        let listed = Fact::Listed(term.clone());
        self.ways.iter().all(|way| self.trace.shows(way, &listed))
    }

    /// The signed-in user, or this for a visitor.
    pub(in crate::app) fn caller_or(&mut self, otherwise: Value) -> Value {
        Value::either([(self.fact(Fact::SignedIn), Value::Term(Term::caller(None))), (Ways::always(), otherwise)])
    }

    pub(in crate::app) fn record(&mut self, mut query: Query) -> Outcome {
        let id = self.trace.queries.len();
        if self.is_loading || id == MAX_QUERIES {
            self.trace.is_partial |= !self.is_loading;
            let ways = Ways::when(self.is_loading);
            return Outcome { found: ways.clone(), missing: ways, row: Value::unknown() };
        }
        let named = self.frames.iter().skip(1).filter_map(|it| Some((it.call, self.callee_name(it.call)?)));
        query.context = Context {
            ways: self.ways.clone(),
            calls: named.collect(),
            caller_id: query.anchor.filter(|_| query.power != Power::Limited).and_then(|(_, at)| self.caller_id(at)),
            is_in_handler: self.handlers > 0,
            is_in_gate: self.request.is_in_gate,
        };
        // If a lookup by one value finds nothing, a later query by that value has nothing to reach.
        let is_lookup = query.power == Power::Full && query.operation == Operation::Select && query.filters.len() == 1;
        self.trace.queries.push(query);
        let missing = if is_lookup { self.showing(Fact::Found(id), false) } else { Ways::always() };
        Outcome { found: self.fact(Fact::Found(id)), missing, row: Value::Term(Term::Field(id, "".into())) }
    }

    /// As the call spells it. `None` for a callback, which its library calls.
    fn callee_name(&self, call: Site) -> Option<Text> {
        let text = self.sources.get(call.module).text.get(call.span.start as usize..call.span.end as usize)?;
        let text = text.trim_start_matches('<');
        let name = &text[..text.find(|it: char| !it.is_alphanumeric() && !"_$.".contains(it))?];
        (!name.is_empty() && text.len() < 400).then(|| name.into())
    }

    fn caller_id(&self, at: Site) -> Option<String> {
        let bindings = &self.sources.get(at.module).code.bindings;
        let scopes = self.frames.iter().flat_map(|frame| self.enclosing(frame.scope)).map(|it| &self.scopes[it]);
        let variables = scopes.filter(|it| it.module == at.module).flat_map(|it| &it.variables);
        let candidates = variables.filter_map(|(symbol, value)| {
            let binding = bindings.get(symbol).filter(|it| it.visible.contains_inclusive(at.span))?;
            let path = ID_PATHS.iter().find(|path| is_caller_id(value, path, at))?;
            Some(((path.len(), binding.visible.start), [&[&*binding.name], *path].concat().join(".")))
        });
        candidates.min().map(|(_, expression)| expression)
    }
}

fn is_caller_id(value: &Value, path: &[&str], site: Site) -> bool {
    match (value, path) {
        (Value::Either(options), _) => {
            let is_absent = |it: &Value| match it {
                Value::Object(_) => it.terms().is_empty(),
                _ => matches!(it, Value::Nothing | Value::Response { .. }),
            };
            let mut present = options.iter().filter(|(_, it)| !is_absent(it)).peekable();
            present.peek().is_some() && present.all(|(_, it)| is_caller_id(it, path, site))
        }
        (Value::Term(Term::Caller(caller)), []) => &*caller.path == "id" && caller.session.is_none(),
        (Value::Term(term @ Term::Caller(_)), [key, rest @ ..]) => {
            term.part(key, site).is_some_and(|it| is_caller_id(&Value::Term(it), rest, site))
        }
        (_, [key, rest @ ..]) => value.field(key).is_some_and(|it| is_caller_id(it, rest, site)),
        _ => false,
    }
}

/// A null matches no row and names nobody, so it is no option.
pub(in crate::app) fn pairing(column: &str, value: &Value) -> Pairing {
    let lists = value.options().into_iter().filter(|(_, it)| !matches!(it, Value::List(items) if items.is_empty()));
    let items = Value::either(lists.map(|(ways, it)| match it {
        Value::List(_) | Value::Many(_) => (ways, it.any_item()),
        _ => (ways, it),
    }));
    let options = items.options().into_iter().filter(|(_, it)| !matches!(it, Value::Nothing));
    Pairing { column: column.into(), options: options.map(|(ways, it)| (ways, it.term())).collect(), is_list: false }
}

impl Query {
    /// One of the objects that an insert or an update is given.
    pub(in crate::app) fn write(&mut self, row: &Value) {
        let object = row.as_object();
        self.written.extend(object.fields.iter().map(|(column, value)| pairing(column, value)));
        if let Some(Value::Term(Term::Input(input))) = object.rest {
            self.whole = Some(input);
        }
    }
}
