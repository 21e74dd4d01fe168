//! The methods of requests, strings and regular expressions.

use super::compare::decided;
use super::{Fact, Machine, Term, Value, Ways};
use crate::app::breach::Place;
use crate::app::libraries;
use crate::app::sources::Site;

/// What these give still names the same thing.
const KEEPING: [&str; 26] = [
    "trim",
    "trimStart",
    "trimEnd",
    "toString",
    "toLowerCase",
    "toUpperCase",
    "normalize",
    "valueOf",
    "replace",
    "replaceAll",
    "split",
    "slice",
    "substring",
    "substr",
    "sort",
    "toSorted",
    "reverse",
    "flat",
    "values",
    "entries",
    "clone",
    "json",
    "text",
    "formData",
    "arrayBuffer",
    "join",
];

impl Machine<'_> {
    pub(super) fn method(&mut self, receiver: &Value, name: &str, arguments: &[Value], site: Site) -> Value {
        let first = arguments.first().unwrap_or(&Value::Nothing);
        match (receiver, name) {
            (Value::Nothing, _) => Value::Nothing,
            (Value::Object(object), _) if object.get(name).is_none() && object.rest.is_some() => {
                let rest = object.rest.clone().unwrap_or(Value::Nothing);
                let call = |this: &mut Self| this.each(&rest, |this, it| this.method(it, name, arguments, site));
                self.step(call).unwrap_or_else(Value::unknown)
            }
            (Value::Object(object), _) if object.get(name).is_some() => {
                let callee = self.get(receiver, name, site);
                self.call_on(&callee, receiver, arguments, site)
            }
            (_, "then" | "catch" | "finally") => self.continuation(receiver, name, arguments, site),
            (Value::Module(_), _) => {
                let callee = self.get(receiver, name, site);
                self.call(&callee, arguments, site)
            }
            (Value::Chain(chain), _) => libraries::call(self, chain.member(name, site).called(arguments, site), site),
            (Value::Closure(..), "bind") => receiver.clone(),
            (Value::Closure(..), "call") => self.call_on(receiver, first, arguments.get(1..).unwrap_or_default(), site),
            (Value::Closure(..), "apply") => {
                self.call_on(receiver, first, &arguments.get(1).map(Value::items).unwrap_or_default(), site)
            }
            (Value::Request | Value::Url | Value::Response { .. }, "clone" | "toString") => receiver.clone(),
            (Value::Request, _) => Value::input(Place::Body, site),
            (Value::Url, _) if self.request.path.is_some() => self.blur_route(site),
            (Value::Url, _) => Value::input(Place::Path, site),
            (Value::Term(Term::Input(_)), "get" | "getAll") => match first {
                Value::Text(key) => self.get(receiver, key, site),
                _ => receiver.clone(),
            },
            (Value::Term(headers @ Term::Input(input)), "set") if input.place == Place::Header => {
                // The handler will read this header, and get what the middleware put there.
                if let (Some(header), Some(value)) =
                    (first.text().and_then(|it| headers.part(it, site)), arguments.get(1))
                {
                    self.assume(Fact::Equal(header, value.term()));
                }
                Value::Nothing
            }
            (Value::Regex(pattern), "test" | "exec") => self.regex_test(pattern, first, site),
            (Value::Text(_), "match") if let Value::Regex(pattern) = first => self.regex_test(pattern, receiver, site),
            (Value::Text(text), _) if let Some(result) = fold(text, name, first) => result,
            (Value::Text(text), _) if self.request.path.as_ref() == Some(text) => self.blur_route(site),
            _ if let Some(result) = self.list_method(receiver, name, arguments, site) => result,
            (_, "startsWith" | "endsWith" | "equals") => Value::test(self.equal(receiver, first)),
            (Value::Term(_) | Value::Joined(_) | Value::List(_) | Value::Many(_), _) if KEEPING.contains(&name) => {
                receiver.clone()
            }
            _ => Value::mixed(&[std::slice::from_ref(receiver), arguments].concat()),
        }
    }

    pub(in crate::app) fn regex_test(&mut self, pattern: &str, subject: &Value, site: Site) -> Value {
        match subject.text().map(|text| self.regexes.is_match(pattern, text)) {
            Some(Some(holds)) => Value::Bool(holds),
            Some(None) => self.blur_route(site),
            // A pattern that a user's address must match is a list of staff.
            None if matches!(subject.term(), Term::Caller(_)) => {
                Value::test(self.equal(subject, &Value::Text(pattern.into())))
            }
            None => Value::test([Ways::always(), Ways::always()]),
        }
    }

    /// The middleware did something to the path that was not followed, so which routes it guards is not known.
    pub(in crate::app) fn blur_route(&self, site: Site) -> Value {
        if self.request.is_in_gate { Value::Term(Term::Doubt(site)) } else { Value::unknown() }
    }
}

fn fold(text: &str, name: &str, argument: &Value) -> Option<Value> {
    let test = |holds| Some(Value::test(decided(holds)).settled());
    match (name, argument.text().map(|it| &**it)) {
        ("startsWith", Some(part)) => test(text.starts_with(part)),
        ("endsWith", Some(part)) => test(text.ends_with(part)),
        ("includes", Some(part)) => test(text.contains(part)),
        ("split", Some(part)) => Some(Value::list(text.split(part).map(|it| Value::Text(it.into())))),
        ("toLowerCase", _) => Some(Value::Text(text.to_lowercase().into())),
        ("toUpperCase", _) => Some(Value::Text(text.to_uppercase().into())),
        ("trim" | "toString", _) => Some(Value::Text(text.trim().into())),
        _ => None,
    }
}
