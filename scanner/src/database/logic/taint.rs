//! Follows a caller's text to dynamic SQL.

use std::collections::BTreeMap;

use crate::database::model::{Expr, Function, Query, Relation, Schema, Step};
use crate::database::parse::template::{self, Piece};

/// Functions whose result cannot carry SQL.
const HARMLESS: [&str; 13] = [
    "quote_literal",
    "quote_ident",
    "quote_nullable",
    "length",
    "char_length",
    "array_length",
    "cardinality",
    "md5",
    "count",
    "to_regclass",
    "jsonb_array_length",
    "encode",
    "pg_typeof",
];
const MAX_CALL_DEPTH: usize = 3;

pub(super) fn carries_text(data_type: &str) -> bool {
    ["text", "character", "json", "citext", "name", "any", "record"].iter().any(|it| data_type.starts_with(it))
}

/// The argument whose text `function` runs as SQL.
pub(crate) fn injected_argument(schema: &Schema, function: &Function) -> Option<String> {
    let arguments = function.arguments.iter().map(|it| carries_text(&it.data_type).then(|| it.name.clone()));
    Taint::injected(schema, function, arguments.collect(), 0)
}

struct Taint<'a> {
    schema: &'a Schema,
    function: &'a Function,
    depth: usize,
    /// For each variable that may hold the caller's text, the argument that it came from.
    variables: BTreeMap<String, String>,
    injected: Option<String>,
}

impl<'a> Taint<'a> {
    fn injected(
        schema: &'a Schema,
        function: &'a Function,
        given: Vec<Option<String>>,
        depth: usize,
    ) -> Option<String> {
        let mut variables = BTreeMap::new();
        for (index, (argument, source)) in function.arguments.iter().zip(given).enumerate() {
            variables.extend(
                source
                    .into_iter()
                    .flat_map(|it| [(argument.name.clone(), it.clone()), (format!("${}", index + 1), it)]),
            );
        }
        let body = function.body.as_deref().filter(|_| !variables.is_empty() && depth <= MAX_CALL_DEPTH)?;
        let mut taint = Self { schema, function, depth, variables, injected: None };
        taint.steps(body);
        taint.injected
    }

    /// Whether control can reach the end.
    fn steps(&mut self, steps: &[Step]) -> bool {
        for step in steps {
            match step {
                Step::Assign { variable, value } => {
                    self.calls([value]);
                    self.assign(variable, self.source(value));
                }
                Step::Select { query, into } => self.fetch(query, into),
                Step::Yield(query) => self.fetch(query, &[]),
                Step::If { branches, otherwise } => self.branches(branches, otherwise),
                Step::Loop { variables, rows, body } => {
                    rows.iter().for_each(|query| self.fetch(query, variables));
                    self.steps(body);
                }
                Step::Block { body, .. } => drop(self.steps(body)),
                Step::Execute { sql, .. } => self.injected = self.injected.take().or_else(|| self.source(sql)),
                Step::Return(value) => {
                    self.calls(value);
                    return false;
                }
                Step::Raise | Step::Leave { .. } => return false,
                Step::Write(_) | Step::Command(_) => {}
            }
        }
        true
    }

    fn assign(&mut self, variable: &str, source: Option<String>) {
        match source {
            Some(source) => self.variables.insert(variable.to_owned(), source),
            None => self.variables.remove(variable),
        };
    }

    /// A row of a table is not the caller's text, but a piece of an argument is.
    fn fetch(&mut self, query: &Query, into: &[String]) {
        self.calls(query.expressions());
        let source = self.query_source(query);
        into.iter().for_each(|variable| self.assign(variable, source.clone()));
    }

    fn query_source(&self, query: &Query) -> Option<String> {
        query.selects.iter().find_map(|select| {
            let unpacked = select.from.iter().find_map(|it| match &it.relation {
                Relation::Call(call) => self.source(call),
                _ => None,
            });
            select.targets.iter().find_map(|target| {
                // The columns of what is unpacked have no known names, so any bare one counts.
                let bare = |it: &Expr| matches!(it, Expr::Column { .. }).then(|| unpacked.clone()).flatten();
                self.flow(&target.expr, &|it| self.variable(it).or_else(|| bare(it)))
            })
        })
    }

    fn branches(&mut self, branches: &[(Expr, Vec<Step>)], otherwise: &[Step]) {
        let mut after = BTreeMap::new();
        let always = Expr::Bool(true);
        for (condition, body) in branches.iter().map(|(when, body)| (when, &body[..])).chain([(&always, otherwise)]) {
            let mut passed = self.variables.clone();
            self.variables.retain(|name, _| !vetted(condition, true, name));
            passed.retain(|name, _| !vetted(condition, false, name));
            let goes_on = self.steps(body);
            let variables = std::mem::replace(&mut self.variables, passed);
            after.extend(variables.into_iter().filter(|_| goes_on));
        }
        self.variables = after;
    }

