//! Calls of the project's own functions, and promises.

use std::mem;
use std::rc::Rc;

use super::scope::ScopeId;
use super::{Machine, Value, Ways};
use crate::app::libraries;
use crate::app::sources::Site;
use crate::app::syntax::{CONSTRUCTOR, Call, Expr, Function, THIS};

const MAX_FRAMES: usize = 64;
/// Bounds the memory that all of a project's top-level code can hold.
const MAX_LASTING_SCOPES: usize = 500_000;
/// A wrapper may well run inside itself once. Further in, it is recursion, and adds nothing.
const MAX_REENTRIES: usize = 2;

pub(super) struct Frame {
    pub(super) function: Rc<Function>,
    pub(super) scope: ScopeId,
    pub(super) call: Site,
    returns: Vec<(Ways, Value)>,
}

impl Machine<'_> {
    pub(super) fn call_expression(&mut self, call: &Call) -> Value {
        let site = self.site(call.span);
        if let (Expr::Member(member), false) = (&call.callee, call.is_new) {
            let (receiver, key) = (self.evaluate(&member.object), self.evaluate(&member.key));
            let arguments = self.all(&call.arguments);
            let Value::Text(name) = &key else {
                let callee = self.index(&receiver, &key, member.is_optional, site);
                return self.call_on(&callee, &receiver, &arguments, site);
            };
            if matches!(&**name, "push" | "unshift" | "add") {
                let is_list = |it: &Value| matches!(it, Value::List(_) | Value::Many(_));
                if receiver.options().iter().any(|(_, it)| is_list(it)) {
                    let longer = self.each(&receiver, |_, list| list.with(&arguments));
                    self.write(&member.object, longer);
                    return Value::Count;
                }
            }
            let result = self.each(&receiver, |this, it| this.method(it, name, &arguments, site));
            if let (Expr::Global(global), "assign", Some(target)) = (&member.object, &**name, call.arguments.first())
                && &**global == "Object"
            {
                self.write(target, result.clone());
            }
            return result;
        }
        let (callee, arguments) = (self.evaluate(&call.callee), self.all(&call.arguments));
        self.call(callee.field(CONSTRUCTOR).unwrap_or(&callee), &arguments, site)
    }

    pub(in crate::app) fn call(&mut self, callee: &Value, arguments: &[Value], site: Site) -> Value {
        self.call_on(callee, &Value::unknown(), arguments, site)
    }

    pub(super) fn call_on(&mut self, callee: &Value, receiver: &Value, arguments: &[Value], site: Site) -> Value {
        let call = |this: &mut Self| {
            this.each(callee, |this, callee| match callee {
                _ if this.ways.is_never() => Value::unknown(),
                Value::Closure(function, scope) => this.enter(function, *scope, receiver, arguments, site),
                Value::Chain(chain) => libraries::call(this, chain.called(arguments, site), site),
                Value::Nothing => Value::Nothing,
                _ => Value::mixed(&[std::slice::from_ref(callee), arguments].concat()),
            })
        };
        self.step(call).unwrap_or_else(Value::unknown)
    }

    fn enter(
        &mut self,
        function: &Rc<Function>,
        outer: ScopeId,
        receiver: &Value,
        arguments: &[Value],
        call: Site,
    ) -> Value {
        if self.frames.iter().filter(|it| Rc::ptr_eq(&it.function, function)).count() >= MAX_REENTRIES {
            return Value::mixed(arguments);
        } else if self.frames.len() == MAX_FRAMES || self.is_loading && self.lasting_scopes > MAX_LASTING_SCOPES {
            self.trace.is_partial = true;
            self.ways = Ways::never();
            return Value::unknown();
        }
        let (scope, before) = (self.new_scope(self.scopes[outer].module, Some(outer)), self.ways.clone());
        let (calling_scope, exits) = (mem::replace(&mut self.scope, scope), mem::take(&mut self.exits));
        self.frames.push(Frame { function: function.clone(), scope, call, returns: Vec::new() });
        if !function.is_arrow {
            self.declare(THIS, receiver.clone());
        }
        if let Some(parameters) = &function.parameters {
            self.bind(parameters, Value::List(arguments.into()), true);
        }
        function.body.iter().for_each(|it| self.run(it));
        self.leave(Value::Nothing);
        let returns = self.frames.pop().map(|it| it.returns).unwrap_or_default();
        (self.scope, self.exits) = (calling_scope, exits);
        self.ways = Ways::any(returns.iter().map(|(ways, _)| ways));
        let value = Value::either(returns).settled();
        // The checks of an async function hold nothing up until it is awaited.
        if function.is_async { Value::Promise(Rc::new((mem::replace(&mut self.ways, before), value))) } else { value }
    }

    /// Those of the current call, so far.
    pub(super) fn returns(&self) -> &[(Ways, Value)] {
        self.frames.last().map_or(&[], |it| &it.returns)
    }

    pub(super) fn leave(&mut self, mut value: Value) {
        if self.frames.last().is_some_and(|it| it.function.is_async) {
            value = self.wait(&value);
        }
        let ways = mem::replace(&mut self.ways, Ways::never());
        if let Some(frame) = self.frames.last_mut().filter(|_| !ways.is_never()) {
            frame.returns.push((ways, value));
        }
    }

    pub(in crate::app) fn wait(&mut self, value: &Value) -> Value {
        self.each(value, |this, value| match value {
            Value::Promise(promise) => {
                this.ways = this.ways.and(&promise.0);
                promise.1.clone()
            }
            Value::Chain(chain) => libraries::settle(this, chain),
            _ => value.clone(),
        })
    }

    pub(in crate::app) fn promise(&mut self, work: impl FnOnce(&mut Self) -> Value) -> Value {
        let settled = self.aside(|this| {
            let value = work(this);
            this.wait(&value)
        });
        Value::Promise(Rc::new(settled))
    }

    /// `then`, `catch` and `finally`.
    pub(super) fn continuation(&mut self, promise: &Value, name: &str, arguments: &[Value], site: Site) -> Value {
        let (on_success, on_failure) = match name {
            "then" => (arguments.first(), arguments.get(1)),
            "catch" => (None, arguments.first()),
            _ => (None, None),
        };
        let kept = self.promise(|this| {
            let value = this.wait(promise);
            on_success.map_or(value.clone(), |callback| this.call(callback, &[value], site))
        });
        let Some(callback) = on_failure else { return kept };
        let recovered = self.promise(|this| this.call(callback, &[Value::Present], site));
        Value::either([(Ways::always(), kept), (Ways::always(), recovered)])
    }
}
