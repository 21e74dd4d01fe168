//! How sure the schema is that a scenario's rightful request must go on working.

use fixseal_scanner::app::Breach;
use fixseal_scanner::database::model::{Name, Policy, Table};
use fixseal_scanner::database::{Actor, Owner};

use crate::bench::Bench;
use crate::catalogue::conditions;
use crate::sql::{asks_who, mentions};
use crate::vocabulary::{ELEVATED, HIDDEN, LINK, SHOWN, SOCIAL, Words};

/// A table of this name, with users in it, lets them at the rows that it refers to.
const SHARING: Words = Words(
    "share sharing member membership collaborator participant access permission grant invite invitation editor viewer \
     assignee assignment recipient attendee guest",
);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Right {
    /// The route may be for staff, or for nobody.
    Unclear,
    /// The row is the user's own, though others may have a right to it too.
    Own,
    OwnerAlone,
    /// A policy opens the row to all of its tenant, whoever made it.
    Teammate,
}

impl Bench {
    pub(super) fn right(&self, breach: &Breach) -> Right {
        let is_for_users = breach.who == Actor::User
            && breach.metadata_key.is_none()
            && !ELEVATED.occur_in(&format!("{} {}", breach.entry.file, breach.entry.name));
        let Some(table) = breach.table.as_ref().and_then(|it| self.catalogue.table(it)).filter(|_| is_for_users) else {
            return Right::Unclear;
        };
        let belonging = self.catalogue.belonging(&table.name);
        let applies = |it: &&Policy| it.permissive && it.applies("authenticated", breach.operation);
        let policies: Vec<String> = table.policies.iter().filter(applies).map(|it| conditions([it])).collect();
        let asks_others = |it: &String| self.catalogue.tables_in(it).iter().any(|other| other.name != table.name);
        let is_owners = |column: &str| {
            policies.iter().all(|it| asks_who(it) && mentions(it, column) && !mentions(it, "or") && !asks_others(it))
        };
        let is_tenants = |it: &String| asks_others(it) && !belonging.parents.is_empty();
        match (&belonging.owner, &breach.owner_filter) {
            (Some(Owner::User { column }), Some(filter))
                if *column == filter.column && is_owners(column) && !self.may_be_shared(table) =>
            {
                Right::OwnerAlone
            }
            _ if breach.protected_columns.is_empty()
                && policies.iter().any(is_tenants)
                && self.is_made_by_anyone(table, &policies) =>
            {
                Right::Teammate
            }
            (Some(Owner::User { .. }), _) if breach.owner_filter.is_some() || self.is_per_user(table) => Right::Own,
            _ => Right::Unclear,
        }
    }

    /// An app that has the service key may share rows with no policy to say so.
    fn may_be_shared(&self, table: &Table) -> bool {
        let shares = |(child, _): &(Name, _)| {
            SHARING.occur_in(&child.name) && !self.catalogue.belonging(child).user_columns.is_empty()
        };
        table
            .columns
            .iter()
            .any(|column| [SHOWN, HIDDEN, LINK, Words("visibility")].iter().any(|it| it.occur_in(&column.name)))
            || self.catalogue.children(&table.name).iter().any(shares)
            || table.policies.is_empty() && SOCIAL.occur_in(&table.name.name)
    }

    /// Its rows name a user, and no policy asks that it be the caller.
    fn is_made_by_anyone(&self, table: &Table, policies: &[String]) -> bool {
        let belonging = self.catalogue.belonging(&table.name);
        belonging.membership.is_none()
            && !belonging.user_columns.is_empty()
            && belonging.user_columns.iter().all(|column| {
                // Within a subquery, PostgreSQL prints another table's column under that table's name.
                policies.iter().all(|it| !it.contains(&format!("({column} =")) && !it.contains(&format!("= {column})")))
            })
    }
}