    fn calls<'e>(&mut self, expressions: impl IntoIterator<Item = &'e Expr>) {
        for expr in expressions.into_iter().flat_map(Expr::descendants) {
            let Expr::Call { function, arguments } = expr else { continue };
            let Some(callee) = self.schema.callee(function, arguments.len()).filter(|_| self.injected.is_none()) else {
                continue;
            };
            let given = callee
                .arguments
                .iter()
                .enumerate()
                .map(|(index, it)| self.source(Expr::argument(arguments, index, it)?));
            self.injected = Self::injected(self.schema, callee, given.collect(), self.depth + 1);
        }
    }

    fn variable(&self, expr: &Expr) -> Option<String> {
        let Expr::Column { table, name } = expr else { return None };
        self.variables.get(table.as_ref().filter(|it| **it != self.function.name.name).unwrap_or(name)).cloned()
    }

    fn source(&self, expr: &Expr) -> Option<String> {
        self.flow(expr, &|it| self.variable(it))
    }

    /// The argument whose text can be part of the value.
    fn flow(&self, expr: &Expr, origin: &dyn Fn(&Expr) -> Option<String>) -> Option<String> {
        let within = |part: &Expr| self.flow(part, origin);
        match expr {
            Expr::Column { .. } => origin(expr),
            Expr::Cast(_, data_type) if !carries_text(data_type) => None,
            Expr::Call { function, .. } if HARMLESS.contains(&function.name.as_str()) => None,
            Expr::Call { function, arguments } => match (function.name.as_str(), arguments.as_slice()) {
                ("format", [Expr::Text(text), values @ ..]) => {
                    template::pieces(text)?.iter().find_map(|piece| match piece {
                        Piece::Plain(index) => within(values.get(*index)?),
                        _ => None,
                    })
                }
                ("format", [template, values @ ..]) => within(template).or_else(|| {
                    let is_plain = |it: &Expr| matches!(it, Expr::Text(text) if text.contains("%s"));
                    values.iter().filter(|_| template.descendants().any(is_plain)).find_map(within)
                }),
                ("replace", [_, Expr::Text(quote), _]) if quote == "'" => None,
                ("regexp_replace", [_, Expr::Text(pattern), ..]) if pattern.starts_with("[^") => None,
                _ => arguments.iter().find_map(within),
            },
            Expr::Case { branches, otherwise } => {
                let is_vetted = |when: &Expr, holds, part: &Expr| matches!(part, Expr::Column { name, .. } if vetted(when, holds, name));
                let chosen = branches
                    .iter()
                    .find_map(|(when, then)| self.flow(then, &|it| origin(it).filter(|_| !is_vetted(when, true, it))));
                chosen.or_else(|| {
                    self.flow(otherwise, &|it| {
                        origin(it).filter(|_| !branches.iter().any(|(when, _)| is_vetted(when, false, it)))
                    })
                })
            }
            Expr::Subquery(query) => self.query_source(query),
            Expr::And(_) | Expr::Or(_) | Expr::Not(_) | Expr::IsNull(_) | Expr::In { .. } | Expr::Exists(_) => None,
            _ => expr.children().into_iter().find_map(within),
        }
    }
}

/// Whether `condition` coming out as `holds` limits the variable to known values.
fn vetted(condition: &Expr, holds: bool, variable: &str) -> bool {
    let is_it = |expr: &Expr| expr.descendants().any(|it| matches!(it, Expr::Column { name, .. } if name == variable));
    match condition {
        Expr::Not(inner) => vetted(inner, !holds, variable),
        Expr::And(all) | Expr::Or(all) if matches!(condition, Expr::And(_)) == holds => {
            all.iter().any(|it| vetted(it, holds, variable))
        }
        Expr::And(all) | Expr::Or(all) => all.iter().all(|it| vetted(it, holds, variable)),
        Expr::IsNull(inner) => holds && is_it(inner),
        Expr::In { value, .. } => holds && is_it(value),
        Expr::Exists(query) => holds && query.expressions().into_iter().any(|it| vetted(it, true, variable)),
        Expr::Binary { operator, left, right } => match (operator.as_str(), right.without_casts()) {
            ("=" | "is", _) => holds && (is_it(left) || is_it(right)),
            ("~" | "~*" | "!~" | "!~*", Expr::Text(pattern)) => {
                let matches = holds != operator.starts_with('!');
                is_it(left)
                    && if matches {
                        pattern.starts_with('^') && pattern.ends_with('$')
                    } else {
                        pattern.starts_with("[^")
                    }
            }
            _ => false,
        },
        _ => false,
    }
}
