//! `CREATE`, `ALTER` and `DROP SCHEMA`.

use std::collections::BTreeSet;

use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::{Outcome, SchemaBuilder};
use crate::database::model::Name;
use crate::database::parse::Node;

impl SchemaBuilder {
    pub(super) fn change_namespace(&mut self, node: &SyntaxNode) -> Outcome {
        if node.kind() == K::CREATE_SCHEMA {
            self.schema.namespaces.entry(node.identifier_of(K::SCHEMA).unwrap_or_default()).or_default();
            let mut elements =
                node.children().filter(|it| matches!(it.kind(), K::CREATE_TABLE | K::CREATE_VIEW | K::GRANT));
            let outer = std::mem::replace(&mut self.search_path, node.identifiers_of(K::SCHEMA));
            let outcome = elements.try_for_each(|element| self.run(&element.to_string()));
            self.search_path = outer;
            return outcome;
        }
        let new = node.child(K::SCHEMA_RENAME_TO).and_then(|rename| rename.identifier_of(K::SCHEMA));
        if node.kind() == K::ALTER_SCHEMA && new.is_none() {
            return Ok(());
        }
        for old in node.identifiers_of(K::SCHEMA_REF) {
            let schema = &mut self.schema;
            let grants = schema.namespaces.remove(&old);
            let members = schema.tables.keys().chain(schema.views.keys()).chain(schema.functions.keys());
            let members: BTreeSet<Name> = members.filter(|name| name.schema == old).cloned().collect();
            if let Some(new) = &new {
                schema.namespaces.insert(new.clone(), grants.unwrap_or_default());
                for member in members {
                    let moved = Name::new(new, &member.name);
                    self.rename_relation(&member, &moved);
                    while self.schema.functions.contains_key(&member) && member != moved {
                        self.rename_function(&member, 0, &moved);
                    }
                }
            } else {
                schema.tables.retain(|name, _| name.schema != old);
                schema.views.retain(|name, _| name.schema != old);
                schema.functions.retain(|name, _| name.schema != old);
                schema.default_grants.retain(|grant| grant.schema.as_ref() != Some(&old));
                self.drop_dependents(members);
            }
        }
        Ok(())
    }
}
