//! A `package.json`, and the workspace that it may be the root of.

use fixseal_project::{RelPath, Tree};
use globset::{GlobBuilder, GlobSet};
use serde_json::{Map, Value};

use crate::Error;
use crate::paths::{folder_of, join};

pub(super) const MANIFEST: &str = "package.json";
pub(super) const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";
const DEPENDENCY_FIELDS: [&str; 4] = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];

pub(super) struct Package {
    pub(super) folder: String,
    pub(super) fields: Map<String, Value>,
}

pub(super) fn is_manifest(path: &RelPath) -> bool {
    path.file_name() == MANIFEST && !path.as_str().split('/').any(|part| part == "node_modules")
}

impl Package {
    /// A folder without a manifest is a package without fields.
    pub(super) fn read(tree: &Tree, folder: &str) -> Result<Self, Error> {
        let path = join(folder, MANIFEST);
        let fields = tree.text(&path).map(|text| serde_json::from_str(&text)).transpose();
        let fields = fields.map_err(|error| Error::manifest(&path, error))?.unwrap_or_default();
        Ok(Self { folder: folder.to_owned(), fields })
    }

    pub(super) fn path(&self, name: &str) -> String {
        join(&self.folder, name)
    }

    /// A string in an object, such as `engines.node`.
    pub(super) fn text(&self, field: &str, key: &str) -> Option<&str> {
        self.fields.get(field)?.get(key)?.as_str()
    }

    /// The name and the range of the first choice for `runtime` or `packageManager` in `devEngines`.
    pub(super) fn dev_engine(&self, kind: &str) -> Option<(&str, &str)> {
        let choices = self.fields.get("devEngines")?.get(kind)?;
        let first = choices.get(0).unwrap_or(choices);
        Some((first.get("name")?.as_str()?, first.get("version")?.as_str()?))
    }

    /// Names and ranges, of every kind of dependency.
    pub(super) fn dependencies(&self) -> impl Iterator<Item = (&str, &str)> {
        let tables = DEPENDENCY_FIELDS.iter().filter_map(|field| self.fields.get(*field)?.as_object());
        tables.flatten().filter_map(|(name, range)| Some((name.as_str(), range.as_str()?)))
    }

    /// The folders of its workspace's members.
    pub(super) fn members<'a>(&'a self, tree: &'a Tree) -> impl Iterator<Item = &'a str> {
        let (excluded, included): (Vec<_>, Vec<_>) = self.patterns(tree).into_iter().partition(|p| p.starts_with('!'));
        let (excluded, included) = (globs(&excluded), globs(&included));
        let prefix = self.path("");
        let manifests = (!included.is_empty()).then(|| tree.iter()).into_iter().flatten();
        manifests.map(|(path, _)| path).filter(|path| is_manifest(path)).filter_map(move |path| {
            let within = path.as_str().strip_prefix(&prefix).filter(|within| *within != MANIFEST)?;
            (included.is_match(within) && !excluded.is_match(within)).then(|| folder_of(path.as_str()))
        })
    }

    fn patterns(&self, tree: &Tree) -> Vec<String> {
        if let Some(yaml) = tree.text(&self.path(PNPM_WORKSPACE)) {
            let list = yaml_blocks(&yaml).find(|(key, _)| *key == "packages").map_or("", |(_, block)| block);
            let lines = list.split_once(':').map_or("", |(_, items)| items).lines();
            let items = lines.flat_map(|line| line.split('#').next().unwrap_or_default().split(['[', ']', ',']));
            let items = items.map(|item| item.trim().trim_start_matches("- ").trim().trim_matches(['\'', '"']));
            return items.filter(|item| !item.is_empty()).map(str::to_owned).collect();
        }
        let workspaces = self.fields.get("workspaces").map(|field| field.get("packages").unwrap_or(field));
        let patterns = workspaces.and_then(Value::as_array).into_iter().flatten();
        patterns.filter_map(Value::as_str).map(str::to_owned).collect()
    }
}

/// Matches the manifests of the folders that `patterns` match.
fn globs(patterns: &[String]) -> GlobSet {
    let globs = patterns.iter().filter_map(|pattern| {
        let folder = pattern.trim_start_matches('!').trim_start_matches("./").trim_end_matches('/');
        GlobBuilder::new(&join(folder, MANIFEST)).literal_separator(true).build().ok()
    });
    GlobSet::new(globs).unwrap_or_default()
}

/// The top-level keys of a YAML mapping in block style, each with its whole text.
pub(super) fn yaml_blocks(yaml: &str) -> impl Iterator<Item = (&str, &str)> {
    let starts_block = |line: &str| !line.starts_with([' ', '-', '#', ']', '}', '\r', '\n']);
    let mut rest = yaml;
    std::iter::from_fn(move || {
        let mut lines = rest.split_inclusive('\n');
        let first = lines.next()?;
        let length = first.len() + lines.take_while(|line| !starts_block(line)).map(str::len).sum::<usize>();
        let block;
        (block, rest) = rest.split_at(length);
        Some((first.split(':').next().unwrap_or_default().trim_matches(['\'', '"']), block))
    })
}
