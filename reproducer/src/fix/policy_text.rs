//! Rewrites a policy. A new condition is always joined to the old one with AND, so nobody gains anything.

use fixseal_scanner::database::model::{Operation, Policy, Sql, Table};

use super::conditions::all_of;
use crate::sql::{ident, joined};
use crate::text::numbered;

/// The further condition for each operation, in the order of `Operation::ALL`. `true` leaves it as it is.
pub(super) type Rights = [String; 4];

pub(super) fn narrowed(table: &Table, policy: &Policy, rights: &Rights) -> String {
    let (name, on) = (ident(&policy.name), table.name.quoted());
    let operations = policy.command.map_or(Operation::ALL.to_vec(), |it| vec![it]);
    let joint = |old: Option<&Sql>, operation: Operation| {
        all_of([old.map_or("false", |it| &it.text).to_owned(), rights[operation as usize].clone()])
    };
    let clauses = |operation: Operation, checked: bool| {
        let using = (operation != Operation::Insert)
            .then(|| format!("\n  using ({})", joint(policy.using.as_ref(), operation)));
        let check = checked.then(|| format!("\n  with check ({})", joint(policy.check(), operation)));
        using.unwrap_or_default() + &check.unwrap_or_default()
    };
    let writes = |operation: &Operation| matches!(operation, Operation::Insert | Operation::Update);
    match &rights[operations[0] as usize] {
        first if operations.iter().any(|it| rights[*it as usize] != *first) => {}
        first if first == "true" => return String::new(),
        first if first == "false" => return format!("alter policy {name} on {on} to service_role;\n"),
        _ => return format!("alter policy {name} on {on}{};\n", clauses(operations[0], operations.iter().any(writes))),
    }
    let roles = joined(policy.roles.iter().map(|it| if it == "public" { it.clone() } else { ident(it) }), ", ");
    let parts = operations.iter().filter(|it| rights[**it as usize] != "false").map(|operation| {
        let name = policy_name(table, &policy.name, operation.keyword());
        format!(
            "create policy {name} on {on}\n  for {} to {roles}{};\n",
            operation.keyword(),
            clauses(*operation, writes(operation))
        )
    });
    format!("drop policy {name} on {on};\n{}", parts.collect::<String>())
}

/// Quoted, unused, and within PostgreSQL's 63 bytes.
pub(super) fn policy_name(table: &Table, stem: &str, ending: &str) -> String {
    let stem = &stem[..stem.floor_char_boundary(48)];
    let ending = if ending.is_empty() { String::new() } else { format!(" ({ending})") };
    let wanted = format!("{stem}{ending}");
    let mut names = numbered(&wanted, ' ');
    ident(&names.find(|name| table.policy(name).is_none()).unwrap_or_default())
}

pub(super) fn listed(policies: &[&Policy]) -> String {
    let names = joined(policies.iter().map(|it| format!("\"{}\"", it.name)), ", ");
    format!("{} {names}", if policies.len() == 1 { "the policy" } else { "the policies" })
}

/// Adds to what the policy asks of a row that is written, and leaves alone which rows it reaches.
pub(super) fn checked(table: &Table, policy: &Policy, condition: String) -> String {
    let (name, on) = (ident(&policy.name), table.name.quoted());
    match policy.check() {
        _ if condition == "false" && policy.command.is_some() => {
            format!("alter policy {name} on {on} to service_role;\n")
        }
        Some(old) if !matches!(policy.command, Some(Operation::Select | Operation::Delete)) => {
            format!("alter policy {name} on {on}\n  with check ({});\n", all_of([old.text.clone(), condition]))
        }
        _ => String::new(),
    }
}
