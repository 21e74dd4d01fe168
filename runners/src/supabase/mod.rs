//! Supabase projects: migrations and pgTAP tests on a real PostgreSQL, through a stand-in for `supabase test db`.

mod scripts;

use fixseal_project::{RelPath, ScanSettings, Settings, Tree};
use fixseal_scanner::database::{Database, Layout, databases};
use serde_json::json;

pub use scripts::{SqlScript, supabase_scripts};

use crate::own_files::{embedded, put, source};
use crate::paths::upwards;
use crate::toolchain::{Driver, Install, RunPlan, System};
use crate::{Error, RunRequest, Setup};

const PACKAGES: [&str; 6] = [
    "postgresql-17",
    "postgresql-17-pgtap",
    "postgresql-17-pgvector",
    "postgresql-17-postgis-3",
    "postgresql-17-postgis-3-scripts",
    "python3",
];
const INSTRUCTIONS: &str = source!("supabase/instructions.Dockerfile");

pub(crate) struct Supabase;

impl Driver for Supabase {
    fn project_folder<'a>(&self, path: &'a RelPath) -> Option<&'a str> {
        let marks = path.extension() == Some("sql") || path.file_name() == "config.toml";
        let mut folders = upwards(path.as_str()).skip(1).filter(|_| marks);
        folders.find_map(|folder| if folder == "supabase" { Some("") } else { folder.strip_suffix("/supabase") })
    }

    fn programs(&self) -> &'static [&'static str] {
        &["supabase"]
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["sql"]
    }

    fn base_image(&self, _tree: &Tree, _root: &str) -> Result<String, Error> {
        Ok("debian:trixie-slim".to_owned())
    }

    fn system(&self, _setup: &Setup, _tree: &Tree) -> System {
        System {
            packages: PACKAGES.map(str::to_owned).to_vec(),
            instructions: INSTRUCTIONS.to_owned(),
            files: embedded!(
                "supabase":
                "build.sh",
                "postgresql.conf",
                "supabase",
                "app/after.sql",
                "app/before.sql",
                "client/backend.py",
                "client/command.py",
                "client/database.py",
                "client/pgtap.py",
                "client/wire.py",
                "platform/1-roles.sql",
                "platform/2-auth.sql",
                "platform/3-storage.sql",
                "platform/4-realtime.sql",
                "platform/5-guard.sql",
                "stand-ins/http.sql",
                "stand-ins/pg_cron.sql",
                "stand-ins/pg_jsonschema.sql",
                "stand-ins/pg_net.sql",
                "stand-ins/pgjwt.sql",
                "stand-ins/supabase_vault.sql"
            ),
        }
    }

    fn install(&self, _setup: &Setup, _tree: &Tree) -> Result<Install, Error> {
        Ok(Install::default())
    }

    fn run(&self, _setup: &Setup, request: &RunRequest) -> Result<RunPlan, Error> {
        let tree = &request.tree;
        let mut projects = Vec::new();
        for database in databases_of(tree)? {
            let (scripts, tests) = (supabase_scripts(tree, &database)?, scripts::tests(tree, &database)?);
            projects.push(json!({ "root": database.root, "scripts": scripts, "tests": tests }));
        }
        let mut plan = RunPlan::plain(request);
        put(&mut plan.shipped, "supabase.json", json!(projects).to_string());
        Ok(plan)
    }

    fn default_command(&self, _setup: &Setup, _tree: &Tree) -> Option<String> {
        Some("supabase test db".to_owned())
    }

    fn only_selects_tests(&self, words: &[String]) -> bool {
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let command = match words.as_slice() {
            ["npx" | "pnpm" | "bunx" | "yarn", command @ ..] | command => command,
        };
        let paths = match command {
            ["supabase", "--workdir", _, "test", "db", paths @ ..] | ["supabase", "test", "db", paths @ ..] => paths,
            _ => return false,
        };
        paths.iter().all(|path| !path.starts_with('-') || *path == "--local")
    }
}

/// What a scan leaves out is still applied, so only the setting that names schema dumps counts.
pub(crate) fn databases_of(tree: &Tree) -> Result<Vec<Database>, Error> {
    let settings = Settings::from_tree(tree).map_err(|error| Error::manifest("fixseal.toml", error))?;
    let mut found = databases(tree, &ScanSettings { schema: settings.scan.schema, ..ScanSettings::default() });
    if found.iter().any(|database| database.layout != Layout::Missing) {
        found.retain(|database| database.layout != Layout::Missing);
    }
    Ok(found)
}
