//! A job's input: a folder with the uploaded files, and a manifest that binds them by their digests.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use fixseal_project::{Patch, Tree, write_atomically};
use fixseal_proof::Digest;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::{Failure, Kind, Request};

const VERSION: u32 = 1;

/// One uploaded file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Tree,
    Patch,
    TestPatch,
    Holdout,
    /// What fixseal's own client adds to an audit.
    Records,
}

impl Part {
    pub const ALL: [Self; 5] = [Self::Tree, Self::Patch, Self::TestPatch, Self::Holdout, Self::Records];

    /// Of its form field, and of its file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tree => "tree",
            Self::Patch => "patch",
            Self::TestPatch => "test_patch",
            Self::Holdout => "holdout",
            Self::Records => "records",
        }
    }

    pub(crate) fn is_patch(self) -> bool {
        matches!(self, Self::Patch | Self::TestPatch | Self::Holdout)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    version: u32,
    pub job: String,
    pub request: Request,
    /// Of the files' bytes.
    pub parts: BTreeMap<Part, Digest>,
    /// Of the tree that the archive holds.
    pub tree: Digest,
}

pub struct Input {
    folder: PathBuf,
    pub manifest: Manifest,
}

impl Input {
    /// The manifest's file in the folder.
    pub const MANIFEST: &str = "job.json";

    /// Checks the request and the parts that lie in the folder, and adds the manifest.
    pub fn accept(folder: &Path, job: String, request: Request) -> Result<Self, Failure> {
        request.check()?;
        let given: Vec<Part> = Part::ALL.into_iter().filter(|part| folder.join(part.name()).exists()).collect();
        check_parts(request.kind, &given)?;
        let tree = read_tree(&folder.join(Part::Tree.name()))?;
        if tree.is_empty() {
            return Err(Failure::new("invalid_archive", "cannot use the archive: it holds no files"));
        }
        if given.contains(&Part::Records) {
            read_tree(&folder.join(Part::Records.name()))?;
        }
        let parts = given.into_iter().map(|part| Ok((part, file_digest(&folder.join(part.name()))?)));
        let parts = parts.collect::<Result<_, Failure>>()?;
        let manifest = Manifest { version: VERSION, job, request, parts, tree: tree.digest() };
        let json = serde_json::to_vec(&manifest).expect("a manifest is plain data");
        write_atomically(&folder.join(Self::MANIFEST), &json).map_err(Failure::io("store the job"))?;
        Ok(Self { folder: folder.to_owned(), manifest })
    }

    pub fn open(folder: &Path) -> Result<Self, Failure> {
        let json = fs::read(folder.join(Self::MANIFEST)).map_err(Failure::io("read the job's input"))?;
        let manifest = serde_json::from_slice(&json).ok().filter(|manifest: &Manifest| manifest.version == VERSION);
        let other = || Failure::new("version_mismatch", "the job was stored by another version of fixseal");
        Ok(Self { folder: folder.to_owned(), manifest: manifest.ok_or_else(other)? })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path(&self, part: Part) -> PathBuf {
        self.folder.join(part.name())
    }

    /// Of the manifest's file, and so of the whole input.
    pub fn digest(&self) -> Result<Digest, Failure> {
        file_digest(&self.folder.join(Self::MANIFEST))
    }

    pub(crate) fn verify(&self) -> Result<(), Failure> {
        for (&part, expected) in &self.manifest.parts {
            if file_digest(&self.path(part))? != *expected {
                return Err(Failure::new("altered_input", format!("`{}` is not the file that was sent", part.name())));
            }
        }
        Ok(())
    }

    pub(crate) fn tree(&self, part: Part) -> Result<Option<Tree>, Failure> {
        self.manifest.parts.contains_key(&part).then(|| read_tree(&self.path(part))).transpose()
    }

    pub(crate) fn patch(&self, part: Part) -> Result<Option<Patch>, Failure> {
        let named = |cause| fixseal_orchestrator::Error::Patch { name: part.name().to_owned(), cause };
        self.manifest.parts.contains_key(&part).then(|| Ok(Patch::read(&self.path(part)).map_err(named)?)).transpose()
    }
}

fn check_parts(kind: Kind, given: &[Part]) -> Result<(), Failure> {
    let problem = match kind {
        _ if !given.contains(&Part::Tree) => "a job needs the field `tree`: the project as a .tar or .tar.gz",
        Kind::Prove if !given.contains(&Part::Patch) => "a proof needs the field `patch`",
        Kind::Prove if given.contains(&Part::Records) => "a proof takes no `records`",
        Kind::Audit if given.iter().any(|part| part.is_patch()) => "an audit takes no patch",
        Kind::Prove | Kind::Audit => return Ok(()),
    };
    Err(Failure::new("usage", problem))
}

pub(crate) fn read_tree(archive: &Path) -> Result<Tree, Failure> {
    Ok(Tree::from_archive(File::open(archive).map_err(Failure::io("read an archive of the job"))?)?)
}

pub fn file_digest(path: &Path) -> Result<Digest, Failure> {
    let mut hasher = Sha256::new();
    File::open(path)
        .and_then(|mut file| io::copy(&mut file, &mut hasher))
        .map_err(Failure::io("read a file of the job"))?;
    Ok(hasher.into())
}
