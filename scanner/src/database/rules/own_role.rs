use super::wording::{high_if, listed, policy_names, the_policies};
use super::{Account, DatabaseRule, Found, self_award};
use crate::database::access::{Access, Grant, Power, Reach, Side, pins};
use crate::database::hole::{Actor, Hole};
use crate::database::logic::{Row, Way};
use crate::database::model::{Column, Operation, Policy, Table};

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

/// The columns of this kind that a user can set for themselves.
pub(super) fn hole(access: Access, table: &Table, grant: Grant) -> Option<Hole> {
    let mut open = Vec::new();
    for column in &table.columns {
        let Some(power) = access.power(table, column).filter(|power| power.grant == grant) else { continue };
        let ways_in = [Operation::Insert, Operation::Update].map(|it| (it, setters(access, table, column, grant, it)));
        let ways_in: Vec<_> = ways_in.into_iter().filter(|(_, policies)| !policies.is_empty()).collect();
        open.extend((!ways_in.is_empty()).then_some((column, power, ways_in)));
    }
    open.sort_by_key(|(_, power, _)| !power.is_sure);
    let ((column, Power { value, is_sure, .. }, ways_in), others) = open.split_first()?;
    let others: Vec<_> = others.iter().filter(|(_, power, _)| power.is_sure == *is_sure).collect();
    let all_ways_in = || ways_in.iter().chain(others.iter().flat_map(|(_, _, ways_in)| ways_in));
    Some(Hole::OwnColumn {
        table: table.name.clone(),
        column: column.name.clone(),
        other_columns: others.iter().map(|(column, ..)| column.name.clone()).collect(),
        operations: Operation::ALL
            .into_iter()
            .filter(|it| all_ways_in().any(|(operation, _)| operation == it))
            .collect(),
        policies: policy_names(all_ways_in().flat_map(|(_, policies)| policies.iter().copied())),
        value: value.clone(),
    })
}

/// The policies through which a user can give `column` any value in a row of their own.
fn setters<'a>(
    access: Access<'a>,
    table: &'a Table,
    column: &Column,
    grant: Grant,
    operation: Operation,
) -> Vec<&'a Policy> {
    let (name, is_per_user) = (&table.name, access.ownership.is_per_user(&table.name));
    // A tenant's own administrators may hand out its roles, but not raise its plan.
    let is_usable = |way: &Way| match grant == Grant::Entitlement && access.ownership.tenant_of(name) == Some(name) {
        true => access.reach(way, &Row::subject(name), Actor::User) > Reach::Nothing,
        false => access.is_self_service(way, name),
    };
    let passing = |operation, side| {
        let passes = access.passes(table, Actor::User, operation, side).into_iter();
        let passes = passes.filter(|(_, ways)| ways.iter().any(|way| is_usable(way) && !pins(way, &column.name)));
        passes.map(|(policy, _)| policy).collect::<Vec<_>>()
    };
    let is_possible = match operation {
        Operation::Update => !passing(operation, Side::Old).is_empty(),
        // Joining a tenant at all is DB-013's.
        _ if access.belonging(name).membership.is_some() && !is_per_user => false,
        // The row that sign-up makes is in the way, unless it can be deleted.
        _ => {
            let is_taken = is_per_user && access.ownership.is_filled_at_sign_up(name);
            !is_taken || !passing(Operation::Delete, Side::Old).is_empty()
        }
    };
    let policies = if is_possible { passing(operation, Side::New) } else { Vec::new() };
    if policies.is_empty() || access.can_set(table, Actor::User, operation, &column.name) {
        policies
    } else {
        Vec::new()
    }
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

/// `None` if the column grants something else. One that is not known to grant anything counts as a role.
pub(super) fn account(access: Access, hole: &Hole, grant: Grant) -> Option<Account> {
    let Hole::OwnColumn { table: name, column, other_columns, operations, policies, value } = hole else { return None };
    let table = access.schema.tables.get(name);
    let known = table.and_then(|table| table.column(column));
    let power = table.zip(known).and_then(|(table, column)| access.power(table, column));
    if power.as_ref().map_or(Grant::Role, |power| power.grant) != grant {
        return None;
    }
    let is_sure = power.is_none_or(|power| power.is_sure);
    let columns = listed([column].into_iter().chain(other_columns).map(|it| format!("`{it}`")));
    let example = value.as_ref().filter(|_| grant == Grant::Role && other_columns.is_empty());
    let example = example.map(|value| format!(" to `{value}`")).unwrap_or_default();
    let keywords = operations.iter().map(|it| it.keyword()).collect::<Vec<_>>().join(", ");
    let origins = known.map(|column| column.origin.clone()).into_iter().chain([access.blame(name, policies)]);
    Some(Account {
        severity: high_if(is_sure),
        origin: origins.max_by_key(|origin| origin.order).unwrap_or_default(),
        message: format!(
            "Any user can set {columns}{example} in their own row of {name}, through {}.{}",
            the_policies(policies),
            if is_sure { "" } else { " Does the app grant anything by it?" }
        ),
        hint: format!(
            "Run `revoke {keywords} on {} from anon, authenticated`, then grant the other columns by name.",
            name.quoted()
        ),
    })
}

fn explain(access: Access, hole: &Hole) -> Option<Account> {
    account(access, hole, Grant::Role).or_else(|| self_award::account(access, hole, Grant::Role))
}
