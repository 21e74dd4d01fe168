//! Queries, and `INSERT`, `UPDATE` and `DELETE`.

use squawk_syntax::ast::{self, AstNode};
use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::{Node, lower_expr};
use crate::database::model::{Expr, Operation, Query, Relation, Select, Source, Target, Write};

pub(crate) fn is_query(kind: K) -> bool {
    ast::SelectVariant::can_cast(kind)
}

pub(super) fn is_write(kind: K) -> bool {
    matches!(kind, K::INSERT | K::UPDATE | K::DELETE)
}

pub(crate) fn lower_query(node: &SyntaxNode) -> Query {
    let mut query = Query { with: common_tables(node), selects: Vec::new() };
    match node.kind() {
        K::COMPOUND_SELECT | K::PAREN_SELECT | K::PAREN_EXPR => {
            let arms = node.children().filter(|child| is_query(child.kind()) || child.kind() == K::PAREN_EXPR);
            // The rows of an intersection or a difference are among those of its first arm.
            let count = if node.has(K::INTERSECT) || node.has(K::EXCEPT) { 1 } else { 2 };
            for arm in arms.take(count).map(|arm| lower_query(&arm)) {
                query.with.extend(arm.with);
                query.selects.extend(arm.selects);
            }
        }
        K::VALUES => {
            let rows = node.items(K::ROW_LIST);
            query.selects.extend(rows.map(|row| values(row.operands().iter().map(lower_expr).collect())));
        }
        K::TABLE => {
            let all = Target { expr: Expr::column("*"), name: "*".to_owned() };
            query.selects.push(Select { targets: vec![all], from: vec![named(node, None)], ..Select::default() });
        }
        _ => {
            let list = node.child(K::SELECT_CLAUSE).unwrap_or_else(|| node.clone());
            query.selects.push(Select { targets: targets(&list), ..clauses(node, Vec::new()) });
        }
    }
    query
}

/// One row of these values.
pub(super) fn values(row: Vec<Expr>) -> Select {
    let target = |(index, expr)| Target { expr, name: format!("column{}", index + 1) };
    Select { targets: row.into_iter().enumerate().map(target).collect(), ..Select::default() }
}

/// A write in `WITH` is a step of its own, and its rows here are opaque.
fn common_tables(node: &SyntaxNode) -> Vec<(String, Query)> {
    let lower = |table: SyntaxNode| {
        let mut query = table.query_child().map_or_else(|| Query::of(values(Vec::new())), |query| lower_query(&query));
        let names = table.child(K::COLUMN_LIST).map(|list| list.identifiers_of(K::COLUMN_NAME)).unwrap_or_default();
        for select in &mut query.selects {
            select.targets.iter_mut().zip(&names).for_each(|(target, name)| target.name.clone_from(name));
        }
        Some((table.identifier_of(K::CTE_NAME)?, query))
    };
    node.items(K::WITH_CLAUSE).filter_map(lower).collect()
}

fn targets(node: &SyntaxNode) -> Vec<Target> {
    let lower = |target: SyntaxNode| {
        let expr = target.first_expr().unwrap_or(Expr::column("*"));
        let alias = target.child(K::AS_NAME).and_then(|alias| alias.identifier_of(K::COLUMN_NAME));
        let name = alias.unwrap_or_else(|| match expr.without_casts() {
            Expr::Column { name, .. } => name.clone(),
            Expr::Call { function, .. } => function.name.clone(),
            _ => String::new(),
        });
        Target { expr, name }
    };
    node.items(K::TARGET_LIST).map(lower).collect()
}

fn clauses(node: &SyntaxNode, from: Vec<Source>) -> Select {
    let mut select = Select { from, grouped: node.has(K::GROUP_BY_CLAUSE), ..Select::default() };
    for clause in node.children() {
        match clause.kind() {
            K::FROM_CLAUSE | K::USING_CLAUSE => clause.children().for_each(|item| add_source(&item, &mut select)),
            K::WHERE_CLAUSE | K::HAVING_CLAUSE => select.filters.extend(clause.first_expr()),
            _ => {}
        }
    }
    select
}

fn named(node: &SyntaxNode, alias: Option<String>) -> Source {
    let reference = node.children().find(|child| matches!(child.kind(), K::RELATION_NAME | K::RELATION_NAME_REF));
    let name = reference.map(|it| it.path()).unwrap_or_default();
    source(alias.unwrap_or_else(|| name.name.clone()), Relation::Named(name))
}

