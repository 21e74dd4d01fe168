//! One file of a tree, and the spool that keeps its contents out of memory.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use fixseal_proof::Digest;
use sha2::{Digest as _, Sha256};

use crate::error::IoContext;
use crate::{RelPath, Result, decode};

pub(crate) const CHUNK_BYTES: u64 = 256 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    File,
    Executable,
    /// The contents are the link's target.
    Symlink,
}

impl Mode {
    /// As git writes it.
    pub fn octal(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Symlink => "120000",
        }
    }

    /// `None` for what is neither a file nor a link. Like git, looks only at the owner's permission.
    pub(crate) fn from_bits(bits: u32) -> Option<Self> {
        match bits & 0o170_000 {
            0o100_000 if bits & 0o100 == 0 => Some(Self::File),
            0o100_000 => Some(Self::Executable),
            0o120_000 => Some(Self::Symlink),
            _ => None,
        }
    }
}

/// Cheap to clone. Equal when mode and contents are.
#[derive(Clone)]
pub struct Entry {
    mode: Mode,
    contents: Arc<Contents>,
}

struct Contents {
    size: u64,
    digest: Digest,
    place: Place,
}

enum Place {
    Memory(Box<[u8]>),
    Spool { file: Arc<File>, offset: u64 },
}

impl Entry {
    pub fn from_bytes(mode: Mode, bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        let (size, digest) = (bytes.len() as u64, Digest::of(&bytes));
        Self { mode, contents: Arc::new(Contents { size, digest, place: Place::Memory(bytes.into()) }) }
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub fn size(&self) -> u64 {
        self.contents.size
    }

    /// The SHA-256 of the contents.
    pub fn digest(&self) -> Digest {
        self.contents.digest
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.size() as usize];
        self.reader().read_exact(&mut bytes)?;
        Ok(bytes)
    }

    pub fn text(&self) -> io::Result<String> {
        Ok(decode(&self.read()?).into_owned())
    }

    /// Streams the contents, for files that may be too large to hold.
    pub fn reader(&self) -> impl Read + '_ {
        Reader { contents: &self.contents, position: 0 }
    }

    pub(crate) fn bytes_of(&self, path: &RelPath) -> Result<Vec<u8>> {
        self.read().or_cannot("read the copy of", path)
    }

    pub(crate) fn with_mode(&self, mode: Mode) -> Self {
        Self { mode, contents: Arc::clone(&self.contents) }
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.mode == other.mode && self.digest() == other.digest()
    }
}

impl Eq for Entry {}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}({} bytes, {})", self.mode, self.size(), self.digest().short())
    }
}

struct Reader<'a> {
    contents: &'a Contents,
    position: u64,
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (self.contents.size - self.position).min(buffer.len() as u64) as usize;
        let buffer = &mut buffer[..count];
        match &self.contents.place {
            Place::Memory(bytes) => buffer.copy_from_slice(&bytes[self.position as usize..][..count]),
            Place::Spool { file, offset } => file.read_exact_at(buffer, offset + self.position)?,
        }
        self.position += count as u64;
        Ok(count)
    }
}

/// A temporary file with no name, so nothing can change what was hashed, and it goes with the process.
pub(crate) struct Spool {
    file: Arc<File>,
    end: AtomicU64,
}

impl Spool {
    pub(crate) fn new() -> Result<Self> {
        let file = tempfile::tempfile().or_cannot("create a temporary file (see TMPDIR) in", std::env::temp_dir())?;
        Ok(Self { file: Arc::new(file), end: AtomicU64::new(0) })
    }

    /// Copies exactly `size` bytes.
    pub(crate) fn add(&self, mode: Mode, size: u64, mut source: impl Read) -> io::Result<Entry> {
        let offset = self.end.fetch_add(size, Ordering::Relaxed);
        let mut buffer = vec![0; size.min(CHUNK_BYTES) as usize];
        let mut hasher = Sha256::new();
        for position in (0..size).step_by(CHUNK_BYTES as usize) {
            let chunk = &mut buffer[..(size - position).min(CHUNK_BYTES) as usize];
            source.read_exact(chunk)?;
            hasher.update(&*chunk);
            self.file.write_all_at(chunk, offset + position)?;
        }
        let place = Place::Spool { file: Arc::clone(&self.file), offset };
        Ok(Entry { mode, contents: Arc::new(Contents { size, digest: hasher.into(), place }) })
    }
}
