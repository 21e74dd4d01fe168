//! Signs a proof, and writes its folder whole.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use fixseal_project::Project;
use fixseal_proof::{Bundle, Digest, Record, SigningKey, Verdict};

use crate::{Error, Result, StoredProof, random, summary};

pub(crate) const BUNDLE: &str = "proof.json";
pub(crate) const PUBLIC_KEY: &str = "key.pem";
pub(crate) const SUMMARY: &str = "summary.md";
pub(crate) const PROOFS: &str = "proofs";

/// A finished proof that has no signature yet.
pub struct Unsigned {
    pub(crate) record: Record,
    pub(crate) files: BTreeMap<String, Vec<u8>>,
}

/// Where a proof's folder goes.
pub enum Destination<'a> {
    /// `.audit/proofs/ID`.
    Project(&'a Project),
    /// This folder, or a folder inside it when it holds something already.
    Folder(&'a Path),
}

impl Destination<'_> {
    /// Fails now, rather than after the runs, where the folder could not be written.
    pub fn check(&self) -> Result<()> {
        let folder = match self {
            Self::Project(project) => project.audit_path(),
            Self::Folder(folder) => folder.to_path_buf(),
        };
        let existing = folder.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
        tempfile::tempfile_in(existing).map(drop).map_err(Error::io("write a proof to", &folder))
    }

    fn folder(&self, id: &str) -> Result<PathBuf> {
        match self {
            Self::Project(project) => {
                let proofs = project.audit_dir()?.join(PROOFS);
                if proofs.is_symlink() {
                    return Err(Error::io("write a proof to", &proofs)(io::Error::other("it is a link")));
                }
                Ok(proofs.join(id))
            }
            Self::Folder(folder) => {
                let folder = std::path::absolute(folder).map_err(Error::io("find", folder))?;
                let is_taken = fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some());
                Ok(if is_taken { folder.join(id) } else { folder })
            }
        }
    }
}

impl Unsigned {
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// Adds a file to the folder, under the signature.
    pub fn attach(&mut self, name: &str, bytes: Vec<u8>) {
        self.files.insert(name.to_owned(), bytes);
    }

    /// Records what stands against a patch that its tests let through.
    pub fn refuse(&mut self, problem: Option<&str>) {
        self.record.refusal = problem.filter(|_| self.record.judgement.verdict == Verdict::Proven).map(str::to_owned);
    }

    /// As [`Self::seal`], with a key that exists only for this call. The record says so.
    pub fn seal_with_ephemeral_key(mut self, destination: &Destination) -> Result<StoredProof> {
        self.record.ephemeral_key = true;
        self.seal(&SigningKey::from_seed(&random::bytes()), destination)
    }

    /// Signs the record and writes the folder, which appears whole or not at all.
    pub fn seal(self, key: &SigningKey, destination: &Destination) -> Result<StoredProof> {
        let Self { mut record, mut files } = self;
        files.insert(SUMMARY.to_owned(), summary::markdown(&record, &key.public()).into_bytes());
        record.files = files.iter().map(|(name, bytes)| (name.clone(), Digest::of(bytes))).collect();
        let bundle = Bundle::sign(&record, key);
        files.insert(BUNDLE.to_owned(), bundle.to_json().into_bytes());
        files.insert(PUBLIC_KEY.to_owned(), key.public().to_pem().into_bytes());

        StoredProof::write(record, bundle, &files, destination)
    }
}

fn write_whole(folder: &Path, files: &BTreeMap<String, Vec<u8>>) -> io::Result<()> {
    let parent = folder.parent().unwrap_or(folder);
    fs::create_dir_all(parent)?;
    let staging =
        tempfile::Builder::new().prefix(".").permissions(fs::Permissions::from_mode(0o777)).tempdir_in(parent)?;
    fs::create_dir(staging.path().join("logs"))?;
    for (name, bytes) in files {
        fs::write(staging.path().join(name), bytes)?;
    }
    fs::rename(staging.path(), folder)
}

impl StoredProof {
    pub(crate) fn write(
        record: Record,
        bundle: Bundle,
        files: &BTreeMap<String, Vec<u8>>,
        destination: &Destination,
    ) -> Result<Self> {
        let folder = destination.folder(&record.id)?;
        write_whole(&folder, files).map_err(Error::io("write the proof to", &folder))?;
        Ok(Self { folder, record, bundle })
    }
}
