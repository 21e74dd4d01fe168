//! What the app talks to: PostgreSQL with the migrations and two users, and the REST and auth API.

use fixseal_project::Tree;
use fixseal_proof::Problem;
use fixseal_scanner::database::Database;
use serde_json::json;

use super::part::Part;
use super::variables::{self, API_PORT};
use crate::environment::Fault;
use crate::own_files::{put, source, tree_of};
use crate::supabase::{databases_of, supabase_scripts};
use crate::toolchain::WORK;
use crate::{Error, shell};

const API: &str = source!("app/api/server.mjs");

pub(super) struct Backend {
    plan: Tree,
    schemas: Vec<String>,
}

impl Backend {
    /// With the database whose folder is nearest to the app's, or with an empty one.
    pub(super) fn of(tree: &Tree, app: &str) -> Result<Self, Error> {
        let databases = databases_of(tree)?;
        let database = databases.iter().rev().max_by_key(|it| Database::nearness(&it.root, app));
        let scripts = database.map(|it| supabase_scripts(tree, it)).transpose()?.unwrap_or_default();
        let mut plan = Tree::default();
        put(&mut plan, "backend.json", json!({ "scripts": scripts, "users": variables::users() }).to_string());
        // The API takes the first schema for its default.
        let others = database.into_iter().flat_map(|it| &it.exposed_schemas).filter(|it| *it != "public").cloned();
        Ok(Self { plan, schemas: ["public".to_owned()].into_iter().chain(others).collect() })
    }

    /// Gives the statements that failed.
    pub(super) async fn migrate(&self, database: &Part, mtime: u64) -> Result<Vec<Problem>, Fault> {
        let script = "tar -xf - -C /tmp --strip-components 1 && supabase backend";
        let answer = database.insist(database.given(script, Tree::default(), self.plan.clone(), mtime)).await?;
        let failures: Vec<(String, u32, String)> = serde_json::from_slice(&answer.into_bytes())
            .map_err(|error| Fault(format!("the database's list of failed statements cannot be read ({error})")))?;
        let problem = |(file, line, message)| Problem { file: Some(file), line: Some(line), message };
        Ok(failures.into_iter().map(problem).collect())
    }

    pub(super) async fn serve(&self, api: &Part, mtime: u64) -> Result<(), Fault> {
        let unpack = "tar -xf - -C / && cp -RP /deps/links/. /work/";
        api.insist(api.given(unpack, tree_of(&[("server.mjs", API)]), Tree::default(), mtime)).await?;
        let command = format!("SCHEMAS={} exec node server.mjs", shell::quote(&json!(self.schemas).to_string()));
        api.insist(api.server(API_PORT, WORK, &command)).await.map(drop)
    }
}
