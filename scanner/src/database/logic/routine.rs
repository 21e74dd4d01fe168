//! Calls functions and fires triggers.

use std::rc::Rc;

use super::dynamic::text_of;
use super::scope::{Rows, Scope, Variables};
use super::{Cases, Evaluator, Row, Term, Ways, always, within};
use crate::database::model::{Expr, Function, Name, Operation, Step, Trigger};

/// A statement that changes rows, runs dynamic SQL, or sends a request.
#[derive(Default)]
pub(crate) struct Effect {
    /// The ways in which it runs.
    pub(crate) ways: Ways,
    /// `None` for dynamic SQL and for a request.
    pub(crate) change: Option<(Operation, Row)>,
    pub(crate) values: Vec<(String, Cases)>,
    /// An insert that updates on conflict.
    pub(crate) upsert: bool,
    /// What it sends to an address of the caller's choice.
    pub(crate) sent: Option<Cases>,
}

/// What calling a function does.
pub(crate) struct Run {
    /// The ways in which it ends without an error.
    pub(crate) ends: Ways,
    pub(crate) output: Cases,
    pub(crate) effects: Vec<Effect>,
}

/// One call of a function.
pub(super) struct Frame<'a> {
    pub(super) function: &'a Function,
    pub(super) privileged: bool,
    pub(super) variables: Variables,
    pub(super) runs_dynamic_sql: bool,
    /// The field of `new` that a trigger is run for. It stands for the trigger's result.
    pub(super) watched: Option<String>,
    pub(super) results: Vec<Rows>,
    pub(super) returns: Vec<Ways>,
}

impl<'a> Frame<'a> {
    pub(super) fn new(function: &'a Function, privileged: bool) -> Self {
        let (variables, results, returns) = Default::default();
        let steps = Step::flatten(function.body.as_deref().unwrap_or_default());
        Self {
            function,
            privileged: privileged || function.security_definer,
            variables,
            runs_dynamic_sql: steps.iter().any(|step| matches!(step, Step::Execute { .. })),
            watched: None,
            results,
            returns,
        }
    }

    pub(super) fn scope(&self) -> Scope<'_> {
        Scope::new(&self.variables, Some(self.function), self.privileged)
    }

    pub(super) fn set(&mut self, name: &str, cases: Cases) {
        self.variables.insert(name.to_owned(), Rc::new(cases));
        if let Some(texts) = self.variables.get_mut(&text_of(name)) {
            *texts = Rc::default();
        }
    }

    fn pass(&mut self, index: usize, cases: Cases) {
        self.set(&format!("${}", index + 1), cases.clone());
        self.set(&self.function.arguments[index].name.clone(), cases);
    }
}

impl<'a> Evaluator<'a> {
    /// Calls a function as a request does, with any arguments.
    pub(crate) fn request(&mut self, function: &'a Function) -> Run {
        self.request_with(function, None)
    }

    /// `fixed` is the name and the value of an argument that is not left open.
    pub(crate) fn request_with(&mut self, function: &'a Function, fixed: Option<(&str, &str)>) -> Run {
        let mut frame = Frame::new(function, false);
        for (index, argument) in function.arguments.iter().enumerate() {
            let value = fixed.filter(|(name, _)| *name == argument.name).map(|(_, value)| Term::text(value));
            frame.pass(index, always(value.unwrap_or_else(|| Term::Input(argument.name.clone()))));
        }
        self.run(frame)
    }

    /// Fires a trigger on [`Row::subject`]. The output is what `new.column` is left as. `None` if it is unreadable.
    pub(crate) fn fire(&mut self, table: &Name, trigger: &Trigger, event: Operation, column: &str) -> Option<Run> {
        let function = self.schema.callee(&trigger.function, 0).filter(|it| it.body.is_some())?;
        let mut frame = Frame::new(function, table.is("auth", "users"));
        frame.watched = Some(format!("new.{column}"));
        frame.set("new", always(Term::Record(Row::subject(table))));
        frame
            .set("old", always(if event == Operation::Insert { Term::Null } else { Term::Record(Row::former(table)) }));
        frame.set("tg_op", always(Term::text(event.keyword().to_uppercase())));
        let when = self.truth(trigger.when.as_ref().unwrap_or(&Expr::Bool(true)), &frame.scope());
        let mut run = self.run(frame);
        run.output = within(&run.output, &when.yes);
        run.output.push((when.not_yes(), Row::subject(table).field(column)));
        run.ends = run.ends.and(&when.yes).or(&when.not_yes());
        run.effects.iter_mut().for_each(|effect| effect.ways = effect.ways.and(&when.yes));
        Some(run)
    }

    fn run(&mut self, frame: Frame<'a>) -> Run {
        let (rows, mut ends) = self.body(frame);
        ends.partial |= self.fuel == 0;
        Run { ends, output: rows.cases(), effects: std::mem::take(&mut self.effects) }
    }

    /// A call from inside an expression.
    pub(super) fn invoke(&mut self, function: &'a Function, given: &[Expr], scope: &Scope) -> Rows {
        let mut frame = Frame::new(function, scope.privileged);
        for (index, argument) in function.arguments.iter().enumerate() {
            frame.pass(index, self.value(Expr::argument(given, index, argument).unwrap_or(&Expr::Null), scope));
        }
        let outer = std::mem::take(&mut self.survivals);
        let result = self.following(&function.name, |this| function.body.is_some().then(|| this.body(frame))).flatten();
        self.survivals = outer;
        let Some((mut rows, ends)) = result else { return Rows::single("", always(Term::unknown())) };
        self.survivals.push(ends);
        rows.columns.iter_mut().zip(&function.outputs).for_each(|((name, _), output)| name.clone_from(output));
        rows
    }

    /// What a function gives, and the ways in which it ends without an error.
    fn body(&mut self, mut frame: Frame<'a>) -> (Rows, Ways) {
        let steps = frame.function.body.as_deref().unwrap_or_default();
        let (mark, errors) = (self.effects.len(), self.errors);
        let falls_through = self.steps(steps, &mut frame);
        if frame.results.is_empty() || !frame.function.returns_set && frame.function.language != "sql" {
            let rows = self.outputs(&frame);
            frame.results.push(Rows { ways: falls_through.clone(), ..rows });
        }
        let ends = match self.errors > errors {
            true => frame.returns.iter().fold(falls_through, |all, ways| all.or(ways)),
            false => Ways::always(),
        };
        // An error undoes what came before it.
        self.effects[mark..].iter_mut().for_each(|effect| effect.ways = effect.ways.and(&ends));
        frame.results.retain(|rows| !rows.ways.is_never());
        (self.union(frame.results), ends)
    }

    /// The current values of a function's `OUT` arguments.
    pub(super) fn outputs(&self, frame: &Frame) -> Rows {
        let value = |name: &String| self.variable(&frame.variables, name).unwrap_or_else(|| always(Term::Null));
        let mut names = frame.function.outputs.iter().chain(&frame.watched).peekable();
        match names.peek() {
            None => Rows::single("", always(Term::Null)),
            Some(_) => Rows { ways: Ways::always(), columns: names.map(|name| (name.clone(), value(name))).collect() },
        }
    }
}
