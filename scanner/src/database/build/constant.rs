//! Works out the values in a migration script, where they follow from constants and the catalogue.

use std::cell::Cell;

use squawk_syntax::quote::quote_string_literal;

use super::catalogue;
use crate::database::model::{Expr, Name, Query, Relation, Schema, Select, Source, quote_identifier};
use crate::database::parse::template::{self, Piece};

/// How many rows one query may look at.
const MAX_ROWS: usize = 2_000_000;
/// A loop can double a value at each turn.
const MAX_VALUE_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Null,
    Bool(bool),
    Text(String),
    List(Vec<Value>),
    Record(Row),
}

pub(super) type Row = Vec<(String, Value)>;
/// Variables and the current rows of a query, innermost last. `None` is a value that is not known.
pub(super) type Bindings = Vec<(String, Option<Value>)>;

impl Value {
    pub(super) fn text(&self) -> Option<String> {
        match self {
            Value::Text(text) => Some(text.clone()),
            Value::Bool(truth) => Some(truth.to_string()),
            _ => None,
        }
    }

    pub(super) fn is_true(&self) -> bool {
        self.text().is_some_and(|text| ["true", "t"].contains(&text.as_str()))
    }

    fn size(&self) -> usize {
        match self {
            Value::Null | Value::Bool(_) => 1,
            Value::Text(text) => 1 + text.len(),
            Value::List(items) => 1 + items.iter().map(Self::size).sum::<usize>(),
            Value::Record(row) => 1 + row.iter().map(|(_, value)| value.size()).sum::<usize>(),
        }
    }

    fn field(&self, name: &str) -> Option<&Value> {
        let Value::Record(row) = self else { return None };
        row.iter().find(|(column, _)| column == name).map(|(_, value)| value)
    }

    fn items(self) -> Option<Vec<Value>> {
        match self {
            Value::List(items) => Some(items),
            Value::Text(text) => {
                let items = text.strip_prefix('{')?.strip_suffix('}')?.split(',');
                Some(items.map(|item| Value::Text(item.trim().trim_matches('"').to_owned())).collect())
            }
            _ => None,
        }
    }
}

/// Every method gives `None` for what cannot be known.
pub(super) struct Evaluator<'a> {
    pub(super) schema: &'a Schema,
    pub(super) rows_seen: Cell<usize>,
}

