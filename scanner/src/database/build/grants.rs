//! `GRANT`, `REVOKE` and default privileges.

use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::functions::{no_function, signatures};
use super::{Outcome, SchemaBuilder, operation};
use crate::database::model::{DefaultGrant, Grant, Grants, Name, ObjectKind, Origin, Privilege};
use crate::database::parse::Node;

/// The role that runs migrations.
const MIGRATOR: &str = "postgres";

pub(super) fn roles(node: &SyntaxNode) -> Vec<String> {
    let list = node.items(K::ROLE_REF_LIST);
    list.map(|role| role.identifier_of(K::ROLE_NAME_REF).unwrap_or_else(|| MIGRATOR.to_owned())).collect()
}

/// Each role, privilege and column that a `GRANT` or `REVOKE` names.
fn listed(node: &SyntaxNode, kind: ObjectKind, origin: &Origin) -> Vec<Grant> {
    let commands = node.items(K::REVOKE_COMMAND_LIST);
    let (mut grants, roles) = (Vec::new(), roles(node));
    for command in commands.chain(node.child(K::ALL_PRIVILEGES)) {
        let word = command.first_token().map(|token| token.text().to_lowercase()).unwrap_or_default();
        let named = |privilege: &Privilege| match privilege {
            Privilege::Rows(it) => operation(&command) == Some(*it),
            Privilege::Execute => word == "execute",
            Privilege::Usage => word == "usage",
        };
        let mut columns: Vec<_> = command.identifiers_of(K::COLUMN_NAME_REF).into_iter().map(Some).collect();
        columns.resize(columns.len().max(1), None);
        for privilege in kind.privileges().into_iter().filter(|it| word == "all" || named(it)) {
            for (role, column) in roles.iter().flat_map(|role| columns.iter().map(move |column| (role, column))) {
                grants.push(Grant { role: role.clone(), privilege, column: column.clone(), origin: origin.clone() });
            }
        }
    }
    grants
}

impl SchemaBuilder {
    pub(super) fn default_grants(&self, name: &Name, kind: ObjectKind) -> Grants {
        let mut grants = Grants::default();
        for default in &self.schema.default_grants {
            if default.kind == kind && default.schema.as_ref().is_none_or(|schema| *schema == name.schema) {
                let DefaultGrant { role, privilege, .. } = default.clone();
                grants.grant(Grant { role, privilege, column: None, origin: self.origin.clone() });
            }
        }
        grants
    }

    pub(super) fn grant_or_revoke(&mut self, node: &SyntaxNode) -> Outcome {
        let objects = node.child(K::ON_PRIVILEGE_OBJECTS_CLAUSE).and_then(|clause| clause.first_child());
        let Some(objects) = objects.filter(|_| !node.has(K::GRANT_OPTION_FOR)) else { return Ok(()) };
        let origin = self.origin.clone();
        let change = |grants: &mut Grants, kind| {
            for grant in listed(node, kind, &origin) {
                match node.kind() {
                    K::GRANT => grants.grant(grant),
                    _ => grants.revoke(&grant.role, grant.privilege, grant.column.as_deref()),
                }
            }
        };
        let schemas = objects.identifiers_of(K::SCHEMA_REF);
        let mut outcome = Ok(());
        match objects.kind() {
            K::PRIVILEGE_DEFAULT | K::PRIVILEGE_TABLE => {
                for name in objects.children().map(|it| self.existing(&it)).collect::<Vec<_>>() {
                    // A name that is unknown may be a sequence's.
                    let view = self.schema.views.get_mut(&name).map(|view| &mut view.grants);
                    let grants = view.or(self.schema.tables.get_mut(&name).map(|table| &mut table.grants));
                    grants.into_iter().for_each(|grants| change(grants, ObjectKind::Relation));
                }
            }
            K::PRIVILEGE_ALL_TABLES_IN_SCHEMA => {
                let tables = self.schema.tables.iter_mut().map(|(name, table)| (name, &mut table.grants));
                let all = tables.chain(self.schema.views.iter_mut().map(|(name, view)| (name, &mut view.grants)));
                all.filter(|(name, _)| schemas.contains(&name.schema))
                    .for_each(|(_, it)| change(it, ObjectKind::Relation));
            }
            K::PRIVILEGE_FUNCTION | K::PRIVILEGE_ROUTINE => {
                for signature in signatures(&objects) {
                    let (name, index) = self.overload(&signature);
                    match self.schema.functions.get_mut(&name).zip(index) {
                        Some((overloads, index)) => change(&mut overloads[index].grants, ObjectKind::Function),
                        None => outcome = no_function(node, &name),
                    }
                }
            }
            K::PRIVILEGE_ALL_FUNCTIONS_IN_SCHEMA | K::PRIVILEGE_ALL_ROUTINES_IN_SCHEMA => {
                let all = self.schema.functions.values_mut().flatten().filter(|it| schemas.contains(&it.name.schema));
                all.for_each(|function| change(&mut function.grants, ObjectKind::Function));
            }
            K::PRIVILEGE_SCHEMA => {
                for name in schemas {
                    change(self.schema.namespaces.entry(name).or_default(), ObjectKind::Namespace);
                }
            }
            _ => {}
        }
        outcome
    }

    pub(super) fn alter_default_privileges(&mut self, node: &SyntaxNode) -> Outcome {
        let for_others = node.child(K::FOR_ROLES).is_some_and(|list| !roles(&list).iter().any(|role| role == MIGRATOR));
        let Some(action) = node.last_child().filter(|it| !for_others && !it.has(K::GRANT_OPTION_FOR)) else {
            return Ok(());
        };
        let kind = action.children().find_map(|it| match it.kind() {
            K::PRIVILEGE_TARGET_TABLES => Some(ObjectKind::Relation),
            K::PRIVILEGE_TARGET_FUNCTIONS | K::PRIVILEGE_TARGET_ROUTINES => Some(ObjectKind::Function),
            _ => None,
        });
        let Some(kind) = kind else { return Ok(()) };
        let mut schemas: Vec<_> = node.identifiers_of(K::SCHEMA_REF).into_iter().map(Some).collect();
        schemas.resize(schemas.len().max(1), None);
        for Grant { role, privilege, .. } in listed(&action, kind, &self.origin) {
            for schema in &schemas {
                let default = DefaultGrant { schema: schema.clone(), kind, role: role.clone(), privilege };
                self.schema.default_grants.retain(|it| *it != default);
                if action.kind() == K::GRANT_DEFAULT_PRIVILEGES {
                    self.schema.default_grants.push(default);
                }
            }
        }
        Ok(())
    }
}
