//! A skill's folder on disk, to a tree and back. No link in it is followed.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use fixseal_project::{Entry, Mode, Tree, read_start};
use fixseal_proof::Digest;
use fixseal_scanner::Skipped;

use crate::skill::{self, Origin, Skill, Tally, below, is_entry, path_in_skill};
use crate::{Error, Result};

/// Listing stops here, so that naming the wrong folder costs little.
const MAX_LISTED: usize = 200_000;

pub(crate) struct Item {
    /// From the top of the folder.
    pub(crate) name: String,
    path: PathBuf,
    facts: Metadata,
}

/// All but git's own records, in order of name.
#[derive(Default)]
pub(crate) struct Contents {
    pub(crate) items: Vec<Item>,
    problems: Vec<(String, Error)>,
}

impl Contents {
    pub(crate) fn list(top: &Path) -> Self {
        let (mut contents, mut folders) = (Self::default(), vec![(String::new(), top.to_owned())]);
        while let Some((prefix, folder)) = folders.pop() {
            let with_facts = |entry: io::Result<fs::DirEntry>| entry.and_then(|it| Ok((it.metadata()?, it)));
            let entries = fs::read_dir(&folder).and_then(|all| all.map(with_facts).collect::<io::Result<Vec<_>>>());
            let entries = entries.unwrap_or_else(|error| {
                contents.problems.push((prefix.clone(), Error::io("list", &folder)(error)));
                Vec::new()
            });
            for (facts, entry) in entries.into_iter().filter(|(_, entry)| entry.file_name() != ".git") {
                let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
                if entry.file_name().to_str().is_none() {
                    contents.problems.push((name.clone(), Error::file(&name, "its name is not UTF-8")));
                } else if facts.is_dir() {
                    folders.push((name + "/", entry.path()));
                } else {
                    contents.items.push(Item { name, path: entry.path(), facts });
                }
            }
            if contents.items.len() + folders.len() > MAX_LISTED {
                let problem = format!("{} holds more than {MAX_LISTED} files", top.display());
                contents.problems.push((String::new(), Error::TooLarge(problem)));
                break;
            }
        }
        contents.items.sort_by(|a, b| a.name.cmp(&b.name));
        contents
    }

    /// Changes whenever a file does, even if its time of change is set back.
    pub(crate) fn stamp(&self) -> Digest {
        let line = |Item { name, facts, .. }: &Item| {
            format!("{name}\0{} {} {} {}\0", facts.ino(), facts.len(), facts.ctime(), facts.ctime_nsec())
        };
        Digest::of(self.items.iter().map(line).chain(self.problems.iter().map(|it| it.0.clone())).collect::<String>())
    }

    /// The files that can be read within a skill's limits, and the reasons for the others.
    pub(crate) fn read(self) -> (Tree, Vec<Skipped>) {
        let (mut tree, mut tally, mut problems) = (Tree::default(), Tally::default(), self.problems);
        let mut items = self.items;
        // Whatever else is over the limits, the page that a client loads is read.
        items.sort_by_key(|item| (!is_entry(&item.name), item.name.contains("node_modules/"), item.facts.len()));
        for item in items {
            if let Err(error) = tally.add(item.facts.len()) {
                problems.push((item.name, error));
                break;
            }
            match path_in_skill(&item.name).and_then(|path| Ok((path, item.entry()?))) {
                Ok((path, entry)) => tree.insert(path, entry),
                Err(error) => problems.push((item.name, error)),
            }
        }
        let skipped = |(file, error)| Skipped { file, line: None, reason: format!("It was not read: {error}.") };
        (tree, problems.into_iter().map(skipped).collect())
    }
}

impl Item {
    pub(crate) fn entry(&self) -> Result<Entry> {
        let (mode, bytes) = if self.facts.is_symlink() {
            (Mode::Symlink, fs::read_link(&self.path).map(|target| target.into_os_string().into_vec()))
        } else {
            let mode = if self.facts.mode() & 0o100 == 0 { Mode::File } else { Mode::Executable };
            (mode, read_start(&self.path, self.facts.len()))
        };
        Ok(Entry::from_bytes(mode, bytes.map_err(|error| Error::file(&self.name, error))?))
    }
}

/// The skill in a folder, or beside a `SKILL.md`. All of it is read, or none.
pub(crate) fn skill_at(path: &Path) -> Result<Skill> {
    let mut top = path.canonicalize().map_err(Error::io("find", path))?;
    if top.is_file() && top.file_name().and_then(OsStr::to_str).is_some_and(is_entry) {
        top.pop();
    } else if !top.is_dir() {
        return Err(Error::Usage(format!("{} is not a folder; if it is an archive, unpack it", path.display())));
    }
    let Contents { items, problems } = Contents::list(&top);
    if let Some((_, error)) = problems.into_iter().next() {
        return Err(error);
    }
    let folders: Vec<_> = items.iter().filter_map(|item| skill::marked_by(&item.name)).map(str::to_owned).collect();
    let folder = skill::choose(&folders, "", &top.to_string_lossy())?;
    let inside = || items.iter().filter_map(|item| Some((below(folder, &item.name)?, item)));
    let mut tally = Tally::default();
    inside().try_for_each(|(_, item)| tally.add(item.facts.len()))?;
    let tree = inside().map(|(name, item)| Ok((path_in_skill(name)?, item.entry()?))).collect::<Result<_>>()?;
    top.extend(Path::new(folder));
    let name = top.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Skill { name, tree, origin: Origin { source: Some(top.to_string_lossy().into_owned()), ..Origin::default() } })
}

/// Into a new folder. Folders come first and nothing is replaced, so no file can be written through a link.
pub(crate) fn write(tree: &Tree, top: &Path) -> Result<()> {
    let failed = |name: &str, error: io::Error| match error.kind() {
        io::ErrorKind::AlreadyExists => Error::file(name, "this file system takes it for another of its files"),
        _ => Error::io("write", &top.join(name))(error),
    };
    let folders: BTreeSet<&str> = tree.iter().flat_map(|(path, _)| path.folders()).chain([""]).collect();
    folders.into_iter().try_for_each(|name| fs::create_dir(top.join(name)).map_err(|error| failed(name, error)))?;
    // A client that looks in meanwhile finds no skill until all else is there.
    let (pages, others): (Vec<_>, Vec<_>) = tree.iter().partition(|(path, _)| is_entry(path.file_name()));
    for (path, entry) in others.into_iter().chain(pages) {
        write_entry(entry, &top.join(path)).map_err(|error| failed(path.as_str(), error))?;
    }
    Ok(())
}

fn write_entry(entry: &Entry, path: &Path) -> io::Result<()> {
    let permissions = match entry.mode() {
        Mode::Symlink => return symlink(OsStr::from_bytes(&entry.read()?), path),
        Mode::Executable => 0o755,
        Mode::File => 0o644,
    };
    let mut file = File::options().write(true).create_new(true).mode(permissions).open(path)?;
    io::copy(&mut entry.reader(), &mut file)?;
    file.sync_all()
}
