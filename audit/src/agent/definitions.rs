//! A database's objects as they finally stand, written as SQL for a model to read.

use std::collections::BTreeSet;

use fixseal_scanner::database::Actor;
use fixseal_scanner::database::model::{
    Function, Grants, Name, Operation, Origin, Policy, Privilege, Schema, Table, quote_identifier,
};

/// The finding's own objects are its subjects, and are shown more fully.
pub(super) fn definition(schema: &Schema, name: &Name, is_subject: bool) -> String {
    let mut parts = Vec::new();
    parts.extend(schema.tables.get(name).map(|it| table(it, is_subject)));
    parts.extend(schema.functions.get(name).into_iter().flatten().map(function));
    if let Some(view) = schema.views.get(name) {
        let rights = if view.security_invoker { "its reader's" } else { "its owner's" };
        parts.push(format!(
            "{}\n-- Runs with {rights} rights.{}\n{}",
            view.origin.text,
            place(&view.origin),
            grants(&view.grants)
        ));
    }
    if let Some(labels) = schema.enums.get(name) {
        parts.push(format!("create type {} as enum ('{}');", name.quoted(), labels.join("', '")));
    }
    if *name == Name::storage_objects() {
        let bucket =
            |(id, public): (&String, bool)| format!("-- Bucket {id} is {}.", if public { "public" } else { "private" });
        parts.extend(schema.buckets.iter().map(|(id, it)| bucket((id, it.public))));
    }
    parts.join("\n")
}

fn table(table: &Table, is_subject: bool) -> String {
    let triggers = table.triggers.iter().filter(|it| it.enabled && !it.origin.is_platform());
    let triggers = triggers.map(|trigger| trigger.origin.text.to_string());
    if table.name.is_platform() && !is_subject {
        return triggers.collect::<Vec<_>>().join("\n");
    }
    let mut lines = Vec::new();
    if table.assumed {
        lines.push("-- No migration creates this table, so only a part of it is known.".to_owned());
    }
    lines.extend(table.former_names.iter().map(|name| format!("-- It was once named {name}.")));
    lines.push(format!("create table {} (\n  {}\n);", table.name.quoted(), members(table).join(",\n  ")));
    lines.push(format!("-- Row-level security is {}.", if table.row_security { "on" } else { "OFF" }));
    lines.push(grants(&table.grants));
    lines.extend(
        table.policies.iter().map(|it| policy(table, it) + &if is_subject { place(&it.origin) } else { String::new() }),
    );
    lines.extend(triggers);
    lines.join("\n")
}

fn members(table: &Table) -> Vec<String> {
    let list = |names: &[String]| names.iter().map(|name| quote_identifier(name)).collect::<Vec<_>>().join(", ");
    let columns = table.columns.iter().map(|column| {
        let mut words = vec![quote_identifier(&column.name), column.data_type.clone()];
        words.extend(column.not_null.then(|| "not null".to_owned()));
        words.extend(column.default.iter().map(|default| format!("default {}", default.text)));
        words.extend((column.identity || column.generated).then(|| "/* generated */".to_owned()));
        words.extend(column.former_names.iter().map(|name| format!("/* once named {name} */")));
        words.join(" ")
    });
    let keys = table
        .keys
        .iter()
        .map(|it| format!("{} ({})", if it.primary { "primary key" } else { "unique" }, list(&it.columns)));
    let references = table.foreign_keys.iter().map(|key| {
        let targets = if key.references.is_empty() { String::new() } else { format!(" ({})", list(&key.references)) };
        format!("foreign key ({}) references {}{targets}", list(&key.columns), key.table.quoted())
    });
    let checks = table.checks.iter().map(|check| format!("check ({})", check.condition.text));
    columns.chain(keys).chain(references).chain(checks).collect()
}

fn policy(table: &Table, policy: &Policy) -> String {
    let mut words = vec![format!("create policy {} on {}", quote_identifier(&policy.name), table.name.quoted())];
    words.extend((!policy.permissive).then(|| "as restrictive".to_owned()));
    words.push(format!("for {} to {}", policy.command.map_or("all", Operation::keyword), policy.roles.join(", ")));
    words.extend(policy.using.iter().map(|sql| format!("using ({})", sql.text)));
    words.extend(policy.with_check.iter().map(|sql| format!("with check ({})", sql.text)));
    words.join(" ") + ";"
}

fn function(function: &Function) -> String {
    let roles = Actor::ALL.map(Actor::role).into_iter().filter(|role| function.grants.allows(role, Privilege::Execute));
    let callers = roles.collect::<Vec<_>>().join(" and ");
    let callers = if callers.is_empty() || !function.is_callable() { "no role of the API" } else { &callers };
    let kind = if function.security_definer { "definer" } else { "invoker" };
    format!("{}\n-- Now security {kind}; {callers} may call it.{}", function.definition, place(&function.origin))
}

fn grants(grants: &Grants) -> String {
    let of_role = |role: &str| {
        let held = Operation::ALL.into_iter().filter_map(|operation| {
            let held = grants.held(role, Privilege::Rows(operation));
            let columns: Option<BTreeSet<&str>> = held.map(|grant| grant.column.as_deref()).collect();
            match columns.map(Vec::from_iter) {
                None => Some(operation.keyword().to_owned()),
                Some(columns) if columns.is_empty() => None,
                Some(columns) => Some(format!("{} ({})", operation.keyword(), columns.join(", "))),
            }
        });
        let held = held.collect::<Vec<_>>().join(", ");
        format!("-- Granted to {role}: {}.", if held.is_empty() { "nothing" } else { &held })
    };
    Actor::ALL.map(|actor| of_role(actor.role())).join("\n")
}

fn place(origin: &Origin) -> String {
    if origin.is_platform() { String::new() } else { format!(" -- {}:{}", origin.location.file, origin.location.line) }
}
