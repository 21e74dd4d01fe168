//! `CREATE` and `ALTER` of views.

use std::collections::BTreeSet;

use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::{Outcome, SchemaBuilder, taken};
use crate::database::logic::aggregates;
use crate::database::model::{Column, Expr, Name, ObjectKind, Query, Relation, View};
use crate::database::parse::{Node, lower_query};

impl SchemaBuilder {
    pub(super) fn create_view(&mut self, node: &SyntaxNode) -> Outcome {
        let name = self.placed(node.path());
        if node.has(K::TEMP) {
            self.temporary.insert(name.name);
            return Ok(());
        }
        if self.schema.views.contains_key(&name) && !node.has(K::OR_REPLACE) {
            return taken(node, format!("the view {name}"));
        }
        let mut query = node.query_child().map(|it| lower_query(&it)).unwrap_or_default();
        query.visit_names(&mut |name| self.schema.qualify(name, &self.search_path));
        // Replacing a view keeps its grants, but not its options.
        let replaced = self.schema.views.remove(&name);
        let view = View {
            name: name.clone(),
            updatable: node.kind() == K::CREATE_VIEW && is_updatable(node, &query),
            intercepted: replaced.as_ref().map(|old| old.intercepted.clone()).unwrap_or_default(),
            query,
            materialized: node.kind() == K::CREATE_MATERIALIZED_VIEW,
            security_invoker: node.child(K::WITH_PARAMS).and_then(|it| security_invoker(&it)).unwrap_or(false),
            grants: replaced.map_or_else(|| self.default_grants(&name, ObjectKind::Relation), |old| old.grants),
            origin: self.origin.clone(),
        };
        self.schema.views.insert(name, view);
        Ok(())
    }

    /// Drops the views that use a column.
    pub(super) fn drop_views_of(&mut self, table: &Name, column: &Column) {
        let mut dropped = BTreeSet::new();
        self.schema.views.retain(|name, view| {
            let mut reads_table = false;
            view.query.visit_names(&mut |it| reads_table |= it == table);
            let is_another = |alias: &String| {
                let mut sources = view.query.selects.iter().flat_map(|select| &select.from);
                sources.any(|it| it.alias == *alias && !matches!(&it.relation, Relation::Named(name) if name == table))
            };
            let is_named = |it: &Expr, wanted: &str| match it {
                Expr::Column { table: alias, name } => name == wanted && !alias.as_ref().is_some_and(is_another),
                _ => false,
            };
            // `*` stands for the columns that there were when the view was made.
            let uses = |it: &Expr| {
                is_named(it, "*") && column.origin.order < view.origin.order
                    || it.descendants().any(|part| is_named(part, &column.name))
            };
            !(reads_table && view.query.expressions().into_iter().any(uses) && dropped.insert(name.clone()))
        });
        self.drop_dependents(dropped);
    }

    pub(super) fn alter_view(&mut self, name: &Name, node: &SyntaxNode) {
        for action in node.children() {
            if let Some(new) = Self::renamed(name, &action) {
                self.rename_relation(name, &new);
            } else if let (Some(on), Some(view)) = (security_invoker(&action), self.schema.views.get_mut(name)) {
                view.security_invoker = on && action.kind() == K::SET_OPTIONS;
                if !view.security_invoker {
                    view.origin = self.origin.clone();
                }
            }
        }
    }
}

/// PostgreSQL's conditions for a view to be updatable with no trigger or rule.
fn is_updatable(view: &SyntaxNode, query: &Query) -> bool {
    const SUMMARIES: [K; 5] =
        [K::HAVING_CLAUSE, K::LIMIT_CLAUSE, K::OFFSET_CLAUSE, K::FETCH_CLAUSE, K::DISTINCT_CLAUSE];
    let levels = std::iter::successors(Some(view.clone()), Node::query_child);
    let is_plain = |level: SyntaxNode| {
        let list = level.child(K::SELECT_CLAUSE);
        level.kind() != K::COMPOUND_SELECT
            && !SUMMARIES.iter().any(|it| level.has(*it) || list.as_ref().is_some_and(|list| list.has(*it)))
            && list.is_none_or(|it| it.find(K::OVER_CLAUSE).is_none())
    };
    let multiplies = |expr: &Expr| {
        matches!(expr.without_casts(), Expr::Call { function, .. }
            if ["unnest", "generate_", "_elements", "_each"].iter().any(|it| function.name.contains(it)))
    };
    let [select] = &query.selects[..] else { return false };
    query.with.is_empty()
        && select.from.len() == 1
        && !select.grouped
        && !select.targets.iter().any(|it| aggregates(&it.expr) || multiplies(&it.expr))
        && levels.into_iter().all(is_plain)
}

fn security_invoker(options: &SyntaxNode) -> Option<bool> {
    let is_wanted =
        |it: &SyntaxNode| it.identifier_of(K::ATTRIBUTE_NAME).is_some_and(|name| name == "security_invoker");
    let option = options.find_all(K::ATTRIBUTE_OPTION).into_iter().find(is_wanted)?.to_string().to_lowercase();
    let value = option.split_once('=').map_or("true", |(_, value)| value.trim().trim_matches(['\'', '"']));
    Some(["true", "t", "on", "yes", "y", "1"].contains(&value))
}
