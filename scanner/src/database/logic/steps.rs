//! Runs the statements of a body.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::dynamic::{is_text, quoted_values, shortest, statement, text_of};
use super::routine::Frame;
use super::scope::{Rows, Scope, Variables};
use super::{Cases, Effect, Evaluator, Term, Ways, always, merged, within};
use crate::database::model::{Expr, Operation, Query, Step, Write};

impl<'a> Evaluator<'a> {
    /// The ways in which control reaches the end of `steps`.
    pub(super) fn steps(&mut self, steps: &[Step], frame: &mut Frame<'a>) -> Ways {
        let mut path = Ways::always();
        for step in steps {
            if path.is_never() || self.fuel == 0 {
                break;
            }
            self.fuel -= 1;
            let onward = self.only_in(&path, frame, |this, frame| this.step(step, frame));
            path = self.surviving(path.and(&onward));
        }
        path
    }

    /// Runs `work`, and notes that whatever it does takes `ways`.
    fn only_in(
        &mut self,
        ways: &Ways,
        frame: &mut Frame<'a>,
        work: impl FnOnce(&mut Self, &mut Frame<'a>) -> Ways,
    ) -> Ways {
        let marks = (self.effects.len(), frame.results.len(), frame.returns.len());
        let onward = work(self, frame);
        let effects = self.effects[marks.0..].iter_mut().map(|effect| &mut effect.ways);
        let results = frame.results[marks.1..].iter_mut().map(|rows| &mut rows.ways);
        effects.chain(results).chain(&mut frame.returns[marks.2..]).for_each(|own| *own = own.and(ways));
        onward
    }

    fn step(&mut self, step: &Step, frame: &mut Frame<'a>) -> Ways {
        let first = self.next_row;
        match step {
            Step::Assign { variable, value } => self.assign(variable, value, frame),
            Step::Select { query, into } => {
                let rows = self.query(query, &frame.scope());
                self.fetch(&rows, first, into, frame);
            }
            Step::Write(write) => {
                let rows = self.write(write, &frame.scope());
                self.fetch(&rows, first, &write.into, frame);
                if write.into.is_empty() && !write.returning.is_empty() {
                    frame.results.push(rows);
                }
            }
            Step::If { branches, otherwise } => return self.branches(branches, otherwise, frame),
            Step::Loop { variables, rows, body } => self.repeat(variables, rows.as_ref(), body, frame),
            Step::Block { body, .. } => return self.steps(body, frame),
            Step::Execute { sql, using, into, returned } => {
                self.effects.push(Effect::default());
                match self.execute(sql, using, frame) {
                    Some(rows) if *returned => frame.results.push(rows),
                    Some(rows) if !into.is_empty() => self.fetch(&rows, first, into, frame),
                    _ => into.iter().for_each(|variable| frame.set(variable, always(Term::unknown()))),
                }
            }
            Step::Yield(query) => {
                let mut rows = self.query(query, &frame.scope());
                if frame.function.language != "sql" && rows.first() == always(Term::Null) {
                    rows = self.outputs(frame);
                }
                let none = Rows { ways: self.absent(&rows.ways, first), ..Rows::single("", always(Term::Null)) };
                frame.results.extend([rows].into_iter().chain((!frame.function.returns_set).then_some(none)));
            }
            Step::Return(value) => return self.finish(value.as_ref(), frame),
            Step::Raise | Step::Leave { .. } => {
                self.errors += usize::from(*step == Step::Raise);
                return Ways::never();
            }
            Step::Command(_) => {}
        }
        Ways::always()
    }

    fn assign(&mut self, variable: &str, value: &Expr, frame: &mut Frame<'a>) {
        let mut texts = Variables::new();
        if frame.runs_dynamic_sql {
            let own = self.texts(value, &frame.scope(), &mut texts);
            texts.insert(text_of(variable), Rc::new(own));
        }
        frame.set(variable, self.value(value, &frame.scope()));
        frame.variables.extend(texts);
    }

    /// The rows of dynamic SQL, if its text is known.
    fn execute(&mut self, sql: &Expr, using: &[Expr], outer: &Frame<'a>) -> Option<Rows> {
        let mut frame = Frame::new(outer.function, outer.privileged);
        frame.variables = quoted_values(&outer.variables);
        for (index, value) in using.iter().enumerate() {
            frame.set(&format!("${}", index + 1), self.value(value, &outer.scope()));
        }
        for (ways, text) in self.texts(sql, &outer.scope(), &mut frame.variables) {
            let Some(mut steps) = statement(&text) else { continue };
            self.note_open_names(&mut steps);
            self.schema.qualify_steps(&mut steps, outer.function.search_path.as_deref());
            self.only_in(&ways, &mut frame, |this, frame| this.steps(&steps, frame));
        }
        (!frame.results.is_empty()).then(|| self.union(frame.results))
    }

    fn finish(&mut self, value: Option<&Expr>, frame: &mut Frame<'a>) -> Ways {
        let returns_new = matches!(value, Some(Expr::Column { name, .. }) if name == "new");
        let rows = match value {
            Some(value) if frame.watched.is_none() || !returns_new && !matches!(value, Expr::Call { .. }) => {
                Some(Rows::single("", self.value(value, &frame.scope())))
            }
            _ => (!frame.function.returns_set).then(|| self.outputs(frame)),
        };
        frame.results.extend(rows);
        frame.returns.push(self.surviving(Ways::always()));
        Ways::never()
    }

    /// Stores a query's row in variables, or nulls if it has none.
    fn fetch(&self, rows: &Rows, first: u32, into: &[String], frame: &mut Frame) {
        let absent = self.absent(&rows.ways, first);
        let or_null =
            |cases: &Cases| merged(within(cases, &rows.ways).into_iter().chain([(absent.clone(), Term::Null)]));
        frame.set("found", merged([(rows.ways.clone(), Term::text(true)), (absent.clone(), Term::text(false))]));
        if let [record] = into {
            frame.variables.retain(|name, _| name.split_once('.').is_none_or(|(start, _)| start != record));
            let whole = rows.columns.iter().find(|(name, _)| name == "*").map(|(_, cases)| cases.clone());
            frame.set(record, or_null(&whole.unwrap_or_else(|| rows.record())));
            rows.columns.iter().for_each(|(name, cases)| frame.set(&format!("{record}.{name}"), or_null(cases)));
        } else {
            into.iter().zip(&rows.columns).for_each(|(variable, (_, cases))| frame.set(variable, or_null(cases)));
        }
    }

    fn branches(&mut self, branches: &[(Expr, Vec<Step>)], otherwise: &[Step], frame: &mut Frame<'a>) -> Ways {
        let (mut passed, mut arms) = (Ways::always(), Vec::new());
        for (condition, body) in branches {
            let truth = self.truth(condition, &frame.scope());
            arms.push((passed.and(&truth.yes), body.as_slice()));
            passed = passed.and(&truth.not_yes());
        }
        arms.push((passed, otherwise));
        let called = self.surviving(Ways::always());
        let (before, mut all_go_on, mut ends) = (frame.variables.clone(), true, Vec::new());
        for (taken, body) in arms.into_iter().filter(|(taken, _)| !taken.is_never()) {
            let onward = self.only_in(&taken.and(&called), frame, |this, frame| this.steps(body, frame));
            all_go_on &= onward.is_always();
            ends.push((taken.and(&onward), std::mem::replace(&mut frame.variables, before.clone())));
        }
        ends.retain(|(ways, _)| !ways.is_never());
        let is_new =
            |(name, cases): &(&String, &Rc<Cases>)| before.get(*name).is_none_or(|old| !Rc::ptr_eq(old, cases));
        let changed: BTreeSet<&String> =
            ends.iter().flat_map(|(_, it)| it.iter().filter(is_new)).map(|it| it.0).collect();
        for name in changed {
            let value = |variables| self.variable(variables, name).unwrap_or_else(|| always(Term::Null));
            let cases = ends.iter().flat_map(|(ways, variables)| within(&value(variables), ways));
            frame.variables.insert(name.clone(), Rc::new(if is_text(name) { shortest(cases) } else { merged(cases) }));
        }
        if all_go_on { called } else { Ways::any(ends.iter().map(|(ways, _)| ways)).and(&called) }
    }

    /// One pass stands for them all.
    fn repeat(&mut self, variables: &[String], rows: Option<&Query>, body: &[Step], frame: &mut Frame<'a>) {
        let rows = rows.map_or_else(|| Rows::single("", always(Term::unknown())), |it| self.query(it, &frame.scope()));
        self.fetch(&Rows { ways: Ways::always(), columns: rows.columns }, self.next_row, variables, frame);
        self.only_in(&rows.ways, frame, |this, frame| this.steps(body, frame));
    }

    /// Notes the effect of a write, and gives what it returns.
    fn write(&mut self, write: &Write, outer: &Scope) -> Rows {
        let outer = self.with_common_tables(&write.rows, outer);
        let mut columns = write.columns.clone();
        if let Some(table) = self.schema.tables.get(&write.table).filter(|_| columns.is_empty()) {
            columns.extend(table.columns.iter().map(|column| column.name.clone()));
        }
        let mut arms = Vec::new();
        for select in &write.rows.selects {
            let mut row = self.new_row(&write.table, !outer.privileged);
            let (mut scope, ways) = self.selection(select, &outer);
            let assigned = columns.iter().zip(&select.targets);
            let values: Vec<_> =
                assigned.map(|(column, target)| (column.clone(), self.value(&target.expr, &scope))).collect();
            if write.operation == Operation::Insert {
                scope.sources =
                    vec![(write.table.name.clone(), Rows { ways: Ways::always(), columns: values.clone() })];
            } else if let Some(Term::Record(target)) =
                scope.sources.first().and_then(|it| it.1.first().pop()).map(|it| it.1)
            {
                row = target;
            }
            let returned = |this: &mut Self, expr: &Expr| match expr {
                Expr::Column { name, .. } if name == "*" => (name.clone(), scope.sources[0].1.record()),
                // A generated key is nobody's yet.
                Expr::Column { name, .. } if write.operation == Operation::Insert && !columns.contains(name) => {
                    (name.clone(), always(Term::unknown()))
                }
                _ => (String::new(), this.value(expr, &scope)),
            };
            let returning = write.returning.iter().map(|expr| returned(self, expr)).collect();
            arms.push(Rows { ways: ways.clone(), columns: returning });
            self.effects.push(Effect {
                ways,
                change: Some((write.operation, row)),
                values,
                upsert: write.upsert,
                sent: None,
            });
        }
        self.union(arms)
    }
}
