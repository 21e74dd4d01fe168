//! A table's columns and constraints.

use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::{Outcome, SchemaBuilder, missing, taken};
use crate::database::model::{Check, Column, Expr, ForeignKey, Key, Sql, Table};
use crate::database::parse::Node;

impl SchemaBuilder {
    pub(super) fn add_column(&self, table: &mut Table, node: &SyntaxNode) {
        let name = node.identifier_of(K::COLUMN_NAME).unwrap_or_default();
        if let Some(written) = node.type_child() {
            let identity = written.path().name.contains("serial");
            table.columns.retain(|column| column.name != name);
            table.columns.push(Column {
                name: name.clone(),
                data_type: self.type_name(&written),
                identity,
                not_null: identity,
                origin: self.origin.clone(),
                ..Column::default()
            });
        }
        node.children().for_each(|constraint| self.add_constraint(table, &constraint, Some(&name)));
    }

    /// Adds a constraint on the table, or on `column`. Ignores any other node.
    pub(super) fn add_constraint(&self, table: &mut Table, node: &SyntaxNode, column: Option<&str>) {
        let listed =
            |list: Option<SyntaxNode>| list.map(|it| it.identifiers_of(K::COLUMN_NAME_REF)).unwrap_or_default();
        let own = |list| column.map_or_else(|| listed(list), |column| vec![column.to_owned()]);
        let named = |columns: &[String], suffix: &str| {
            let parts = [&table.name.name].into_iter().chain(columns).map(String::as_str).chain([suffix]);
            node.identifier_of(K::CONSTRAINT_NAME).unwrap_or_else(|| parts.collect::<Vec<_>>().join("_"))
        };
        match node.kind() {
            K::PRIMARY_KEY_CONSTRAINT | K::UNIQUE_CONSTRAINT => {
                let primary = node.kind() == K::PRIMARY_KEY_CONSTRAINT;
                let index = node.child(K::USING_INDEX_NAME).map(|index| index.path().name);
                let indexed = table.keys.iter().position(|key| Some(&key.name) == index.as_ref());
                let columns = indexed
                    .map_or_else(|| own(node.find(K::CONSTRAINT_COLUMN_REF_LIST)), |at| table.keys[at].columns.clone());
                let name = if primary { named(&[], "pkey") } else { named(&columns, "key") };
                table
                    .columns
                    .iter_mut()
                    .filter(|it| primary && columns.contains(&it.name))
                    .for_each(|it| it.not_null = true);
                table.keys.retain(|key| key.name != name && Some(&key.name) != index.as_ref());
                table.keys.push(Key { name, columns, primary });
            }
            K::REFERENCES_CONSTRAINT | K::FOREIGN_KEY_CONSTRAINT => {
                let mut lists = node.children().filter(|child| child.kind() == K::FOREIGN_KEY_COLUMN_LIST);
                let columns = own(lists.next());
                let references = listed(lists.next().or_else(|| node.child(K::COLUMN_NAME_REF)));
                let target = node.child(K::TABLE_NAME_REF).map(|it| self.existing(&it)).unwrap_or_default();
                let name = named(&columns, "fkey");
                table.foreign_keys.push(ForeignKey { name, columns, table: target, references });
            }
            K::CHECK_CONSTRAINT => {
                let name = named(&own(None), "check");
                table.checks.extend(node.first_sql().map(|condition| Check { name, condition }));
            }
            _ => {
                if let Some(column) = table.columns.iter_mut().find(|it| Some(it.name.as_str()) == column) {
                    self.change_attribute(column, node);
                }
            }
        }
    }

    fn change_attribute(&self, column: &mut Column, node: &SyntaxNode) {
        match node.kind() {
            K::NOT_NULL_CONSTRAINT | K::SET_NOT_NULL => column.not_null = true,
            K::DROP_NOT_NULL => column.not_null = false,
            K::DEFAULT_CONSTRAINT | K::SET_DEFAULT | K::DROP_DEFAULT => column.default = node.first_sql(),
            K::GENERATED_CONSTRAINT if node.has(K::GENERATED_STORED) => column.generated = true,
            K::GENERATED_CONSTRAINT | K::ADD_GENERATED => (column.identity, column.not_null) = (true, true),
            K::DROP_IDENTITY => column.identity = false,
            K::DROP_EXPRESSION => column.generated = false,
            K::SET_TYPE => {
                column.data_type = node.type_child().map(|it| self.type_name(&it)).unwrap_or_default();
            }
            _ => {}
        }
    }

    pub(super) fn change_column(&mut self, table: &mut Table, action: &SyntaxNode) -> Outcome {
        let name =
            action.identifier_of(if action.kind() == K::ADD_COLUMN { K::COLUMN_NAME } else { K::COLUMN_NAME_REF });
        let name = name.unwrap_or_default();
        let described = format!("the column {}.{name}", table.name);
        match (action.kind(), table.columns.iter().position(|column| column.name == name)) {
            (K::ADD_COLUMN, Some(_)) => return taken(action, described),
            (K::ADD_COLUMN, None) => self.add_column(table, action),
            (_, None) if table.assumed || table.name.is_platform() => {}
            (_, None) => return missing(action, described),
            (K::DROP_COLUMN, Some(index)) => {
                if action.has(K::CASCADE) {
                    self.drop_views_of(&table.name, &table.columns[index]);
                }
                drop_column(table, index, action.has(K::CASCADE));
            }
            (K::RENAME_COLUMN, Some(index)) => {
                self.rename_column(table, index, &action.identifier_of(K::COLUMN_NAME).unwrap_or_default())
            }
            (_, Some(index)) => action.children().for_each(|it| self.change_attribute(&mut table.columns[index], &it)),
        }
        Ok(())
    }

    fn rename_column(&mut self, table: &mut Table, index: usize, new: &str) {
        let column = &mut table.columns[index];
        let old = std::mem::replace(&mut column.name, new.to_owned());
        column.former_names.push(old.clone());
        let own = table.keys.iter_mut().flat_map(|key| &mut key.columns);
        let own = own.chain(table.foreign_keys.iter_mut().flat_map(|key| &mut key.columns));
        let own = own.chain(table.triggers.iter_mut().flat_map(|trigger| &mut trigger.columns));
        let own = own.chain(table.grants.0.iter_mut().flat_map(|grant| &mut grant.column));
        let incoming = self.schema.tables.values_mut().flat_map(|other| &mut other.foreign_keys);
        let incoming = incoming.filter(|key| key.table == table.name).flat_map(|key| &mut key.references);
        own.chain(incoming).filter(|name| **name == old).for_each(|name| new.clone_into(name));
    }
}

fn drop_column(table: &mut Table, index: usize, cascade: bool) {
    let name = table.columns.remove(index).name;
    let mentions =
        |sql: &Sql| sql.expr.descendants().any(|it| matches!(it, Expr::Column { name: used, .. } if *used == name));
    table.keys.retain(|key| !key.columns.contains(&name));
    table.foreign_keys.retain(|key| !key.columns.contains(&name));
    table.checks.retain(|check| !mentions(&check.condition));
    table.grants.0.retain(|grant| grant.column.as_ref() != Some(&name));
    table.policies.retain(|policy| !(cascade && policy.using.iter().chain(&policy.with_check).any(mentions)));
}