pub(super) fn source(alias: String, relation: Relation) -> Source {
    Source { alias, relation, columns: Vec::new(), using: Vec::new(), outer_on: None }
}

fn add_source(item: &SyntaxNode, select: &mut Select) {
    let alias_node = item.child(K::FROM_ALIAS);
    let alias = alias_node.as_ref().and_then(|alias| alias.identifier_of(K::TABLE_ALIAS));
    let mut added = match item.kind() {
        K::JOIN => return add_join(item, select),
        K::JOIN_EXPR | K::PAREN_EXPR => return item.children().for_each(|part| add_source(&part, select)),
        K::RELATION_FROM_ITEM => named(item, alias),
        K::PAREN_FROM_ITEM => {
            let Some(inner) = item.first_child() else { return };
            let query = lower_query(&inner);
            if query.selects.is_empty() {
                return add_source(&inner, select);
            }
            source(alias.unwrap_or_default(), Relation::Query(query))
        }
        kind if ast::FromItem::can_cast(kind) => {
            let call = item.first_expr().unwrap_or(Expr::Other(Vec::new()));
            let name = if let Expr::Call { function, .. } = &call { function.name.clone() } else { String::new() };
            source(alias.unwrap_or(name), Relation::Call(call))
        }
        _ => return,
    };
    added.columns = alias_node.map(|alias| alias.identifiers_of(K::COLUMN_NAME)).unwrap_or_default();
    select.from.push(added);
}

fn add_join(join: &SyntaxNode, select: &mut Select) {
    join.children().for_each(|part| add_source(&part, select));
    let on = join.child(K::ON_CLAUSE).and_then(|clause| clause.first_expr());
    let Some(joined) = select.from.last_mut() else { return };
    if let Some(using) = join.child(K::JOIN_USING_CLAUSE) {
        joined.using = using.identifiers_of(K::COLUMN_NAME_REF);
    }
    if join.has(K::JOIN_LEFT) || join.has(K::JOIN_FULL) {
        joined.outer_on = Some(on.unwrap_or(Expr::Bool(true)));
    } else {
        select.filters.extend(on);
    }
}

pub(super) fn lower_write(node: &SyntaxNode, into: Vec<String>) -> Write {
    let alias = node.children().find(|child| matches!(child.kind(), K::OPTIONAL_AS_ALIAS | K::REQUIRED_AS_ALIAS));
    let target = named(node, alias.and_then(|alias| alias.identifier_of(K::TABLE_ALIAS)));
    let table = if let Relation::Named(name) = &target.relation { name.clone() } else { Default::default() };
    let mut rows = Query { with: common_tables(node), selects: Vec::new() };
    let mut columns = node.child(K::COLUMN_TARGET_LIST).map(|list| column_targets(&list)).unwrap_or_default();
    if node.kind() == K::INSERT {
        let given = node.query_child().map(|query| lower_query(&query));
        let given = given.unwrap_or_else(|| Query::of(values(Vec::new())));
        rows.with.extend(given.with);
        rows.selects = given.selects;
    } else {
        let mut assigned = Vec::new();
        let list = node.child(K::SET_CLAUSE).and_then(|set| set.child(K::SET_COLUMN_LIST));
        for assignment in list.into_iter().flat_map(|list| list.children()) {
            let mut sides = assignment.children();
            columns.extend(sides.next().map(|left| column_targets(&left)).unwrap_or_default());
            assigned.extend(sides.flat_map(|right| right.operands()).map(|value| lower_expr(&value)));
            assigned.resize(columns.len(), Expr::Other(Vec::new()));
        }
        rows.selects.push(Select { targets: values(assigned).targets, ..clauses(node, vec![target]) });
    }
    let operation = match node.kind() {
        K::INSERT => Operation::Insert,
        K::UPDATE => Operation::Update,
        _ => Operation::Delete,
    };
    let returning = node.child(K::RETURNING_CLAUSE).map(|clause| targets(&clause)).unwrap_or_default();
    let upsert = node.child(K::ON_CONFLICT_CLAUSE).is_some_and(|clause| clause.has(K::CONFLICT_DO_UPDATE_SET));
    Write {
        operation,
        table,
        columns,
        rows,
        upsert,
        returning: returning.into_iter().map(|it| it.expr).collect(),
        into,
    }
}

fn column_targets(node: &SyntaxNode) -> Vec<String> {
    node.find_all(K::COLUMN_TARGET).iter().filter_map(|target| target.identifier_of(K::COLUMN_NAME_REF)).collect()
}
