//! A skill's files, held in memory from the moment that they are read.

use fixseal_project::{RelPath, Tree};
use serde::{Deserialize, Serialize};

use crate::text::plain;
use crate::{Error, Result, front_matter};

const MAX_FILES: usize = 10_000;
const MAX_BYTES: u64 = 200 << 20;
const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 400;
const EXAMPLES: usize = 8;

pub(crate) struct Skill {
    /// That of its folder. Its front matter has no say, or a skill could choose which other one it replaces.
    pub(crate) name: String,
    pub(crate) tree: Tree,
    pub(crate) origin: Origin,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The address as it was given, or a folder's full path.
    pub source: Option<String>,
    pub commit: Option<String>,
    /// An address of the skill at that commit.
    pub pinned: Option<String>,
}

impl Skill {
    pub(crate) fn description(&self) -> String {
        let entry = self.tree.iter().find(|(path, _)| is_entry(path.as_str()));
        let text = entry.and_then(|(_, entry)| entry.text().ok()).unwrap_or_default();
        plain(&front_matter::description(&text), MAX_DESCRIPTION_CHARS)
    }
}

pub(crate) fn is_entry(name: &str) -> bool {
    name.eq_ignore_ascii_case("SKILL.md")
}

/// The folder that this file makes a skill.
pub(crate) fn marked_by(path: &str) -> Option<&str> {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    is_entry(name).then_some(folder)
}

/// What follows `folder` in a path that lies in it.
pub(crate) fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    if folder.is_empty() { Some(path) } else { path.strip_prefix(folder)?.strip_prefix('/') }
}

/// Of the folders that are skills, the one that was named, or else the only one in it.
pub(crate) fn choose<'a>(folders: &'a [String], named: &str, place: &str) -> Result<&'a str> {
    let inside: Vec<&str> = folders.iter().map(String::as_str).filter(|it| below(named, it).is_some()).collect();
    let place = plain(place, 300);
    match (folders.iter().find(|folder| *folder == named), inside.as_slice()) {
        (Some(folder), _) => Ok(folder),
        (None, [only]) => Ok(only),
        (None, []) => {
            let around = folders.iter().rfind(|folder| below(folder, named).is_some()).map(|it| plain(it, 200));
            Err(Error::NoSkill { place, around })
        }
        (None, all) => {
            let examples: Vec<_> = all.iter().take(EXAMPLES).map(|folder| plain(folder, 100)).collect();
            Err(Error::SeveralSkills { place, count: all.len(), examples: examples.join(", ") })
        }
    }
}

/// A name to install under. It cannot leave its folder, hide, or pass for an option.
pub(crate) fn check_name(name: &str) -> Result<()> {
    let is_valid = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
        && plain(name, MAX_NAME_CHARS) == name
        && !name.eq_ignore_ascii_case(crate::lock::NAME);
    if is_valid { Ok(()) } else { Err(Error::Name(plain(name, 100))) }
}

pub(crate) fn path_in_skill(path: &str) -> Result<RelPath> {
    RelPath::new(path).map_err(|error| Error::file(path, error))
}

/// Counts files before they are read.
#[derive(Default)]
pub(crate) struct Tally {
    files: usize,
    bytes: u64,
}

impl Tally {
    pub(crate) fn add(&mut self, size: u64) -> Result<()> {
        (self.files, self.bytes) = (self.files + 1, self.bytes.saturating_add(size));
        if self.files > MAX_FILES || self.bytes > MAX_BYTES {
            let limits = format!("{MAX_FILES} files and {} MiB", MAX_BYTES >> 20);
            return Err(Error::TooLarge(format!("the skill is over the limits of {limits}")));
        }
        Ok(())
    }
}
