//! Schemas, which pick the fields of a request and leave their values the caller's.

use std::rc::Rc;

use crate::app::flow::{Chain, Fact, Input, Machine, Object, Term, Value, Ways};
use crate::app::sources::Site;

const PACKAGES: [&str; 8] = ["zod", "zod-form-data", "drizzle-zod", "valibot", "yup", "joi", "superstruct", "@t3-oss"];
/// These let unknown fields through.
const LOOSE: [&str; 7] = ["passthrough", "looseObject", "loose", "catchall", "record", "any", "unknown"];
const SCALAR: [&str; 3] = ["string", "number", "boolean"];
const MAX_NESTING: usize = 3;

pub(super) fn call(machine: &mut Machine, chain: &Chain, arguments: &[Value], site: Site) -> Option<Value> {
    if !chain.is_from(&PACKAGES) {
        return None;
    }
    let own = chain.clone().value();
    let (schema, value) = match arguments {
        [schema @ Value::Chain(_), value, ..] => (schema, value),
        [value, ..] => (&own, value),
        [] => return Some(own),
    };
    // A strict schema vouches for the keys of what it was given, too.
    let is_strict = matches!(schema, Value::Chain(it) if it.link("strict").or(it.link("strictObject")).is_some());
    let passing = |machine: &mut Machine| match value {
        Value::Term(body @ Term::Input(_)) if is_strict => machine.fact(Fact::Listed(body.clone())),
        _ => Ways::always(),
    };
    Some(match chain.last_name() {
        "parse" | "parseAsync" | "validate" | "validateSync" | "validateAsync" | "cast" => {
            machine.ways = passing(machine).and(&machine.ways);
            vet(machine, schema, value, site)
        }
        "safeParse" | "safeParseAsync" => {
            let data = vet(machine, schema, value, site);
            let passed = Value::object([("success", Value::Bool(true)), ("data", data.clone()), ("output", data)]);
            let failed = Value::object([("success", Value::Bool(false)), ("error", Value::Present)]);
            Value::either([(passing(machine), passed), (Ways::always(), failed)])
        }
        _ => own,
    })
}

pub(super) fn vet(machine: &mut Machine, schema: &Value, value: &Value, site: Site) -> Value {
    vet_within(machine, schema, value, site, MAX_NESTING)
}

fn vet_within(machine: &mut Machine, schema: &Value, value: &Value, site: Site, levels: usize) -> Value {
    let chain = if let Value::Chain(chain) = schema { Some(chain) } else { None };
    if chain.is_some_and(|it| it.names().iter().any(|name| LOOSE.contains(name) || SCALAR.contains(name))) {
        return value.clone();
    }
    let shape = chain.filter(|_| levels > 0).and_then(|it| shape(it));
    machine.each(value, |machine, value| match (&shape, value) {
        (Some(shape), _) => {
            let fields = shape.fields.iter().map(|(key, schema)| {
                let field = machine.get(value, key, site);
                (key.clone(), vet_within(machine, schema, &field, site, levels - 1))
            });
            Value::Object(Rc::new(Object { fields: fields.collect(), ..Object::default() }))
        }
        (None, Value::Term(Term::Input(input))) => {
            Value::Term(Term::Input(Rc::new(Input { is_vetted: true, ..Input::clone(input) })))
        }
        (None, Value::Object(object)) if let Some(rest) = &object.rest => {
            let rest = Some(vet_within(machine, schema, rest, site, 0));
            Value::Object(Rc::new(Object { rest, ..Object::clone(object) }))
        }
        _ => value.clone(),
    })
}

/// The fields of an object's schema, if they can be told.
fn shape(schema: &Chain) -> Option<Object> {
    let mut shape: Option<Object> = None;
    for link in &schema.links {
        let given = link.argument(0);
        match &*link.name {
            "object" | "strictObject" => shape = Some(given.as_object()),
            "extend" => shape = Some(shape?.spread(&given)),
            name @ ("pick" | "omit") => {
                shape.as_mut()?.fields.retain(|(key, _)| given.field(key).is_some() == (name == "pick"))
            }
            "merge" | "and" | "or" | "transform" | "array" | "pipe" | "shape" => return None,
            _ => {}
        }
    }
    shape.filter(|it| it.rest.is_none())
}
