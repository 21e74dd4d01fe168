//! Folders on disk that are read whole, whatever their ignore files say.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs, io};

use super::scope::{CLIENT_FOLDERS, SERVER_LISTS, is_installed, root_marked_by};
use crate::files::{Content, Files, Origin};
use crate::finding::Skipped;
use crate::paths::join;

const MAX_FILES: usize = 1_000_000;
/// In the user's own project, these hold dependencies, builds and other checkouts.
const NOT_OWN: [&str; 7] = [".git", ".audit", "node_modules", ".venv", "venv", "target", "worktrees"];
/// What each client loads from its folder: the folder, the variable that moves it, and the names in it.
const CLIENTS: [(&str, &str, &[&str]); 4] = [
    (
        ".claude",
        "CLAUDE_CONFIG_DIR",
        &[
            "skills",
            "commands",
            "agents",
            "hooks",
            "rules",
            "plugins/cache",
            "settings.json",
            "settings.local.json",
            "CLAUDE.md",
            ".claude.json",
        ],
    ),
    (".cursor", "", &["skills", "commands", "agents", "hooks", "rules", "mcp.json", "hooks.json"]),
    (".codex", "CODEX_HOME", &["skills", "prompts", "config.toml", "hooks.json", "AGENTS.md"]),
    (".agents", "", &["skills"]),
];

/// Files that somebody else wrote. No link among them is followed.
#[derive(Default)]
pub struct Folder {
    /// By the path under which each is reported.
    places: BTreeMap<String, PathBuf>,
    unreadable: Vec<Skipped>,
    /// The user's home folder, if these are the files that their clients load.
    home: Option<PathBuf>,
    /// The files elsewhere that were read because a hook runs them.
    followed: Mutex<BTreeSet<PathBuf>>,
}

impl Folder {
    /// Every file under the folder, or the one file that the path names.
    pub fn list(path: &Path) -> io::Result<Self> {
        let mut folder = Self::default();
        let name = if fs::metadata(path)?.is_dir() { fs::read_dir(path).map(|_| None)? } else { path.file_name() };
        folder.add(&name.unwrap_or_default().to_string_lossy(), path, &[])?;
        Ok(folder)
    }

    /// The skills, hooks, subagents and MCP settings of this user's Claude Code, Cursor and Codex.
    pub fn installed(home: &Path) -> io::Result<Self> {
        let mut folder = Self { home: Some(home.to_owned()), ..Self::default() };
        let mut roots = vec![("~/.claude.json".to_owned(), home.join(".claude.json"))];
        for (client, variable, names) in CLIENTS {
            let moved = Some(variable).filter(|it| !it.is_empty()).and_then(env::var_os).filter(|it| !it.is_empty());
            let top = moved.map_or(home.join(client), PathBuf::from);
            roots.extend(names.iter().map(|name| (format!("~/{client}/{name}"), top.join(name))));
        }
        let mut seen = BTreeSet::new();
        for (name, place) in roots {
            // The user links these, and each skill in them, to wherever they keep them.
            let children = fs::read_dir(&place).ok().map(|children| children.flatten().collect::<Vec<_>>());
            let inner = |it: fs::DirEntry| (join(&name, &it.file_name().to_string_lossy()), it.path());
            let mut tops = children.map_or(vec![(name.clone(), place)], |all| all.into_iter().map(inner).collect());
            tops.sort();
            for (name, place) in tops {
                match place.canonicalize() {
                    Ok(real) if seen.insert(real.clone()) => folder.add(&name, &real, &[])?,
                    Err(error) if error.kind() != io::ErrorKind::NotFound => folder.refuse(&name, &error),
                    _ => {}
                }
            }
        }
        Ok(folder)
    }

    /// The files that are listed, and those that a scan has reached from them.
    pub fn count(&self) -> usize {
        let followed = self.followed.lock().map(|it| it.clone()).unwrap_or_default();
        self.places.values().chain(&followed).collect::<BTreeSet<_>>().len()
    }

