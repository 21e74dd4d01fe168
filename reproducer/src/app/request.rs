//! Requests to an entry point, made of the values that its handler reads.

use fixseal_scanner::app::{Breach, EntryKind, Parameter, Place, RequestValue};
use fixseal_scanner::database::model::Name;
use serde_json::{Map, Value, json};
use url::Url;

use crate::bench::Bench;
use crate::error::Result;
use crate::vocabulary::Words;
use crate::world::Person;

/// Headers that the sandbox's callers set, or that say nothing about rows.
const OWN_HEADERS: Words = Words("authorization cookie content host origin referer agent forwarded accept");

/// What the source leaves open about a request.
#[derive(Clone, Copy)]
pub(super) struct Style {
    pub(super) as_form: bool,
    /// With guesses for the values that reach no column.
    pub(super) with_guesses: bool,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Request(Vec<(RequestValue, Value)>);

/// A request as a test makes it.
#[derive(Clone, PartialEq)]
pub(super) enum Call {
    Fetch { path: String, options: Map<String, Value> },
    Action { file: String, name: String, arguments: Vec<Value> },
}

impl Bench {
    /// The breach's own input is taken from the rows of `target`, and every other value from those of `rest`.
    pub(super) fn request(&self, breach: &Breach, [target, rest]: [Person; 2], style: Style) -> Result<Request> {
        let mut request = Request::default();
        for Parameter { value, reaches, is_written } in &breach.parameters {
            let person = if Some(value) == breach.input.as_ref() { target } else { rest };
            let known = match reaches {
                Some((table, column)) => self.value_for(table, column, person, *is_written)?,
                None => None,
            };
            let is_guessed = value.place == Place::Path
                || style.with_guesses && matches!(value.place, Place::Body | Place::Query | Place::Argument);
            let is_ours = value.place == Place::Header && OWN_HEADERS.occur_in(&value.name);
            let guess = || is_guessed.then(|| guess(&value.name, person));
            request.0.extend(known.or_else(guess).filter(|_| !is_ours).map(|it| (value.clone(), it)));
        }
        Ok(request)
    }

    /// What a write sends is new, so that it can be seen to land.
    pub(super) fn value_for(
        &self,
        table: &Name,
        column: &str,
        person: Person,
        is_written: bool,
    ) -> Result<Option<Value>> {
        let Some((row, _)) = self.own_row(table, person) else { return Ok(None) };
        let others =
            if is_written && self.is_plain(&row, column) { self.alternatives(&row, column)? } else { Vec::new() };
        Ok(others.first().map(String::as_str).or(row.get(column)).map(|text| self.typed(table, column, text)))
    }

    pub(super) fn typed(&self, table: &Name, column: &str, text: &str) -> Value {
        let parsed = || serde_json::from_str(text).ok();
        let typed = match self.catalogue.column(table, column).map(|it| (it.category, &*it.base)) {
            Some(('B' | 'N', _) | (_, "json" | "jsonb")) => parsed(),
            Some(('A', _)) => serde_json::from_str(&text.replace('{', "[").replace('}', "]")).ok(),
            _ => None,
        };
        typed.unwrap_or_else(|| json!(text))
    }
}

fn guess(name: &str, person: Person) -> Value {
    match () {
        () if Words("email").occur_in(name) => json!(person.email()),
        () if Words("id").end(name) => json!(person.id()),
        () if Words("url link").occur_in(name) => json!("https://edited.test/"),
        () if Words("page limit count amount quantity size price").occur_in(name) => json!(1),
        () => json!("edited"),
    }
}

impl Request {
    pub(super) fn with(mut self, value: RequestValue, given: Value) -> Self {
        self.0.retain(|(other, _)| *other != value);
        self.0.insert(0, (value, given));
        self
    }

    pub(super) fn call(&self, breach: &Breach, style: Style) -> Call {
        let entry = &breach.entry;
        if entry.kind == EntryKind::Action {
            let file = entry.file[entry.app.len()..].trim_start_matches('/').to_owned();
            let given = self.nested(Place::Argument);
            let count = given.keys().filter_map(|at| at.parse::<usize>().ok()).max().map_or(0, |last| last + 1);
            let argument = |at: usize| match given.get(&at.to_string()) {
                Some(Value::Object(fields)) if style.as_form => json!({ "$form": texts(fields) }),
                other => other.cloned().unwrap_or_default(),
            };
            return Call::Action { file, name: entry.name.clone(), arguments: (0..count).map(argument).collect() };
        }
        let mut options = Map::new();
        let body = self.nested(Place::Body);
        if entry.method != "GET" {
            options.insert("method".to_owned(), json!(entry.method));
            // A handler that parses a body throws without one.
            match style.as_form {
                _ if body.is_empty() && entry.method == "DELETE" => None,
                true => options.insert("form".to_owned(), texts(&body).into()),
                false => options.insert("json".to_owned(), body.into()),
            };
        }
        let mut headers = texts(&self.nested(Place::Header));
        let cookies: Vec<String> =
            self.nested(Place::Cookie).iter().map(|(name, it)| format!("{name}={}", text(it))).collect();
        headers.extend((!cookies.is_empty()).then(|| ("cookie".to_owned(), json!(cookies.join("; ")))));
        options.extend((!headers.is_empty()).then(|| ("headers".to_owned(), headers.into())));
        Call::Fetch { path: self.path(entry.route.as_deref().unwrap_or("/")), options }
    }

    fn path(&self, route: &str) -> String {
        let given = self.nested(Place::Path);
        // A handler may cut the id out of the whole path.
        let unnamed = self.0.iter().find(|(it, _)| it.place == Place::Path && it.name.is_empty()).map(|(_, it)| it);
        let part = |part: &str| match part.strip_prefix('[') {
            Some(name) => given.get(name.trim_matches(['[', ']', '.'])).or(unnamed).map_or("1".to_owned(), text),
            None => part.to_owned(),
        };
        let mut url = Url::parse("http://app.test").expect("it is a URL");
        url.path_segments_mut().expect("it has a host").extend(route.split('/').filter(|it| !it.is_empty()).map(part));
        for (name, value) in self.nested(Place::Query) {
            url.query_pairs_mut().append_pair(&name, &text(&value));
        }
        url[url::Position::BeforePath..].to_owned()
    }

    /// The values of one place, by the parts of their names. Where two clash, the earlier stays.
    fn nested(&self, place: Place) -> Map<String, Value> {
        let own = || self.0.iter().filter(|(it, _)| it.place == place && !it.name.is_empty());
        let mut all = Value::Object(Map::new());
        for (index, (RequestValue { name, .. }, value)) in own().enumerate() {
            // A value that is only looked into is no value of its own, unless it came first and so reaches a column.
            if own().skip(index + 1).any(|(it, _)| it.name.starts_with(&format!("{name}.")))
                && *value == json!("edited")
            {
                continue;
            }
            let slot = name.split('.').try_fold(&mut all, |outer, key| {
                if outer.is_null() {
                    *outer = json!({});
                }
                Some(outer.as_object_mut()?.entry(key).or_insert(Value::Null))
            });
            if let Some(slot) = slot.filter(|it| it.is_null()) {
                // The scanner does not tell a list from its items.
                *slot = if name.ends_with("ids") || name.ends_with("Ids") { json!([value]) } else { value.clone() };
            }
        }
        if let Value::Object(all) = all { all } else { Map::new() }
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) if items.len() == 1 => text(&items[0]),
        other => other.to_string(),
    }
}

fn texts(fields: &Map<String, Value>) -> Map<String, Value> {
    fields.iter().map(|(name, value)| (name.clone(), json!(text(value)))).collect()
}
