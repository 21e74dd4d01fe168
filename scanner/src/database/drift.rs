//! What `supabase/schemas` says and no migration does, because nobody has run `supabase db diff` since.

use fixseal_project::ScanSettings;

use super::model::{Origin, Schema};
use super::{Database, Ownership, check};
use crate::files::Files;
use crate::finding::{Finding, Location, Severity, Skipped};

/// `migrated` and `findings` are what the migrations give.
pub(crate) fn undiffed(
    database: &Database,
    files: &dyn Files,
    settings: &ScanSettings,
    migrated: &Schema,
    findings: &[Finding],
) -> Vec<Skipped> {
    let Some(declared) = database.as_declared() else { return Vec::new() };
    let (declared, _) = declared.model(files);
    let skipped = |location: &Location, what: String| {
        let advice = "Run `supabase db diff -f NAME` if this file is right, or else bring it up to date.";
        Skipped::at(location, format!("{what} The scan goes by the migrations. {advice}"))
    };
    let lacking = lacking(&declared, migrated).into_iter();
    let lacking = lacking.map(|(origin, what)| skipped(&origin.location, format!("No migration creates {what}.")));
    // The two spell conditions and bodies differently, so these are compared by what they let through.
    let (holes, _) = check(&declared, &Ownership::of(&declared, settings));
    let is_new = |hole: &Finding| !findings.iter().any(|it| it.id == hole.id && it.object == hole.object);
    let holes = holes.into_iter().filter(|it| it.severity >= Severity::High && is_new(it)).map(|it| {
        let what =
            format!("This has a hole that the migrations lack ({} on {}).", it.id, it.object.unwrap_or_default());
        skipped(&it.location, what)
    });
    let mut all: Vec<Skipped> = holes.chain(lacking).filter(|it| database.declared.contains(&it.file)).collect();
    all.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    all.dedup_by(|a, b| (&a.file, a.line) == (&b.file, b.line));
    all
}

fn lacking<'a>(declared: &'a Schema, migrated: &Schema) -> Vec<(&'a Origin, String)> {
    let mut lacking = Vec::new();
    for (name, table) in &declared.tables {
        let Some(made) = migrated.tables.get(name) else {
            lacking.push((&table.origin, format!("the table {name}")));
            continue;
        };
        let columns = table.columns.iter().filter(|it| made.column(&it.name).is_none());
        lacking.extend(columns.map(|it| (&it.origin, format!("the column {name}.{}", it.name))));
        let policies = table.policies.iter().filter(|it| made.policy(&it.name).is_none());
        lacking.extend(policies.map(|it| (&it.origin, format!("the policy \"{}\" on {name}", it.name))));
    }
    let views = declared.views.values().filter(|it| !migrated.views.contains_key(&it.name));
    lacking.extend(views.map(|it| (&it.origin, format!("the view {}", it.name))));
    let functions = declared.all_functions().filter(|it| !migrated.functions.contains_key(&it.name));
    lacking.extend(functions.map(|it| (&it.origin, format!("the function {}", it.name))));
    lacking
}
