//! Files that lie in a project and are no part of it: the patches, earlier proofs and redirected output.

use std::path::Path;

use fixseal_project::{Project, RelPath, Tree};

use crate::folder::{BUNDLE, PUBLIC_KEY, SUMMARY};

/// Untracked files that fixseal wrote or is writing: earlier proofs under `--out`, and its redirected output.
pub(crate) fn own_output(project: &Project, tree: &Tree) -> Vec<String> {
    let is_in_proof = |path: &&str| {
        let (folder, name) = path.rsplit_once("/logs/").or_else(|| path.rsplit_once('/')).unwrap_or_default();
        let is_part =
            [BUNDLE, PUBLIC_KEY, SUMMARY].contains(&name) || name.ends_with(".patch") || name.ends_with(".log");
        is_part && [BUNDLE, SUMMARY].iter().all(|mark| tree.contains(&format!("{folder}/{mark}")))
    };
    let mut paths = paths_within(project, ["/dev/stdout", "/dev/stderr"].map(Path::new));
    paths.extend(tree.iter().map(|(path, _)| path.as_str()).filter(is_in_proof).map(str::to_owned));
    paths.retain(|path| project.tracks(path).is_ok_and(|is_tracked| !is_tracked));
    paths
}

/// Those of the paths that lie in the project, relative to it.
pub(crate) fn paths_within<'p>(project: &Project, paths: impl IntoIterator<Item = &'p Path>) -> Vec<String> {
    let relative = |path: &Path| {
        let path = path.canonicalize().ok()?;
        Some(RelPath::new(path.strip_prefix(project.root()).ok()?.to_str()?).ok()?.to_string())
    };
    paths.into_iter().filter_map(relative).collect()
}

/// The tree less these files and folders.
pub(crate) fn without(tree: &Tree, paths: &[String]) -> Tree {
    if paths.is_empty() {
        return tree.clone();
    }
    tree.filter(|path| !paths.iter().any(|left_out| Path::new(path.as_str()).starts_with(left_out)))
}
