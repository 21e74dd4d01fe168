//! The SQL files that make a database and test it, cut into statements.

use fixseal_project::Tree;
use fixseal_scanner::Files;
use fixseal_scanner::database::{Database, split_statements};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::paths::{glob, join};

/// A file's path, and its statements with their lines, as the image's client takes them.
#[derive(Debug, Serialize)]
pub struct SqlScript(String, Vec<(u32, String)>);

impl SqlScript {
    pub fn new(file: &str, sql: &str) -> Self {
        let statements = split_statements(sql).into_iter().map(|it| (it.line, it.text.to_owned()));
        Self(file.to_owned(), statements.collect())
    }

    /// The statement that starts there, if this script is that file.
    pub fn at(&self, file: &str, line: u32) -> Option<&str> {
        self.1.iter().find(|(start, _)| self.0 == file && *start == line).map(|(_, sql)| sql.as_str())
    }

    fn read(tree: &Tree, file: &str) -> Result<Self, Error> {
        Ok(Self::new(file, &tree.read_text(file).map_err(|error| Error::manifest(file, error))?))
    }
}

/// What `supabase db reset` applies, in its order: custom roles, the migrations, then the seed files.
pub fn supabase_scripts(tree: &Tree, database: &Database) -> Result<Vec<SqlScript>, Error> {
    let folder = join(&database.root, "supabase");
    let roles = Some(join(&folder, "roles.sql")).filter(|path| tree.contains(path));
    let mut files: Vec<String> = Vec::new();
    for file in roles.into_iter().chain(database.files.iter().cloned()).chain(seeds(tree, &folder)?) {
        if !files.contains(&file) {
            files.push(file);
        }
    }
    files.iter().map(|file| SqlScript::read(tree, file)).collect()
}

pub(super) fn tests(tree: &Tree, database: &Database) -> Result<Vec<SqlScript>, Error> {
    let folder = format!("{}/", database.tests_folder());
    let is_test = |path: &&str| path.starts_with(&folder) && (path.ends_with(".sql") || path.ends_with(".pg"));
    tree.paths().into_iter().filter(is_test).map(|file| SqlScript::read(tree, file)).collect()
}

fn seeds(tree: &Tree, folder: &str) -> Result<Vec<String>, Error> {
    let config_file = join(folder, "config.toml");
    let config: Config = toml::from_str(&tree.text(&config_file).unwrap_or_default())
        .map_err(|error| Error::manifest(&config_file, error.message()))?;
    let Seed { enabled, sql_paths } = config.db.seed;
    let mut files = Vec::new();
    for pattern in sql_paths.iter().filter(|_| enabled != toml::Value::Boolean(false)) {
        let glob = glob(pattern.trim_start_matches("./")).map_err(|error| Error::manifest(&config_file, error))?;
        let matches = |path: &&str| {
            path.strip_prefix(folder).and_then(|it| it.strip_prefix('/')).is_some_and(|it| glob.is_match(it))
        };
        files.extend(tree.paths().into_iter().filter(matches).map(str::to_owned));
    }
    Ok(files)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    db: Db,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Db {
    seed: Seed,
}

#[derive(Deserialize)]
#[serde(default)]
struct Seed {
    /// A boolean, or the text `env(NAME)`.
    enabled: toml::Value,
    sql_paths: Vec<String>,
}

impl Default for Seed {
    fn default() -> Self {
        Self { enabled: true.into(), sql_paths: vec!["seed.sql".to_owned()] }
    }
}
