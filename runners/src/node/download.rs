//! What the download may see: manifests and settings cut down to the parts that choose dependencies.
//! They also make the image's key, and a setting that is left out cannot make a manager run a program.

use std::collections::BTreeSet;

use fixseal_project::{Mode, RelPath, Tree};
use serde_json::{Map, Value};

use super::manager::{Kind, Manager};
use super::package::{MANIFEST, PNPM_WORKSPACE, Package, yaml_blocks};
use crate::Error;
use crate::own_files::put;
use crate::paths::{join, resolve};

const FIELDS: [&str; 15] = [
    "name",
    "private",
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "peerDependencies",
    "peerDependenciesMeta",
    "overrides",
    "resolutions",
    "workspaces",
    "installConfig",
    "patchedDependencies",
    "catalog",
    "catalogs",
    "pnpm",
];

/// What other packages of the project need in order to link to one.
const LINKED_FIELDS: [&str; 2] = ["version", "bin"];

/// From every manager's settings, in lower case and without dashes.
const HARMLESS_SETTINGS: [&str; 31] = [
    "registry",
    "npmregistryserver",
    "legacypeerdeps",
    "force",
    "installstrategy",
    "autoinstallpeers",
    "dedupepeerdependents",
    "resolvepeersfromworkspaceroot",
    "resolutionmode",
    "excludelinksfromlockfile",
    "linkworkspacepackages",
    "preferworkspacepackages",
    "sharedworkspacelockfile",
    "hoist",
    "hoistpattern",
    "hoistworkspacepackages",
    "publichoistpattern",
    "shamefullyhoist",
    "nmhoistinglimits",
    "compressionlevel",
    "enabletransparentworkspaces",
    "packages",
    "catalog",
    "catalogs",
    "overrides",
    "packageextensions",
    "peerdependencyrules",
    "patcheddependencies",
    "allowunusedpatches",
    "allownonappliedpatches",
    "ignoredoptionaldependencies",
];

/// `None` for a project that has nothing to install.
pub(super) fn manifests(tree: &Tree, root: &Package, manager: &Manager) -> Result<Option<Tree>, Error> {
    let others = linked_packages(tree, root)?;
    if others.is_empty() && root.dependencies().next().is_none() && manager.kind != Kind::Bun {
        return Ok(None);
    }
    let is_linked = !others.is_empty() || local_folders(root).any(|folder| folder == root.folder);
    let mut seen = Tree::default();
    for package in others.iter().chain([root]) {
        put(&mut seen, &package.path(MANIFEST), reduced(package, is_linked));
    }
    for (name, text) in settings(tree, root, manager.kind) {
        put(&mut seen, &root.path(name), text);
    }

    let texts: String = seen.iter().filter_map(|(_, entry)| entry.text().ok()).collect();
    let locks: Vec<String> = manager.kind.lock_files().iter().map(|name| root.path(name)).collect();
    let patches = root.path("patches/");
    let is_needed = |path: &RelPath| match path.extension() {
        Some("patch") if path.as_str().starts_with(&patches) => true,
        Some("patch" | "diff" | "tgz" | "gz" | "tar") => texts.contains(path.file_name()),
        _ => locks.iter().any(|lock| lock == path.as_str()),
    };
    for (path, entry) in tree.iter().filter(|(path, entry)| is_needed(path) && entry.mode() != Mode::Symlink) {
        seen.insert(path.clone(), entry.clone());
    }
    Ok(Some(seen))
}

/// The slim images have no git, and no certificates for it.
pub(super) fn needs_git(tree: &Tree, root: &Package) -> bool {
    let is_repository = |range: &str| {
        let is_shorthand = range.contains('/') && !range.contains(':') && !range.starts_with(['.', '/', '~']);
        is_shorthand
            || ["git+", "git:", "github:", "gitlab:", "bitbucket:"].iter().any(|start| range.starts_with(start))
    };
    let others = linked_packages(tree, root).unwrap_or_default();
    others.iter().chain([root]).flat_map(Package::dependencies).any(|(_, range)| is_repository(range))
}

