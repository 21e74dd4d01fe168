//! The lock file of a skills folder: what was installed there, from where, and its digests.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use fixseal_audit::RiskLevel;
use fixseal_project::{Entry, Tree, decode, read_start, write_atomically};
use fixseal_proof::Digest;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::text::plain;
use crate::{Error, Origin, Result};

pub(crate) const NAME: &str = "fixseal-lock.json";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Lock {
    version: u32,
    pub(crate) skills: BTreeMap<String, Locked>,
    /// Written before a skill is put in place, so that after a kill there is an entry for whichever is there.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) pending: BTreeMap<String, Locked>,
    #[serde(skip)]
    path: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Locked {
    #[serde(flatten)]
    pub(crate) origin: Origin,
    pub(crate) sha256: Digest,
    pub(crate) installed_at: Timestamp,
    pub(crate) risk: RiskLevel,
    /// Each file's mode and digest.
    pub(crate) files: BTreeMap<String, String>,
    /// The digest of each `node_modules` that was downloaded for it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) dependencies: BTreeMap<String, Digest>,
}

/// Since the install.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Changes {
    pub added: Vec<String>,
    pub changed: Vec<String>,
    pub removed: Vec<String>,
}

impl Lock {
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let path = folder.join(NAME);
        let unusable = |problem: &dyn std::fmt::Display| Error::Lock {
            path: path.clone(),
            problem: format!("{}; restore it, or delete it to start a new one", plain(&problem.to_string(), 200)),
        };
        let bytes = match read_start(&path, MAX_BYTES) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(Self { version: VERSION, skills: BTreeMap::new(), pending: BTreeMap::new(), path });
            }
            bytes => bytes.map_err(|error| unusable(&error))?,
        };
        let text = decode(&bytes);
        let Header { version } = serde_json::from_str(&text).map_err(|error| unusable(&error))?;
        if version != VERSION {
            return Err(Error::Lock { path, problem: format!("it has version {version}; upgrade fixseal") });
        }
        Ok(Self { path: path.clone(), ..serde_json::from_str(&text).map_err(|error| unusable(&error))? })
    }

    /// By way of the folder `work`, so that a kill leaves nothing beside the skills.
    pub(crate) fn write(&self, work: &Path) -> Result<()> {
        let text = serde_json::to_string_pretty(self).expect("a lock is plain data") + "\n";
        let new = work.join(NAME);
        let written = write_atomically(&new, text.as_bytes()).and_then(|()| std::fs::rename(new, &self.path));
        written.map_err(Error::io("write", &self.path))
    }

    /// The entry for the skill that is there now. `sha256` gives its digest, should there be two entries.
    pub(crate) fn entry(&self, name: &str, sha256: impl Fn(&Locked) -> Digest) -> Option<&Locked> {
        self.pending.get(name).filter(|it| it.sha256 == sha256(it)).or(self.skills.get(name))
    }
}

impl Locked {
    pub(crate) fn files_of(tree: &Tree) -> BTreeMap<String, String> {
        tree.iter().map(|(path, entry)| (path.to_string(), mark(entry))).collect()
    }

    /// `tree` has the skill's own files alone.
    pub(crate) fn changes(&self, tree: &Tree, dependencies: &BTreeMap<String, Digest>) -> Changes {
        let with_folders = |files: BTreeMap<String, String>, folders: &BTreeMap<String, Digest>| {
            files.into_iter().chain(folders.iter().map(|(name, it)| (format!("{name}/"), it.to_string()))).collect()
        };
        let then: BTreeMap<String, String> = with_folders(self.files.clone(), &self.dependencies);
        let mut dependencies = dependencies.clone();
        dependencies.retain(|name, _| self.dependencies.contains_key(name));
        let now: BTreeMap<String, String> = with_folders(Self::files_of(tree), &dependencies);
        let names = |from: &BTreeMap<String, String>, keep: &dyn Fn(&String, &String) -> bool| {
            from.iter().filter(|(path, mark)| keep(path, mark)).map(|(path, _)| plain(path, 300)).collect()
        };
        Changes {
            added: names(&now, &|path, _| !then.contains_key(path)),
            changed: names(&now, &|path, mark| then.get(path).is_some_and(|old| old != mark)),
            removed: names(&then, &|path, _| !now.contains_key(path)),
        }
    }

    pub(crate) fn is_downloaded(&self, path: &str) -> bool {
        self.dependencies.keys().any(|folder| crate::skill::below(folder, path).is_some())
    }

    /// A project's lock file is its author's text.
    pub(crate) fn origin(&self) -> Origin {
        let shown = |text: &Option<String>| text.as_ref().map(|text| plain(text, 500));
        let Origin { source, commit, pinned } = &self.origin;
        Origin { source: shown(source), commit: shown(commit), pinned: shown(pinned) }
    }
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

pub(crate) fn mark(entry: &Entry) -> String {
    format!("{} {}", entry.mode().octal(), entry.digest())
}