impl Evaluator<'_> {
    pub(super) fn value(&self, expr: &Expr, scope: &mut Bindings) -> Option<Value> {
        self.unbounded_value(expr, scope)
            .filter(|value| matches!(expr, Expr::Column { .. }) || value.size() <= MAX_VALUE_BYTES)
    }

    fn unbounded_value(&self, expr: &Expr, scope: &mut Bindings) -> Option<Value> {
        Some(match expr {
            Expr::Null => Value::Null,
            Expr::Bool(truth) => Value::Bool(*truth),
            Expr::Number(text) | Expr::Text(text) => Value::Text(text.clone()),
            Expr::Column { table, name } => lookup(scope, table.as_deref(), name)?.clone(),
            Expr::Cast(inner, to) => match self.value(inner, scope)? {
                Value::Text(name) if to == "regclass" => Value::Text(Name::parse(&name.replace('"', "")).quoted()),
                list if to.ends_with("[]") => Value::List(list.items()?),
                other => other,
            },
            Expr::Named(_, inner) => self.value(inner, scope)?,
            Expr::And(all) | Expr::Or(all) => {
                let decisive = Value::Bool(matches!(expr, Expr::Or(_)));
                let values: Vec<_> = all.iter().map(|it| self.value(it, scope)).collect();
                if values.contains(&Some(decisive.clone())) {
                    decisive
                } else {
                    values.into_iter().collect::<Option<Vec<_>>>()?.pop()?
                }
            }
            Expr::Not(inner) => Value::Bool(!self.value(inner, scope)?.is_true()),
            Expr::IsNull(inner) => Value::Bool(self.value(inner, scope)? == Value::Null),
            Expr::Binary { operator, left, right } => {
                binary(operator, self.value(left, scope)?, self.value(right, scope)?)?
            }
            Expr::In { value, set } => {
                let items = match &**set {
                    Expr::Subquery(query) => first_column(self.rows(query, scope)?),
                    set => self.value(set, scope)?.items()?,
                };
                Value::Bool(items.contains(&self.value(value, scope)?))
            }
            Expr::List(items) => Value::List(items.iter().map(|it| self.value(it, scope)).collect::<Option<_>>()?),
            Expr::Case { branches, otherwise } => {
                for (when, then) in branches {
                    if self.value(when, scope)?.is_true() {
                        return self.value(then, scope);
                    }
                }
                self.value(otherwise, scope)?
            }
            Expr::Exists(query) => Value::Bool(!self.rows(query, scope)?.is_empty()),
            Expr::Subquery(query) => first_column(self.rows(query, scope)?).into_iter().next().unwrap_or(Value::Null),
            Expr::Call { function, arguments } => match arguments.as_slice() {
                [Expr::Subquery(query)] if function.name == "array" => {
                    Value::List(first_column(self.rows(query, scope)?))
                }
                _ => {
                    self.call(&function.name, arguments.iter().map(|it| self.value(it, scope)).collect::<Option<_>>()?)?
                }
            },
            Expr::Other(parts) => {
                let [list, index] = parts.as_slice() else { return None };
                let index: usize = self.value(index, scope)?.text()?.parse().ok()?;
                self.value(list, scope)?.items()?.into_iter().nth(index.checked_sub(1)?)?
            }
        })
    }

    fn call(&self, function: &str, arguments: Vec<Value>) -> Option<Value> {
        let first = || arguments.first()?.text();
        Some(Value::Text(match function {
            "format" => format(&first()?, &arguments[1..])?,
            "concat" => arguments.iter().filter_map(Value::text).collect(),
            "quote_ident" => quote_identifier(&first()?),
            "quote_literal" => quote_string_literal(&first()?),
            "lower" => first()?.to_lowercase(),
            "upper" => first()?.to_uppercase(),
            "replace" => {
                let (text, old, new) = (first()?, arguments.get(1)?.text()?, arguments.get(2)?.text()?);
                (text.matches(&old).count() * new.len() <= MAX_VALUE_BYTES).then(|| text.replace(&old, &new))?
            }
            "array_length" | "array_upper" | "cardinality" => arguments.first()?.clone().items()?.len().to_string(),
            "array_lower" => "1".to_owned(),
            "current_schema" => "public".to_owned(),
            "coalesce" => return Some(arguments.into_iter().find(|it| *it != Value::Null).unwrap_or(Value::Null)),
            "to_regclass" => {
                let name = Name::parse(&first()?.replace('"', ""));
                if !self.schema.tables.contains_key(&name) && !self.schema.views.contains_key(&name) {
                    return Some(Value::Null);
                }
                name.quoted()
            }
            _ => return None,
        }))
    }

    pub(super) fn rows(&self, query: &Query, scope: &mut Bindings) -> Option<Vec<Row>> {
        let mut rows = Vec::new();
        for select in &query.selects {
            let start = rows.len();
            self.join(select, 0, scope, &mut rows)?;
            if let [target] = select.targets.as_slice()
                && let Expr::Call { function, .. } = &target.expr
            {
                let named = |value| vec![(target.name.clone(), value)];
                let found = first_column(rows.split_off(start));
                match function.name.as_str() {
                    "count" => rows.push(named(Value::Text(found.len().to_string()))),
                    "array_agg" => rows.push(named(Value::List(found))),
                    "unnest" => rows.extend(found.into_iter().filter_map(Value::items).flatten().map(named)),
                    _ => rows.extend(found.into_iter().map(named)),
                }
            }
        }
        Some(rows)
    }

    fn join(&self, select: &Select, joined: usize, scope: &mut Bindings, rows: &mut Vec<Row>) -> Option<()> {
        let Some(source) = select.from.get(joined) else {
            if self
                .value(&Expr::And([Expr::Bool(true)].into_iter().chain(select.filters.clone()).collect()), scope)?
                .is_true()
            {
                rows.push(self.project(select, scope)?);
            }
            return Some(());
        };
        for mut row in self.source_rows(source, select, scope)? {
            self.rows_seen.set(self.rows_seen.get().checked_add(1).filter(|seen| *seen < MAX_ROWS)?);
            row.iter_mut().zip(&source.columns).for_each(|((name, _), alias)| name.clone_from(alias));
            scope.push((source.alias.clone(), Some(Value::Record(row))));
            let done = self.join(select, joined + 1, scope, rows);
            scope.pop();
            done?;
        }
        Some(())
    }

    fn project(&self, select: &Select, scope: &mut Bindings) -> Option<Row> {
        let mut row = Row::new();
        for target in &select.targets {
            match &target.expr {
                Expr::Column { name, .. } if name == "*" => {
                    if let (_, Some(Value::Record(all))) = scope.last()? {
                        row.extend(all.iter().cloned());
                    }
                }
                Expr::Call { function, arguments }
                    if ["count", "array_agg", "unnest"].contains(&function.name.as_str()) =>
                {
                    row.push((target.name.clone(), self.value(arguments.first().unwrap_or(&Expr::Null), scope)?));
                }
                other => row.push((target.name.clone(), self.value(other, scope)?)),
            }
        }
        Some(row)
    }

    fn source_rows(&self, source: &Source, select: &Select, scope: &mut Bindings) -> Option<Vec<Row>> {
        let items = match &source.relation {
            _ if source.outer_on.is_some() => return None,
            Relation::Named(name) => {
                return catalogue::rows(self.schema, name, self.wanted_table(select, scope).as_deref());
            }
            Relation::Query(query) => return self.rows(query, scope),
            Relation::Call(Expr::Call { function, arguments }) => {
                match (function.name.as_str(), arguments.as_slice()) {
                    ("unnest", [list]) => self.value(list, scope)?.items()?,
                    ("generate_series", [from, to]) => {
                        let mut bound = |it| self.value(it, scope)?.text()?.parse::<i16>().ok();
                        (bound(from)?..=bound(to)?).map(|number| Value::Text(number.to_string())).collect()
                    }
                    _ => return None,
                }
            }
            Relation::Call(_) => return None,
        };
        Some(items.into_iter().map(|item| vec![(source.alias.clone(), item)]).collect())
    }

    /// The one table that a catalogue query asks about, so that it need not list them all.
    fn wanted_table(&self, select: &Select, scope: &mut Bindings) -> Option<String> {
        let conjuncts =
            select.filters.iter().flat_map(|it| if let Expr::And(all) = it { all.iter().collect() } else { vec![it] });
        conjuncts.filter(|_| select.from.len() == 1).find_map(|conjunct| match conjunct {
            Expr::Binary { operator, left, right } if operator == "=" => match &**left {
                Expr::Column { name, .. } if ["tablename", "table_name"].contains(&name.as_str()) => {
                    self.value(right, scope)?.text()
                }
                _ => None,
            },
            _ => None,
        })
    }
}