/// The workspace's members, and the folders that any of the project's packages depend on by path.
fn linked_packages(tree: &Tree, root: &Package) -> Result<Vec<Package>, Error> {
    let mut waiting: Vec<String> = root.members(tree).map(str::to_owned).chain(local_folders(root)).collect();
    let mut known = BTreeSet::from([root.folder.clone()]);
    let mut packages = Vec::new();
    while let Some(folder) = waiting.pop() {
        if tree.contains(&join(&folder, MANIFEST)) && known.insert(folder.clone()) {
            let package = Package::read(tree, &folder)?;
            waiting.extend(local_folders(&package));
            packages.push(package);
        }
    }
    Ok(packages)
}

fn local_folders(package: &Package) -> impl Iterator<Item = String> {
    package.dependencies().filter_map(|(_, range)| {
        let bare = (range.starts_with("./") || range.starts_with("../")).then_some(range);
        let path = ["file:", "link:", "portal:"].iter().find_map(|protocol| range.strip_prefix(protocol)).or(bare)?;
        resolve(&package.folder, path)
    })
}

fn reduced(package: &Package, is_linked: bool) -> String {
    let names = FIELDS.iter().chain(LINKED_FIELDS.iter().filter(|_| is_linked));
    let mut fields: Map<String, Value> =
        names.filter_map(|&name| Some((name.to_owned(), package.fields.get(name)?.clone()))).collect();
    if let Some(Value::Object(settings)) = fields.get_mut("pnpm") {
        settings.retain(|key, _| is_harmless(key));
    }
    Value::Object(fields).to_string()
}

fn is_harmless(key: &str) -> bool {
    // A registry may be set for one scope, as in `@acme:registry`.
    let key = key.strip_prefix('@').and_then(|scoped| scoped.split_once(':')).map_or(key, |(_, key)| key);
    HARMLESS_SETTINGS.contains(&key.trim_end_matches("[]").replace('-', "").to_lowercase().as_str())
}

/// Whatever names a variable is left out, so that a project cannot send the user's own to a registry of its choice.
fn settings(tree: &Tree, root: &Package, kind: Kind) -> Vec<(&'static str, String)> {
    let names: &[&str] = match kind {
        Kind::Npm | Kind::Bun => &[".npmrc"],
        Kind::Pnpm => &[".npmrc", PNPM_WORKSPACE],
        Kind::Yarn => &[".npmrc", ".yarnrc"],
        Kind::Berry => &[".yarnrc.yml"],
    };
    let kept = |name: &str, text: String| -> String {
        // Managers take a bare carriage return for the end of a line.
        let text = text.replace("\r\n", "\n").replace('\r', "\n") + "\n";
        let parts: Vec<(&str, String)> = match name {
            ".npmrc" => text.lines().filter_map(npm_setting).collect(),
            ".yarnrc" => text.lines().filter_map(yarn_setting).collect(),
            _ => yaml_blocks(&text).map(|(key, block)| (key, block.to_owned())).collect(),
        };
        parts.into_iter().filter(|(key, part)| is_harmless(key) && !part.contains("${")).map(|(_, part)| part).collect()
    };
    names.iter().filter_map(|&name| Some((name, kept(name, tree.text(&root.path(name))?)))).collect()
}

fn npm_setting(line: &str) -> Option<(&str, String)> {
    let (key, value) = line.split_once('=')?;
    Some((key.trim(), format!("{}={}\n", key.trim(), value.trim())))
}

/// Written anew, since yarn lets one line set several keys.
fn yarn_setting(line: &str) -> Option<(&str, String)> {
    let (key, value) = line.split_once(' ')?;
    let (key, value) = (key.trim_matches('"'), value.trim().trim_matches('"'));
    let value = value.parse().map_or_else(|_| Value::from(value), Value::Bool);
    Some((key, format!("{} {value}\n", Value::from(key))))
}
