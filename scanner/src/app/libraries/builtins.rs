//! The language's own functions, and those of Node.js and Deno that only compute.

use std::rc::Rc;

use super::setting;
use crate::app::breach::Place;
use crate::app::flow::{Chain, GLOBAL, Machine, Object, Term, Value, Ways};
use crate::app::sources::Site;

const COMPUTING: [&str; 14] = [
    "crypto",
    "path",
    "buffer",
    "util",
    "url",
    "std",
    "@std",
    "uuid",
    "nanoid",
    "slugify",
    "date-fns",
    "dayjs",
    "lodash",
    "lodash-es",
];

const ASSERTING: [&str; 3] = ["assert", "invariant", "tiny-invariant"];

pub(super) fn call(machine: &mut Machine, chain: &Chain, arguments: &[Value], site: Site) -> Option<Value> {
    if chain.is_from(&ASSERTING) {
        return assertion(machine, chain.last_name(), arguments);
    } else if &*chain.package != GLOBAL && !chain.is_from(&COMPUTING) {
        return None;
    }
    let first = arguments.first().cloned().unwrap_or(Value::Nothing);
    Some(match &chain.names()[..] {
        ["fetch" | "setTimeout" | "Promise" | "ReadableStream" | "queueMicrotask"] | ["EdgeRuntime", _] => return None,
        ["console", ..] => Value::Nothing,
        [name] if name.ends_with("Error") => Value::Present,
        ["Deno", "env", "get"] => first.text().map_or_else(Value::unknown, |name| setting(name)),
        ["Deno", "serve"] | ["serve"] => {
            let handler = first.field("handler").or(arguments.iter().find(|it| !matches!(it, Value::Object(_))));
            machine.served.push((handler.cloned().unwrap_or_else(Value::unknown), site));
            Value::Nothing
        }
        ["Promise", "resolve"] => first,
        ["Promise", "all"] => machine.promise(|machine| machine.each(&first, wait_for_all)),
        ["Promise", "allSettled" | "race" | "any"] => {
            let (_, results) = machine.aside(|machine| machine.each(&first, wait_for_all));
            Value::mixed(&[results])
        }
        ["Boolean"] => Value::test(machine.truth(&first)),
        ["Array", "isArray"] => machine.each(&first, |_, it| match it {
            Value::List(_) | Value::Many(_) => Value::Bool(true),
            Value::Nothing | Value::Object(_) | Value::Text(_) => Value::Bool(false),
            _ => Value::unknown(),
        }),
        ["Set"] if arguments.is_empty() => Value::list([]),
        ["RegExp"] if let Some(pattern) = first.text() => Value::Regex(pattern.clone()),
        ["JSON", "stringify"] => Value::Joined(Rc::new([first])),
        ["atob"] | ["Buffer", "from"] => decoded(machine, first),
        ["JSON", "parse"] if let Value::Joined(parts) = &first => parts.first().cloned().unwrap_or(Value::Nothing),
        ["JSON", "parse"] | ["URL" | "URLSearchParams" | "Headers"] => match first {
            Value::Url | Value::Term(_) | Value::Either(_) => first,
            _ => Value::mixed(arguments),
        },
        [
            "String" | "Number" | "BigInt" | "parseInt" | "decodeURIComponent" | "encodeURIComponent"
            | "structuredClone",
        ]
        | ["Number", "parseInt"]
        | ["Object", "freeze"]
        | ["Array", "from"]
        | ["Set"] => first,
        ["Object", "assign"] => Value::Object(Rc::new(arguments.iter().fold(Object::default(), Object::spread))),
        ["Object", part @ ("keys" | "values" | "entries")] => machine.each(&first, |_, it| listing(it, part)),
        ["Object", "fromEntries"] => from_entries(machine, &first),
        [.., "join"] if chain.package.contains("path") => {
            Value::joined(arguments.iter().flat_map(|it| [Value::Text("/".into()), it.clone()]).skip(1).collect())
        }
        [.., "omit"] => {
            let keys = arguments.iter().skip(1).flat_map(Value::items).filter_map(|it| it.constant());
            first.without(&keys.collect::<Vec<_>>())
        }
        _ => Value::mixed(&[chain.clone().value()]),
    })
}

fn assertion(machine: &mut Machine, name: &str, arguments: &[Value]) -> Option<Value> {
    let [holds, _] = match (name, arguments) {
        ("equal" | "strictEqual", [left, right, ..]) => machine.equal(left, right),
        ("" | "default" | "assert" | "strict" | "ok" | "invariant", [test, ..]) => machine.truth(test),
        _ => return None,
    };
    machine.refusals += 1;
    machine.ways = machine.ways.and(&holds);
    Some(Value::Nothing)
}

/// The claims of a token are the caller's own word, unless the platform has checked its signature.
pub(super) fn decoded(machine: &mut Machine, text: Value) -> Value {
    let is_token = matches!(text.term(), Term::Input(it) if it.place == Place::Header && &*it.path == "authorization");
    if is_token && machine.request.has_signed_token { machine.caller_or(Value::object([])) } else { text }
}

fn wait_for_all(machine: &mut Machine, promises: &Value) -> Value {
    match promises {
        Value::List(all) => Value::list(all.iter().map(|it| machine.wait(it)).collect::<Vec<_>>()),
        Value::Many(one) => Value::Many(Rc::new(machine.wait(one))),
        _ => promises.clone(),
    }
}

fn listing(object: &Value, part: &str) -> Value {
    match object {
        Value::Object(object) if object.rest.is_none() => {
            Value::list(object.fields.iter().map(|(key, value)| match part {
                "keys" => Value::Text(key.clone()),
                "values" => value.clone(),
                _ => Value::list([Value::Text(key.clone()), value.clone()]),
            }))
        }
        Value::Term(_) => object.clone(),
        _ => object.derived(),
    }
}

/// The request's own entries make it whole again, unless their keys were checked against a list.
fn from_entries(machine: &mut Machine, entries: &Value) -> Value {
    let (_, objects) = machine.aside(|machine| {
        machine.each(&entries.any_item(), |machine, entry| match entry {
            Value::Term(input @ Term::Input(_)) if !machine.is_listed(input) => entry.clone(),
            _ => entries.derived(),
        })
    });
    Value::either(objects.options().into_iter().map(|(_, object)| (Ways::always(), object))).settled()
}
