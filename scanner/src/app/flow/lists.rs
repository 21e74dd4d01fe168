//! Arrays and sets.

use std::rc::Rc;

use super::compare::decided;
use super::{Machine, Value, Ways};
use crate::app::sources::Site;

impl Value {
    /// Each item of a known list, or else one that stands for all.
    pub(in crate::app) fn items(&self) -> Vec<Value> {
        match self {
            Value::List(items) => items.to_vec(),
            Value::Many(item) => vec![Value::clone(item)],
            Value::Nothing => Vec::new(),
            Value::Term(_) | Value::Mixed(_) => vec![self.clone()],
            _ => vec![self.derived()],
        }
    }

    pub(in crate::app) fn any_item(&self) -> Value {
        let lists = self.options();
        let items = lists.iter().flat_map(|(ways, list)| list.items().into_iter().map(|item| (ways.clone(), item)));
        match Value::either(items) {
            Value::Either(options) if options.is_empty() => Value::unknown(),
            Value::Either(options) if options.len() == 1 && lists.len() == 1 => options[0].1.clone(),
            either => either,
        }
    }

    pub(super) fn with(&self, more: &[Value]) -> Value {
        self.like(self.items().into_iter().chain(more.iter().cloned()).collect())
    }

    /// A list of these, whose length is known only if this one's is.
    fn like(&self, items: Vec<Value>) -> Value {
        match self {
            Value::List(_) => Value::list(items),
            _ => Value::Many(Rc::new(Value::List(items.into()).any_item())),
        }
    }
}

impl Machine<'_> {
    fn includes(&mut self, list: &Value, wanted: &Value) -> [Ways; 2] {
        any(&list.items().iter().map(|item| self.equal(item, wanted)).collect::<Vec<_>>())
    }

    pub(super) fn list_method(&mut self, list: &Value, name: &str, arguments: &[Value], site: Site) -> Option<Value> {
        let first = arguments.first().unwrap_or(&Value::Nothing);
        let apply = |this: &mut Self, item: &Value| this.call(first, &[item.clone(), Value::unknown()], site);
        Some(match name {
            "includes" | "has" => Value::test(self.includes(list, first)),
            "indexOf" => {
                let [yes, no] = self.includes(list, first);
                Value::either([(yes, Value::mixed(arguments)), (no, Value::Number(-1.0))])
            }
            "map" | "flatMap" | "forEach" => list.like(list.items().iter().map(|item| apply(self, item)).collect()),
            "reduce" => {
                let start = arguments.get(1).cloned().unwrap_or_else(Value::unknown);
                let total = self.call(first, &[start, list.any_item()], site);
                Value::mixed(&[total])
            }
            "some" | "every" | "find" | "findLast" | "filter" => {
                let items = list.items();
                let test = |item: &Value| {
                    let (ways, result) = self.aside(|this| apply(this, item));
                    self.truth(&result).map(|it| it.and(&ways))
                };
                let tests: Vec<_> = items.iter().map(test).collect();
                select(list, name, items, tests)
            }
            "at" | "pop" | "shift" if !matches!(list, Value::List(items) if items.is_empty()) => list.any_item(),
            "at" | "pop" | "shift" => Value::Nothing,
            "concat" => list.with(&arguments.iter().flat_map(Value::items).collect::<Vec<_>>()),
            "join" if let Value::List(items) = list => {
                let parts = items.iter().flat_map(|item| [first.clone(), item.clone()]);
                Value::joined(parts.skip(1).collect())
            }
            _ => return None,
        })
    }
}

fn any(tests: &[[Ways; 2]]) -> [Ways; 2] {
    tests.iter().fold(decided(false), |[some, none], [yes, no]| [some.or(yes), none.and(no)])
}

fn select(list: &Value, name: &str, items: Vec<Value>, tests: Vec<[Ways; 2]>) -> Value {
    let [some, none] = any(&tests);
    let passing = || tests.iter().zip(items.iter().cloned()).map(|([yes, _], item)| (yes.clone(), item));
    let is_decided = tests.iter().flatten().filter(|it| it.is_never()).count() == tests.len();
    match name {
        "some" => Value::test([some, none]),
        "every" => {
            let [fails, holds] = any(&tests.iter().map(|[yes, no]| [no.clone(), yes.clone()]).collect::<Vec<_>>());
            Value::test([holds, fails])
        }
        "filter" if is_decided && matches!(list, Value::List(_)) => {
            Value::list(passing().filter(|(ways, _)| !ways.is_never()).map(|(_, item)| item))
        }
        "filter" => Value::either([(some, Value::Many(Rc::new(Value::either(passing())))), (none, Value::list([]))]),
        _ => Value::either(passing().chain([(none, Value::Nothing)])),
    }
}
