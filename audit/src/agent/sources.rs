//! Which source files a context draws on, and how their lines are shown.

use std::ops::Range;

use fixseal_project::Tree;
use fixseal_scanner::Files;

use super::{Block, disarm};

const MAX_FILE_BYTES: u64 = 8 << 20;
/// A larger file is generated or bundled, and is not searched.
const MAX_SEARCHED_BYTES: u64 = 256 << 10;
const SCRIPTS: [&str; 11] = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "astro"];

/// Disarmed whole, since a part of a file may not show that it is part of a secret.
pub(super) fn shown(tree: &Tree, path: &str) -> Option<String> {
    tree.get(path).filter(|entry| entry.size() <= MAX_FILE_BYTES)?;
    tree.read_text(path).ok().map(|text| disarm(&text))
}

pub(super) fn add_lines(block: &mut Block, label: &str, path: &str, lines: &[&str], range: Range<usize>, limit: usize) {
    let range = range.start.min(lines.len())..range.end.min(lines.len());
    let title = format!("{label}{path}, lines {} to {} of {}", range.start + 1, range.end, lines.len());
    block.add(&title, &lines[range].join("\n"), limit);
}

pub(super) fn searchable(tree: &Tree) -> impl Iterator<Item = &str> {
    tree.iter().filter(|(_, entry)| entry.size() <= MAX_SEARCHED_BYTES).map(|(path, _)| path.as_str())
}

pub(super) fn is_test(path: &str) -> bool {
    path.split(['/', '.', '_', '-']).any(|word| matches!(word, "test" | "tests" | "spec"))
}

fn extension(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |(_, extension)| extension)
}

pub(super) fn same_language(path: &str, other: &str) -> bool {
    extension(path) == extension(other) || [path, other].iter().all(|it| SCRIPTS.contains(&extension(it)))
}

/// Whether the file is in a language that Supabase has a client for.
pub(super) fn is_app_source(path: &str) -> bool {
    SCRIPTS.contains(&extension(path)) || matches!(extension(path), "py" | "dart" | "swift" | "kt" | "html")
}
