//! A project on disk.

mod audit_folder;
mod checkout;
mod commit;
mod credentials;
mod listing;
mod repository;
mod snapshot;
mod write;

use std::fs;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use self::repository::Repository;
use crate::error::IoContext;
use crate::files::read_start;
use crate::{Error, Patch, RelPath, Result, Tree};

/// The most that `read` holds in memory.
const MAX_READ_BYTES: u64 = 256 << 20;

/// A folder, which may be all or part of a git repository. Holds nothing open.
#[derive(Debug, Clone)]
pub struct Project {
    root: PathBuf,
    /// Takes the place of the folder's files and of its repository.
    received: Option<Received>,
}

#[derive(Debug, Clone)]
struct Received {
    tree: Tree,
    commit: Option<String>,
}

impl Project {
    pub fn open(folder: &Path) -> Result<Self> {
        let root = fs::canonicalize(folder).and_then(|root| fs::read_dir(&root).map(|_| root));
        Ok(Self { root: root.or_cannot("open the project folder", folder)?, received: None })
    }

    /// A project that came as a tree. Its files are never unpacked: the folder holds only `.audit/`.
    pub fn of_tree(folder: &Path, tree: Tree, commit: Option<String>) -> Result<Self> {
        Ok(Self { received: Some(Received { tree, commit }), ..Self::open(folder)? })
    }

    /// Absolute, with no link in it.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A copy of the working tree. docs/patches.md says what it holds.
    pub fn snapshot(&self) -> Result<Tree> {
        match &self.received {
            Some(received) => Ok(received.tree.clone()),
            None => snapshot::copy(&self.root, &listing::list(&self.root)?),
        }
    }

    /// The paths that a snapshot would hold, in order.
    pub fn files(&self) -> Result<Vec<RelPath>> {
        match &self.received {
            Some(received) => Ok(received.tree.iter().map(|(path, _)| path.clone()).collect()),
            None => Ok(listing::list(&self.root)?.into_iter().map(|file| file.path).collect()),
        }
    }

    /// Follows no link: as in a tree, the contents of a link are its target's name.
    pub fn read(&self, path: &RelPath) -> Result<Vec<u8>> {
        let too_large = || io::Error::other(format!("it is over the limit of {} MiB", MAX_READ_BYTES >> 20));
        if let Some(entry) = self.received.as_ref().and_then(|received| received.tree.get(path.as_str())) {
            return if entry.size() <= MAX_READ_BYTES { entry.read() } else { Err(too_large()) }
                .or_cannot("read", path);
        }
        let place = confined(&self.root, path)?;
        let read = || match fs::symlink_metadata(&place)? {
            metadata if metadata.is_symlink() => Ok(fs::read_link(&place)?.into_os_string().into_vec()),
            metadata if metadata.len() <= MAX_READ_BYTES => read_start(&place, MAX_READ_BYTES),
            _ => Err(too_large()),
        };
        read().or_cannot("read", path)
    }

    /// The id of the commit that a revision such as `main` or `HEAD~1` names.
    pub fn resolve(&self, revision: &str) -> Result<String> {
        Ok(self.repository()?.resolve(revision)?.to_string())
    }

    pub fn merge_base(&self, first: &str, second: &str) -> Result<String> {
        Ok(self.repository()?.merge_base(first, second)?.to_string())
    }

    pub fn head_commit(&self) -> Option<String> {
        self.received.as_ref().map_or_else(|| self.resolve("HEAD").ok(), |received| received.commit.clone())
    }

    /// The project as it would be if this commit were checked out here.
    pub fn tree_at(&self, commit: &str) -> Result<Tree> {
        let repository = self.repository()?;
        commit::tree(&self.root, &repository, repository.resolve(commit)?)
    }

    /// Fits a user's patch to this project. In a subfolder of a repository, git writes paths from the repository's
    /// top and other tools from the subfolder; the reading under which more of the paths exist wins.
    pub fn localize(&self, patch: Patch) -> Result<Patch> {
        let repository = Repository::containing(&self.root)?;
        let Some(folder) = repository.and_then(|repository| RelPath::new(&repository.prefix).ok()) else {
            return Ok(patch);
        };
        let absent_names = |path: &Path| path.ancestors().take_while(|path| !self.root.join(path).exists()).count();
        let (mut as_written, mut from_top) = (0, 0);
        for path in patch.paths().map(RelPath::as_ref) {
            as_written += absent_names(path);
            from_top += path.strip_prefix(&folder).map_or(absent_names(path), absent_names);
        }
        let inside = patch.paths().filter(|path| path.as_ref().starts_with(&folder)).count();
        let is_from_top = from_top < as_written || (from_top == as_written && inside == patch.paths().count());
        if inside > 0 && is_from_top { patch.relative_to(&folder) } else { Ok(patch) }
    }

    /// Whether git tracks this file, in any letter case, or a submodule that holds it.
    pub fn tracks(&self, path: &str) -> Result<bool> {
        if let Some(received) = &self.received {
            return Ok(received.tree.contains(path));
        }
        let Some(repository) = Repository::containing(&self.root)? else { return Ok(false) };
        let path = format!("{}{path}/", repository.prefix).into_bytes();
        let holds = |tracked: &[u8]| {
            path.get(tracked.len()) == Some(&b'/') && path[..tracked.len()].eq_ignore_ascii_case(tracked)
        };
        Ok(repository.index.entries().iter().any(|entry| holds(entry.path(&repository.index))))
    }

    /// Turns the files that differ between the trees from `from` into `to`: all of them, or none.
    pub fn write_changes(&self, from: &Tree, to: &Tree) -> Result<()> {
        write::changes(self, from, to)
    }

    fn repository(&self) -> Result<Repository> {
        Repository::containing(&self.root)?.ok_or_else(|| Error::NoRepository { root: self.root.clone() })
    }
}

/// The place of `path` on disk, if no folder on the way is a link.
fn confined(root: &Path, path: &RelPath) -> Result<PathBuf> {
    if path.folders().any(|folder| root.join(folder).is_symlink()) {
        return Err(path.refuse("it passes through a symbolic link"));
    }
    Ok(root.join(path))
}
