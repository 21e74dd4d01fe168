//! The file in which a bridge hands values to its agent. It prevents accidents only: the agent can read it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use fixseal_project::Home;

use crate::files::write_private;
use crate::{Error, Result, folder, lock, private_folder, random_id};

const LOCK: &str = "lock";

/// A folder of its own with one file in it, removed on drop. Its lock tells it from one that a killed process left.
pub struct Injection {
    folder: PathBuf,
    file: PathBuf,
    _lock: File,
}

impl Injection {
    pub fn write(home: &Home, name: &str, text: &str) -> Result<Self> {
        let folder = top(home).join(random_id());
        private_folder(&top(home))?;
        let _against_a_sweep = lock(&top(home).join(LOCK))?;
        private_folder(&folder)?;
        let injection = Self { _lock: lock(&folder.join(LOCK))?, file: folder.join(name), folder };
        write_private(&injection.file, text.as_bytes(), false).map(|()| injection)
    }

    pub fn path(&self) -> &Path {
        &self.file
    }

    /// Removes the files of processes that are gone. Creates nothing.
    pub fn sweep(home: &Home) -> Result<()> {
        let Ok(entries) = fs::read_dir(top(home)) else { return Ok(()) };
        let _against_a_write = lock(&top(home).join(LOCK))?;
        for folder in entries.flatten().map(|entry| entry.path()).filter(|path| path.is_dir()) {
            let is_in_use = File::open(folder.join(LOCK)).is_ok_and(|file| file.try_lock().is_err());
            if !is_in_use
                && let Err(cause) = fs::remove_dir_all(&folder)
                && folder.exists()
            {
                return Err(Error::io("remove", &folder)(cause));
            }
        }
        Ok(())
    }
}

impl Drop for Injection {
    fn drop(&mut self) {
        // What stays is swept at the next start.
        drop(fs::remove_dir_all(&self.folder));
    }
}

fn top(home: &Home) -> PathBuf {
    folder(home).join("injected")
}
