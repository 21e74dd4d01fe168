use super::lookups::{only_counts, opened};
use super::wording::{high_if, the_policies, verbs, who};
use super::{Account, DatabaseRule, Found};
use crate::database::access::Access;
use crate::database::hole::{Actor, Hole};
use crate::database::model::Operation;
use crate::finding::{Confidence, Severity};
use crate::rule::{Category, Rule};

pub(super) static RULE: DatabaseRule = DatabaseRule {
    about: Rule {
        id: "DB-003",
        name: "Anonymous visitors can update or delete rows",
        category: Category::Authorization,
        severity: Severity::Critical,
        confidence: Confidence::Firm,
        cwe_ids: &[306],
        description: "A policy with no `TO` clause applies to visitors too, whatever its name says. The usual cause is \
            a policy meant for the service role, which needs none. Not reported: inserts, as in a contact form, and \
            rows that take a token to reach.",
        recommendation: "Drop the policy, or limit it to the role and the rows that it is meant for.",
        example: "create table products (id uuid primary key, price integer);\n\
            alter table products enable row level security;\n\
            create policy \"The server updates products\" on products for update using (true);",
        remedy: "alter policy \"The server updates products\" on products to service_role;",
    },
    find,
    explain,
};

fn find(access: Access, found: &mut Found) {
    for table in access.secured_tables() {
        if let Some((operations, policies)) =
            opened(&Operation::CHANGES, |it| access.openings(table, Actor::Visitor, it))
        {
            found.holes.push(Hole::OpenPolicy { table: table.name.clone(), operations, who: Actor::Visitor, policies });
        }
    }
}

fn explain(access: Access, hole: &Hole) -> Option<Account> {
    let Hole::OpenPolicy { table, operations, who: Actor::Visitor, policies } = hole else { return None };
    if !operations.iter().any(|operation| Operation::CHANGES.contains(operation)) {
        return None;
    }
    let is_count = access.schema.tables.get(table).is_some_and(|it| only_counts(it, Actor::Visitor, operations));
    let is_owned = access.belonging(table).owner.is_some();
    Some(Account {
        severity: if is_owned && !is_count { Severity::Critical } else { high_if(!is_count) },
        origin: access.blame(table, policies),
        message: format!(
            "{} can {} rows of {table}, through {}.",
            who(Actor::Visitor),
            verbs(operations),
            the_policies(policies)
        ),
        hint: access.narrowing_hint(table, policies),
    })
}
