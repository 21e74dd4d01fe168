//! Resolving names, and what follows when a named thing is renamed or dropped.

use std::collections::{BTreeSet, HashMap};

use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::{DEFAULT_SEARCH_PATH, SchemaBuilder};
use crate::database::model::{Expr, Name, Policy, Schema, Sql, Step};
use crate::database::parse::{Node, data_type};

impl Schema {
    fn defines(&self, name: &Name) -> bool {
        let provided = name.schema == "auth" && ["uid", "jwt", "role", "email"].contains(&name.name.as_str());
        provided || self.tables.contains_key(name) || self.views.contains_key(name) || self.functions.contains_key(name)
    }

    /// Qualifies `name` with the first schema of `path` that defines it.
    pub(crate) fn qualify(&self, name: &mut Name, path: &[impl AsRef<str>]) {
        if name.schema.is_empty()
            && let Some(found) = path.iter().map(|it| Name::new(it.as_ref(), &name.name)).find(|it| self.defines(it))
        {
            *name = found;
        }
    }

    /// Qualifies the names in steps that run under a function's `search_path`.
    pub(crate) fn qualify_steps(&self, steps: &mut [Step], path: Option<&[String]>) {
        Step::visit_names(steps, &mut |name| {
            self.qualify(name, path.unwrap_or_default());
            self.qualify(name, &DEFAULT_SEARCH_PATH);
        });
    }
}

fn conditions(policy: &mut Policy) -> impl Iterator<Item = &mut Expr> {
    policy.using.iter_mut().chain(&mut policy.with_check).map(|sql| &mut sql.expr)
}

impl SchemaBuilder {
    /// The name of something that should exist, or else of where it would be made.
    pub(super) fn existing(&self, node: &SyntaxNode) -> Name {
        let mut name = node.path();
        self.schema.qualify(&mut name, &self.search_path);
        self.placed(name)
    }

    /// The name of something new.
    pub(super) fn placed(&self, mut name: Name) -> Name {
        if name.schema.is_empty() {
            name.schema = self.search_path.first().map_or("public", String::as_str).to_owned();
        }
        name
    }

    /// Binds the names in an expression, as PostgreSQL does when it stores one.
    pub(super) fn bind(&self, expr: &mut Expr) {
        expr.visit_names(&mut |name| self.schema.qualify(name, &self.search_path));
    }

    /// The table after `ON`.
    pub(super) fn subject(&self, node: &SyntaxNode) -> Name {
        let on = node.children().find(|it| matches!(it.kind(), K::ON_TABLE | K::ON_RELATION));
        on.map(|on| self.existing(&on)).unwrap_or_default()
    }

    /// The expression in `clause`, with its names bound.
    pub(super) fn condition(&self, node: &SyntaxNode, clause: K) -> Option<Sql> {
        let mut sql = node.find(clause)?.first_sql()?;
        self.bind(&mut sql.expr);
        Some(sql)
    }

    pub(super) fn type_name(&self, node: &SyntaxNode) -> String {
        let written = data_type(node);
        let element = written.trim_end_matches("[]");
        let defined =
            self.search_path.iter().find(|schema| self.schema.enums.contains_key(&Name::new(schema, element)));
        defined.map_or_else(|| written.clone(), |schema| format!("{schema}.{written}"))
    }

    /// Function bodies are bound when they run. Policies are bound again for histories that are out of order.
    pub(super) fn resolve_remaining_names(&mut self) {
        let names = Schema {
            tables: self.schema.tables.keys().map(|name| (name.clone(), Default::default())).collect(),
            views: self.schema.views.keys().map(|name| (name.clone(), Default::default())).collect(),
            functions: self.schema.functions.keys().map(|name| (name.clone(), Vec::new())).collect(),
            ..Schema::default()
        };
        for function in self.schema.functions.values_mut().flatten() {
            names.qualify_steps(function.body.as_deref_mut().unwrap_or_default(), function.search_path.as_deref());
        }
        self.visit_stored_names(&mut |name| names.qualify(name, &DEFAULT_SEARCH_PATH));
        let primary_keys: HashMap<Name, Vec<String>> =
            self.schema.tables.values().map(|table| (table.name.clone(), table.primary_key().to_vec())).collect();
        for key in self.schema.tables.values_mut().flat_map(|table| &mut table.foreign_keys) {
            if key.references.is_empty() {
                key.references = primary_keys.get(&key.table).cloned().unwrap_or_default();
            }
        }
    }

    /// Visits the references that PostgreSQL keeps by identity, which therefore follow a rename.
    fn visit_stored_names(&mut self, visit: &mut dyn FnMut(&mut Name)) {
        for table in self.schema.tables.values_mut() {
            table.policies.iter_mut().flat_map(conditions).for_each(|expr| expr.visit_names(visit));
            table.triggers.iter_mut().for_each(|trigger| visit(&mut trigger.function));
            table.foreign_keys.iter_mut().for_each(|key| visit(&mut key.table));
            table.partition_of.iter_mut().for_each(&mut *visit);
        }
        self.schema.views.values_mut().for_each(|view| view.query.visit_names(visit));
    }

    pub(super) fn follow_rename(&mut self, old: &Name, new: &Name) {
        self.visit_stored_names(&mut |name| {
            if name == old {
                name.clone_from(new);
            }
        });
    }

    /// The name that `RENAME TO` or `SET SCHEMA` gives, if `action` is one of them.
    pub(super) fn renamed(old: &Name, action: &SyntaxNode) -> Option<Name> {
        match action.kind() {
            K::SET_SCHEMA => Some(Name::new(&action.identifier_of(K::SCHEMA_REF)?, &old.name)),
            K::TABLE_RENAME_TO | K::VIEW_RENAME_TO | K::FUNCTION_RENAME_TO | K::TYPE_RENAME_TO => {
                Some(Name::new(&old.schema, &action.path().name))
            }
            _ => None,
        }
    }

    pub(super) fn rename_relation(&mut self, old: &Name, new: &Name) {
        if let Some(mut table) = self.schema.tables.remove(old) {
            table.name = new.clone();
            table.former_names.push(old.name.clone());
            self.schema.tables.insert(new.clone(), table);
        }
        if let Some(mut view) = self.schema.views.remove(old) {
            view.name = new.clone();
            self.schema.views.insert(new.clone(), view);
        }
        self.follow_rename(old, new);
    }

    /// What `CASCADE` takes along.
    pub(super) fn drop_dependents(&mut self, mut dropped: BTreeSet<Name>) {
        while !dropped.is_empty() {
            let mut views = BTreeSet::new();
            self.schema.views.retain(|name, view| {
                let mut depends = false;
                view.query.visit_names(&mut |it| depends |= dropped.contains(it));
                !(depends && views.insert(name.clone()))
            });
            for table in self.schema.tables.values_mut() {
                table.policies.retain_mut(|policy| {
                    let mut depends = false;
                    conditions(policy).for_each(|expr| expr.visit_names(&mut |it| depends |= dropped.contains(it)));
                    !depends
                });
                table.triggers.retain(|trigger| !dropped.contains(&trigger.function));
                table.foreign_keys.retain(|key| !dropped.contains(&key.table));
            }
            dropped = views;
        }
    }
}
