use super::{Expr, Grants, Name, Operation, Origin, Query};

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: Name,
    /// The input arguments.
    pub arguments: Vec<Argument>,
    /// The names of `OUT` arguments and of the columns of `RETURNS TABLE`.
    pub outputs: Vec<String>,
    /// The type without `SETOF`; `record` for `RETURNS TABLE`.
    pub returns: String,
    pub returns_set: bool,
    pub language: String,
    pub security_definer: bool,
    /// The function's own `search_path`, if it sets one.
    pub search_path: Option<Vec<String>>,
    /// A procedure, which the API cannot call.
    pub(crate) procedure: bool,
    /// `None` if the body is in another language or does not parse.
    pub body: Option<Vec<Step>>,
    pub grants: Grants,
    /// The whole `CREATE` statement.
    pub definition: String,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub struct Argument {
    /// `$1`, `$2` and so on if it has none.
    pub name: String,
    pub data_type: String,
    pub default: Option<Expr>,
}

/// A statement of an SQL or PL/pgSQL body.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// `variable` may name a field, as in `new.role`.
    Assign {
        variable: String,
        value: Expr,
    },
    /// `SELECT`, `PERFORM` or `CALL`.
    Select {
        query: Query,
        into: Vec<String>,
    },
    Write(Write),
    /// Also `CASE`, `ASSERT`, and `EXIT WHEN`.
    If {
        branches: Vec<(Expr, Vec<Step>)>,
        otherwise: Vec<Step>,
    },
    /// `rows` is `None` for a loop over something other than a query or an array.
    Loop {
        variables: Vec<String>,
        rows: Option<Query>,
        body: Vec<Step>,
    },
    /// `handlers` are the bodies of its `EXCEPTION` clauses.
    Block {
        body: Vec<Step>,
        handlers: Vec<Vec<Step>>,
    },
    /// Dynamic SQL. `returned` if its rows are the function's result.
    Execute {
        sql: Expr,
        using: Vec<Expr>,
        into: Vec<String>,
        returned: bool,
    },
    /// `RETURN QUERY`, `RETURN NEXT`, or the last statement of an SQL function.
    Yield(Query),
    Return(Option<Expr>),
    /// An error.
    Raise,
    /// `EXIT`, which `ends` its loop or block, or `CONTINUE`. It first leaves `outward` inner loops and blocks.
    Leave {
        outward: usize,
        ends: bool,
    },
    /// Any other SQL statement, as text.
    Command(String),
}

/// `INSERT`, `UPDATE` or `DELETE`.
#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    pub operation: Operation,
    pub table: Name,
    /// The columns written. Empty for a delete, and for an insert that names none.
    pub columns: Vec<String>,
    /// Its targets are the values of `columns`. In an update or a delete, its first source is the table.
    pub rows: Query,
    /// An insert that updates on conflict.
    pub upsert: bool,
    pub returning: Vec<Expr>,
    pub into: Vec<String>,
}

impl Function {
    pub fn argument_types(&self) -> Vec<String> {
        self.arguments.iter().map(|argument| argument.data_type.clone()).collect()
    }

    /// As `GRANT` and `ALTER FUNCTION` name it.
    pub fn signature(&self) -> String {
        format!("{}({})", self.name.quoted(), self.argument_types().join(", "))
    }

    /// Whether a request can call it, given the privilege.
    pub fn is_callable(&self) -> bool {
        !self.procedure && !matches!(self.returns.as_str(), "trigger" | "event_trigger")
    }
}

impl Step {
    /// `steps` and all the steps inside them, in order.
    pub fn flatten(steps: &[Step]) -> Vec<&Step> {
        let mut all = Vec::new();
        for step in steps {
            all.push(step);
            let inner: Vec<&Vec<Step>> = match step {
                Step::If { branches, otherwise } => branches.iter().map(|(_, body)| body).chain([otherwise]).collect(),
                Step::Loop { body, .. } => vec![body],
                Step::Block { body, handlers } => [body].into_iter().chain(handlers).collect(),
                _ => Vec::new(),
            };
            all.extend(inner.into_iter().flat_map(|body| Step::flatten(body)));
        }
        all
    }

    pub(crate) fn visit_names(steps: &mut [Step], visit: &mut dyn FnMut(&mut Name)) {
        for step in steps {
            match step {
                Step::Assign { value, .. } | Step::Return(Some(value)) => value.visit_names(visit),
                Step::Select { query, .. } | Step::Yield(query) => query.visit_names(visit),
                Step::Write(write) => {
                    visit(&mut write.table);
                    write.rows.visit_names(visit);
                    write.returning.iter_mut().for_each(|it| it.visit_names(visit));
                }
                Step::If { branches, otherwise } => {
                    for (condition, body) in branches {
                        condition.visit_names(visit);
                        Step::visit_names(body, visit);
                    }
                    Step::visit_names(otherwise, visit);
                }
                Step::Loop { rows, body, .. } => {
                    rows.iter_mut().for_each(|it| it.visit_names(visit));
                    Step::visit_names(body, visit);
                }
                Step::Block { body, handlers } => {
                    [body].into_iter().chain(handlers).for_each(|it| Step::visit_names(it, visit));
                }
                Step::Execute { sql, using, .. } => [sql].into_iter().chain(using).for_each(|it| it.visit_names(visit)),
                Step::Return(None) | Step::Raise | Step::Leave { .. } | Step::Command(_) => {}
            }
        }
    }
}
