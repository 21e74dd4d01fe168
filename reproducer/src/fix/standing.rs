//! Finds out how a project tells its admins and other staff from plain users.

use fixseal_scanner::database::Owner;
use fixseal_scanner::database::model::{Expr, Operation, Policy, Table};

use super::conditions::Writer;
use crate::catalogue::{Catalogue, conditions};
use crate::sql::{asks_who, constants, ident, literals, names_in};
use crate::vocabulary::{ADMIN, PROFILE, ROLE, Words};

/// Whether the policy's condition lets in the admins of the whole app, as opposed to those of one tenant.
pub(super) fn mentions_admins(catalogue: &Catalogue, policy: &Policy) -> bool {
    let code = conditions([policy]);
    let is_tenants =
        catalogue.tables_in(&code).iter().any(|it| catalogue.roster(&it.name).is_some() && !catalogue.is_account(it));
    !is_tenants && names_in(&code).iter().any(|it| !it.contains(' ') && ADMIN.occur_in(it))
}

impl Writer<'_> {
    /// That the caller has the standing which `word` names, such as `teachers`.
    pub(super) fn standing(&mut self, word: &str) -> Option<String> {
        let is_admin = |name: &str| ADMIN.occur_in(name);
        if is_admin(word) {
            return self.test_for(&is_admin, "admin");
        }
        let singular = word.trim_end_matches('s');
        let is_named = |name: &str| name.to_lowercase().split('_').any(|it| it.trim_end_matches('s') == singular);
        self.test_for(&is_named, singular)
    }

    /// From a helper function, from another policy, or from a column of roles.
    fn test_for(&mut self, fits: &dyn Fn(&str) -> bool, word: &str) -> Option<String> {
        let catalogue = self.catalogue;
        let is_sound = |sql: &str| {
            let code = catalogue.with_definitions(sql);
            asks_who(&code) && !code.contains("user_meta")
        };
        let mut helpers =
            catalogue.schema.all_functions().filter(|it| it.arguments.is_empty() && it.returns == "boolean");
        if let Some(helper) = helpers.find(|it| fits(&it.name.name) && is_sound(&it.definition)) {
            return Some(format!("(select {}())", helper.name.quoted()));
        }
        let borrowed = catalogue.own_tables().find_map(|table| {
            let is_own = |it: &Expr| matches!(it, Expr::Column { table: of, .. } if of.as_ref().is_none_or(|it| *it == table.name.name));
            let conditions = table.policies.iter().filter(|it| it.permissive).filter_map(|it| it.using.as_ref());
            conditions.filter(|it| !it.expr.descendants().any(is_own) && is_sound(&it.text)).find(|it| {
                let tables = catalogue.tables_in(&it.text);
                constants(&it.text).iter().any(|it| fits(it)) || tables.iter().any(|it| fits(&it.name.name))
            })
        });
        let condition = match borrowed {
            Some(found) if !self.sealed => return Some(found.text.clone()),
            Some(found) => found.text.clone(),
            None => catalogue.own_tables().find_map(|table| self.recorded_in(table, fits))?,
        };
        Some(format!("(select {}())", self.lookup(&format!("is_{word}"), "", "boolean", &condition)))
    }

    fn recorded_in(&self, table: &Table, fits: &dyn Fn(&str) -> bool) -> Option<String> {
        let belonging = self.catalogue.belonging(&table.name);
        let (Some(Owner::User { column: user }), None) = (&belonging.owner, &belonging.membership) else { return None };
        let me = self.is_me(&table.name, user, &ident(user));
        let is_open = table.policies.iter().any(|it| it.applies("authenticated", Operation::Insert));
        let kind = table.name.name.rsplit('_').find(|word| !PROFILE.occur_in(word));
        if kind.is_some_and(fits) && table.row_security && !is_open {
            return Some(format!("exists (select 1 from {} where {me})", table.name.quoted()));
        }
        let test = self.catalogue.columns(&table.name).find_map(|column| {
            let mut options = self.catalogue.options(table, column);
            options.retain(|it| fits(it));
            match column.category {
                'B' if fits(&column.name) && Words("is").occur_in(&column.name) => Some(ident(&column.name)),
                'S' | 'E' if ROLE.occur_in(&column.name) && !options.is_empty() => {
                    Some(format!("{} in ({})", ident(&column.name), literals(&options)))
                }
                _ => None,
            }
        })?;
        Some(format!("exists (select 1 from {} where {me} and {test})", table.name.quoted()))
    }
}
