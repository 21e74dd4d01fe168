//! Statements. A loop's body runs once and stands for every turn, unless the list is known.

use super::scope::End;
use super::{Fact, Machine, Value, Ways};
use crate::app::syntax::{Expr, Pattern, Statement};

/// The `break`s and `continue`s of the loop or `switch` that is running.
pub(super) struct Exits {
    mark: usize,
    is_loop: bool,
    ends: Vec<End>,
}

impl Machine<'_> {
    pub(super) fn run(&mut self, statement: &Statement) {
        if !self.ways.is_never() {
            self.step(|this| this.any_statement(statement));
        }
    }

    fn any_statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Do(expression) => self.perform(expression),
            Statement::Declare(pattern, expression) => {
                let value = self.evaluate(expression);
                self.bind(pattern, value, true);
            }
            Statement::Block(body) => body.iter().for_each(|it| self.run(it)),
            Statement::If(test, then, otherwise) => {
                let [yes, no] = self.condition(test);
                let [then, otherwise] = [(yes, true, then), (no, false, otherwise)].map(|(ways, holds, body)| {
                    self.arm(ways, |this| {
                        this.narrow(test, holds);
                        this.run(body);
                    })
                });
                self.merge([otherwise, then]);
            }
            Statement::Loop(None, body) => self.turn(body, true),
            Statement::Loop(Some((pattern, items)), body) => self.for_each(pattern, items, body),
            Statement::Switch(subject, cases) => self.switch(subject, cases),
            Statement::Try { body, handler, finalizer } => {
                let returned = self.returns().len();
                match handler {
                    Some(handler) => self.attempt(body, handler),
                    None => self.run(body),
                }
                finalizer.iter().for_each(|it| self.finish(it, returned));
            }
            Statement::Return(expression) => {
                let value = self.evaluate(expression);
                self.leave(value);
            }
            Statement::Throw(expression) => {
                self.evaluate(expression);
                self.throw();
            }
            Statement::Break | Statement::Continue => {
                let is_break = matches!(statement, Statement::Break);
                if let Some(at) = self.exits.iter().rposition(|it| is_break || it.is_loop) {
                    let end = self.end(self.exits[at].mark);
                    self.exits[at].ends.push(end);
                }
                self.ways = Ways::never();
            }
        }
    }

    /// A query builder changes in place, so `query.eq(...)` counts even if its result is dropped.
    fn perform(&mut self, expression: &Expr) {
        let value = self.evaluate(expression);
        let is_builder = |value: &Value| {
            let is_one = |it: &Value| matches!(it, Value::Chain(chain) if crate::app::libraries::is_builder(chain));
            value.options().iter().any(|(_, it)| is_one(it))
        };
        if let (Expr::Call(_), Some(root)) = (expression, expression.root())
            && is_builder(&value)
            && is_builder(&self.read(root))
        {
            self.assign(root, value);
        }
    }

    fn breakable(&mut self, is_loop: bool, run: impl FnOnce(&mut Self)) {
        self.exits.push(Exits { mark: self.journal.len(), is_loop, ends: Vec::new() });
        let end = self.arm(self.ways.clone(), run);
        let ends = self.exits.pop().map(|it| it.ends).unwrap_or_default();
        self.merge(ends.into_iter().chain([end]));
    }

    fn turn(&mut self, body: &Statement, may_be_skipped: bool) {
        let before = self.ways.clone();
        self.breakable(true, |this| this.run(body));
        if may_be_skipped && self.ways.is_never() {
            self.ways = before;
        }
    }

    fn for_each(&mut self, pattern: &Pattern, items: &Expr, body: &Statement) {
        let (items, before, mut ends) = (self.evaluate(items), self.ways.clone(), Vec::new());
        for (ways, list) in items.options() {
            ends.push(self.arm(before.and(&ways), |this| {
                for item in list.items() {
                    this.bind(pattern, item, true);
                    this.turn(body, !matches!(list, Value::List(_)));
                }
            }));
        }
        self.merge(ends);
    }

    fn switch(&mut self, subject: &Expr, cases: &[(Option<Expr>, Statement)]) {
        let subject = self.evaluate(subject);
        self.breakable(false, |this| {
            let mut starts = Vec::new();
            for (test, _) in cases {
                starts.push(test.as_ref().map(|test| {
                    let value = this.evaluate(test);
                    let [yes, no] = this.equal(&subject, &value).map(|it| it.and(&this.ways));
                    this.ways = no;
                    yes
                }));
            }
            let unmatched = this.ways.clone();
            let mut ends = Vec::new();
            if starts.iter().all(Option::is_some) {
                ends.push(this.arm(unmatched.clone(), |_| {}));
            }
            for (at, start) in starts.into_iter().enumerate() {
                ends.push(this.arm(start.unwrap_or_else(|| unmatched.clone()), |this| {
                    for (_, body) in &cases[at..] {
                        if this.ways.is_never() {
                            break;
                        }
                        this.run(body);
                    }
                }));
            }
            this.merge(ends);
        });
    }

    /// The handler may start at any point of the body, so it can rely on none of the body's checks.
    fn attempt(&mut self, body: &Statement, handler: &Statement) {
        let (before, refusals) = (self.ways.clone(), self.refusals);
        let tried = self.arm(before.clone(), |this| this.run(body));
        let before = if self.refusals == refusals { before.and(&self.fact(Fact::Fault)) } else { before };
        let caught = self.arm(before, |this| {
            for (slot, value) in &tried.changes {
                this.store(*slot, Value::either([this.held(*slot), value.clone()].map(|it| (Ways::always(), it))));
            }
            this.handlers += 1;
            this.run(handler);
            this.handlers -= 1;
        });
        self.merge([tried, caught]);
    }

    /// If no way leads past the `try`, its last `return` stands for all, since the variables are as that one left them.
    fn finish(&mut self, finalizer: &Statement, returned_before: usize) {
        match self.returns()[returned_before..].last() {
            Some((ways, _)) if self.ways.is_never() => {
                self.arm(ways.clone(), |this| this.run(finalizer));
                self.ways = Ways::never();
            }
            _ => self.run(finalizer),
        }
    }
}
