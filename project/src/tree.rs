//! A project's files at one moment.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::io::{self, BufReader, Write};
use std::ops::Bound;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use fixseal_proof::Digest;
use sha2::{Digest as _, Sha256};
use tar::{EntryType, Header};

use crate::entry::CHUNK_BYTES;
use crate::{Entry, Mode, RelPath};

/// Cheap to clone. Folders are implied by the paths, as in git.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tree {
    entries: Arc<BTreeMap<RelPath, Entry>>,
}

impl Tree {
    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.entries.get(path)
    }

    pub fn contains(&self, path: &str) -> bool {
        self.entries.contains_key(path)
    }

    /// The text of a file. A link gives its target's name, not its target's text.
    pub fn text(&self, path: &str) -> Option<String> {
        self.get(path)?.text().ok()
    }

    /// In the byte order of the paths.
    pub fn iter(&self) -> impl Iterator<Item = (&RelPath, &Entry)> + Clone {
        self.entries.iter()
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The sum of the files' sizes, in bytes.
    pub fn size(&self) -> u64 {
        self.entries.values().map(Entry::size).sum()
    }

    pub fn insert(&mut self, path: RelPath, entry: Entry) {
        Arc::make_mut(&mut self.entries).insert(path, entry);
    }

    pub fn remove(&mut self, path: &str) -> Option<Entry> {
        Arc::make_mut(&mut self.entries).remove(path)
    }

    pub fn filter(&self, keep: impl Fn(&RelPath) -> bool) -> Tree {
        self.iter().filter(|(path, _)| keep(path)).map(|(path, entry)| (path.clone(), entry.clone())).collect()
    }

    /// Defined in docs/patches.md. Proofs record it, so a change needs a new version line.
    pub fn digest(&self) -> Digest {
        let mut hasher = Sha256::new_with_prefix("fixseal-tree-v1\n");
        for (path, entry) in self.iter() {
            hasher.update(format!("{} {} {path}\0", entry.mode().octal(), entry.digest()));
        }
        hasher.into()
    }

    /// Paths that only one tree has, or whose mode or contents differ, in order.
    pub fn changed_paths(&self, other: &Tree) -> Vec<RelPath> {
        let changed = self.iter().filter(|(path, entry)| other.get(path.as_str()) != Some(entry));
        let added = other.iter().filter(|(path, _)| !self.contains(path.as_str()));
        let mut paths: Vec<RelPath> = changed.chain(added).map(|(path, _)| path.clone()).collect();
        paths.sort();
        paths
    }

    /// Writes the files and their folders below `prefix`, which gets no entry of its own and may be empty.
    pub fn append_to_tar<W: Write>(&self, archive: &mut tar::Builder<W>, prefix: &str, mtime: u64) -> io::Result<()> {
        let prefix = Path::new(prefix.trim_start_matches('/'));
        let header = |kind, permissions, size| {
            let mut header = Header::new_gnu();
            header.set_entry_type(kind);
            header.set_mode(permissions);
            header.set_size(size);
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(mtime);
            header
        };
        let mut folders = HashSet::new();
        for (path, entry) in self.iter() {
            for folder in path.folders().filter(|folder| folders.insert(*folder)) {
                archive.append_data(&mut header(EntryType::Directory, 0o755, 0), prefix.join(folder), io::empty())?;
            }
            let name = prefix.join(path);
            if entry.mode() == Mode::Symlink {
                let (mut link, target) = (header(EntryType::Symlink, 0o777, 0), entry.read()?);
                // `append_link` tidies a target that fits the header, such as `./a`, and so would change the tree.
                match link.set_link_name_literal(&target) {
                    Ok(()) => archive.append_data(&mut link, name, io::empty())?,
                    Err(_) => archive.append_link(&mut link, name, OsStr::from_bytes(&target))?,
                }
            } else {
                let permissions = if entry.mode() == Mode::Executable { 0o755 } else { 0o644 };
                let contents = BufReader::with_capacity(entry.size().min(CHUNK_BYTES) as usize, entry.reader());
                archive.append_data(&mut header(EntryType::Regular, permissions, entry.size()), name, contents)?;
            }
        }
        Ok(())
    }

    /// A path that has a file or a link in place of one of its folders. No disk can hold such a tree.
    pub(crate) fn path_below_a_file(&self) -> Option<&RelPath> {
        self.entries.keys().find(|path| path.folders().any(|folder| self.contains(folder)))
    }

    pub(crate) fn has_folder(&self, path: &str) -> bool {
        let inside = format!("{path}/");
        let mut following = self.entries.range::<str, _>((Bound::Included(inside.as_str()), Bound::Unbounded));
        following.next().is_some_and(|(next, _)| next.as_str().starts_with(&inside))
    }
}

impl FromIterator<(RelPath, Entry)> for Tree {
    fn from_iter<I: IntoIterator<Item = (RelPath, Entry)>>(entries: I) -> Self {
        Self { entries: Arc::new(entries.into_iter().collect()) }
    }
}
