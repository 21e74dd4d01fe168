//! A proof on disk: finding it, reading it and checking its signature.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use fixseal_project::{Project, RelPath, decode};
use fixseal_proof::{Bundle, Digest, PublicKey, Record};
use sha2::Sha256;

use crate::folder::{BUNDLE, PROOFS};
use crate::{Error, Result};

pub(crate) const MAX_FILE_BYTES: u64 = 512 << 20;

/// Its record is only a claim until [`StoredProof::verify`] accepts it.
pub struct StoredProof {
    pub folder: PathBuf,
    pub record: Record,
    pub(crate) bundle: Bundle,
}

impl StoredProof {
    /// Takes the folder, or the proof.json in it.
    pub fn open(path: &Path) -> Result<Self> {
        let folder = if path.is_file() { path.parent().unwrap_or(path) } else { path };
        let folder = std::path::absolute(Path::new(".").join(folder)).map_err(Error::io("find", path))?;
        let file = if path.is_file() { path.to_owned() } else { folder.join(BUNDLE) };
        let bytes = read_bounded(&file).map_err(Error::io("read", &file))?;
        // A second `--out` to one folder lands inside the first proof, which must not answer for it.
        if let Some(later) = entries(path).find(|it| it.join(BUNDLE).exists()) {
            return Err(Error::NestedProof { file, later });
        }
        let opened = Bundle::parse(&decode(&bytes)).and_then(|bundle| Ok((bundle.unverified()?, bundle)));
        match opened {
            Ok((record, bundle)) => Ok(Self { folder, record, bundle }),
            Err(cause) => Err(Error::Bundle { folder, cause }),
        }
    }

    /// The folders of the project's proofs, newest first.
    pub fn folders(project: &Project) -> Result<Vec<PathBuf>> {
        let proofs = project.audit_path().join(PROOFS);
        let entries = match fs::read_dir(&proofs) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(Error::io("list", &proofs))?,
        };
        let mut folders: Vec<_> =
            entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")).collect();
        // Ids count whole seconds.
        folders.sort_by_cached_key(|entry| {
            let second = entry.file_name().to_string_lossy().rsplit_once('-').map(|(time, _)| time.to_owned());
            std::cmp::Reverse((second, entry.metadata().and_then(|metadata| metadata.modified()).ok()))
        });
        Ok(folders.into_iter().map(fs::DirEntry::path).collect())
    }

    /// One of the project's proofs, by its id or by the start or the end of it.
    pub fn by_id(project: &Project, id: &str) -> Result<Self> {
        let name = |folder: &PathBuf| folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mut folders = Self::folders(project)?;
        folders.retain(|folder| name(folder).starts_with(id) || name(folder).ends_with(id));
        match folders.as_slice() {
            [] => Err(Error::NoSuchProof(id.to_owned())),
            [folder] => Self::open(folder),
            _ => Err(Error::AmbiguousProof(id.to_owned())),
        }
    }

    /// The key that the proof says signed it.
    pub fn key_id(&self) -> &str {
        self.bundle.key_id()
    }

    /// Checks the signature, and that the patches, logs and summary are the signed ones.
    pub fn verify(&self, trusted: &[PublicKey]) -> Result<()> {
        self.bundle.check_signature(trusted).map_err(|cause| Error::Bundle { folder: self.folder.clone(), cause })?;
        let digest = |name: &str| {
            let mut hasher = Sha256::default();
            io::copy(&mut open_bounded(&self.folder.join(RelPath::new(name).ok()?)).ok()?, &mut hasher).ok()?;
            Some(Digest::from(hasher))
        };
        let changed = self.record.files.iter().find(|(name, signed)| digest(name) != Some(**signed));
        // A reader would take any patch in the folder for one that ran.
        let mut names = entries(&self.folder).filter_map(|it| Some(it.file_name()?.to_str()?.to_owned()));
        let is_added = |name: &String| {
            [".patch", ".diff"].iter().any(|end| name.to_lowercase().ends_with(end))
                && !name.starts_with('.')
                && !self.record.files.contains_key(name)
        };
        match changed.map(|(name, _)| name.clone()).or_else(|| names.find(is_added)) {
            Some(file) => Err(Error::AlteredFile { folder: self.folder.clone(), file }),
            None => Ok(()),
        }
    }

    /// One of the files that the record lists, provided that it has the recorded digest.
    pub fn file(&self, name: &str) -> Result<Vec<u8>> {
        let bytes = RelPath::new(name).ok().and_then(|path| read_bounded(&self.folder.join(path)).ok());
        let bytes = bytes.filter(|bytes| self.record.files.get(name) == Some(&Digest::of(bytes)));
        bytes.ok_or_else(|| Error::AlteredFile { folder: self.folder.clone(), file: name.to_owned() })
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_bounded(path)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The folder may be a stranger's, and hold a pipe or a link to a device.
fn open_bounded(path: &Path) -> io::Result<impl Read + use<>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is not a regular file of at most {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(File::open(path)?.take(MAX_FILE_BYTES))
}