    /// Only `place` itself may be a link to a folder.
    fn add(&mut self, name: &str, place: &Path, passed_over: &[&str]) -> io::Result<()> {
        let mut pending = vec![(name.to_owned(), place.to_owned(), place.is_dir())];
        while let Some((mut name, place, is_folder)) = pending.pop() {
            if !is_folder {
                // Two names that are not UTF-8 may be shown alike.
                while self.places.contains_key(&name) {
                    name.push(char::REPLACEMENT_CHARACTER);
                }
                self.places.insert(name, place);
                continue;
            }
            match fs::read_dir(&place).and_then(|children| children.collect::<io::Result<Vec<_>>>()) {
                Ok(children) => pending.extend(
                    children.into_iter().filter(|it| !passed_over.iter().any(|name| it.file_name() == *name)).map(
                        |it| {
                            (
                                join(&name, &it.file_name().to_string_lossy()),
                                it.path(),
                                it.file_type().is_ok_and(|kind| kind.is_dir()),
                            )
                        },
                    ),
                ),
                Err(error) => self.refuse(&name, &error),
            }
            if self.places.len() + pending.len() > MAX_FILES {
                return Err(io::Error::other(format!("it holds more than {MAX_FILES} files")));
            }
        }
        Ok(())
    }

    fn refuse(&mut self, name: &str, error: &io::Error) {
        self.unreadable.push(Skipped {
            file: name.to_owned(),
            line: None,
            reason: format!("It cannot be listed: {error}."),
        });
    }

    fn is_agents_alone(&self, path: &str) -> bool {
        self.home.is_some() || path.split('/').any(|name| name == ".git")
    }
}

impl Files for Folder {
    fn paths(&self) -> Vec<&str> {
        self.places.keys().map(String::as_str).filter(|path| !self.is_agents_alone(path)).collect()
    }

    fn read(&self, path: &str, limit: u64) -> io::Result<Content> {
        // The user's own hooks may lie anywhere.
        let named = || {
            self.home
                .as_ref()
                .filter(|_| path.starts_with(['~', '/']))?
                .join(path.trim_start_matches("~/"))
                .canonicalize()
                .ok()
        };
        if let Some(place) = self.places.get(path) {
            return Content::at(place, limit);
        }
        let place = named().ok_or(io::ErrorKind::NotFound)?;
        let content = Content::at(&place, limit)?;
        if let Ok(mut followed) = self.followed.lock() {
            followed.insert(place);
        }
        Ok(content)
    }

    fn unlisted(&self) -> (Vec<String>, Vec<Skipped>) {
        (self.places.keys().filter(|path| self.is_agents_alone(path)).cloned().collect(), self.unreadable.clone())
    }

    fn origin(&self) -> Origin {
        if self.home.is_some() { Origin::Installed } else { Origin::Stranger }
    }

    fn is_private(&self, path: &str) -> bool {
        self.home.is_some() && !is_installed(path) && [".json", ".toml"].iter().any(|it| path.ends_with(it))
    }
}

/// The agent files of the user's own project that its listing leaves out, since clients load them all the same.
/// Under git, the ignore files of a project that is itself a skill do count.
pub(crate) fn overlooked(root: &Path, listed: &[&str], has_git: bool) -> (Vec<String>, Vec<Skipped>) {
    let marked = listed.iter().filter_map(|path| root_marked_by(path)).filter(|folder| !has_git || !folder.is_empty());
    let tops: BTreeSet<&str> = marked.chain(CLIENT_FOLDERS).chain(SERVER_LISTS).chain(["CLAUDE.local.md"]).collect();
    let mut folder = Folder::default();
    for top in &tops {
        let is_covered = top
            .match_indices('/')
            .map(|(at, _)| &top[..at])
            .chain([""])
            .any(|above| above != *top && tops.contains(above));
        match fs::symlink_metadata(root.join(top)) {
            Ok(facts) if facts.is_symlink() => drop(folder.places.insert((*top).to_owned(), root.join(top))),
            Ok(_) if !is_covered => {
                folder.add(top, &root.join(top), &NOT_OWN).unwrap_or_else(|error| folder.refuse(top, &error))
            }
            _ => {}
        }
    }
    (
        folder.places.into_keys().filter(|path| listed.binary_search(&path.as_str()).is_err()).collect(),
        folder.unreadable,
    )
}

/// Any files, as a stranger's.
pub(super) struct Distrusted<'a>(pub(super) &'a dyn Files);

impl Files for Distrusted<'_> {
    fn paths(&self) -> Vec<&str> {
        self.0.paths()
    }

    fn read(&self, path: &str, limit: u64) -> io::Result<Content> {
        self.0.read(path, limit)
    }

    fn unlisted(&self) -> (Vec<String>, Vec<Skipped>) {
        self.0.unlisted()
    }

    fn origin(&self) -> Origin {
        Origin::Stranger
    }
}
