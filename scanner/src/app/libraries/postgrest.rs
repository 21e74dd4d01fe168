//! Supabase's query builder.

use std::rc::Rc;

use super::supabase::power;
use super::variants::Variants;
use crate::app::breach::Dialect;
use crate::app::flow::{Chain, Fact, Link, Machine, Outcome, Pairing, Query, Subject, Term, Value, Ways, pairing};
use crate::app::sources::Site;
use crate::app::syntax::{Span, Text};
use crate::database::model::Operation;
use crate::database::vocabulary::{HIDDEN, SHOWN};

pub(super) fn is_query(chain: &Chain) -> bool {
    matches!(chain.names().strip_prefix(&["schema"]).unwrap_or(&chain.names()), ["from", _, ..] | ["rpc", ..])
}

pub(super) fn run(machine: &mut Machine, chain: &Chain) -> Value {
    let is_write = |link: &&Link| matches!(&*link.name, "insert" | "upsert" | "update");
    let written = chain.links.iter().find(is_write).map_or(Value::Nothing, |link| link.argument(0));
    let mut query = query(chain);
    let selection = chain.link("select").and_then(|it| it.text(0));
    let narrowing: Vec<Pairing> =
        query.filters.extract_if(.., |it| selection.as_ref().is_some_and(|list| is_outer(&it.column, list))).collect();
    let result = Variants::of([]).run(machine, &query, &written, |outcome| answer(chain, outcome));
    narrowing.iter().fold(result, |result, filter| {
        let path: Vec<&str> = ["data"].into_iter().chain(filter.column.split('.')).collect();
        match filter.terms().find(|it| matches!(it, Term::Caller(_))) {
            Some(caller) => narrowed(machine, &result, &path[..path.len() - 1], caller, query.site),
            None => result,
        }
    })
}

/// Without `!inner`, a filter on an embedded table picks among its rows, and keeps every row of the query's own.
fn is_outer(column: &str, selection: &str) -> bool {
    let is_inner = |table: &str| {
        let heads = selection.split('(').filter_map(|it| it.rsplit([',', ')']).next());
        heads.filter(|it| it.contains("!inner")).any(|it| it.split([':', '!']).any(|it| it.trim() == table))
    };
    !column.rsplit('.').skip(1).all(is_inner)
}

/// The value, with what `path` leads to there only if it is the caller's.
fn narrowed(machine: &mut Machine, value: &Value, path: &[&str], caller: &Term, site: Site) -> Value {
    machine.each(value, |machine, value| match (value, path) {
        (Value::Many(row), _) => Value::Many(Rc::new(narrowed(machine, row, path, caller, site))),
        (Value::Term(rows), []) => {
            let is_theirs = machine.fact(Fact::Equal(rows.clone(), caller.clone()));
            Value::either([(is_theirs, value.clone()), (Ways::always(), Value::Nothing)])
        }
        (Value::Term(_) | Value::Object(_), [key, rest @ ..]) => {
            let (mut object, inner) = (value.as_object(), machine.get(value, key, site));
            object.set((*key).into(), machine.aside(|machine| narrowed(machine, &inner, rest, caller, site)).1);
            Value::Object(Rc::new(object))
        }
        _ => value.clone(),
    })
}

