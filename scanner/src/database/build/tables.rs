//! `CREATE`, `ALTER` and `DROP` of tables, and unique indexes.

use std::collections::BTreeSet;

use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::{Outcome, Problem, SchemaBuilder, missing, taken};
use crate::database::model::{Column, Expr, Key, Name, ObjectKind, Relation, Table};
use crate::database::parse::{Node, is_query, lower_query};

impl SchemaBuilder {
    pub(super) fn create_table(&mut self, node: &SyntaxNode) -> Outcome {
        let header = node.child(K::INTO_CLAUSE).unwrap_or_else(|| node.clone());
        let name = self.placed(header.child(K::TABLE_NAME).map(|it| it.path()).unwrap_or_default());
        if header.has(K::TEMP) {
            self.temporary.insert(name.name);
            return Ok(());
        }
        let known = self.schema.tables.get(&name);
        if known.is_some_and(|table| !table.assumed) || self.schema.views.contains_key(&name) {
            return if name.is_platform() { Ok(()) } else { taken(node, format!("the table {name}")) };
        }
        // What a history that is out of order has already said of the table still counts.
        let mut table = self.schema.tables.remove(&name).unwrap_or_else(|| self.new_table(&name));
        (table.assumed, table.origin) = (false, self.origin.clone());
        if table.row_security_origin.is_none() {
            table.row_security = self.secures_new_tables && name.schema == "public";
        }
        for part in node.children().chain(node.items(K::TABLE_ARG_LIST)) {
            match part.kind() {
                K::COLUMN => self.add_column(&mut table, &part),
                K::PARTITION_OF | K::INHERITS | K::LIKE_CLAUSE => self.copy_columns(&mut table, &part),
                _ => self.add_constraint(&mut table, &part, None),
            }
        }
        if let Some(query) = node.children().chain([node.clone()]).find(|it| is_query(it.kind())) {
            self.add_query_columns(&mut table, &query);
        }
        self.schema.tables.insert(name, table);
        Ok(())
    }

    fn new_table(&self, name: &Name) -> Table {
        let grants = self.default_grants(name, ObjectKind::Relation);
        Table { name: name.clone(), grants, origin: self.origin.clone(), ..Table::default() }
    }

    fn copy_columns(&self, table: &mut Table, clause: &SyntaxNode) {
        let Some(source) = self.schema.tables.get(&self.existing(clause)) else { return };
        table.columns.extend(source.columns.iter().map(|it| Column { origin: self.origin.clone(), ..it.clone() }));
        if clause.kind() == K::PARTITION_OF {
            table.partition_of = Some(source.name.clone());
            table.foreign_keys.clone_from(&source.foreign_keys);
        }
    }

    fn add_query_columns(&self, table: &mut Table, query: &SyntaxNode) {
        let mut query = lower_query(query);
        query.visit_names(&mut |name| self.schema.qualify(name, &self.search_path));
        let Some(select) = query.selects.first() else { return };
        let sources = select.from.iter().filter_map(|source| match &source.relation {
            Relation::Named(name) => self.schema.tables.get(name),
            _ => None,
        });
        let available: Vec<&Column> = sources.flat_map(|source| &source.columns).collect();
        for target in &select.targets {
            let copied = |name: &str, data_type: &str| Column {
                name: name.to_owned(),
                data_type: data_type.to_owned(),
                origin: self.origin.clone(),
                ..Column::default()
            };
            if matches!(&target.expr, Expr::Column { name, .. } if name == "*") {
                table.columns.extend(available.iter().map(|it| copied(&it.name, &it.data_type)));
            } else {
                let source = available.iter().find(|it| it.name == target.name);
                table.columns.push(copied(&target.name, source.map_or("", |it| &it.data_type)));
            }
        }
    }

    /// The table that a statement changes. One that no statement created is taken to have been made by hand.
    pub(super) fn table_to_change(&mut self, name: &Name) -> Option<&mut Table> {
        if !self.schema.tables.contains_key(name) {
            if name.is_platform() || self.temporary.contains(&name.name) || self.schema.views.contains_key(name) {
                return None;
            }
            self.report(Err(Problem::AssumedTable(name.clone())));
            self.schema
                .tables
                .insert(name.clone(), Table { assumed: true, row_security: true, ..self.new_table(name) });
        }
        self.schema.tables.get_mut(name)
    }

