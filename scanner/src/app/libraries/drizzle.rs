//! Drizzle, which connects as the database's owner.

use super::DRIZZLE;
use super::orm::{batch, takes_role};
use super::variants::{MAX_CONDITIONS, Variants};
use crate::app::breach::Dialect;
use crate::app::flow::{Chain, Fact, Link, Machine, Power, Query, Subject, Value, pairing};
use crate::app::sources::Site;
use crate::app::syntax::Text;
use crate::database::model::Operation;

const PACKAGE: &str = "drizzle-orm";

pub(super) fn call(machine: &mut Machine, chain: &Chain, arguments: &[Value], site: Site) -> Option<Value> {
    if chain.is_from(&[PACKAGE]) && chain.last_name() == "drizzle" {
        return Some(Chain::of(DRIZZLE).called(arguments, site).value());
    } else if !chain.is_from(&[PACKAGE, DRIZZLE]) {
        return None;
    }
    let first = arguments.first().unwrap_or(&Value::Nothing);
    Some(match chain.names()[..] {
        ["", "transaction"] => {
            let client = Chain { links: chain.links[..1].to_vec(), ..chain.clone() };
            machine.call(first, &[client.value()], site)
        }
        ["", "execute"] => {
            if let Value::Chain(sql) = first
                && sql.links.iter().flat_map(Link::arguments).any(takes_role)
            {
                machine.assume(Fact::Impersonating);
            }
            Value::unknown()
        }
        ["", "batch"] => batch(machine, first),
        _ => chain.clone().value(),
    })
}

pub(super) fn is_query(chain: &Chain) -> bool {
    chain
        .names()
        .iter()
        .any(|it| matches!(*it, "from" | "values" | "set" | "delete" | "findFirst" | "findMany" | "$count"))
}

pub(super) fn run(machine: &mut Machine, chain: &Chain) -> Value {
    let site = chain.site_from(chain.links.iter().skip(1).find(|it| it.given.is_some()));
    let mut query = Query::new(Subject::Unknown, Operation::Select, Power::Full, site);
    let (mut table, mut conditions, mut written) = (Value::Nothing, Vec::new(), Value::Nothing);
    for (before, link) in chain.links.iter().zip(&chain.links[1..]) {
        let first = link.argument(0);
        match &*link.name {
            "select" => query.selected = first.as_object().fields.into_iter().map(|(key, _)| key).collect(),
            "from" => table = first,
            "insert" => (table, query.operation) = (first, Operation::Insert),
            "update" => (table, query.operation) = (first, Operation::Update),
            "delete" => (table, query.operation) = (first, Operation::Delete),
            "values" | "set" => written = first,
            "onConflictDoUpdate" => query.is_upsert = true,
            "where" => conditions.insert(0, first),
            "innerJoin" => conditions.push(link.argument(1)),
            "$count" => {
                table = first;
                conditions.push(link.argument(1));
            }
            "findFirst" | "findMany" => {
                let schema = chain.links[0].arguments().iter().find_map(|it| it.field("schema"));
                table = schema.map_or(Value::Nothing, |it| machine.get(it, &before.name, site));
                conditions.push(match first.field("where") {
                    Some(make @ Value::Closure(..)) => {
                        machine.call(make, &[table.clone(), Chain::of(PACKAGE).value()], site)
                    }
                    other => other.cloned().unwrap_or(Value::Nothing),
                });
            }
            _ => {}
        }
    }
    let made = if let Value::Chain(table) = &table { definition(table) } else { None };
    if let (Some(made), Value::Chain(table)) = (made, &table) {
        let columns = match made.argument(1) {
            make @ Value::Closure(..) => machine.call(&make, &[Chain::of(PACKAGE).value()], site),
            columns => columns,
        };
        query.fields = columns.as_object().fields.iter().map(|(key, it)| (key.clone(), column_name(key, it))).collect();
        let columns = query.fields.iter().map(|(_, column)| column.clone()).collect();
        let schema = table.link("pgSchema").and_then(|it| it.text(0)).unwrap_or("public".into());
        query.subject = Subject::Table(format!("{schema}.{}", made.text(0).unwrap_or_default()).into(), columns);
    }
    if let Some(Value::Chain(condition)) = conditions.first() {
        query.anchor = condition.links.last().map(|link| (Dialect::Drizzle, link.site));
    }
    let own = made.and_then(|it| it.text(0));
    let variants = conditions.iter().map(|it| filters(it, own.as_ref(), &mut { MAX_CONDITIONS }));
    variants.fold(Variants::of([]), Variants::and).run(machine, &query, &written, |outcome| match () {
        () if chain.link("findFirst").is_some() || chain.last_name() == "get" => outcome.one(),
        () if chain.link("$count").is_some() => outcome.either(Value::Count, Value::Number(0.0)),
        () => outcome.all(),
    })
}

/// The call that declares a table, if the chain is one or a column of one.
fn definition(chain: &Chain) -> Option<&Link> {
    chain
        .links
        .iter()
        .find(|link| link.text(0).is_some() && matches!(link.argument(1), Value::Object(_) | Value::Closure(..)))
}

fn column_name(key: &Text, column: &Value) -> Text {
    let Value::Chain(column) = column else { return key.clone() };
    column
        .links
        .iter()
        .find(|it| it.given.is_some() && &*it.name != "pgEnum")
        .and_then(|it| it.text(0))
        .unwrap_or(key.clone())
}

/// With its table's name before it, unless that is the query's own.
fn column(value: &Value, own: Option<&Text>) -> Option<Text> {
    let Value::Chain(chain) = value else { return None };
    let (table, key) = (definition(chain)?, &chain.links.last().filter(|it| it.given.is_none())?.name);
    let name = table.argument(1).field(key).map_or(key.clone(), |it| column_name(key, it));
    Some(if table.text(0).as_ref() == own { name } else { format!("{}.{name}", table.text(0)?).into() })
}

fn filters(condition: &Value, own: Option<&Text>, budget: &mut usize) -> Variants {
    Variants::each(condition, budget, |condition, budget| {
        let Value::Chain(chain) = condition else { return Variants::of([]) };
        let arguments = chain.links.last().map(Link::arguments).unwrap_or_default();
        let pair = |parts: &[Value]| {
            let name = parts.iter().find_map(|it| column(it, own))?;
            Some(pairing(
                &name,
                parts.iter().find(|it| column(it, own).is_none() && (parts.len() == 2 || it.text().is_none()))?,
            ))
        };
        match (chain.last_name(), arguments) {
            ("or", all) => Variants::any(all.iter().map(|it| filters(it, own, budget))),
            ("and", all) => all.iter().fold(Variants::of([]), |sum, it| sum.and(filters(it, own, budget))),
            (name @ ("eq" | "inArray" | "arrayContains"), both) => Variants::of(pair(both)).of_lists(name == "inArray"),
            ("sql", [Value::Joined(parts)]) => Variants::of(pair(parts)),
            ("exists", [subquery]) => Variants::of([pairing("", subquery)]),
            _ => Variants::of([]),
        }
    })
}