fn query(chain: &Chain) -> Query {
    let start = chain.links.iter().find(|link| matches!(&*link.name, "from" | "rpc"));
    let site = chain.site_from(start);
    let mut query = Query::new(Subject::Unknown, Operation::Select, power(chain), site);
    let named = |link: &Link| -> Option<Text> {
        let schema = chain.link("schema").and_then(|it| it.text(0));
        Some(format!("{}.{}", schema.as_deref().unwrap_or("public"), link.text(0)?).into())
    };
    for link in &chain.links {
        let (count, column) = (query.filters.len(), link.text(0).unwrap_or_default());
        match &*link.name {
            "from" => query.subject = named(link).map_or(Subject::Unknown, |name| Subject::Table(name, Vec::new())),
            "rpc" => {
                query.subject = named(link).map_or(Subject::Unknown, Subject::Function);
                query.filters.extend(fields(&link.argument(1)));
                continue;
            }
            "select" => query.selected = selected(&column),
            "insert" | "upsert" => (query.operation, query.is_upsert) = (Operation::Insert, &*link.name == "upsert"),
            "update" => query.operation = Operation::Update,
            "delete" => query.operation = Operation::Delete,
            name @ ("eq" | "in" | "contains" | "overlaps") => {
                query.filters.push(pairing(&column, &link.argument(1)).of_list(name == "in"));
            }
            // As in `published_at` is not null, or `status` is not `draft`.
            "not" | "lt" | "lte" if SHOWN.occur_in(&column) => query.filters.push(published(&column)),
            "neq" if link.text(1).is_some_and(|it| HIDDEN.occur_in(&it)) => query.filters.push(published(&column)),
            "ilike" | "like" if !matches!(link.argument(1), Value::Joined(_)) => {
                query.filters.push(pairing(&column, &link.argument(1)));
            }
            "filter" if link.text(1).is_some_and(|it| matches!(&*it, "eq" | "in")) => {
                query.filters.push(pairing(&column, &link.argument(2)));
            }
            "match" => query.filters.extend(fields(&link.argument(0))),
            "or" => query.filters.extend(alternatives(&link.argument(0))),
            _ => {}
        }
        if query.filters.len() > count {
            query.anchor = Some((Dialect::Supabase, Site { span: Span::empty(link.site.span.end), ..link.site }));
        }
    }
    query
}

fn published(column: &str) -> Pairing {
    pairing(column, &Value::Text("published".into()))
}

fn fields(object: &Value) -> Vec<Pairing> {
    object.as_object().fields.iter().map(|(column, value)| pairing(column, value)).collect()
}

/// The tests of equality in a text such as `sender.eq.${id},receiver.eq.${id}`.
fn alternatives(filter: &Value) -> Vec<Pairing> {
    let Value::Joined(parts) = filter else { return Vec::new() };
    let test = |pair: &[Value]| {
        let before = pair[0].text()?.trim_end_matches(['(', '{', '"']);
        let column = [".eq.", ".in.", ".cs."].iter().find_map(|it| before.strip_suffix(it))?;
        Some(pairing(column.rsplit([',', '(']).next()?, &pair[1]))
    };
    let (mut groups, mut depth): (Vec<Vec<Pairing>>, i32) = (vec![Vec::new()], 0);
    for pair in parts.windows(2) {
        for letter in pair[0].text().into_iter().flat_map(|it| it.chars()) {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            groups.extend((letter == ',' && depth == 0).then(Vec::new));
        }
        groups.last_mut().into_iter().for_each(|group| group.extend(test(pair)));
    }
    // One that the request alone decides opens rows whatever the others say.
    let is_chosen = |group: &&Vec<Pairing>| {
        !group.is_empty() && group.iter().flat_map(Pairing::terms).all(|it| matches!(it, Term::Input(_)))
    };
    let tests = groups.iter().find(is_chosen).cloned().unwrap_or_else(|| groups.concat());
    match filter.terms().into_iter().find(|it| matches!(it, Term::Caller(_))) {
        Some(caller) if tests.is_empty() => vec![pairing("", &Value::Term(caller))],
        _ => tests,
    }
}

/// Empty if it takes all columns, or embeds other rows.
fn selected(list: &str) -> Vec<Text> {
    let name = |it: &str| it.rsplit(':').next().unwrap_or(it).trim().into();
    if list.contains(['*', '(']) {
        Vec::new()
    } else {
        list.split(',').filter(|it| !it.trim().is_empty()).map(name).collect()
    }
}

fn answer(chain: &Chain, outcome: &Outcome) -> Value {
    let has = |name| chain.link(name).is_some();
    let answer = |data, count, error| Value::object([("data", data), ("count", count), ("error", error)]);
    let (found, empty) = match () {
        () if has("single") => (outcome.row.clone(), None),
        () if has("maybeSingle") || has("rpc") => (outcome.row.clone(), Some(Value::Nothing)),
        () => (outcome.rows(), Some(Value::list([]))),
    };
    let mut options = vec![(outcome.found.clone(), answer(found, Value::Count, Value::Nothing))];
    options.extend(empty.map(|data| (outcome.missing.clone(), answer(data, Value::Number(0.0), Value::Nothing))));
    if !has("throwOnError") {
        options.push((outcome.missing.clone(), answer(Value::Nothing, Value::Nothing, Value::Present)));
    }
    Value::either(options)
}
