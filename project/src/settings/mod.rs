//! `fixseal.toml`, the project's settings.

mod checks;
pub(crate) mod ci;
pub(crate) mod model;

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::IoContext;
use crate::{Error, Mode, Result, Tree};

const FILE: &str = "fixseal.toml";
const MAX_BYTES: u64 = 4 << 20;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub prove: ProveSettings,
    pub environment: EnvironmentSettings,
    #[serde(deserialize_with = "checks::services")]
    pub services: Vec<ServiceSettings>,
    pub app: AppSettings,
    pub scan: ScanSettings,
    pub ci: ci::CiSettings,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProveSettings {
    #[serde(deserialize_with = "checks::text")]
    pub command: Option<String>,
    #[serde(deserialize_with = "checks::text")]
    pub suite: Option<String>,
    #[serde(deserialize_with = "checks::text")]
    pub policy: Option<String>,
    #[serde(deserialize_with = "checks::repeat")]
    pub repeat: Option<u32>,
    /// Seconds for one run.
    #[serde(deserialize_with = "checks::timeout")]
    pub timeout: Option<u64>,
    pub test_paths: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EnvironmentSettings {
    #[serde(deserialize_with = "checks::text")]
    pub toolchain: Option<String>,
    #[serde(deserialize_with = "checks::image")]
    pub image: Option<String>,
    pub install: Option<String>,
    pub build: Option<String>,
    #[serde(deserialize_with = "checks::text")]
    pub report: Option<String>,
    #[serde(deserialize_with = "checks::packages")]
    pub system_packages: Vec<String>,
    #[serde(deserialize_with = "checks::variables")]
    pub variables: BTreeMap<String, String>,
}

/// Commands for the app's folder, in the app sandbox.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AppSettings {
    #[serde(deserialize_with = "checks::text")]
    pub build: Option<String>,
    /// Serves the app on `$PORT`.
    #[serde(deserialize_with = "checks::text")]
    pub start: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServiceSettings {
    #[serde(deserialize_with = "checks::service_name")]
    pub name: String,
    #[serde(default, deserialize_with = "checks::image")]
    pub image: Option<String>,
    #[serde(default, deserialize_with = "checks::text")]
    pub command: Option<String>,
    #[serde(default, deserialize_with = "checks::text")]
    pub user: Option<String>,
    #[serde(default, deserialize_with = "checks::port")]
    pub port: Option<u16>,
    #[serde(default, deserialize_with = "checks::container_folders")]
    pub writable: Vec<String>,
    #[serde(default, deserialize_with = "checks::variables")]
    pub variables: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScanSettings {
    /// Dumps of the database's schema.
    pub schema: Vec<String>,
    /// Globs.
    pub exclude: Vec<String>,
    pub public_tables: Vec<String>,
    pub exposed_schemas: Vec<String>,
    #[serde(deserialize_with = "checks::suppressions")]
    pub suppress: Vec<Suppression>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Suppression {
    #[serde(deserialize_with = "checks::text")]
    pub fingerprint: Option<String>,
    #[serde(deserialize_with = "checks::text")]
    pub rule: Option<String>,
    #[serde(deserialize_with = "checks::text")]
    pub object: Option<String>,
    #[serde(deserialize_with = "checks::text")]
    pub file: Option<String>,
    pub reason: String,
}

impl Settings {
    /// The defaults, if the tree has no `fixseal.toml`.
    pub fn from_tree(tree: &Tree) -> Result<Self> {
        let refuse = |problem: &str| Err(Error::Settings { file: FILE.into(), line: 1, problem: problem.into() });
        match tree.get(FILE) {
            None => Ok(Self::default()),
            Some(entry) if entry.mode() == Mode::Symlink => refuse("it is a symbolic link; make it a regular file"),
            Some(entry) if entry.size() > MAX_BYTES => refuse("it is over the limit of 4 MiB"),
            Some(entry) => Self::parse(&entry.text().or_cannot("read", FILE)?),
        }
    }

    pub fn parse(text: &str) -> Result<Self> {
        parse_toml(FILE, text)
    }
}

/// An error names the line and the key.
pub(crate) fn parse_toml<T: DeserializeOwned>(file: &str, text: &str) -> Result<T> {
    // toml keeps the CR in a string of several lines, where it would break a script.
    let text = text.replace("\r\n", "\n");
    let line_of = |offset: usize| text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
    if let Some(offset) = text.find(char::REPLACEMENT_CHARACTER) {
        let problem = "the text is not UTF-8; save the file as UTF-8".into();
        return Err(Error::Settings { file: file.into(), line: line_of(offset), problem });
    }
    toml::from_str(&text).map_err(|mut error| {
        let line = line_of(error.span().map_or(0, |span| span.start));
        // Without its input, the error prints its message and then the key, in place of an excerpt.
        error.set_input(None);
        let mut parts: Vec<String> = error.to_string().lines().map(String::from).collect();
        // A syntax error knows no key. The value is not quoted, since it may be a password.
        if let Some((key, _)) =
            text.lines().nth(line - 1).and_then(|line| line.split_once('=')).filter(|_| parts.len() == 1)
        {
            parts.push(format!("at `{}`", key.trim().escape_debug().take(80).collect::<String>()));
        }
        Error::Settings { file: file.into(), line, problem: parts.join(", ") }
    })
}
