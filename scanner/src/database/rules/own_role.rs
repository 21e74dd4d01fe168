use super::lookups::policy_names;
use super::own_column::{account, hole};
use super::{Account, DatabaseRule, Found, self_award};
use crate::database::access::{Access, Grant, Side};
use crate::database::hole::{Actor, Hole};
use crate::database::logic::Row;
use crate::database::model::{Operation, Table};
use crate::finding::{Confidence, Severity};
use crate::rule::{Category, Rule};

pub(super) static RULE: DatabaseRule = DatabaseRule {
    about: Rule {
        id: "DB-010",
        name: "Users can set their own role",
        category: Category::Authorization,
        severity: Severity::High,
        confidence: Confidence::Firm,
        cwe_ids: &[269, 915],
        description: "A policy that lets users update or insert their own row lets them write every column of it, \
            `role` and `is_admin` included. Column grants, a `WITH CHECK` that fixes the value, and triggers that \
            refuse or undo the change all count as guards. Revoking a column does nothing while the table is still \
            granted, and `current_user` in a `SECURITY DEFINER` trigger is never the caller. A `SECURITY DEFINER` \
            function that gives its caller a role for the asking is the same hole. Not reported: a choice \
            among ordinary roles, such as buyer and seller.",
        recommendation: "Grant `UPDATE` and `INSERT` only on the columns that users may edit.",
        example: "create table profiles (id uuid primary key references auth.users, name text, is_admin boolean);\n\
            alter table profiles enable row level security;\n\
            create policy \"Users edit their profile\" on profiles for update using (id = (select auth.uid()));",
        remedy: "revoke update on profiles from anon, authenticated;\ngrant update (name) on profiles to \
            authenticated;",
    },
    find,
    explain,
};

fn find(access: Access, found: &mut Found) {
    let holes = access
        .secured_tables()
        .filter_map(|table| hole(access, table, Grant::Role).or_else(|| self_appointment(access, table)));
    found.holes.extend(holes);
    self_award::find(access, Grant::Role, found);
}

/// In a table of administrators, having a row is the role.
fn self_appointment(access: Access, table: &Table) -> Option<Hole> {
    let column = access.belonging(&table.name).user_columns.first()?;
    let is_roll = access.is_roll(&table.name);
    let passes = access.passes(table, Actor::User, Operation::Insert, Side::New).into_iter().filter(|_| is_roll);
    let passes = passes.filter(|(_, ways)| {
        ways.iter().any(|way| access.is_self_service(way, &table.name) && way.rows().all(Row::is_subject))
    });
    let policies = policy_names(passes.map(|(policy, _)| policy));
    let (table, column, operations) = (table.name.clone(), column.clone(), vec![Operation::Insert]);
    (!policies.is_empty()).then(|| Hole::OwnColumn {
        table,
        column,
        other_columns: Vec::new(),
        operations,
        policies,
        value: None,
    })
}

fn explain(access: Access, hole: &Hole) -> Option<Account> {
    account(access, hole, Grant::Role).or_else(|| self_award::account(access, hole, Grant::Role))
}
