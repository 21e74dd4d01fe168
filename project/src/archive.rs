//! A tree as a tar archive, which may be a stranger's.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read, Write};

use flate2::Compression;
use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;
use tar::EntryType;

use crate::entry::Spool;
use crate::limits::{MAX_BYTES, MAX_FILES, Tally};
use crate::patch::check_links;
use crate::path::{is_git_folder, utf8_name};
use crate::{Entry, Error, Mode, RelPath, Result, Tree};

const GZIP_MARK: [u8; 2] = [0x1f, 0x8b];
/// For the long names and attributes before one entry, which the tar reader holds in memory.
const MAX_HEADER_BYTES: u64 = 1 << 20;
/// For all paths and link targets together, which a tree holds in memory.
const MAX_NAME_BYTES: usize = 16 << 20;
/// Folders, and what is in `.git`, count too.
const MAX_ENTRIES: usize = 3 * MAX_FILES as usize;
const MAX_UNPACKED_BYTES: u64 = 2 * MAX_BYTES;

impl Tree {
    /// Reads a tar archive, gzipped or not. Like a snapshot, it passes over `.git` and `.audit`.
    pub fn from_archive(source: impl Read) -> Result<Self> {
        let mut unpacking =
            Unpacking { tree: Tree::default(), spool: Spool::new()?, tally: Tally::default(), names: 0 };
        walk_archive(source, |entry| unpacking.add(entry))?;
        let tree = unpacking.tree;
        if let Some(path) = tree.path_below_a_file() {
            return Err(path.refuse("the archive has a file or a link where it needs a folder"));
        }
        check_links(&Tree::default(), &tree)?;
        Ok(tree)
    }

    /// Writes a gzipped tar archive.
    pub fn write_archive<W: Write>(&self, sink: W) -> io::Result<W> {
        let mut archive = tar::Builder::new(GzEncoder::new(sink, Compression::fast()));
        self.append_to_tar(&mut archive, "", jiff::Timestamp::now().as_second().unsigned_abs())?;
        archive.into_inner()?.finish()
    }
}

/// Visits each entry of a tar archive, gzipped or not, and refuses one that is damaged or has no end.
pub fn walk_archive<E: From<Error>>(
    source: impl Read,
    mut visit: impl FnMut(&mut tar::Entry<&mut dyn Read>) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let mut source = BufReader::new(source);
    let is_gzipped = source.fill_buf().map_err(damaged)?.starts_with(&GZIP_MARK);
    let source: Box<dyn Read> = if is_gzipped { Box::new(MultiGzDecoder::new(source)) } else { Box::new(source) };
    let allowance = Cell::new(MAX_HEADER_BYTES);
    let mut source = Rationed { source, allowance: &allowance, total: 0 };
    let mut archive = tar::Archive::new(&mut source as &mut dyn Read);
    for (count, entry) in archive.entries().map_err(damaged)?.enumerate() {
        let mut entry = entry.map_err(damaged)?;
        if count == MAX_ENTRIES {
            return Err(Error::Archive(format!("it has more than {MAX_ENTRIES} entries")).into());
        }
        allowance.set(entry.size().saturating_add(MAX_HEADER_BYTES));
        visit(&mut entry)?;
        io::copy(&mut entry, &mut io::sink()).map_err(damaged)?;
        allowance.set(allowance.get().min(MAX_HEADER_BYTES));
    }
    // The checksum of a gzipped archive is at its very end.
    Ok(io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop).map_err(damaged)?)
}

struct Unpacking {
    tree: Tree,
    spool: Spool,
    tally: Tally,
    names: usize,
}

impl Unpacking {
    fn add(&mut self, entry: &mut tar::Entry<impl Read>) -> Result<()> {
        let (kind, size) = (entry.header().entry_type(), entry.size());
        let path = if kind.is_pax_global_extensions() { None } else { kept_path(&entry.path_bytes())? };
        let Some(path) = path.filter(|_| !kind.is_dir()) else { return Ok(()) };
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        self.names += path.as_str().len() + target.len();
        if self.names > MAX_NAME_BYTES {
            return Err(Error::Archive(format!("its names take more than {} MiB", MAX_NAME_BYTES >> 20)));
        }
        if self.tree.contains(path.as_str()) {
            return Err(path.refuse("the archive has it twice"));
        }
        let file = match kind {
            EntryType::Regular | EntryType::Continuous => {
                self.tally.add(&path, size)?;
                let is_executable = entry.header().mode().map_err(damaged)? & 0o100 != 0;
                let mode = if is_executable { Mode::Executable } else { Mode::File };
                self.spool.add(mode, size, entry).map_err(damaged)?
            }
            EntryType::Symlink => {
                self.tally.add(&path, 0)?;
                Entry::from_bytes(Mode::Symlink, target)
            }
            EntryType::Link => {
                let linked = kept_path(&target)?.and_then(|target| self.tree.get(target.as_str()).cloned());
                let linked = linked.ok_or_else(|| path.refuse("it is a hard link to no file of the archive"))?;
                self.tally.add(&path, linked.size())?;
                linked
            }
            _ => return Err(path.refuse("it is a device, a pipe or a sparse file")),
        };
        self.tree.insert(path, file);
        Ok(())
    }
}

/// `None` for the top folder, and for what no tree holds.
fn kept_path(name: &[u8]) -> Result<Option<RelPath>> {
    let name = utf8_name(name)?;
    let mut names = name.split('/');
    let leaves = name.starts_with('/') || names.clone().any(|name| name == "..");
    if !leaves && (names.clone().any(is_git_folder) || names.all(|name| matches!(name, "" | "."))) {
        return Ok(None);
    }
    Ok(Some(RelPath::new(name)?).filter(|path| !path.is_in_audit_folder()))
}

fn damaged(cause: io::Error) -> Error {
    Error::Archive(match cause.kind() {
        io::ErrorKind::FileTooLarge | io::ErrorKind::StorageFull => cause.to_string(),
        // The tar reader's own words would quote the bytes.
        _ => "it is cut short, damaged, or neither .tar nor .tar.gz".to_owned(),
    })
}

/// Fails once more is read than the entries account for, so that a small archive cannot unpack without end.
struct Rationed<'a, R> {
    source: R,
    allowance: &'a Cell<u64>,
    total: u64,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let too_large = |problem: String| io::Error::new(io::ErrorKind::FileTooLarge, problem);
        let count = self.source.read(buffer)?;
        self.total += count as u64;
        if self.total > MAX_UNPACKED_BYTES {
            return Err(too_large(format!("it unpacks to more than {} GiB", MAX_UNPACKED_BYTES >> 30)));
        }
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(|| too_large("a header or its padding is over 1 MiB".to_owned()))?);
        Ok(count)
    }
}
