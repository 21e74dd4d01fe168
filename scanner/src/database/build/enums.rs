//! `CREATE`, `ALTER` and `DROP TYPE`. Only enums are modelled.

use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::{Outcome, SchemaBuilder, missing};
use crate::database::parse::Node;

impl SchemaBuilder {
    pub(super) fn change_type(&mut self, node: &SyntaxNode) -> Outcome {
        let labels = |node: &SyntaxNode| node.find_all(K::LITERAL).iter().filter_map(Node::string).collect::<Vec<_>>();
        let name = self.placed(node.path());
        if let Some(definition) = node.child(K::ENUM_TYPE) {
            self.schema.enums.entry(name).or_insert_with(|| labels(&definition));
        } else if node.kind() == K::DROP_TYPE {
            for dropped in node.find_all(K::TYPE_NAME_REF) {
                self.schema.enums.remove(&self.placed(dropped.path()));
            }
        } else if let Some(action) = node.last_child().filter(|_| node.kind() == K::ALTER_TYPE) {
            let Some(mut known) = self.schema.enums.remove(&name) else {
                return if action.kind() == K::ADD_VALUE { missing(node, format!("the type {name}")) } else { Ok(()) };
            };
            match (action.kind(), labels(&action).as_slice()) {
                (K::ADD_VALUE, [label, ..]) if !known.contains(label) => known.push(label.clone()),
                (K::RENAME_VALUE, [old, new]) => {
                    known.iter_mut().filter(|it| *it == old).for_each(|it| it.clone_from(new))
                }
                _ => {}
            }
            let new = Self::renamed(&name, &action).unwrap_or_else(|| name.clone());
            let (old_type, new_type) = (name.to_string(), new.to_string());
            let columns = self.schema.tables.values_mut().flat_map(|table| &mut table.columns);
            columns.filter(|it| it.data_type == old_type).for_each(|it| it.data_type.clone_from(&new_type));
            self.schema.enums.insert(new, known);
        }
        Ok(())
    }
}
