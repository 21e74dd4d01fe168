//! Expressions.

use squawk_syntax::ast::{self, AstNode, BinOp, LitKind, PostfixOp, PrefixOp};
use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::{Node, data_type, is_query, lower_query};
use crate::database::model::{Expr, Name};

pub(crate) fn lower_expr(node: &SyntaxNode) -> Expr {
    if is_query(node.kind()) {
        return Expr::Subquery(Box::new(lower_query(node)));
    }
    let specific = match node.kind() {
        K::LITERAL => literal(node),
        K::NAME_REF => Some(name(node)),
        K::FIELD_EXPR => field(node),
        K::PAREN_EXPR | K::COLLATE => node.first_expr(),
        K::CAST_EXPR => cast(node),
        K::NAMED_ARG => node
            .identifier_of(K::PARAM_NAME_REF)
            .zip(node.first_expr())
            .map(|(name, value)| Expr::Named(name, Box::new(value))),
        K::TUPLE_EXPR => Some(Expr::List(all(node))),
        K::ARRAY_EXPR if node.has(K::L_PAREN) => Some(call("array", all(node))),
        K::ARRAY_EXPR => Some(Expr::List(all(node))),
        K::INDEX_EXPR => Some(subscript(node)),
        K::CALL_EXPR => function_call(node),
        K::BIN_EXPR => binary(node),
        K::CASE_EXPR => Some(case(node)),
        K::PREFIX_EXPR | K::POSTFIX_EXPR => unary(node),
        _ => None,
    };
    specific.unwrap_or_else(|| Expr::Other(all(node)))
}

fn all(node: &SyntaxNode) -> Vec<Expr> {
    node.operands().iter().map(lower_expr).collect()
}

pub(super) fn call(name: &str, arguments: Vec<Expr>) -> Expr {
    Expr::Call { function: Name::new("", name), arguments }
}

pub(super) fn not(expr: Expr) -> Expr {
    Expr::Not(Box::new(expr))
}

pub(super) fn operation(operator: &str, left: Expr, right: Expr) -> Expr {
    Expr::Binary { operator: operator.to_owned(), left: Box::new(left), right: Box::new(right) }
}

fn literal(node: &SyntaxNode) -> Option<Expr> {
    let literal = ast::Literal::cast(node.clone())?;
    Some(match literal.kind()? {
        LitKind::Null(_) => Expr::Null,
        LitKind::True(_) => Expr::Bool(true),
        LitKind::False(_) => Expr::Bool(false),
        LitKind::IntNumber(token) | LitKind::NumericNumber(token) => Expr::Number(token.text().to_owned()),
        LitKind::PositionalParam(token) => Expr::column(token.text()),
        _ => Expr::Text(literal.string_value()?),
    })
}

fn name(node: &SyntaxNode) -> Expr {
    const NILADIC: [&str; 8] = [
        "current_user",
        "current_role",
        "session_user",
        "user",
        "current_date",
        "current_time",
        "current_timestamp",
        "localtimestamp",
    ];
    let name = node.identifier();
    if NILADIC.contains(&name.as_str()) && !ast::is_quoted_name_node(node) {
        return call(&name, Vec::new());
    }
    Expr::Column { table: None, name }
}

fn field(node: &SyntaxNode) -> Option<Expr> {
    let access = ast::FieldExpr::cast(node.clone())?;
    // For `t.*`, the parser gives `t` as the field too.
    let name =
        access.field().filter(|_| !node.has(K::STAR)).map_or("*".to_owned(), |field| field.syntax().identifier());
    let base = access.base()?;
    Some(match (base.syntax().kind(), lower_expr(base.syntax())) {
        (K::NAME_REF, _) => Expr::Column { table: Some(base.syntax().identifier()), name },
        (_, Expr::Column { name: table, .. }) => Expr::Column { table: Some(table), name },
        (_, other) => Expr::Other(vec![other]),
    })
}

/// `document['key']` is `document -> 'key'`.
fn subscript(node: &SyntaxNode) -> Expr {
    match <[Expr; 2]>::try_from(all(node)) {
        Ok([document, key]) if matches!(key.without_casts(), Expr::Text(_)) => operation("->", document, key),
        Ok(parts) => Expr::Other(parts.into()),
        Err(parts) => Expr::Other(parts),
    }
}

fn cast(node: &SyntaxNode) -> Option<Expr> {
    let target = node.type_child()?;
    Some(Expr::Cast(Box::new(node.first_expr()?), data_type(&target)))
}

fn function_call(node: &SyntaxNode) -> Option<Expr> {
    let head = node.first_child()?;
    let Some(list) = node.child(K::ARG_LIST) else {
        return match head.kind() {
            K::EXISTS_FN => Some(Expr::Exists(Box::new(lower_query(head.operands().first()?)))),
            K::ANY_FN | K::SOME_FN => Some(call("any", all(&head))),
            _ => Some(call(&head.first_token()?.text().to_lowercase(), all(&head))),
        };
    };
    let function = match lower_expr(&head) {
        Expr::Column { table, name } => {
            Name { schema: table.filter(|it| it != "pg_catalog").unwrap_or_default(), name }
        }
        Expr::Call { function, .. } => function,
        _ => return None,
    };
    Some(Expr::Call { function, arguments: all(&list) })
}

