//! `CREATE`, `ALTER` and `DROP POLICY`.

use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::grants::roles;
use super::{MAX_POLICIES, Outcome, Problem, SchemaBuilder, missing, operation, taken};
use crate::database::model::{Operation, Policy};
use crate::database::parse::Node;

impl SchemaBuilder {
    pub(super) fn create_policy(&mut self, node: &SyntaxNode) -> Outcome {
        let command = node.child(K::POLICY_COMMAND).and_then(|it| it.first_child()).and_then(|it| operation(&it));
        let policy = Policy {
            name: node.identifier_of(K::POLICY).unwrap_or_default(),
            permissive: node
                .child(K::AS_POLICY_TYPE)
                .is_none_or(|it| !it.to_string().to_lowercase().contains("restrictive")),
            command,
            roles: node.child(K::POLICY_ROLES).map_or_else(|| vec!["public".to_owned()], |list| roles(&list)),
            using: self.condition(node, K::USING_EXPR_CLAUSE),
            with_check: self.condition(node, K::WITH_CHECK_EXPR_CLAUSE),
            origin: self.origin.clone(),
        };
        match (command, &policy.using, &policy.with_check) {
            (Some(Operation::Insert), Some(_), _) => {
                return Err(Problem::Invalid("an INSERT policy takes no USING"));
            }
            (Some(Operation::Select | Operation::Delete), _, Some(_)) => {
                return Err(Problem::Invalid("a SELECT or DELETE policy takes no WITH CHECK"));
            }
            _ => {}
        }
        let Some(table) = self.table_to_change(&self.subject(node)) else { return Ok(()) };
        if table.policies.len() == MAX_POLICIES {
            return Err(Problem::TooManyPolicies(table.name.clone()));
        } else if table.policy(&policy.name).is_some() {
            return taken(node, format!("the policy \"{}\" on {}", policy.name, table.name));
        }
        table.policies.push(policy);
        Ok(())
    }

    pub(super) fn alter_policy(&mut self, node: &SyntaxNode) -> Outcome {
        let (name, subject) = (node.identifier_of(K::POLICY_REF).unwrap_or_default(), self.subject(node));
        let (using, check) =
            (self.condition(node, K::USING_EXPR_CLAUSE), self.condition(node, K::WITH_CHECK_EXPR_CLAUSE));
        let mut policies = self.schema.tables.get_mut(&subject).into_iter().flat_map(|table| &mut table.policies);
        let Some(policy) = policies.find(|policy| policy.name == name) else {
            return missing(node, format!("the policy \"{name}\" on {subject}"));
        };
        if let Some(new) = node.identifier_of(K::POLICY) {
            policy.name = new;
            return Ok(());
        }
        if let Some(list) = node.find(K::POLICY_ROLES) {
            policy.roles = roles(&list);
        }
        policy.using = using.or(policy.using.take());
        policy.with_check = check.or(policy.with_check.take());
        policy.origin = self.origin.clone();
        Ok(())
    }

    pub(super) fn drop_policy(&mut self, node: &SyntaxNode) -> Outcome {
        let (name, subject) = (node.identifier_of(K::POLICY_REF).unwrap_or_default(), self.subject(node));
        match self.schema.tables.get_mut(&subject).filter(|table| table.policy(&name).is_some()) {
            Some(table) => table.policies.retain(|policy| policy.name != name),
            None => return missing(node, format!("the policy \"{name}\" on {subject}")),
        }
        Ok(())
    }
}
