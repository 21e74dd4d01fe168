//! A gap as data for a reproducer, and as a path for a reader.

use std::collections::BTreeSet;

use super::wording;
use crate::app::breach::{Breach, EntryKind, EntryPoint, OwnerFilter, Parameter, Place, RequestValue};
use crate::app::entries::Entry;
use crate::app::flow::{Input, Pairing, Query, Subject, Term};
use crate::app::judge::{Cause, Gap, Judge, is_same_column};
use crate::app::sources::{Site, Sources};
use crate::app::syntax::Text;
use crate::database::model::{Name, Operation};
use crate::finding::FlowStep;

/// One request to one entry point.
pub(in crate::app) struct Case<'c, 'a> {
    pub(in crate::app) sources: &'c Sources<'a>,
    pub(in crate::app) entry: &'c Entry,
    pub(in crate::app) method: &'static str,
    pub(in crate::app) judge: &'c Judge<'c>,
}

pub(super) fn step(sources: &Sources, site: Site, note: String) -> FlowStep {
    let location = sources.location(site);
    FlowStep { file: location.file, line: location.line, note }
}

fn condition(filter: &Pairing) -> Option<(String, String)> {
    Some((filter.column.to_string(), filter.constant()?.to_owned()))
}

impl Case<'_, '_> {
    pub(super) fn query(&self, gap: &Gap) -> &Query {
        &self.judge.trace.queries[gap.query]
    }

    pub(super) fn file(&self) -> &str {
        &self.sources.get(self.entry.site.module).path
    }

    pub(super) fn request_value(&self, input: &Input) -> RequestValue {
        // In `pages/`, the parts of the path come among the query's values.
        let is_in_path = |route: &String| {
            [format!("[{}]", input.path), format!("...{}]", input.path)].iter().any(|it| route.contains(it))
        };
        let is_moved =
            input.place == Place::Query && self.entry.kind != EntryKind::Route && self.entry.kind != EntryKind::Page;
        let place =
            if is_moved && self.entry.route.as_ref().is_some_and(is_in_path) { Place::Path } else { input.place };
        RequestValue { place, name: input.path.to_string() }
    }

    pub(super) fn breach(&self, gap: &Gap) -> Breach {
        let (Entry { kind, app, name, route, .. }, query) = (self.entry, self.query(gap));
        let (file, method) = (self.file().to_owned(), self.method.to_owned());
        let is_storage = matches!(query.subject, Subject::Bucket(_));
        Breach {
            entry: EntryPoint { kind: *kind, app: app.clone(), file, name: name.clone(), route: route.clone(), method },
            who: gap.who,
            database: self.judge.schema.map(|it| it.root().to_owned()),
            table: self.judge.table(gap.query).map(|it| it.name.clone()).or(is_storage.then(Name::storage_objects)),
            bucket: if let Subject::Bucket(Some(name)) = &query.subject { Some(name.to_string()) } else { None },
            function: if let Subject::Function(name) = &query.subject { Some(name.to_string()) } else { None },
            operation: query.operation,
            input: gap.input.as_ref().map(|it| self.request_value(it)),
            column: gap.column.as_ref().map(ToString::to_string),
            protected_columns: if let Cause::Fields(columns) = &gap.cause { columns.clone() } else { Vec::new() },
            metadata_key: if let Cause::Metadata(_, key) = &gap.cause { Some(key.to_string()) } else { None },
            owner_filter: self.owner_filter(gap),
            parameters: self.parameters(gap),
            conditions: query.filters.iter().flat_map(condition).collect(),
            touches: self.touches(),
        }
    }

