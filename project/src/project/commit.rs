//! The tree of a commit, as a checkout would leave it.
//!
//! Filters are never run. Where the working tree holds a clean checkout of the same blob, its bytes are taken,
//! which gives the result of any filter and keeps large files out of memory.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::index::entry::Flags;

use super::confined;
use super::repository::{Repository, git_error};
use super::snapshot::copy_file;
use crate::entry::Spool;
use crate::error::IoContext;
use crate::files::read_start;
use crate::limits::Tally;
use crate::path::utf8_name;
use crate::{Entry, Error, Mode, RelPath, Result, Tree, line_endings};

const MAX_ATTRIBUTES_BYTES: u64 = 1 << 20;
const MAX_LFS_POINTER_BYTES: usize = 1024;
/// Trees can share subtrees, so a few objects can name countless empty folders.
const MAX_FOLDERS: usize = 200_000;

pub(super) fn tree(root: &Path, repository: &Repository, commit: ObjectId) -> Result<Tree> {
    let mut listing = Listing { root, tally: Tally::default(), folders: 0, submodules: Vec::new() };
    let blobs = listing.blobs(repository, commit, "")?;
    let mut submodules = Vec::new();
    while let Some((path, commit)) = listing.submodules.pop() {
        // As in a snapshot, a submodule that is not checked out has no files.
        let Some(submodule) = confined(root, &path).map_or(Ok(None), |place| Repository::at(&place))? else { continue };
        if !submodule.git.has_object(commit) {
            return Err(Error::Git(format!(
                "the submodule {path} lacks commit {commit}; run `git fetch --unshallow` in it"
            )));
        }
        let blobs = listing.blobs(&submodule, commit, &format!("{path}/"))?;
        submodules.push((submodule, blobs));
    }

    let spool = Spool::new()?;
    let mut tree = Tree::default();
    let submodules = submodules.iter().map(|(submodule, blobs)| (submodule, blobs));
    for (repository, blobs) in std::iter::once((repository, &blobs)).chain(submodules) {
        let checkout = Checkout { root, repository, spool: &spool };
        for blob in blobs {
            tree.insert(blob.path.clone(), checkout.entry(blob)?);
        }
    }
    // git can store a link and a folder under one name, which no checkout may write.
    if let Some(path) = tree.path_below_a_file() {
        return Err(path.refuse("the commit has a file or link in place of one of its folders"));
    }
    Ok(tree)
}

struct Blob {
    /// From the project's root.
    path: RelPath,
    /// From the top of the repository or submodule.
    path_in_repository: RelPath,
    mode: Mode,
    id: ObjectId,
}

struct Listing<'a> {
    root: &'a Path,
    tally: Tally,
    folders: usize,
    submodules: Vec<(RelPath, ObjectId)>,
}

impl Listing<'_> {
    /// `mount` is where the repository's files are in the project: empty, or ending in a slash.
    fn blobs(&mut self, repository: &Repository, commit: ObjectId, mount: &str) -> Result<Vec<Blob>> {
        let git = &repository.git;
        let top = git.find_commit(commit).and_then(|commit| commit.tree_id()).map_err(missing_object)?;
        let (mut pending, mut blobs) = (vec![(String::new(), top.detach())], Vec::new());
        while let Some((folder, id)) = pending.pop() {
            self.folders += 1;
            if self.folders > MAX_FOLDERS {
                return Err(Error::TreeTooLarge { limit: format!("{MAX_FOLDERS} folders"), largest: folder });
            }
            for child in git.find_tree(id).map_err(missing_object)?.iter() {
                let child = child.map_err(git_error)?;
                let (name, id) = ([folder.as_bytes(), child.filename()].concat(), child.object_id());
                let Some(inside) = name.strip_prefix(repository.prefix.as_bytes()) else {
                    if child.mode().is_tree() && repository.prefix.as_bytes().starts_with(&[&name, &b"/"[..]].concat())
                    {
                        pending.push((format!("{}/", utf8_name(&name)?), id));
                    }
                    continue;
                };
                let path = RelPath::new(&format!("{mount}{}", utf8_name(inside)?))?;
                let tracked = repository.tracked(&name).filter(|entry| entry.id == id);
                let is_sparse = tracked.is_some_and(|entry| entry.flags.contains(Flags::SKIP_WORKTREE));
                if path.is_in_audit_folder() || (is_sparse && fs::symlink_metadata(self.root.join(&path)).is_err()) {
                    continue;
                }
                if let Some(mode) = Mode::from_bits(child.mode().value().into()) {
                    let size = match tracked.filter(|entry| entry.stat.size > 0) {
                        Some(entry) => entry.stat.size.into(),
                        None => git.find_header(id).map_err(missing_object)?.size(),
                    };
                    self.tally.add(&path, size)?;
                    let same = (name == path.as_str().as_bytes()).then(|| Ok(path.clone()));
                    let path_in_repository = same.unwrap_or_else(|| RelPath::new(utf8_name(&name)?))?;
                    blobs.push(Blob { path, path_in_repository, mode, id });
                } else if child.mode().is_commit() {
                    self.submodules.push((path, id));
                } else {
                    let folder = format!("{}/", utf8_name(&name)?);
                    // A sparse index lists a folder that is not checked out in place of its files.
                    if repository.tracked(folder.as_bytes()).is_none_or(|entry| entry.id != id) {
                        pending.push((folder, id));
                    }
                }
            }
        }
        Ok(blobs)
    }
}

