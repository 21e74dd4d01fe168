//! Expected output and assertion helpers that lie outside the usual places. Changing one changes a test.

use std::collections::BTreeSet;

use fixseal_project::{RelPath, Tree};

use crate::manifest;
use crate::patterns::{ASSERTION, DATA_PATHS, HELPER_PATHS};
use crate::role::{Layout, Role};
use crate::syntax::Syntax;
use crate::text::{has_word, text};

/// The changed files of these kinds that a test names and no source does.
pub(crate) fn find(base: &Tree, after: &Tree, layout: &Layout) -> BTreeSet<RelPath> {
    let may_be = |path: &RelPath| {
        let asserts = || text(base, path.as_str()).is_some_and(|text| ASSERTION.is_match(&text));
        let is_data = DATA_PATHS.is_match(path) && !manifest::is_one(path);
        (is_data || HELPER_PATHS.is_match(path) && asserts()) && layout.role(path, base, after) == Role::Source
    };
    let mut found: BTreeSet<_> = base.changed_paths(after).into_iter().filter(may_be).collect();
    // Source counts as the base has it too, so that a patch cannot hide a use.
    let by_tests = named(&found, [after], |path| layout.is_test_path(path), false);
    found.retain(|path| by_tests.contains(path));
    let by_source = named(&found, [base, after], |path| !layout.is_test_path(path), true);
    &found - &by_source
}

/// Those of the files that some reader's code names. Doubt, which `loosely` allows, leaves a file with the fix.
fn named<const N: usize>(
    files: &BTreeSet<RelPath>,
    trees: [&Tree; N],
    is_reader: impl Fn(&RelPath) -> bool,
    loosely: bool,
) -> BTreeSet<RelPath> {
    let mut named = BTreeSet::new();
    let readers = trees.into_iter().flat_map(|tree| tree.iter().map(move |(path, _)| (tree, path)));
    let has_code = |path: &RelPath| Syntax::of(path).is_some() || path.file_name() == "package.json";
    for (tree, reader) in readers.filter(|(_, path)| has_code(path) && is_reader(path) && !files.contains(*path)) {
        if named.len() == files.len() {
            break;
        }
        let code = text(tree, reader.as_str()).unwrap_or_default();
        named.extend(files.iter().filter(|file| names(&code, file, loosely)).cloned());
    }
    named
}

fn names(code: &str, file: &RelPath, loosely: bool) -> bool {
    let mut parts = file.as_str().rsplit('/');
    let (name, folder) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let stem = name.split('.').next().unwrap_or(name);
    if !DATA_PATHS.is_match(file) {
        return has_word(code, if matches!(stem, "index" | "__init__" | "mod") { folder } else { stem });
    }
    let in_a_path = |word: &str| {
        let is_edge = |c: char| "'\"`/".contains(c);
        let mut places = code.match_indices(word).map(|(at, _)| (&code[..at], &code[at + word.len()..]));
        !word.is_empty() && places.any(|(before, rest)| before.ends_with(is_edge) && rest.starts_with(is_edge))
    };
    has_word(code, name)
        || (loosely && in_a_path(stem))
        || ((loosely || !matches!(folder, "src" | "lib")) && in_a_path(folder))
}
