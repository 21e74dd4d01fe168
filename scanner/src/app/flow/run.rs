//! One request to one entry point, and the middleware and layouts before it.

use std::mem;

use super::{Chain, FUEL, Fact, Machine, Request, Term, Trace, Value, Ways};
use crate::app::breach::{EntryKind, Place};
use crate::app::entries::{Entry, Handler};
use crate::app::libraries::RESPONSE;
use crate::app::matcher;
use crate::app::sources::{ModuleId, Site};

const ACTION_ARGUMENTS: usize = 8;

pub(in crate::app) struct Run {
    pub(in crate::app) trace: Trace,
    /// What every request has had to show before the handler runs.
    pub(in crate::app) gate: Ways,
    /// The same, with the checks that a crafted request may be able to get round.
    pub(in crate::app) soft_gate: Ways,
}

impl Machine<'_> {
    pub(in crate::app) fn follow(&mut self, entry: &Entry, method: &'static str) -> Run {
        self.request = Request { method, has_signed_token: entry.has_signed_token, ..Request::default() };
        let handler = match &entry.handler {
            Handler::Value(value) => value.clone(),
            Handler::Inline(function) => Value::Closure(function.clone(), self.top_scope(entry.site.module)),
        };
        let first_scope = self.scopes.len();
        self.handle(&handler, &arguments(entry.kind, entry.site), entry.site);
        let (mut gate, mut soft_gate) = (Ways::always(), Ways::always());
        if !self.trace.queries.is_empty() {
            self.request.is_in_gate = true;
            let middleware = entry.middleware.as_ref().and_then(|path| self.sources.load(path));
            let passed = middleware.map_or_else(Ways::always, |module| self.middleware(module, entry));
            // An action can be posted to any page, and a page can be fetched without its layouts.
            (gate, soft_gate) = (if entry.kind == EntryKind::Action { gate } else { passed.clone() }, passed);
            for layout in &entry.layouts {
                let Some(module) = self.sources.load(layout) else { continue };
                let handler = self.export(module, "default").unwrap_or_else(Value::unknown);
                let site = Site::start_of(module);
                soft_gate = soft_gate.and(&self.handle(&handler, &arguments(EntryKind::Page, site), site).0);
            }
        }
        self.release(first_scope);
        Run { trace: mem::take(&mut self.trace), gate, soft_gate }
    }

    /// Leaves the top-level variables as they were, for the next request.
    fn handle(&mut self, handler: &Value, arguments: &[Value], site: Site) -> (Ways, Value) {
        let mut answer = Value::Nothing;
        self.fuel = FUEL;
        let end = self.arm(Ways::always(), |this| {
            let result = this.call(handler, arguments, site);
            answer = this.wait(&result);
            if !this.request.is_in_gate {
                this.output(&answer, true, site);
            }
        });
        (end.ways, answer)
    }

    /// The ways in which the middleware lets a request for this entry through.
    fn middleware(&mut self, module: ModuleId, entry: &Entry) -> Ways {
        let (path, site) = (matcher::sample(entry.route.as_deref().unwrap_or("/")), Site::start_of(module));
        let config = self.export(module, "config");
        match config.as_ref().and_then(|it| it.field("matcher")).map_or(Some(true), |it| self.regexes.covers(it, &path))
        {
            Some(true) => {}
            Some(false) => return Ways::always(),
            None => return self.fact(Fact::Doubt(site)),
        }
        let handler = ["middleware", "proxy", "default"].iter().find_map(|name| self.export(module, name));
        self.request.path = Some(path.into());
        let (ways, answer) = self.handle(&handler.unwrap_or_else(Value::unknown), &[Value::Request], site);
        self.request.path = None;
        let mut passed = Ways::never();
        for (guard, answer) in answer.options() {
            let shown = match answer.term() {
                _ if matches!(answer, Value::Response { passes: false }) => continue,
                Term::Doubt(site) => self.fact(Fact::Doubt(site)),
                _ => Ways::always(),
            };
            passed = passed.or(&ways.and(&guard).and(&shown));
        }
        passed
    }
}

fn arguments(kind: EntryKind, site: Site) -> Vec<Value> {
    let all = |place| Value::input(place, site);
    let response = Chain::of(RESPONSE).value();
    match kind {
        EntryKind::Route => vec![Value::Request, Value::object([("params", all(Place::Path))])],
        EntryKind::ApiPage => vec![Value::Request, response],
        EntryKind::EdgeFunction => vec![Value::Request],
        EntryKind::Page => vec![Value::object([("params", all(Place::Path)), ("searchParams", all(Place::Query))])],
        EntryKind::ServerProps => vec![Value::object([
            ("req", Value::Request),
            ("res", response),
            ("params", all(Place::Path)),
            ("query", all(Place::Query)),
        ])],
        EntryKind::Action => {
            (0..ACTION_ARGUMENTS).map(|at| Value::Term(Term::input(Place::Argument, &at.to_string(), site))).collect()
        }
    }
}
