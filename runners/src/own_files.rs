//! Trees of fixseal's own files, most of them from `runner-images`.

use fixseal_project::{Entry, Mode, RelPath, Tree};

/// The text of a file in `runner-images`, from the parts of its path.
macro_rules! source {
    ($($part:literal),+) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../runner-images/", $($part),+))
    };
}

/// A tree of files from one folder of `runner-images`. With `as`, they get that prefix in the tree.
macro_rules! embedded {
    ($folder:literal: $($path:literal),+) => {
        $crate::own_files::embedded!($folder as "": $($path),+)
    };
    ($folder:literal as $prefix:literal: $($path:literal),+) => {
        $crate::own_files::tree_of(&[$((concat!($prefix, $path), $crate::own_files::source!($folder, "/", $path))),+])
    };
}

pub(crate) use {embedded, source};

/// Puts a file that fixseal itself names into a tree, as an executable if it starts with `#!`.
pub(crate) fn put(tree: &mut Tree, path: &str, contents: impl Into<Vec<u8>>) {
    let contents = contents.into();
    let mode = if contents.starts_with(b"#!") { Mode::Executable } else { Mode::File };
    tree.insert(RelPath::new(path).expect("fixseal's own paths are valid"), Entry::from_bytes(mode, contents));
}

/// A tree of fixseal's own files, from paths and contents.
pub(crate) fn tree_of(files: &[(&str, &str)]) -> Tree {
    let mut tree = Tree::default();
    files.iter().for_each(|(path, contents)| put(&mut tree, path, *contents));
    tree
}