fn unary(node: &SyntaxNode) -> Option<Expr> {
    let prefix = ast::PrefixExpr::cast(node.clone()).and_then(|it| it.op());
    let postfix = ast::PostfixExpr::cast(node.clone()).and_then(|it| it.op());
    let operand = node.first_expr()?;
    Some(match (prefix, postfix, operand) {
        (Some(PrefixOp::Not(_)), _, operand) => not(operand),
        (Some(PrefixOp::Minus(_)), _, Expr::Number(number)) => Expr::Number(format!("-{number}")),
        (_, Some(PostfixOp::IsNull(_)), operand) => Expr::IsNull(Box::new(operand)),
        (_, Some(PostfixOp::NotNull(_)), operand) => not(Expr::IsNull(Box::new(operand))),
        (_, _, operand) => Expr::Other(vec![operand]),
    })
}

fn binary(node: &SyntaxNode) -> Option<Expr> {
    let parts = ast::BinExpr::cast(node.clone())?;
    let (mut operator, mut right) = (parts.op()?, parts.rhs()?);
    let mut left = lower_expr(parts.lhs()?.syntax());
    // The parser groups `a -> b ->> c` from the right, and PostgreSQL from the left.
    while let (BinOp::CustomOp(first), ast::Expr::BinExpr(rest)) = (&operator, &right)
        && let Some(next @ BinOp::CustomOp(_)) = rest.op()
    {
        left = symbol(&first.syntax().to_string(), left, lower_expr(rest.lhs()?.syntax()));
        (operator, right) = (next, rest.rhs()?);
    }
    let right = lower_expr(right.syntax());
    let is = |left, right| match right {
        Expr::Null => Expr::IsNull(Box::new(left)),
        right => operation("is", left, right),
    };
    let within = |left, right| {
        let set = if matches!(right, Expr::List(_) | Expr::Subquery(_)) { right } else { Expr::List(vec![right]) };
        Expr::In { value: Box::new(left), set: Box::new(set) }
    };
    Some(match operator {
        BinOp::And(_) => {
            Expr::And(if let Expr::And(all) = left { all } else { vec![left] }.into_iter().chain([right]).collect())
        }
        BinOp::Or(_) => {
            Expr::Or(if let Expr::Or(all) = left { all } else { vec![left] }.into_iter().chain([right]).collect())
        }
        BinOp::Is(_) | BinOp::IsNotDistinctFrom(_) => is(left, right),
        BinOp::IsNot(_) | BinOp::IsDistinctFrom(_) => not(is(left, right)),
        BinOp::In(_) => within(left, right),
        BinOp::NotIn(_) => not(within(left, right)),
        BinOp::Like(_) | BinOp::Ilike(_) | BinOp::SimilarTo(_) => operation("like", left, right),
        BinOp::NotLike(_) | BinOp::NotIlike(_) | BinOp::NotSimilarTo(_) => not(operation("like", left, right)),
        BinOp::Neq(_) | BinOp::Neqb(_) => symbol("<>", left, right),
        BinOp::CustomOp(it) => symbol(&it.syntax().to_string(), left, right),
        BinOp::OperatorCall(it) => {
            let text = it.syntax().to_string();
            symbol(text.trim_end_matches(')').rsplit(['.', '(']).next()?.trim(), left, right)
        }
        BinOp::Eq(it)
        | BinOp::Gteq(it)
        | BinOp::LAngle(it)
        | BinOp::Lteq(it)
        | BinOp::RAngle(it)
        | BinOp::Plus(it)
        | BinOp::Minus(it)
        | BinOp::Star(it) => symbol(it.text(), left, right),
        _ => Expr::Other(vec![left, right]),
    })
}

fn symbol(operator: &str, left: Expr, right: Expr) -> Expr {
    let within =
        |left, mut set: Vec<Expr>| Expr::In { value: Box::new(left), set: Box::new(set.pop().unwrap_or(Expr::Null)) };
    match (operator, right) {
        ("=", Expr::Call { function, arguments }) if function.is("", "any") => within(left, arguments),
        ("<>", Expr::Call { function, arguments }) if function.is("", "all") => not(within(left, arguments)),
        ("<>", right) => not(operation("=", left, right)),
        ("~~" | "~~*", right) => operation("like", left, right),
        ("!~~" | "!~~*", right) => not(operation("like", left, right)),
        (_, right) => operation(operator, left, right),
    }
}

fn case(node: &SyntaxNode) -> Expr {
    let subject = node.children().find(|child| ast::Expr::can_cast(child.kind())).map(|it| lower_expr(&it));
    let branch = |clause: SyntaxNode| {
        let [when, then] = <[Expr; 2]>::try_from(all(&clause)).ok()?;
        Some((
            match &subject {
                Some(subject) => operation("=", small_copy(subject), when),
                None => when,
            },
            then,
        ))
    };
    let branches = node.items(K::WHEN_CLAUSE_LIST).filter_map(branch);
    let otherwise = node.child(K::ELSE_CLAUSE).and_then(|clause| clause.first_expr()).unwrap_or(Expr::Null);
    Expr::Case { branches: branches.collect(), otherwise: Box::new(otherwise) }
}

/// Copying a subject that holds further cases into each branch would grow exponentially.
pub(super) fn small_copy(subject: &Expr) -> Expr {
    const MAX_NODES: usize = 64;
    if subject.descendants().nth(MAX_NODES).is_none() { subject.clone() } else { call("case", Vec::new()) }
}
