use super::lookups::policy_names;
use super::wording::{the_policies, verbs};
use super::{Account, DatabaseRule, Found};
use crate::database::access::{Access, Reach, Side};
use crate::database::hole::{Actor, Hole};
use crate::database::logic::{Row, Term, Way};
use crate::database::model::{Name, Operation, Table};
use crate::finding::{Confidence, Severity};
use crate::rule::{Category, Rule};

pub(super) static RULE: DatabaseRule = DatabaseRule {
    about: Rule {
        id: "DB-005",
        name: "A policy trusts metadata that the user can edit",
        category: Category::Authorization,
        severity: Severity::High,
        confidence: Confidence::Certain,
        cwe_ids: &[807],
        description: "Any user can put anything in their own `user_metadata` (`raw_user_meta_data` in `auth.users`) \
            with `auth.updateUser()`. A policy that takes a role or a tenant from there, itself or through a function, \
            lets users choose their own. So does one that searches the whole token, with `@>`, a JSON path or `LIKE`.",
        recommendation: "Keep the value in `app_metadata`, or in a table that users cannot write.",
        example: "create table tickets (id uuid primary key, user_id uuid references auth.users, body text);\n\
            alter table tickets enable row level security;\n\
            create policy \"Agents read tickets\" on tickets for select\n  \
            using (auth.jwt() -> 'user_metadata' ->> 'role' = 'agent');",
        remedy: "alter policy \"Agents read tickets\" on tickets using (auth.jwt() -> 'app_metadata' ->> 'role' = \
            'agent');",
    },
    find,
    explain,
};

fn find(access: Access, found: &mut Found) {
    let tables = access.secured_tables().chain(access.schema.tables.get(&Name::storage_objects()));
    found.holes.extend(tables.filter_map(|table| hole(access, table)));
}

fn hole(access: Access, table: &Table) -> Option<Hole> {
    let subject = Row::subject(&table.name);
    let (mut operations, mut policies, mut first) = (Vec::new(), Vec::new(), None);
    for operation in Operation::ALL {
        let side = Side::reached_by(operation);
        for (policy, ways) in access.passes(table, Actor::User, operation, side) {
            let mut usable = ways.iter().filter(|way| access.reach(way, &subject, Actor::User) > Reach::Nothing);
            let Some((fact, key)) = usable.find_map(|way| way.metadata().next()) else { continue };
            let column = fact.leaves().find_map(Term::subject_column).map(str::to_owned);
            first.get_or_insert((key.to_vec(), fact.leaves().find_map(Term::constant).map(str::to_owned), column));
            operations.push(operation);
            policies.push(policy);
        }
    }
    let (key, value, column) = first?;
    operations.dedup();
    // Where the test is in a restrictive policy, that is the one to change.
    let trusts = |(_, way): &(_, &Way)| way.trusts_metadata();
    let trusting: Vec<_> = access.ownership.conditions.all(table).filter(trusts).map(|(policy, _)| policy).collect();
    let policies = policy_names(
        trusting.into_iter().filter(|it| !it.permissive || policies.iter().any(|own| own.name == it.name)),
    );
    Some(Hole::Metadata { table: table.name.clone(), operations, policies, key, value, column })
}

fn explain(access: Access, hole: &Hole) -> Option<Account> {
    let Hole::Metadata { table, operations, policies, key, .. } = hole else { return None };
    let key = key.iter().fold("user_metadata".to_owned(), |path, key| format!("{path}.{key}"));
    Some(Account {
        severity: Severity::High,
        origin: access.blame(table, policies),
        message: format!(
            "Any user can set `{key}` on their own account, and then {} rows of {table} through {}.",
            verbs(operations),
            the_policies(policies)
        ),
        hint: "Read the value from `auth.jwt() -> 'app_metadata'`, and set it from the server.".to_owned(),
    })
}
