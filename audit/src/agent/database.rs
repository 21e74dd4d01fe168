//! The material for a finding in a database: its object as it finally stands, and then whatever that depends on.

use std::collections::{BTreeSet, HashSet, VecDeque};

use fixseal_project::{RelPath, Tree, decode};
use fixseal_reproducer::app::Maturity;
use fixseal_scanner::database::model::{
    Function, Grants, Name, Operation, Origin, Policy, Privilege, Schema, Step, Table, quote_identifier,
};
use fixseal_scanner::database::{Actor, Database, Hole};

use super::{Block, FileText, code, migrations, uses};
use crate::{Auditor, Decision, Finding, Result, proposal};

/// Kept for the list of what is not shown.
const LIST_BYTES: usize = 1000;
const MAX_OBJECTS: usize = 60;

impl Auditor {
    /// The test that fixseal left where it could not write the fix.
    pub(super) fn failing_test(&self, tree: &Tree, finding: &Finding) -> Result<Option<FileText>> {
        if let Some(test) = self.app_test(tree, finding)?.filter(|it| it.maturity >= Maturity::Complete) {
            return Ok(Some(FileText { file: test.path, content: test.text }));
        }
        let decision = self.ledger()?.find(&finding.fingerprint)?.decision.clone();
        Ok(decision.and_then(|Decision { test, saved, .. }| {
            let saved = RelPath::new(&saved).ok().filter(|it| it.as_ref().starts_with(proposal::FOLDER));
            let content = tree.text(&test).or_else(|| Some(decode(&self.project.read(&saved?).ok()?).into_owned()))?;
            Some(FileText { file: test, content })
        }))
    }
}

pub(super) fn add_fix_guide(
    block: &mut Block,
    tree: &Tree,
    database: &Database,
    finding: &Finding,
    failing: Option<FileText>,
) {
    let label = finding.finding_id.to_string().to_lowercase().replace('-', "_");
    let migration = migrations::next_path(database, &label);
    let mut free = (1..).map(|number| match number {
        1 => format!("{}/fixseal_{label}.test.sql", database.tests_folder()),
        _ => format!("{}/fixseal_{label}_{number}.test.sql", database.tests_folder()),
    });
    let own = finding.fix.as_ref().filter(|fix| fix.applied).and_then(|fix| fix.test.clone());
    let test = own.or_else(|| free.find(|path| !tree.contains(path))).unwrap_or_default();
    block.add("Where the fix goes", &format!("The new migration: {migration}\nThe test: {test}"), usize::MAX);
    block.add("A template for the test", include_str!("prompts/template.sql"), usize::MAX);
    if let Some(FileText { file, content }) = failing {
        // Its rows and assertions come last.
        block.add_end(&format!("fixseal's own test, which fails today: {file}"), &content, 3500);
    }
}

pub(super) fn add_schema(block: &mut Block, tree: &Tree, database: &Database, finding: &Finding) {
    let (mut schema, _) = database.model(tree);
    let subjects = subjects(finding);
    // If a table must be cut short, the policies to blame stay.
    for table in schema.tables.values_mut() {
        table.policies.sort_by_key(|policy| !finding.message.contains(&format!("\"{}\"", policy.name)));
    }
    let mut seen: HashSet<Name> = subjects.iter().cloned().collect();
    let mut pending = VecDeque::new();
    for name in &subjects {
        let text = definition(&schema, name, true);
        block.add(&name.to_string(), &text, 9000);
        pending.extend(mentioned(&schema, &text).into_iter().filter(|other| seen.insert(other.clone())));
    }
    let used: Vec<&String> = match &finding.hole {
        Some(Hole::Bucket { bucket: Some(bucket), .. }) => vec![bucket],
        Some(Hole::Bucket { bucket: None, .. }) => schema.buckets.keys().collect(),
        Some(Hole::SignUp { table, .. }) => vec![&table.name],
        _ => subjects.iter().take(1).map(|name| &name.name).collect(),
    };
    used.into_iter().for_each(|name| uses::add_queries(block, tree, code::is_app_source, name));

    // What a sign-up does decides which rows a test finds already there.
    let related = [Name::auth_users()].into_iter().chain(subjects.iter().flat_map(|table| writers(&schema, table)));
    pending.extend(related.filter(|other| seen.insert(other.clone())));
    for _ in 0..MAX_OBJECTS {
        let Some(name) = pending.pop_front_if(|_| block.room() >= LIST_BYTES * 2) else { break };
        let text = definition(&schema, &name, false);
        block.add(&name.to_string(), &text, 3000.min(block.room() - LIST_BYTES));
        pending.extend(mentioned(&schema, &text).into_iter().filter(|other| seen.insert(other.clone())));
    }
    let left_out: Vec<String> = pending.iter().map(Name::to_string).collect();
    block.add(&format!("Related, and left out: {}", left_out.len()), &left_out.join(", "), 500);
}

/// The functions that write to the table, which an app may use in place of a query.
fn writers(schema: &Schema, table: &Name) -> Vec<Name> {
    let writes = |function: &&Function| {
        let steps = Step::flatten(function.body.as_deref().unwrap_or_default());
        steps.into_iter().any(|step| matches!(step, Step::Write(write) if write.table == *table))
    };
    schema.all_functions().filter(writes).map(|function| function.name.clone()).collect()
}

fn subjects(finding: &Finding) -> Vec<Name> {
    let object = finding.hole.as_ref().map(Hole::object).or_else(|| finding.object.as_deref().map(Name::parse));
    let reached = match &finding.hole {
        Some(Hole::Definer { table, .. } | Hole::View { table, .. } | Hole::SignUp { table, .. }) => {
            Some(table.clone())
        }
        _ => None,
    };
    object.into_iter().chain(reached).collect()
}

/// The project's objects whose names the text holds. Functions come first, since policies lean on them.
fn mentioned(schema: &Schema, text: &str) -> Vec<Name> {
    let text = text.to_lowercase();
    let quoted = text.split('"').skip(1).step_by(2);
    let words: HashSet<&str> = text.split(|c: char| !c.is_alphanumeric() && c != '_').chain(quoted).collect();
    let is_named = |name: &Name| {
        let former = schema.tables.get(name).into_iter().flat_map(|table| &table.former_names);
        !name.is_platform() && former.chain([&name.name]).any(|it| words.contains(it.to_lowercase().as_str()))
    };
    let names =
        schema.functions.keys().chain(schema.enums.keys()).chain(schema.tables.keys()).chain(schema.views.keys());
    names.filter(|name| is_named(name)).cloned().collect()
}

fn definition(schema: &Schema, name: &Name, is_subject: bool) -> String {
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
