//! What `go.mod` files and imports say about a project's dependencies.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use fixseal_project::{RelPath, Tree};
use regex::Regex;

use crate::paths::{join, upwards};

static REQUIREMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?m)^\s*(?:require\s+)?"?([^\s"]+)"?[ \t]+v[0-9]"#).expect("it is valid"));
static IMPORT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^\s*(?:import\s*)?(?:[\w.]+\s+)?"([\w.~+/-]+)""#).expect("it is valid"));

/// Every module's manifests, since `replace` and `use` may point anywhere in the tree.
pub(super) fn manifests(tree: &Tree) -> Tree {
    let is_manifest = |path: &RelPath| ["go.mod", "go.sum", "go.work", "go.work.sum"].contains(&path.file_name());
    tree.filter(|path| is_manifest(path) && !is_ignored(path))
}

/// The versions on the `go` and `toolchain` lines in `root`.
pub(super) fn version_lines(tree: &Tree, root: &str) -> Vec<String> {
    let version = |line: &str| {
        let mut words = line.split_whitespace();
        words.next().filter(|word| ["go", "toolchain"].contains(word)).and(words.next()).map(str::to_owned)
    };
    let texts = ["go.mod", "go.work"].into_iter().filter_map(|name| tree.text(&join(root, name)));
    texts.flat_map(|text| text.lines().filter_map(version).collect::<Vec<_>>()).collect()
}

/// The paths of the modules that the manifests name with a version.
pub(super) fn required(manifests: &Tree) -> BTreeSet<String> {
    let texts = texts(manifests, |path| path.file_name() == "go.mod");
    texts
        .flat_map(|text| REQUIREMENT.captures_iter(&text).map(|found| found[1].to_owned()).collect::<Vec<_>>())
        .collect()
}

/// The packages of `modules` that the project imports. A large module is mostly packages that it does not.
pub(super) fn imports(tree: &Tree, modules: &BTreeSet<String>) -> Vec<String> {
    let is_declaration = |line: &str| ["func ", "type ", "var ", "const "].iter().any(|word| line.starts_with(word));
    let is_required = |package: &str| upwards(package).any(|prefix| modules.contains(prefix));
    let mut imports = BTreeSet::new();
    for text in texts(tree, |path| path.as_str().ends_with(".go") && !is_ignored(path)) {
        let found = text.lines().take_while(|line| !is_declaration(line)).filter_map(|line| IMPORT.captures(line));
        imports.extend(found.map(|found| found[1].to_owned()).filter(|package| is_required(package)));
    }
    imports.into_iter().collect()
}

fn texts<'a>(tree: &'a Tree, wanted: impl Fn(&RelPath) -> bool + 'a) -> impl Iterator<Item = String> + 'a {
    tree.iter().filter(move |(path, _)| wanted(path)).filter_map(|(path, _)| tree.text(path.as_str()))
}

fn is_ignored(path: &RelPath) -> bool {
    path.as_str().split('/').any(|folder| ["vendor", "testdata", "node_modules"].contains(&folder))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::own_files::tree_of;

    #[test]
    fn only_imported_packages_of_required_modules_are_compiled_ahead() {
        let source = "package a\r\nimport \"one.test/m/x\"\r\nimport (\r\n\t\"fmt\"\r\n\t. \"two.test/n\" // why\r\n\
                      \t\"own.test/a/b\"\r\n\t\"one.test/mm\"\r\n)\r\nvar s = []string{\r\n\t\"one.test/m/text\",\r\n}\r\n";
        let tree = tree_of(&[
            ("go.mod", "module own.test/a\nrequire one.test/m v1.0.0\nrequire (\n\ttwo.test/n v0.1.0 // indirect\n)\n"),
            ("a.go", source),
            ("testdata/b.go", "package b\nimport \"one.test/m/fixture\"\n"),
        ]);
        assert_eq!(imports(&tree, &required(&manifests(&tree))), ["one.test/m/x", "two.test/n"]);
    }
}
