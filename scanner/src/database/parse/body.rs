//! SQL statements as steps, and the bodies of SQL functions.

use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::query::{is_write, lower_write, values};
use super::{Node, ParseError, is_query, lower_expr, lower_query, parse_statement};
use crate::database::model::{Expr, Query, Step};
use crate::database::split::split_statements;

/// The body of a `LANGUAGE sql` function, given as a string.
pub(crate) fn sql_body(text: &str) -> Result<Vec<Step>, ParseError> {
    let mut steps = Vec::new();
    for statement in split_statements(text) {
        steps.extend(lower_statement(&parse_statement(statement.text)?, Vec::new()));
    }
    Ok(yielding_last(steps))
}

/// `RETURN expression`, or `BEGIN ATOMIC`.
pub(crate) fn routine_body(node: &SyntaxNode) -> Vec<Step> {
    match node.kind() {
        K::RETURN_STMT => vec![Step::Return(node.first_expr())],
        K::ATOMIC_BODY => yielding_last(node.children().flat_map(|statement| routine_body(&statement)).collect()),
        _ => lower_statement(node, Vec::new()),
    }
}

pub(super) fn yielding_last(mut steps: Vec<Step>) -> Vec<Step> {
    match steps.pop() {
        Some(Step::Select { query, .. }) => steps.push(Step::Yield(query)),
        last => steps.extend(last),
    }
    steps
}

/// An SQL statement, after the writes in its `WITH` clause.
pub(crate) fn lower_statement(node: &SyntaxNode, into: Vec<String>) -> Vec<Step> {
    let tables = node.items(K::WITH_CLAUSE);
    let writes = tables.flat_map(|table| table.children()).filter(|query| is_write(query.kind()));
    let mut steps: Vec<Step> = writes.map(|write| Step::Write(lower_write(&write, Vec::new()))).collect();
    steps.push(match node.kind() {
        kind if is_query(kind) => Step::Select { query: lower_query(node), into },
        kind if is_write(kind) => Step::Write(lower_write(node, into)),
        K::CALL => {
            let call =
                Expr::Call { function: node.path(), arguments: node.operands().iter().map(lower_expr).collect() };
            Step::Select { query: one_row(call), into }
        }
        _ => Step::Command(node.to_string()),
    });
    steps
}

pub(super) fn one_row(value: Expr) -> Query {
    Query::of(values(vec![value]))
}
