//! Where values leave the code that is followed: in an answer, on a page, or as a library's arguments.

use super::trace::Use;
use super::{Machine, Term, Value};
use crate::app::sources::Site;
use crate::app::vocabulary::is_service_key_name;

impl Machine<'_> {
    pub(in crate::app) fn output(&mut self, value: &Value, is_shown: bool, site: Site) {
        if !self.is_loading && !self.ways.is_never() {
            self.step(|this| this.aside(|this| this.each(value, |this, it| this.unpack(it, is_shown, site))));
        }
    }

    fn unpack(&mut self, value: &Value, is_shown: bool, site: Site) -> Value {
        match value {
            Value::Term(term) => self.note(term, is_shown, site),
            Value::Mixed(terms) => {
                terms.iter().filter(|it| !matches!(it, Term::Setting(_))).for_each(|it| self.note(it, is_shown, site))
            }
            Value::Chain(_) => self.output(&value.derived(), is_shown, site),
            Value::Joined(parts) | Value::List(parts) => parts.iter().for_each(|it| self.output(it, is_shown, site)),
            Value::Many(item) => self.output(item, is_shown, site),
            Value::Object(object) => {
                let parts = object.fields.iter().map(|(_, it)| it).chain(&object.rest);
                parts.for_each(|it| self.output(it, is_shown, site));
            }
            Value::Promise(_) => {
                let value = self.wait(value);
                self.output(&value, is_shown, site);
            }
            Value::Element(parts, site) => {
                let [component, properties] = &**parts;
                let is_on_server = matches!(component, Value::Closure(_, scope)
                    if !self.sources.get(self.scopes[*scope].module).code.is_client);
                let rendered = match is_on_server {
                    true => self.call(component, std::slice::from_ref(properties), *site),
                    false => properties.clone(),
                };
                self.output(&rendered, is_shown, *site);
            }
            _ => {}
        }
        Value::Nothing
    }

    fn note(&mut self, term: &Term, is_shown: bool, site: Site) {
        match term {
            Term::Field(query, column) => {
                self.trace.uses.push(Use {
                    query: *query,
                    column: column.clone(),
                    ways: self.ways.clone(),
                    is_shown,
                    site,
                });
            }
            Term::Setting(name) if is_shown && is_service_key_name(name) => self.trace.leaks.push((site, name.clone())),
            _ => {}
        }
    }
}
