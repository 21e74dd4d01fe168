//! A repository as `git archive` packs it: a header with the commit, and then one folder.

use std::fs::File;
use std::io::{Read, Seek};

use fixseal_project::{Entry, Mode, Tree, walk_archive};
use tar::EntryType;

use crate::skill::{Tally, below, marked_by, path_in_skill};
use crate::source::is_commit;
use crate::{Error, Result};

const MAX_PATH_BYTES: usize = 4096;

type Member<'a, 'b> = tar::Entry<'a, &'b mut dyn Read>;

pub(super) struct Archive {
    file: File,
    pub(super) commit: String,
    /// The folders that have a `SKILL.md`.
    pub(super) skills: Vec<String>,
}

impl Archive {
    /// Reads it to its end, so that one which was cut short is refused.
    pub(super) fn open(file: File) -> Result<Self> {
        let (mut commit, mut skills) = (None, Vec::new());
        walk(&file, |path, member| {
            if member.header().entry_type().is_pax_global_extensions() {
                commit = commit.take().or_else(|| commit_in(member));
            } else if path.len() <= MAX_PATH_BYTES {
                skills.extend(marked_by(&String::from_utf8_lossy(path)).map(str::to_owned));
            }
            Ok(())
        })?;
        let commit = commit.ok_or_else(|| fixseal_project::Error::Archive("it names no commit".to_owned()))?;
        skills.sort();
        skills.dedup();
        Ok(Self { file, commit, skills })
    }

    /// What lies elsewhere in the repository has no say, however large or odd it is.
    pub(super) fn tree(&self, folder: &str) -> Result<Tree> {
        let (mut tree, mut tally) = (Tree::default(), Tally::default());
        walk(&self.file, |raw, member| {
            let (path, kind) = (String::from_utf8_lossy(raw), member.header().entry_type());
            let is_file = !kind.is_dir() && !kind.is_pax_global_extensions();
            let Some(name) = below(folder, &path).filter(|_| is_file) else { return Ok(()) };
            if path.as_bytes() != raw {
                return Err(Error::file(name, "its name is not UTF-8"));
            }
            let path = path_in_skill(name)?;
            if tree.contains(path.as_str()) {
                return Err(Error::file(name, "the archive has it twice"));
            }
            tally.add(member.size())?;
            tree.insert(path, entry(member).map_err(|problem| Error::file(name, problem))?);
            Ok(())
        })?;
        if let Some((path, _)) = tree.iter().find(|(path, _)| path.folders().any(|folder| tree.contains(folder))) {
            return Err(Error::file(path.as_str(), "the archive has a file or a link where it needs a folder"));
        }
        Ok(tree)
    }
}

/// Gives each path from the top of the repository.
fn walk(mut file: &File, mut visit: impl FnMut(&[u8], &mut Member) -> Result<()>) -> Result<()> {
    file.rewind().map_err(|error| fixseal_project::Error::Archive(error.to_string()))?;
    walk_archive(file, |member| {
        let path = member.path_bytes().into_owned();
        visit(path.splitn(2, |byte| *byte == b'/').nth(1).unwrap_or_default(), member)
    })
}

fn commit_in(header: &mut Member) -> Option<String> {
    let comment = header.pax_extensions().ok()??.flatten().find(|it| it.key() == Ok("comment"))?;
    comment.value().ok().filter(|it| is_commit(it)).map(str::to_ascii_lowercase)
}

fn entry(member: &mut Member) -> std::io::Result<Entry> {
    match member.header().entry_type() {
        EntryType::Regular => {
            let mode = if member.header().mode()? & 0o100 == 0 { Mode::File } else { Mode::Executable };
            let mut bytes = Vec::new();
            member.read_to_end(&mut bytes)?;
            Ok(Entry::from_bytes(mode, bytes))
        }
        EntryType::Symlink => match member.link_name_bytes() {
            Some(target) if (1..MAX_PATH_BYTES).contains(&target.len()) => Ok(Entry::from_bytes(Mode::Symlink, target)),
            _ => Err(std::io::Error::other("it is a link with no usable target")),
        },
        _ => Err(std::io::Error::other("git has only files and symbolic links")),
    }
}
