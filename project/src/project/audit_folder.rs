//! `.audit/`, where fixseal keeps its records of a project.

use std::fs;
use std::path::{Path, PathBuf};

use super::Project;
use crate::error::IoContext;
use crate::files::if_present;
use crate::path::AUDIT_FOLDER;
use crate::{Error, Result, write_atomically};

impl Project {
    /// Creates nothing.
    pub fn audit_path(&self) -> PathBuf {
        self.root.join(AUDIT_FOLDER)
    }

    /// Creates `.audit/`, which keeps itself out of git.
    pub fn audit_dir(&self) -> Result<PathBuf> {
        let folder = self.audit_path();
        refuse_links_in(&folder)?;
        fs::create_dir_all(&folder).or_cannot("create", &folder)?;
        let gitignore = folder.join(".gitignore");
        if !gitignore.exists() {
            write_atomically(&gitignore, b"*\n").or_cannot("write", &gitignore)?;
        }
        Ok(folder)
    }
}

/// A repository can ship an `.audit/` whose links would send fixseal's writes elsewhere.
fn refuse_links_in(folder: &Path) -> Result<()> {
    let refuse =
        |link: &Path| Error::Path { path: link.display().to_string(), problem: "it is a symbolic link; remove it" };
    if folder.is_symlink() {
        return Err(refuse(folder));
    }
    let mut pending = vec![folder.to_owned()];
    while let Some(folder) = pending.pop() {
        for child in if_present(fs::read_dir(&folder)).or_cannot("list", &folder)?.into_iter().flatten() {
            let child = child.or_cannot("list", &folder)?;
            match if_present(child.file_type()).or_cannot("list", &folder)? {
                Some(kind) if kind.is_symlink() => return Err(refuse(&child.path())),
                Some(kind) if kind.is_dir() => pending.push(child.path()),
                _ => {}
            }
        }
    }
    Ok(())
}