fn lookup<'a>(scope: &'a Bindings, table: Option<&str>, name: &str) -> Option<&'a Value> {
    if let Some(table) = table {
        return scope.iter().rfind(|(alias, _)| alias == table)?.1.as_ref()?.field(name);
    }
    let found = scope.iter().rev().find_map(|(variable, value)| {
        let field = value.as_ref().and_then(|it| it.field(name));
        field.map(Some).or((variable == name).then_some(value.as_ref()))
    });
    match found?? {
        Value::Record(row) if row.len() == 1 => Some(&row[0].1),
        value => Some(value),
    }
}

fn first_column(rows: Vec<Row>) -> Vec<Value> {
    rows.into_iter().map(|row| row.into_iter().next().map_or(Value::Null, |(_, value)| value)).collect()
}

fn binary(operator: &str, left: Value, right: Value) -> Option<Value> {
    let (left, right) = (left.text()?, right.text()?);
    let order = || Some(left.parse::<i64>().ok()?.cmp(&right.parse().ok()?));
    Some(Value::Bool(match operator {
        "||" => return Some(Value::Text(left + &right)),
        "=" | "is" => left == right,
        ">" => order()?.is_gt(),
        "<" => order()?.is_lt(),
        "like" => {
            let glob = globset::escape(&right).replace('%', "*").replace('_', "?").replace("\\?", "_");
            globset::GlobBuilder::new(&glob).case_insensitive(true).build().ok()?.compile_matcher().is_match(left)
        }
        _ => return None,
    }))
}

fn format(template: &str, arguments: &[Value]) -> Option<String> {
    let mut text = String::new();
    for piece in template::pieces(template)? {
        if text.len() > MAX_VALUE_BYTES {
            return None;
        }
        text += &match piece {
            Piece::Text(plain) => plain.to_owned(),
            Piece::Plain(index) => arguments.get(index)?.text()?,
            Piece::Identifier(index) => quote_identifier(&arguments.get(index)?.text()?),
            Piece::Literal(index) => quote_string_literal(&arguments.get(index)?.text()?),
        };
    }
    Some(text)
}
