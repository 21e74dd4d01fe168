//! Trees in which one side's lines appear as comments. Only a test that reads the source can tell the difference.

use fixseal_project::{Entry, Tree};

use crate::edit::{Edit, Hunks, Version};
use crate::split::mode;
use crate::syntax::Syntax;

/// The before tree, with what the fix adds as comments and its new files holding nothing else.
pub(crate) fn added_as_comments(before: &Tree, fix: &[Edit]) -> Tree {
    with_comments(before, fix, |edit| (&edit.old, &edit.new, edit.hunks.clone()))
}

/// The after tree, with what the fix removes back as comments.
pub(crate) fn removed_as_comments(after: &Tree, fix: &[Edit]) -> Tree {
    let kept = fix.iter().filter(|edit| edit.new.exists);
    with_comments(after, kept, |edit| {
        (&edit.new, &edit.old, edit.hunks.iter().map(|(old, new)| (new.clone(), old.clone())).collect())
    })
}

fn with_comments<'e>(
    tree: &Tree,
    edits: impl IntoIterator<Item = &'e Edit>,
    sides: impl Fn(&'e Edit) -> (&'e Version, &'e Version, Hunks),
) -> Tree {
    let mut result = tree.clone();
    for edit in edits.into_iter().filter(|edit| edit.is_plain) {
        let (kept, quoted, hunks) = sides(edit);
        let text = match edit.syntax {
            Some(syntax) => interleave(syntax, kept, quoted, &hunks),
            None if edit.is_prose() => quoted.text.clone(),
            None if kept.exists => continue,
            None => String::new(),
        };
        result.insert(edit.path.clone(), Entry::from_bytes(mode(tree, &edit.path), text));
    }
    result
}

fn interleave(syntax: Syntax, kept: &Version, quoted: &Version, hunks: &Hunks) -> String {
    let text = &kept.text;
    let line_starts: Vec<_> = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let quoted_lines: Vec<_> = quoted.text.lines().collect();
    let spans = syntax.spans(text);
    let mut result = String::new();
    let mut copied = 0;
    for (place, lines) in hunks {
        let mut at = line_starts.get(place.start).copied().unwrap_or(text.len());
        // Inside a string the lines would be data, so they go above the line that opens it.
        while let Some((_, span)) = spans.iter().find(|(_, span)| span.start < at && at < span.end) {
            at = text[..span.start].rfind('\n').map_or(0, |end| end + 1);
        }
        let at = at.max(copied);
        result += &text[copied..at];
        copied = at;
        if !result.is_empty() && !result.ends_with('\n') {
            result.push('\n');
        }
        for line in &quoted_lines[lines.clone()] {
            // A new file of Go or Java does not compile without its package line.
            let is_needed = !kept.exists && line.starts_with("package ");
            result += &if is_needed { format!("{line}\n") } else { format!("{} {line}\n", syntax.line_comment()) };
        }
    }
    result + &text[copied..]
}
