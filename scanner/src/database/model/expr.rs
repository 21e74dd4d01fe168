use super::{Argument, Name};

/// An SQL expression, with its spellings reduced to a few forms.
#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Null,
    Bool(bool),
    Number(String),
    Text(String),
    /// A column or a variable. `$1` is the name `$1`, and `t.*` the name `*`.
    Column {
        table: Option<String>,
        name: String,
    },
    /// Also `current_user` and its like, as calls with no arguments.
    Call {
        function: Name,
        arguments: Vec<Expr>,
    },
    /// `name => value`, among a call's arguments.
    Named(String, Box<Expr>),
    Cast(Box<Expr>, String),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    /// The operator is lower case. `a <> b` is `Not` of `=`, `IS [NOT] DISTINCT FROM` and `IS TRUE` use `is`,
    /// and `LIKE` is `like`, also where PostgreSQL prints `~~`.
    Binary {
        operator: String,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    IsNull(Box<Expr>),
    /// `IN` and `= ANY`.
    In {
        value: Box<Expr>,
        set: Box<Expr>,
    },
    /// An array, a row or the list of an `IN`.
    List(Vec<Expr>),
    Case {
        branches: Vec<(Expr, Expr)>,
        otherwise: Box<Expr>,
    },
    Exists(Box<Query>),
    Subquery(Box<Query>),
    /// Anything else, with the expressions in it.
    Other(Vec<Expr>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Query {
    pub with: Vec<(String, Query)>,
    /// The arms of a `UNION`, or the rows of `VALUES`.
    pub selects: Vec<Select>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Select {
    pub targets: Vec<Target>,
    pub from: Vec<Source>,
    /// `WHERE`, `HAVING` and the conditions of inner joins.
    pub filters: Vec<Expr>,
    pub grouped: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub expr: Expr,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub alias: String,
    pub relation: Relation,
    /// Names that the alias gives to the columns.
    pub columns: Vec<String>,
    /// The columns of `JOIN ... USING`.
    pub using: Vec<String>,
    /// The condition of the outer join that brings this source in.
    pub(crate) outer_on: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Relation {
    Named(Name),
    Query(Query),
    Call(Expr),
}

impl Expr {
    /// With no table before it.
    pub(crate) fn column(name: &str) -> Self {
        Expr::Column { table: None, name: name.to_owned() }
    }

    pub fn without_casts(&self) -> &Expr {
        match self {
            Expr::Cast(inner, _) => inner.without_casts(),
            other => other,
        }
    }

    /// What a call passes for the function's argument at `index`: by name, by position or by default.
    pub(crate) fn argument<'a>(given: &'a [Expr], index: usize, argument: &'a Argument) -> Option<&'a Expr> {
        let named = given.iter().find(|it| matches!(it, Expr::Named(name, _) if *name == argument.name));
        named.or(given.get(index).filter(|it| !matches!(it, Expr::Named(..)))).or(argument.default.as_ref())
    }

    /// The expressions directly inside this one, those of its subqueries included.
    pub(crate) fn children(&self) -> Vec<&Expr> {
        match self {
            Expr::Null | Expr::Bool(_) | Expr::Number(_) | Expr::Text(_) | Expr::Column { .. } => Vec::new(),
            Expr::Call { arguments: all, .. } | Expr::And(all) | Expr::Or(all) | Expr::List(all) | Expr::Other(all) => {
                all.iter().collect()
            }
            Expr::Named(_, inner) | Expr::Cast(inner, _) | Expr::Not(inner) | Expr::IsNull(inner) => vec![inner],
            Expr::Binary { left, right, .. } | Expr::In { value: left, set: right } => vec![left, right],
            Expr::Case { branches, otherwise } => {
                branches.iter().flat_map(|(when, then)| [when, then]).chain([&**otherwise]).collect()
            }
            Expr::Exists(query) | Expr::Subquery(query) => query.expressions(),
        }
    }

    /// This expression and all those inside it.
    pub fn descendants(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.children().into_iter().rev());
            Some(next)
        })
    }

    /// Visits the name of every relation and function.
    pub(crate) fn visit_names(&mut self, visit: &mut dyn FnMut(&mut Name)) {
        match self {
            Expr::Null | Expr::Bool(_) | Expr::Number(_) | Expr::Text(_) | Expr::Column { .. } => {}
            Expr::Call { function, arguments } => {
                visit(function);
                arguments.iter_mut().for_each(|it| it.visit_names(visit));
            }
            Expr::And(all) | Expr::Or(all) | Expr::List(all) | Expr::Other(all) => {
                all.iter_mut().for_each(|it| it.visit_names(visit));
            }
            Expr::Named(_, inner) | Expr::Cast(inner, _) | Expr::Not(inner) | Expr::IsNull(inner) => {
                inner.visit_names(visit);
            }
            Expr::Binary { left, right, .. } | Expr::In { value: left, set: right } => {
                left.visit_names(visit);
                right.visit_names(visit);
            }
            Expr::Case { branches, otherwise } => {
                for (when, then) in branches {
                    when.visit_names(visit);
                    then.visit_names(visit);
                }
                otherwise.visit_names(visit);
            }
            Expr::Exists(query) | Expr::Subquery(query) => query.visit_names(visit),
        }
    }
}

impl Query {
    pub(crate) fn of(select: Select) -> Self {
        Self { with: Vec::new(), selects: vec![select] }
    }

    /// The outermost expressions of every clause.
    pub(crate) fn expressions(&self) -> Vec<&Expr> {
        let mut all: Vec<&Expr> = self.with.iter().flat_map(|(_, query)| query.expressions()).collect();
        for select in &self.selects {
            all.extend(select.targets.iter().map(|target| &target.expr).chain(&select.filters));
            for source in &select.from {
                all.extend(&source.outer_on);
                match &source.relation {
                    Relation::Named(_) => {}
                    Relation::Query(query) => all.extend(query.expressions()),
                    Relation::Call(call) => all.push(call),
                }
            }
        }
        all
    }

    pub(crate) fn visit_names(&mut self, visit: &mut dyn FnMut(&mut Name)) {
        // A common table expression hides a table of its name, except within its own query.
        let mut local: Vec<String> = Vec::new();
        let mut outer = |name: &mut Name, local: &[String]| {
            if !(name.schema.is_empty() && local.contains(&name.name)) {
                visit(name);
            }
        };
        for (name, query) in &mut self.with {
            query.visit_names(&mut |it| outer(it, &local));
            local.push(name.clone());
        }
        self.selects.iter_mut().for_each(|select| select.visit_names(&mut |it| outer(it, &local)));
    }
}

impl Select {
    pub(crate) fn visit_names(&mut self, visit: &mut dyn FnMut(&mut Name)) {
        let targets = self.targets.iter_mut().map(|target| &mut target.expr);
        targets.chain(&mut self.filters).for_each(|it| it.visit_names(visit));
        for source in &mut self.from {
            source.outer_on.iter_mut().for_each(|it| it.visit_names(visit));
            match &mut source.relation {
                Relation::Named(name) => visit(name),
                Relation::Query(query) => query.visit_names(visit),
                Relation::Call(call) => call.visit_names(visit),
            }
        }
    }
}