    /// The gap's own query comes first.
    fn parameters(&self, gap: &Gap) -> Vec<Parameter> {
        let trace = self.judge.trace;
        let mut all = Vec::new();
        for id in [gap.query].into_iter().chain(0..trace.queries.len()) {
            let (query, table) = (&trace.queries[id], self.judge.table(id));
            let filters = query.filters.iter().map(|it| (it, false));
            for (pairing, is_written) in filters.chain(query.written.iter().map(|it| (it, true))) {
                let column = table.and_then(|it| it.columns.iter().find(|it| is_same_column(it, &pairing.column)));
                let reaches = table.zip(column).map(|(table, column)| (table.name.clone(), column.clone()));
                let inputs = pairing.terms().filter_map(|it| if let Term::Input(it) = it { Some(it) } else { None });
                all.extend(inputs.map(|it| (it, reaches.clone(), is_written)));
            }
        }
        all.sort_by_key(|(_, reaches, _)| reaches.is_none());
        all.extend(trace.inputs.iter().map(|it| (it, None, false)));
        let mut parameters: Vec<Parameter> = Vec::new();
        for (input, reaches, is_written) in all {
            let value = self.request_value(input);
            if parameters.iter().all(|it| it.value != value) {
                parameters.push(Parameter { value, reaches, is_written });
            }
        }
        parameters
    }

    fn touches(&self) -> Vec<Name> {
        let mut names = BTreeSet::new();
        for (id, query) in self.judge.trace.queries.iter().enumerate() {
            names.extend(self.judge.table(id).map(|it| it.name.clone()));
            names.extend(if let Subject::Function(name) = &query.subject { Some(Name::parse(name)) } else { None });
        }
        names.into_iter().collect()
    }

    /// Not for a table whose rows a tenant shares, where it would lock the other members out.
    pub(super) fn owner_filter(&self, gap: &Gap) -> Option<OwnerFilter> {
        let (query, table) = (self.query(gap), self.judge.table(gap.query)?);
        let fits = matches!(gap.cause, Cause::Row | Cause::Scope) && query.operation != Operation::Insert;
        let (dialect, site) = query.anchor.filter(|_| fits && table.tenant_columns.is_empty())?;
        let (location, caller_id) = (self.sources.location(site), query.context.caller_id.clone());
        let column = table.owner.clone()?;
        let field = query.fields.iter().find(|(_, it)| is_same_column(it, &column));
        let field = field.map_or_else(|| column.clone(), |(field, _)| field.to_string());
        Some(OwnerFilter { dialect, location, column, field, caller_id })
    }

    pub(super) fn start(&self) -> FlowStep {
        step(self.sources, self.entry.site, format!("A request reaches {}", wording::entry(self)))
    }

    pub(super) fn flow(&self, gap: &Gap) -> Vec<FlowStep> {
        let query = self.query(gap);
        let mut steps = Vec::new();
        match &gap.cause {
            Cause::Session(site) => steps.push((*site, "`getSession()` reads the user from the cookie".to_owned())),
            Cause::Metadata(site, _) => steps.push((*site, "`user_metadata` is read".to_owned())),
            _ => {}
        }
        let calls = &query.context.calls;
        let call = |(site, name): &(Site, Text)| (*site, format!("`{name}` is called"));
        // The value goes before the first call that follows it in its file.
        let is_after = |(site, _): &(Site, Text), input: &Input| {
            site.module == input.site.module && site.span.end >= input.site.span.end
        };
        let within = gap.input.as_ref().map_or(0, |input| {
            calls.iter().position(|it| is_after(it, input)).unwrap_or(if query.site.module == input.site.module {
                calls.len()
            } else {
                0
            })
        });
        steps.extend(calls[..within].iter().map(call));
        let chosen = |input: &Input| format!("The caller chooses {}", wording::value(&self.request_value(input)));
        steps.extend(gap.input.iter().map(|input| (input.site, chosen(input))));
        steps.extend(calls[within..].iter().map(call));
        steps.push((query.site, wording::action(self, gap)));
        steps.extend(
            gap.shown.filter(|it| *it != self.entry.site).map(|site| (site, "The rows are passed on".to_owned())),
        );
        [self.start()].into_iter().chain(steps.into_iter().map(|(site, note)| step(self.sources, site, note))).collect()
    }
}
