//! Prisma, which connects as the database's owner.

use std::rc::Rc;

use super::PRISMA;
use super::orm::{batch, takes_role};
use super::variants::{MAX_CONDITIONS, Variants};
use crate::app::breach::Dialect;
use crate::app::flow::{Chain, Fact, Machine, Power, Query, Subject, Term, Value, Ways, pairing};
use crate::app::sources::Site;
use crate::database::model::Operation;

const MAX_NESTING: usize = 3;

pub(super) fn call(machine: &mut Machine, chain: &Chain, arguments: &[Value], site: Site) -> Option<Value> {
    if chain.last_name() == "PrismaClient" {
        return Some(Chain::of(PRISMA).value());
    } else if !chain.is_from(&[PRISMA]) {
        return None;
    }
    let (client, first) = (Chain::of(PRISMA).value(), arguments.first().unwrap_or(&Value::Nothing));
    Some(match chain.names()[..] {
        ["$extends"] => client,
        ["$transaction"] if matches!(first, Value::Closure(..)) => machine.call(first, &[client], site),
        ["$transaction"] => batch(machine, first),
        [_] if takes_role(first) => {
            machine.assume(Fact::Impersonating);
            Value::unknown()
        }
        [model, action] => {
            machine.promise(|machine| machine.each(first, |machine, it| run(machine, model, action, it, site)))
        }
        _ => Value::unknown(),
    })
}

fn run(machine: &mut Machine, model: &str, action: &str, given: &Value, site: Site) -> Value {
    let operation = match action {
        _ if action.starts_with("create") => Operation::Insert,
        _ if action.starts_with("update") || action == "upsert" => Operation::Update,
        _ if action.starts_with("delete") => Operation::Delete,
        _ => Operation::Select,
    };
    let mut query = Query::new(Subject::Model(model.into()), operation, Power::Full, site);
    let part = |name| given.field(name).cloned().unwrap_or(Value::Nothing);
    query.selected = part("select").as_object().fields.into_iter().map(|(key, _)| key).collect();
    query.anchor = part("where").as_object().site.map(|site| (Dialect::Prisma, site));
    let written = machine.each(&part(if action == "upsert" { "update" } else { "data" }), |_, it| with_keys(it));
    let variants = filters(&part("where"), "", &mut { MAX_CONDITIONS });
    let is_single = matches!(action, "update" | "upsert" | "delete") || action.starts_with("findUnique");
    let variants = if is_single { variants.filtered() } else { variants };
    let result = variants.run(machine, &query, &written, |outcome| match action {
        "findUnique" | "findFirst" => outcome.one(),
        "findMany" | "groupBy" => outcome.all(),
        "count" => outcome.either(Value::Count, Value::Number(0.0)),
        _ if action.ends_with("Many") => {
            outcome.either(Value::object([("count", Value::Count)]), Value::object([("count", Value::Number(0.0))]))
        }
        // The rest throw if there is no row.
        _ => Value::either([(outcome.found.clone(), outcome.row.clone())]),
    });
    machine.each(&result, |machine, row| with_relations(machine, row, given, MAX_NESTING, site))
}

/// A relation that was narrowed to the caller has rows only if the row is theirs.
fn with_relations(machine: &mut Machine, row: &Value, asked: &Value, levels: usize, site: Site) -> Value {
    let parts = ["include", "select"].into_iter().filter_map(|it| asked.field(it));
    let relations = parts.flat_map(|it| it.as_object().fields).filter(|(_, it)| matches!(it, Value::Object(_)));
    let mut changed = Vec::new();
    for (key, asked) in relations.filter(|_| levels > 0 && matches!(row, Value::Term(_))) {
        let related = machine.get(row, &key, site);
        let filters = asked.field("where").map(|it| filters(it, "", &mut { MAX_CONDITIONS }));
        let value = match filters.iter().flat_map(Variants::terms).find(|it| matches!(it, Term::Caller(_))) {
            Some(caller) => {
                let is_theirs = machine.fact(Fact::Equal(related.term(), caller.clone()));
                Value::either([(is_theirs, Value::Many(Rc::new(related))), (Ways::always(), Value::list([]))])
            }
            None => with_relations(machine, &related, &asked, levels - 1, site),
        };
        changed.extend((!matches!(value, Value::Term(_))).then_some((key, value)));
    }
    if changed.is_empty() {
        return row.clone();
    }
    let mut object = row.as_object();
    changed.into_iter().for_each(|(key, value)| object.set(key, value));
    Value::Object(Rc::new(object))
}

/// With `owner: { connect: { id } }` as `ownerId: id`.
fn with_keys(data: &Value) -> Value {
    let Value::Object(_) = data else { return data.clone() };
    let mut object = data.as_object();
    for (key, value) in &mut object.fields {
        if let Some(id) = value.field("connect").and_then(|it| it.field("id")).cloned() {
            (*key, *value) = (format!("{key}Id").into(), id);
        }
    }
    Value::Object(Rc::new(object))
}

/// `column` is the path of fields that leads to this part of a `where`.
fn filters(condition: &Value, column: &str, budget: &mut usize) -> Variants {
    Variants::each(condition, budget, |condition, budget| match condition {
        Value::Nothing => Variants::of([]),
        // Unlike `undefined`, it is a filter.
        Value::List(items) if items.is_empty() => Variants::of([pairing(column, &Value::unknown())]),
        Value::Object(object) => object.fields.iter().fold(Variants::of([]), |sum, (key, value)| {
            sum.and(match &**key {
                "OR" if matches!(value, Value::List(_)) => {
                    Variants::any(value.items().iter().map(|it| filters(it, column, budget)))
                }
                "AND" if matches!(value, Value::List(_)) => {
                    value.items().iter().fold(Variants::of([]), |sum, it| sum.and(filters(it, column, budget)))
                }
                "AND" | "OR" | "some" | "is" | "equals" | "in" | "has" => {
                    filters(value, column, budget).of_lists(&**key == "in")
                }
                "NOT" | "not" | "notIn" | "none" | "isNot" | "every" | "contains" | "startsWith" | "endsWith"
                | "mode" | "gt" | "gte" | "lt" | "lte" => Variants::of([]),
                // A compound key is named after its fields.
                _ if column.is_empty() || column.split('_').any(|it| it == &**key) => filters(value, key, budget),
                _ => filters(value, &format!("{column}.{key}"), budget),
            })
        }),
        _ => Variants::of([pairing(column, condition)]),
    })
}