    pub(super) fn alter_relation(&mut self, node: &SyntaxNode) -> Outcome {
        let name = self.existing(node);
        if self.schema.views.contains_key(&name) {
            self.alter_view(&name, node);
            return Ok(());
        }
        if !self.schema.tables.contains_key(&name) {
            // `ALTER TABLE` also moves, renames and hands over sequences and indexes.
            let needs_table =
                |it: SyntaxNode| !matches!(it.kind(), K::OWNER_TO | K::TABLE_RELATION_NAME | K::ALL_IN_TABLESPACE);
            if node.kind() != K::ALTER_TABLE {
                return missing(node, format!("the view {name}"));
            } else if node.has(K::IF_EXISTS) || !node.children().any(needs_table) {
                return Ok(());
            }
        }
        let Some(mut table) = self.table_to_change(&name).map(std::mem::take) else { return Ok(()) };
        let mut outcome = Ok(());
        for action in node.children() {
            outcome = outcome.and(self.alter_table(&mut table, &action));
        }
        self.schema.tables.insert(name.clone(), table);
        if let Some(new) = node.children().find_map(|action| Self::renamed(&name, &action)) {
            self.rename_relation(&name, &new);
        }
        outcome
    }

    fn alter_table(&mut self, table: &mut Table, action: &SyntaxNode) -> Outcome {
        match action.kind() {
            K::ENABLE_RLS | K::DISABLE_RLS => {
                table.row_security = action.kind() == K::ENABLE_RLS;
                table.row_security_origin = Some(self.origin.clone());
            }
            K::ENABLE_TRIGGER | K::ENABLE_ALWAYS_TRIGGER | K::ENABLE_REPLICA_TRIGGER | K::DISABLE_TRIGGER => {
                let only = action.identifier_of(K::TRIGGER_REF);
                for trigger in table.triggers.iter_mut().filter(|it| only.as_ref().is_none_or(|name| *name == it.name))
                {
                    trigger.enabled = matches!(action.kind(), K::ENABLE_TRIGGER | K::ENABLE_ALWAYS_TRIGGER);
                }
            }
            K::ADD_CONSTRAINT => action.children().for_each(|constraint| self.add_constraint(table, &constraint, None)),
            K::DROP_CONSTRAINT => {
                let name = action.path().name;
                table.keys.retain(|it| it.name != name);
                table.foreign_keys.retain(|it| it.name != name);
                table.checks.retain(|it| it.name != name);
            }
            K::ATTACH_PARTITION => {
                if let Some(partition) = self.schema.tables.get_mut(&self.existing(action)) {
                    partition.partition_of = Some(table.name.clone());
                }
            }
            K::ADD_COLUMN | K::DROP_COLUMN | K::RENAME_COLUMN | K::ALTER_COLUMN => {
                return self.change_column(table, action);
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn drop_relations(&mut self, node: &SyntaxNode) -> Outcome {
        let (mut outcome, mut dropped) = (Ok(()), BTreeSet::new());
        for reference in node.children().filter(|it| matches!(it.kind(), K::TABLE_NAME_REF | K::VIEW_REF)) {
            let name = self.existing(&reference);
            if self.temporary.remove(&name.name) {
                continue;
            }
            if self.schema.tables.remove(&name).is_some() || self.schema.views.remove(&name).is_some() {
                dropped.insert(name);
            } else {
                outcome = missing(node, name);
            }
        }
        if !dropped.is_empty() {
            self.schema.tables.retain(|_, table| table.partition_of.as_ref().is_none_or(|it| !dropped.contains(it)));
        }
        if node.has(K::CASCADE) {
            self.drop_dependents(dropped);
        }
        outcome
    }

    /// A unique index on plain columns is a key.
    pub(super) fn create_index(&mut self, node: &SyntaxNode) -> Outcome {
        let (Some(on), Some(items)) = (node.child(K::TABLE_RELATION_NAME), node.child(K::PARTITION_ITEM_LIST)) else {
            return Ok(());
        };
        let column = |item: SyntaxNode| item.child(K::NAME_REF).map(|name| name.identifier());
        if let Some(columns) = items.children().map(column).collect()
            && node.has(K::UNIQUE_KW)
            && !node.has(K::WHERE_CLAUSE)
            && let Some(table) = self.schema.tables.get_mut(&self.existing(&on))
        {
            let name = node.child(K::INDEX).map(|index| index.path().name).unwrap_or_default();
            table.keys.push(Key { name, columns, primary: false });
        }
        Ok(())
    }
}
