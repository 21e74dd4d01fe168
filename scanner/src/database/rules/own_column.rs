//! DB-010 and DB-011, where the way in is a policy.

use super::Account;
use super::lookups::policy_names;
use super::wording::{high_if, listed, the_policies};
use crate::database::access::{Access, Grant, Power, Reach, Side, pins};
use crate::database::hole::{Actor, Hole};
use crate::database::logic::{Row, Way};
use crate::database::model::{Column, Operation, Policy, Table};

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
