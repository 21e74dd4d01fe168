//! A file as text, and its lines and words in any language.

use fixseal_project::{Mode, RelPath, Tree};

use crate::syntax::Syntax;

/// Larger files that are no programs are data, and are compared only as wholes.
const MAX_TEXT_BYTES: u64 = 8 << 20;

/// The text of a regular file, unless it is binary or huge. A program is never either, or a NUL or some padding in a
/// comment would hide what it does.
pub(crate) fn text(tree: &Tree, path: &str) -> Option<String> {
    let syntax = RelPath::new(path).ok().and_then(|path| Syntax::of(&path));
    let is_program = syntax.is_some_and(|syntax| syntax != Syntax::Config);
    tree.get(path).filter(|entry| entry.mode() != Mode::Symlink && (is_program || entry.size() <= MAX_TEXT_BYTES))?;
    tree.text(path).filter(|text| is_program || !text.contains('\0'))
}

pub(crate) fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Whether `word` occurs other than as part of a longer name.
pub(crate) fn has_word(text: &str, word: &str) -> bool {
    let in_name = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    !word.is_empty()
        && text
            .match_indices(word)
            .any(|(at, _)| !text[..at].ends_with(in_name) && !text[at + word.len()..].starts_with(in_name))
}
