//! Expressions.

use std::rc::Rc;

use super::{Chain, GLOBAL, Machine, Object, Term, Value, Ways};
use crate::app::syntax::{Expr, Logic, Span};

const MAX_TEXT_BYTES: usize = 2000;

impl Machine<'_> {
    pub(super) fn evaluate(&mut self, expression: &Expr) -> Value {
        if self.ways.is_never() {
            return Value::unknown();
        }
        self.step(|this| this.any_expression(expression)).unwrap_or_else(Value::unknown)
    }

    fn any_expression(&mut self, expression: &Expr) -> Value {
        match expression {
            Expr::Nothing => Value::Nothing,
            Expr::Bool(value) => Value::Bool(*value),
            Expr::Number(value) => Value::Number(*value),
            Expr::Text(text) => Value::Text(text.clone()),
            Expr::Regex(pattern) => Value::Regex(pattern.clone()),
            Expr::Variable(symbol) => self.read(*symbol),
            Expr::Global(name) => Chain::of(GLOBAL).member(name, self.site(Span::default())).value(),
            Expr::Import(specifier) => self.import(specifier),
            Expr::Join(parts) => Value::joined(self.all(parts)),
            Expr::Mix(parts) => Value::mixed(&self.all(parts)),
            Expr::Sequence(parts) => self.all(parts).pop().unwrap_or(Value::Nothing),
            Expr::List(items) => self.list(items),
            Expr::Object(properties, span) => self.object(properties, *span),
            Expr::Spread(items) => self.evaluate(items),
            Expr::Member(member) => {
                let (object, key) = (self.evaluate(&member.object), self.evaluate(&member.key));
                self.index(&object, &key, member.is_optional, self.site(member.span))
            }
            Expr::Call(call) => self.call_expression(call),
            Expr::Function(function) => Value::Closure(function.clone(), self.scope),
            Expr::Await(promise) => {
                let promise = self.evaluate(promise);
                self.wait(&promise)
            }
            Expr::Not(_) => {
                let [yes, no] = self.condition(expression);
                self.ways = yes.or(&no);
                Value::test([yes, no]).settled()
            }
            Expr::TypeOf(operand) => {
                let operand = self.evaluate(operand);
                self.each(&operand, |_, it| it.type_name().map_or_else(Value::unknown, |name| Value::Text(name.into())))
            }
            Expr::Compare(comparison, sides) => {
                let [left, right] = [&sides[0], &sides[1]].map(|it| self.evaluate(it));
                Value::test(self.compare(*comparison, &left, &right))
            }
            Expr::Logic(operator, sides) => {
                let left = self.evaluate(&sides[0]);
                self.logic(*operator, left, &sides[1])
            }
            Expr::Choose(parts) => {
                let [yes, no] = self.condition(&parts[0]);
                let mut values = Vec::new();
                let ends = [(yes, &parts[1]), (no, &parts[2])].map(|(ways, part)| {
                    self.arm(ways, |this| {
                        let value = this.evaluate(part);
                        values.push((this.ways.clone(), value));
                    })
                });
                self.merge(ends);
                Value::either(values).settled()
            }
            Expr::Assign(both) => {
                let value = self.evaluate(&both.1);
                self.bind(&both.0, value.clone(), false);
                value
            }
            Expr::Element(parts, span) => {
                Value::Element(Rc::new([&parts[0], &parts[1]].map(|it| self.evaluate(it))), self.site(*span))
            }
        }
    }

    /// With spreads unpacked.
    pub(super) fn all(&mut self, expressions: &[Expr]) -> Vec<Value> {
        let mut values = Vec::new();
        for expression in expressions {
            match (expression, self.evaluate(expression)) {
                (Expr::Spread(_), Value::List(items)) => values.extend(items.iter().cloned()),
                (Expr::Spread(_), items) => values.push(items.any_item()),
                (_, value) => values.push(value),
            }
        }
        values
    }

    fn list(&mut self, items: &[Expr]) -> Value {
        match items {
            [Expr::Spread(only)] => self.evaluate(only),
            _ => Value::list(self.all(items)),
        }
    }

    fn object(&mut self, properties: &[(Option<Expr>, Expr)], span: Span) -> Value {
        let mut objects = vec![(Ways::always(), Object { site: Some(self.site(span)), ..Object::default() })];
        for (key, value) in properties {
            let (key, value) = (key.as_ref().map(|it| self.evaluate(it)), self.evaluate(value));
            let Some(key) = key else {
                let options = value.options();
                let pairs = objects.iter().flat_map(|(ways, object)| {
                    options.iter().map(|(more, it)| (ways.and(more), object.clone().spread(it)))
                });
                let merged = Value::either(pairs.map(|(ways, object)| (ways, Value::Object(Rc::new(object)))));
                self.fuel = self.fuel.saturating_sub(objects.len() * options.len());
                objects = merged.options().into_iter().map(|(ways, it)| (ways, it.as_object())).collect();
                continue;
            };
            for (_, object) in &mut objects {
                match key.constant() {
                    Some(key) => object.set(key, value.clone()),
                    None => object.rest = Some(value.derived()),
                }
            }
        }
        Value::either(objects.into_iter().map(|(ways, object)| (ways, Value::Object(Rc::new(object))))).settled()
    }

    pub(super) fn logic(&mut self, operator: Logic, left: Value, right: &Expr) -> Value {
        let (mut kept, mut goes_on) = (Vec::new(), Ways::never());
        for (ways, value) in left.options() {
            let [yes, no] = match operator {
                Logic::Coalesce => [!matches!(value, Value::Nothing), !value.is_surely_there()].map(Ways::when),
                _ => self.truth(&value),
            };
            let (stops, passes) = if operator == Logic::And { (no, yes) } else { (yes, no) };
            let ways = ways.and(&self.ways);
            goes_on = goes_on.or(&ways.and(&passes));
            // What stops a `&&` is falsy and what stops a `||` truthy, which a later test must not doubt.
            let value = match (operator, &value) {
                (Logic::And, Value::Nothing) => value,
                (Logic::And, _) => Value::Bool(false),
                (Logic::Or, Value::Mixed(terms)) if terms.is_empty() => Value::Present,
                _ => value,
            };
            kept.push((ways.and(&stops), value));
        }
        let stopped = self.arm(Ways::any(kept.iter().map(|(ways, _)| ways)), |_| {});
        let went_on = self.arm(goes_on, |this| {
            let value = this.evaluate(right);
            kept.push((this.ways.clone(), value));
        });
        self.merge([stopped, went_on]);
        Value::either(kept).settled()
    }

    /// The ways in which the test holds, and those in which it fails.
    pub(super) fn condition(&mut self, test: &Expr) -> [Ways; 2] {
        let decide = |this: &mut Self| match test {
            Expr::Not(inner) => {
                let [yes, no] = this.condition(inner);
                [no, yes]
            }
            Expr::Logic(operator @ (Logic::And | Logic::Or), sides) => {
                let ([yes, no], is_and) = (this.condition(&sides[0]), *operator == Logic::And);
                this.ways = if is_and { yes.clone() } else { no.clone() };
                let [then_yes, then_no] = this.condition(&sides[1]);
                if is_and { [then_yes, no.or(&then_no)] } else { [yes.or(&then_yes), then_no] }
            }
            _ => {
                let value = this.evaluate(test);
                this.truth(&value).map(|it| it.and(&this.ways))
            }
        };
        self.step(decide).unwrap_or([Ways::never(), Ways::never()])
    }

    /// Drops what a tested variable cannot be in this arm.
    pub(super) fn narrow(&mut self, test: &Expr, holds: bool) {
        match test {
            Expr::Not(inner) => self.narrow(inner, !holds),
            Expr::Logic(operator, sides) if *operator == if holds { Logic::And } else { Logic::Or } => {
                sides.iter().for_each(|side| self.narrow(side, holds));
            }
            Expr::Variable(symbol) if let Value::Either(options) = self.read(*symbol) => {
                let mut left = options.to_vec();
                left.retain(|(_, it)| !self.truth(it)[usize::from(!holds)].is_never());
                if left.len() < options.len() {
                    self.assign(*symbol, Value::either(left).settled());
                }
            }
            _ => {}
        }
    }
}

impl Value {
    pub(in crate::app) fn joined(mut parts: Vec<Value>) -> Value {
        parts.retain(|part| part.text().is_none_or(|text| !text.is_empty()));
        match parts.iter().map(|part| part.text().map(|it| &**it)).collect::<Option<String>>() {
            Some(text) if text.len() <= MAX_TEXT_BYTES => Value::Text(text.into()),
            Some(_) => Value::Present,
            None if parts.len() == 1 => parts.remove(0),
            None => Value::Joined(parts.into()),
        }
    }

    fn type_name(&self) -> Option<&'static str> {
        Some(match self {
            Value::Text(_) => "string",
            Value::Bool(_) => "boolean",
            Value::Closure(..) => "function",
            Value::Object(_) | Value::List(_) | Value::Many(_) | Value::Response { .. } => "object",
            Value::Term(term @ Term::Caller(_)) if term.path() == "id" => "string",
            Value::Term(term @ Term::Caller(_)) if term.path().is_empty() => "object",
            Value::Nothing => "undefined",
            _ => return None,
        })
    }
}