fn missing_object(cause: gix::Error) -> Error {
    Error::Git(format!("{cause}; if this is a partial clone, clone it again without --filter"))
}

struct Checkout<'a> {
    root: &'a Path,
    repository: &'a Repository,
    spool: &'a Spool,
}

impl Checkout<'_> {
    fn entry(&self, blob: &Blob) -> Result<Entry> {
        let place = confined(self.root, &blob.path).ok().filter(|_| blob.mode != Mode::Symlink);
        let place = place.as_deref();
        if let Some(entry) = place.and_then(|place| self.clean_working_file(blob, place)) {
            return Ok(entry);
        }
        let mut bytes = self.repository.git.find_blob(blob.id).map_err(missing_object)?.take_data();
        if let Some(entry) = place.and_then(|place| self.large_file(&bytes, blob.mode, place)) {
            return Ok(entry);
        }
        if place.is_some_and(|place| self.checks_out_with_crlf(blob, &bytes, place)) {
            bytes = line_endings::to_crlf(&bytes);
        }
        self.spool.add(blob.mode, bytes.len() as u64, bytes.as_slice()).or_cannot("copy", &blob.path)
    }

    fn clean_working_file(&self, blob: &Blob, place: &Path) -> Option<Entry> {
        let tracked =
            self.repository.tracked(blob.path_in_repository.as_str().as_bytes()).filter(|it| it.id == blob.id)?;
        let metadata = fs::symlink_metadata(place).ok().filter(Metadata::is_file)?;
        let blob_size = || self.repository.git.find_header(blob.id).ok().map(|header| header.size());
        let is_converted = || blob_size().is_some_and(|size| size != metadata.len());
        // A file written in the same tick as the index can have changed unseen, so hash it if that can tell.
        let written = self.repository.index.timestamp();
        let is_racy =
            (metadata.mtime(), metadata.mtime_nsec()) >= (written.unix_seconds(), written.nanoseconds().into());
        if matches_index(tracked, &metadata) && (!is_racy || is_converted()) {
            let entry = copy_file(self.spool, place, blob.mode).ok()?;
            return matches_index(tracked, &fs::symlink_metadata(place).ok()?).then_some(entry);
        }
        let entry = (!is_converted()).then(|| copy_file(self.spool, place, blob.mode).ok())??;
        let (kind, progress, never) =
            (gix::objs::Kind::Blob, &mut gix::utils::progress::Discard, &AtomicBool::new(false));
        let id =
            gix::objs::compute_stream_hash(blob.id.kind(), kind, &mut entry.reader(), entry.size(), progress, never);
        (id.ok()? == blob.id).then_some(entry)
    }

    /// The file that a Git LFS pointer stands for, if this checkout has such files and that one is at hand.
    fn large_file(&self, pointer: &[u8], mode: Mode, place: &Path) -> Option<Entry> {
        let is_pointer =
            |bytes: &[u8]| bytes.len() < MAX_LFS_POINTER_BYTES && bytes.starts_with(b"version https://git-lfs");
        if !is_pointer(pointer) || read_start(place, MAX_LFS_POINTER_BYTES as u64).is_ok_and(|bytes| is_pointer(&bytes))
        {
            return None;
        }
        let digest = pointer.lines().find_map(|line| line.strip_prefix(b"oid sha256:"))?.to_str().ok();
        let digest =
            digest.filter(|digest| digest.len() == 64 && digest.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
        let stored =
            self.repository.git.common_dir().join(format!("lfs/objects/{}/{}/{digest}", &digest[..2], &digest[2..4]));
        let copies = [&stored, place].into_iter().filter_map(|place| copy_file(self.spool, place, mode).ok());
        copies.into_iter().find(|copy| copy.digest().to_string() == digest)
    }

    /// Whether git converts this file's line endings, and its working copy shows that it does so to CRLF.
    fn checks_out_with_crlf(&self, blob: &Blob, bytes: &[u8], place: &Path) -> bool {
        let read = |path: &str| read_start(&self.repository.top.join(path), MAX_ATTRIBUTES_BYTES).ok();
        let by_default = || self.repository.git.config_snapshot().boolean("core.autocrlf") == Some(true);
        bytes.find_byteset(b"\r\0").is_none()
            && read_start(place, 64 << 10).is_ok_and(|start| line_endings::is_all_crlf(&start))
            && line_endings::text_attribute(&blob.path_in_repository, read).unwrap_or_else(by_default)
    }
}

/// The index keeps the low 32 bits of each number, and nanoseconds only if git was built to.
fn matches_index(tracked: &gix::index::Entry, metadata: &Metadata) -> bool {
    let same_time = |time: gix::index::entry::stat::Time, seconds: i64, nanoseconds: i64| {
        time.secs == seconds as u32 && (time.nsecs == 0 || i64::from(time.nsecs) == nanoseconds)
    };
    u64::from(tracked.stat.size) == metadata.len()
        && same_time(tracked.stat.mtime, metadata.mtime(), metadata.mtime_nsec())
        && same_time(tracked.stat.ctime, metadata.ctime(), metadata.ctime_nsec())
}
