//! One file's change, line by line.

use std::ops::Range;
use std::time::Duration;

use fixseal_project::{RelPath, Tree};
use similar::{DiffTag, TextDiff};

use crate::patterns::PROSE_PATHS;
use crate::syntax::{Kind, Syntax};
use crate::text::text;

/// After this the diff is still right, only coarser.
const DIFF_TIME: Duration = Duration::from_secs(2);

/// Line numbers, from 0, in the old and the new text.
pub(crate) type Hunks = Vec<(Range<usize>, Range<usize>)>;

pub(crate) struct Edit {
    pub(crate) path: RelPath,
    pub(crate) syntax: Option<Syntax>,
    pub(crate) old: Version,
    pub(crate) new: Version,
    pub(crate) hunks: Hunks,
    /// Both versions are readable text with the same mode, or one is absent.
    pub(crate) is_plain: bool,
}

/// An absent file has no text.
pub(crate) struct Version {
    pub(crate) exists: bool,
    pub(crate) text: String,
    /// The text with its comments blanked.
    pub(crate) code: String,
}

impl Edit {
    pub(crate) fn all(old: &Tree, new: &Tree) -> Vec<Self> {
        old.changed_paths(new).into_iter().map(|path| Self::of(path, old, new)).collect()
    }

    fn of(path: RelPath, old_tree: &Tree, new_tree: &Tree) -> Self {
        let syntax = Syntax::of(&path);
        let mut is_plain = match (old_tree.get(path.as_str()), new_tree.get(path.as_str())) {
            (Some(old), Some(new)) => old.mode() == new.mode(),
            _ => true,
        };
        let mut version = |tree: &Tree| {
            let exists = tree.contains(path.as_str());
            let text = text(tree, path.as_str());
            is_plain &= text.is_some() || !exists;
            let text = text.unwrap_or_default();
            let code = syntax.map_or_else(|| text.clone(), |syntax| syntax.blank(&text, &[Kind::Comment]));
            Version { exists, text, code }
        };
        let (old, new) = (version(old_tree), version(new_tree));
        let (old_lines, new_lines): (Vec<_>, Vec<_>) = (old.text.lines().collect(), new.text.lines().collect());
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_slices(&old_lines, &new_lines);
        let changes = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
        let hunks = changes.map(|op| (op.old_range(), op.new_range())).collect();
        Self { path, syntax, old, new, hunks, is_plain }
    }

    pub(crate) fn added_text(&self) -> String {
        lines_at(&self.new.text, self.hunks.iter().map(|(_, new)| new))
    }

    pub(crate) fn added_code(&self) -> String {
        lines_at(&self.new.code, self.hunks.iter().map(|(_, new)| new))
    }

    pub(crate) fn removed_code(&self) -> String {
        lines_at(&self.old.code, self.hunks.iter().map(|(old, _)| old))
    }

    pub(crate) fn is_program(&self) -> bool {
        self.syntax.is_some_and(|syntax| syntax != Syntax::Config)
    }

    pub(crate) fn is_prose(&self) -> bool {
        PROSE_PATHS.is_match(&self.path)
    }

    pub(crate) fn changes_only_comments(&self) -> bool {
        self.is_plain
            && self.syntax.is_some_and(|syntax| self.old.strings(syntax).eq(self.new.strings(syntax)))
            && self.old.exists == self.new.exists
            && self.old.text != self.new.text
            && self.old.text.contains('\r') == self.new.text.contains('\r')
            && self.old.code_lines().eq(self.new.code_lines())
    }
}

impl Version {
    /// White space counts inside these.
    fn strings(&self, syntax: Syntax) -> impl Iterator<Item = &str> {
        let spans = syntax.spans(&self.text).into_iter();
        spans.filter(|(kind, _)| *kind == Kind::String).map(|(_, range)| &self.text[range])
    }

    fn code_lines(&self) -> impl Iterator<Item = &str> {
        self.code.lines().map(str::trim_end).filter(|line| !line.is_empty())
    }
}

fn lines_at<'r>(text: &str, ranges: impl Iterator<Item = &'r Range<usize>>) -> String {
    let lines: Vec<_> = text.lines().collect();
    ranges.flat_map(|range| &lines[range.clone()]).flat_map(|line| [line, "\n"]).collect()
}
