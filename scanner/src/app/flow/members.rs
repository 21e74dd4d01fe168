//! Reading a part of a value.

use super::{Machine, Term, Value, Ways};
use crate::app::breach::Place;
use crate::app::libraries;
use crate::app::sources::Site;
use crate::app::vocabulary::{is_payment_header, is_setting_name};

const MAX_INPUTS: usize = 60;

impl Machine<'_> {
    /// Without `?.`, the code goes on only if the object is there.
    pub(super) fn index(&mut self, object: &Value, key: &Value, is_optional: bool, site: Site) -> Value {
        // A lone null is more likely a value that was set where it could not be seen.
        let can_be_there = matches!(object, Value::Either(_));
        self.each(object, |this, object| match (object, key) {
            (Value::Nothing, _) if is_optional => Value::Nothing,
            (Value::Nothing, _) if can_be_there => {
                this.ways = Ways::never();
                Value::Nothing
            }
            (_, Value::Text(key)) => this.member(object, key, site),
            (Value::List(items), Value::Number(at)) => items.get(*at as usize).cloned().unwrap_or(Value::Nothing),
            (Value::Object(it), _) if it.fields.iter().any(|(_, it)| matches!(it, Value::Closure(..))) => {
                Value::either(it.fields.iter().map(|(_, it)| (Ways::always(), it.clone())))
            }
            (Value::List(_) | Value::Many(_) | Value::Term(_), _) => object.any_item(),
            _ => Value::mixed(&[key.clone(), object.clone()]),
        })
    }

    pub(in crate::app) fn get(&mut self, object: &Value, key: &str, site: Site) -> Value {
        self.each(object, |this, object| this.member(object, key, site))
    }

    fn member(&mut self, object: &Value, key: &str, site: Site) -> Value {
        match object {
            Value::Object(it) => match (it.get(key), &it.rest) {
                (Some(getter @ Value::Closure(function, _)), _) if function.is_getter => {
                    self.call_on(getter, object, &[], site)
                }
                (Some(value), _) => value.clone(),
                (None, Some(rest)) => self.step(|this| this.get(rest, key, site)).unwrap_or_else(Value::unknown),
                (None, None) => Value::Nothing,
            },
            Value::Module(module) => self.export(*module, key).unwrap_or_else(Value::unknown),
            Value::Chain(chain) => libraries::member(chain, key, site),
            Value::Request => self.request_part(key, site),
            Value::Url => match (key, &self.request.path) {
                ("pathname", Some(path)) => Value::Text(path.clone()),
                ("pathname", None) => Value::input(Place::Path, site),
                ("searchParams" | "search", _) => Value::input(Place::Query, site),
                _ => Value::unknown(),
            },
            // A set may have fewer items than it was given.
            Value::List(items) if key == "size" && items.len() > 1 => Value::Count,
            Value::List(items) if matches!(key, "length" | "size") => Value::Number(items.len() as f64),
            Value::Many(_) if matches!(key, "length" | "size") => Value::Count,
            Value::Term(Term::Field(_, path)) if key == "length" && path.is_empty() => Value::Count,
            Value::Term(list @ Term::Input(_)) if matches!(key, "length" | "size") => Value::Length(list.clone()),
            Value::Term(_) | Value::Mixed(_) if matches!(key, "length" | "size") => Value::unknown(),
            Value::Mixed(_) if is_setting_name(key) => Value::Term(Term::Setting(key.into())),
            Value::Term(term) => {
                self.trace.is_about_payment |= matches!(term, Term::Input(_)) && is_payment_header(key);
                let part = term.part(key, site);
                if let Some(Term::Input(input)) = &part
                    && self.trace.inputs.len() < MAX_INPUTS
                    && !self.trace.inputs.contains(input)
                {
                    self.trace.inputs.push(input.clone());
                }
                part.map_or_else(Value::unknown, Value::Term)
            }
            Value::Mixed(_) => object.clone(),
            _ => Value::unknown(),
        }
    }

    fn request_part(&mut self, key: &str, site: Site) -> Value {
        let all = |place| Value::input(place, site);
        match key {
            "body" => all(Place::Body),
            "query" => all(Place::Query),
            "headers" => all(Place::Header),
            "cookies" => all(Place::Cookie),
            "url" | "nextUrl" => Value::Url,
            "method" => {
                self.trace.reads_method = true;
                Value::Text(self.request.method.into())
            }
            // Where a library's wrapper leaves the session.
            "auth" | "user" => self.caller_or(Value::Nothing),
            _ => Value::unknown(),
        }
    }
}
