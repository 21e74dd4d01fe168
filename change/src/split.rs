//! Parts a change into what both sides get, the tests and their harness, and what only the after side gets.

use std::collections::BTreeSet;

use fixseal_project::{Entry, Mode, RelPath, Tree};

use crate::manifest::{self, Part, Parted};
use crate::role::{Layout, Role};
use crate::syntax::Syntax;
use crate::text::text;
use crate::{doc_tests, inline_tests};

/// The trees of a proof.
pub struct Split {
    pub base: Tree,
    /// Base and tests.
    pub before: Tree,
    /// Base, tests and fix.
    pub after: Tree,
    pub(crate) layout: Layout,
}

impl Split {
    /// `declared` is the base tree with the user's own test patch, if there was one. It only breaks ties:
    /// source that a test patch changes still goes with the fix, or a test patch could plant the bug.
    pub fn new(base: Tree, declared: Option<&Tree>, after: Tree, layout: Layout) -> Self {
        let layout = layout.for_change(&base, &after);
        let mut before = base.clone();
        let changed = base.changed_paths(&after);
        for path in &changed {
            let is_declared = declared.is_some_and(|tree| tree.get(path.as_str()) == after.get(path.as_str()));
            match part(path, &base, &after, &layout, is_declared).before {
                Part::Old => {}
                Part::Mixed(text) => before.insert(path.clone(), Entry::from_bytes(mode(&base, path), text)),
                Part::New => {
                    copy(path, &after, &mut before);
                    let is_its_lock = |lock: &&RelPath| {
                        lock.parent() == path.parent() && manifest::lock_files(path).contains(&lock.file_name())
                    };
                    changed.iter().filter(is_its_lock).for_each(|lock| copy(lock, &after, &mut before));
                }
            }
        }
        Self { base, before, after, layout }
    }

    /// A split that was made earlier, as a proof records it.
    pub fn recorded(base: Tree, before: Tree, after: Tree, layout: Layout) -> Self {
        Self { layout: layout.for_change(&base, &after), base, before, after }
    }

    /// Changed files on the tests' side that configure the runner, or that nothing but the user's word makes tests.
    pub(crate) fn harness_files(&self) -> BTreeSet<RelPath> {
        let changed = self.base.changed_paths(&self.before).into_iter();
        changed.filter(|path| part(path, &self.base, &self.before, &self.layout, true).touches_harness).collect()
    }

    /// The base tree, as the commands can run it.
    pub(crate) fn runnable_base(&self) -> Tree {
        self.with_placeholders(self.base.clone())
    }

    /// Base and fix, with the tests and harness as they were.
    pub(crate) fn original_tests(&self) -> Tree {
        self.with_placeholders(self.after_without(self.base.changed_paths(&self.before)))
    }

    /// After, with the harness as it was.
    pub(crate) fn original_harness(&self) -> Tree {
        self.after_without(self.harness_files())
    }

    /// The after tree, less what the tests' side changed in these files.
    fn after_without(&self, paths: impl IntoIterator<Item = RelPath>) -> Tree {
        let mut tree = self.after.clone();
        for path in paths {
            let is_also_fixed = self.before.get(path.as_str()) != self.after.get(path.as_str());
            // Parting the change backwards gives the fix's part with the old tests.
            let backwards = || part(&path, &self.after, &self.base, &self.layout, false).before;
            match if is_also_fixed { backwards() } else { Part::New } {
                Part::Old => {}
                Part::New => copy(&path, &self.base, &mut tree),
                Part::Mixed(text) => tree.insert(path.clone(), Entry::from_bytes(mode(&self.after, &path), text)),
            }
        }
        tree
    }

    /// Runners refuse a command that names a file that is not there, and would then run none of the old tests.
    fn with_placeholders(&self, mut tree: Tree) -> Tree {
        for path in self.base.changed_paths(&self.before) {
            if !tree.contains(path.as_str()) && self.layout.names(&path) && path.extension() != Some("go") {
                tree.insert(path.clone(), Entry::from_bytes(mode(&self.before, &path), ""));
            }
        }
        tree
    }
}

fn part(path: &RelPath, base: &Tree, head: &Tree, layout: &Layout, is_declared: bool) -> Parted {
    let whole = |before, touches_harness| Parted { before, touches_harness };
    match layout.role(path, base, head) {
        Role::Test => return whole(Part::New, false),
        Role::Harness if changes_no_setting(path, base, head) => return whole(Part::Old, false),
        Role::Harness => return whole(Part::New, true),
        Role::Source => {}
    }
    if let Some(parted) = manifest_part(path, base, head) {
        return parted;
    }
    let is_new = !base.contains(path.as_str());
    match (Syntax::of(path), text(base, path.as_str()), text(head, path.as_str())) {
        (Some(Syntax::Rust), ..) if is_test_module(path, if is_new { head } else { base }) => whole(Part::New, false),
        (Some(Syntax::Rust), Some(old), Some(new)) => whole(rust_part(&old, &new), false),
        _ if is_declared && is_new => whole(Part::New, false),
        (None | Some(Syntax::Config), ..) if is_declared => {
            let is_inert = matches!(path.extension(), Some("md" | "rst" | "lock")) || path.as_str().contains("-lock.");
            whole(Part::New, !is_inert)
        }
        _ => whole(Part::Old, false),
    }
}

/// As with the file that `fixseal init` writes, which is all comments.
fn changes_no_setting(path: &RelPath, base: &Tree, head: &Tree) -> bool {
    let values = |tree: &Tree| match tree.contains(path.as_str()) {
        true => text(tree, path.as_str())?.parse::<toml::Table>().ok(),
        false => Some(toml::Table::new()),
    };
    path.as_str() == "fixseal.toml" && values(base).is_some_and(|old| Some(old) == values(head))
}

fn rust_part(old: &str, new: &str) -> Part {
    let with_examples = doc_tests::transplant(old, new);
    if inline_tests::differ_only_in_tests(&with_examples, new) {
        return Part::New;
    }
    let mixed = inline_tests::transplant(&with_examples, new);
    if mixed == old { Part::Old } else { Part::Mixed(mixed) }
}

fn manifest_part(path: &RelPath, base: &Tree, head: &Tree) -> Option<Parted> {
    let empty = if path.extension() == Some("json") { "{}" } else { "" };
    let old = if base.contains(path.as_str()) { text(base, path.as_str())? } else { empty.to_owned() };
    manifest::part(path, &old, &text(head, path.as_str())?)
}

/// A Rust file that a neighbour declares as `#[cfg(test)] mod name;`.
fn is_test_module(path: &RelPath, tree: &Tree) -> bool {
    let declaration = format!("mod {};", path.file_name().trim_end_matches(".rs"));
    let folder = path.parent().map_or(String::new(), |folder| folder.to_string());
    let parents = ["lib.rs", "main.rs", "mod.rs"].map(|name| format!("{folder}/{name}"));
    let mut parents = parents.into_iter().chain([format!("{folder}.rs")]).filter_map(|parent| text(tree, &parent));
    parents.any(|parent| parent.contains(&declaration) && !inline_tests::transplant(&parent, "").contains(&declaration))
}

fn copy(path: &RelPath, from: &Tree, to: &mut Tree) {
    match from.get(path.as_str()) {
        Some(entry) => to.insert(path.clone(), entry.clone()),
        None => drop(to.remove(path.as_str())),
    }
}

pub(crate) fn mode(tree: &Tree, path: &RelPath) -> Mode {
    tree.get(path.as_str()).map_or(Mode::File, Entry::mode)
}
