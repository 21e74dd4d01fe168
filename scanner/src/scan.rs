//! A whole scan: every database of a project, its app code and its agent files, from files to findings.

use std::sync::OnceLock;

use fixseal_project::ScanSettings;

use crate::agent::{self, ScannedFiles};
use crate::app::{self, ScannedCode};
use crate::database::model::{Name, Schema};
use crate::database::{Database, Ownership, Summaries, check, databases, undiffed};
use crate::files::Files;
use crate::finding::{Finding, Skipped};

#[derive(Clone, Debug, Default)]
pub struct Scan {
    /// Empty for a project that does not use Supabase.
    pub databases: Vec<ScannedDatabase>,
    pub code: ScannedCode,
    pub agent_files: ScannedFiles,
}

#[derive(Clone, Debug)]
pub struct ScannedDatabase {
    pub database: Database,
    pub schema: Schema,
    /// The most severe first.
    pub findings: Vec<Finding>,
    /// For an app with no migrations, one entry that gives the command which dumps its schema.
    pub skipped: Vec<Skipped>,
}

impl Scan {
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        let databases = self.databases.iter().flat_map(|scanned| &scanned.findings);
        databases.chain(&self.code.findings).chain(&self.agent_files.findings)
    }

    /// A scan is complete only if there are none.
    pub fn skipped(&self) -> impl Iterator<Item = &Skipped> {
        let databases = self.databases.iter().flat_map(|scanned| &scanned.skipped);
        databases.chain(&self.code.skipped).chain(&self.agent_files.skipped)
    }
}

/// Never fails: what cannot be read is listed as skipped. Suppressions are left to the caller.
pub fn scan(files: &dyn Files, settings: &ScanSettings) -> Scan {
    let scanned = |database: Database| {
        let (schema, mut skipped) = database.model(files);
        let ownership = Ownership::of(&schema, settings);
        let (findings, unchecked) = check(&schema, &ownership);
        skipped.extend(unchecked);
        skipped.extend(undiffed(&database, files, settings, &schema, &findings));
        (ScannedDatabase { database, schema, findings, skipped }, ownership)
    };
    let found = databases(files, settings);
    let (has_database, modelled) = (!found.is_empty(), OnceLock::new());
    let models = || modelled.get_or_init(|| found.iter().cloned().map(scanned).collect::<Vec<_>>());
    let schemas = || models().iter().map(|(it, ownership)| Summaries::new(&it.schema, ownership)).collect();
    let code = app::check(files, settings, has_database, schemas);
    let mut databases: Vec<ScannedDatabase> = modelled.into_inner().into_iter().flatten().map(|(it, _)| it).collect();
    let unknown = unknown_names(&databases, settings);
    if let Some(first) = databases.iter_mut().find(|it| !it.database.files.is_empty()) {
        first.skipped.extend(unknown);
    }
    let agent_files = agent::check(files, settings, has_database || code.entries > 0);
    Scan { databases, code, agent_files }
}

/// A misspelt name in the settings does nothing, which its author would not notice.
fn unknown_names(databases: &[ScannedDatabase], settings: &ScanSettings) -> Vec<Skipped> {
    let schemas = || databases.iter().map(|it| &it.schema);
    let is_relation = |name: &Name| schemas().any(|it| it.tables.contains_key(name) || it.views.contains_key(name));
    let tables = settings.public_tables.iter().filter(|it| !is_relation(&Name::parse(it)));
    let tables = tables.map(|it| format!("`public_tables` names \"{it}\", but the SQL creates no such table or view."));
    let served = settings.exposed_schemas.iter().filter(|name| !schemas().any(|it| it.namespaces.contains_key(*name)));
    let served = served.map(|it| format!("`exposed_schemas` names \"{it}\", but the SQL creates no such schema."));
    tables.chain(served).map(|reason| Skipped::whole("fixseal.toml", reason)).collect()
}
