//! The folders in which clients look for skills.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, fmt, io};

use serde::{Deserialize, Serialize};

use crate::lock::Lock;
use crate::skill::{check_name, is_entry};
use crate::text::plain;
use crate::{Error, Result};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Client {
    #[default]
    Claude,
    Cursor,
    Codex,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    #[default]
    Global,
    Project,
}

/// Where to look. What is not given is not narrowed.
#[derive(Debug, Clone, Copy, Default)]
pub struct Selection {
    pub scope: Option<Scope>,
    pub client: Option<Client>,
}

impl Client {
    pub const ALL: [Self; 3] = [Self::Claude, Self::Cursor, Self::Codex];

    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Cursor => "cursor",
            Self::Codex => "codex",
        }
    }

    fn folder(self) -> &'static str {
        match self {
            Self::Claude => ".claude",
            Self::Cursor => ".cursor",
            Self::Codex => ".agents",
        }
    }
}

impl Scope {
    pub const ALL: [Self; 2] = [Self::Global, Self::Project];

    pub fn name(self) -> &'static str {
        match self {
            Self::Global => "global",
            Self::Project => "project",
        }
    }
}

#[derive(Clone)]
pub(crate) struct Shelf {
    pub(crate) client: Client,
    pub(crate) scope: Scope,
    pub(crate) folder: PathBuf,
}

impl Shelf {
    /// `project` has no link in it.
    pub(crate) fn of(client: Client, scope: Scope, project: Option<&Path>) -> Result<Self> {
        let moved = env::var_os("CLAUDE_CONFIG_DIR").filter(|it| !it.is_empty() && client == Client::Claude);
        let no_home = Error::Setting { variable: "HOME", problem: "is not set, so there is no folder for skills" };
        let top = match (scope, moved) {
            (Scope::Global, Some(moved)) => std::path::absolute(&moved).map_err(Error::io("find", moved.as_ref()))?,
            (Scope::Global, None) => env::home_dir().ok_or(no_home)?.join(client.folder()),
            (Scope::Project, _) => project.ok_or(Error::NoProject)?.join(client.folder()),
        };
        let folder = top.join("skills");
        // A repository can ship this folder as a link to any other.
        let nearest = folder.ancestors().find(|it| it.symlink_metadata().is_ok()).and_then(|it| it.canonicalize().ok());
        if scope == Scope::Project && !nearest.zip(project).is_some_and(|(real, top)| real.starts_with(top)) {
            return Err(Error::Outside(folder));
        }
        Ok(Self { client, scope, folder })
    }

    /// Each folder once, however many links lead to it, and the reasons for those that cannot be used.
    pub(crate) fn all(selection: Selection, project: Option<&Path>) -> Result<(Vec<Self>, Vec<Error>)> {
        let (mut shelves, mut problems, mut seen) = (Vec::new(), Vec::new(), Vec::new());
        let is_there = |scope: &Scope| *scope == Scope::Global || project.is_some();
        for scope in Scope::ALL.into_iter().filter(|it| selection.scope.map_or(is_there(it), |scope| scope == *it)) {
            for client in Client::ALL.into_iter().filter(|it| selection.client.is_none_or(|client| client == *it)) {
                match Self::of(client, scope, project) {
                    Ok(shelf) => {
                        let real = shelf.folder.canonicalize().unwrap_or_else(|_| shelf.folder.clone());
                        shelves.extend((!seen.contains(&real)).then_some(shelf));
                        seen.push(real);
                    }
                    Err(problem @ Error::Outside(_)) => problems.push(problem),
                    Err(error) => return Err(error),
                }
            }
        }
        Ok((shelves, problems))
    }

    /// The names of its skills, and of links that lead nowhere, in order.
    pub(crate) fn names(&self) -> Result<Vec<String>> {
        let entries = match fs::read_dir(&self.folder).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            entries => entries.map_err(Error::io("list", &self.folder))?,
        };
        let skills = entries.into_iter().filter(|entry| is_skill(&entry.path()));
        let mut names: Vec<_> = skills.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        Ok(names)
    }

    /// The same, and those that the lock file has though they are gone.
    pub(crate) fn known_names(&self) -> Result<Vec<String>> {
        let mut names = BTreeSet::from_iter(self.names()?);
        let locked = Lock::read(&self.folder).map(|lock| lock.skills).unwrap_or_default();
        names.extend(locked.into_keys().filter(|name| check_name(name).is_ok() && !self.has(name)));
        Ok(names.into_iter().collect())
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.folder.join(name).symlink_metadata().is_ok()
    }

    /// Makes the folder, and keeps other fixseals from changing it until the file is dropped.
    pub(crate) fn hold(&self) -> Result<File> {
        fs::create_dir_all(&self.folder).map_err(Error::io("create", &self.folder))?;
        let held = File::open(&self.folder).and_then(|folder| folder.lock().map(|()| folder));
        held.map_err(Error::io("lock", &self.folder))
    }
}

/// A folder that cannot be listed counts, so that it is reported.
fn is_skill(path: &Path) -> bool {
    match fs::read_dir(path) {
        Ok(files) => files.flatten().any(|file| is_entry(&file.file_name().to_string_lossy())),
        Err(error) => error.kind() != io::ErrorKind::NotADirectory,
    }
}

/// The shelves that have a skill of that name, as it is written or as it is shown.
pub(crate) fn holding(shelves: Vec<Shelf>, name: &str) -> Result<Vec<(Shelf, String)>> {
    let mut found = Vec::new();
    for shelf in shelves {
        let names = shelf.known_names()?;
        let same = names.iter().find(|it| *it == name).or_else(|| names.iter().find(|it| shown(it) == name));
        found.extend(same.map(|name| (shelf, name.clone())));
    }
    if found.is_empty() { Err(Error::NotInstalled(shown(name))) } else { Ok(found) }
}

pub(crate) fn shown(name: &str) -> String {
    plain(name, 100)
}

impl fmt::Display for Shelf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}'s {} skills", self.client.name(), self.scope.name())
    }
}
