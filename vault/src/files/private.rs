//! Writes a file whole or not at all, on the disk, and readable by the owner alone.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use crate::error::usage;
use crate::{Error, Result};

/// Whether [`write_private`] would take the path. A link is neither followed nor replaced.
pub fn check_destination(path: &Path, overwrite: bool) -> Result<()> {
    let problem = match path.symlink_metadata() {
        Ok(about) if about.is_symlink() => "is a symbolic link; name a regular file",
        Ok(about) if !about.is_file() => "is not a regular file",
        Ok(_) if !overwrite => "exists; name another file, or add --overwrite",
        _ => return Ok(()),
    };
    usage(format!("{} {problem}", path.display()))
}

pub fn write_private(path: &Path, bytes: &[u8], overwrite: bool) -> Result<()> {
    check_destination(path, overwrite)?;
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        if overwrite { file.persist(path) } else { file.persist_noclobber(path) }?;
        File::open(folder)?.sync_all()
    };
    write().map_err(Error::io("write", path))
}
