//! The server's folder: `input/JOB` while a job is open, `output/JOB` once it is done, and `scratch/`.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use fixseal_client::api::{Job, JobState};
use fixseal_project::{Home, create_private_folder};
use tempfile::TempDir;

use crate::{Failure, Result, log};

pub(crate) const PROOFS: &str = "proofs";
pub(crate) const REPORT: &str = "report.json";
pub(crate) const RECORDS: &str = "records.tar.gz";
const INPUT: &str = "input";
const OUTPUT: &str = "output";
const SCRATCH: &str = "scratch";

pub(crate) struct Artifacts {
    root: PathBuf,
}

impl Artifacts {
    pub(crate) fn create(home: &Home) -> Result<Self> {
        let root = home.path().join("server");
        [INPUT, OUTPUT, SCRATCH]
            .into_iter()
            .try_for_each(|name| create_private_folder(&root.join(name)))
            .map_err(Failure::io(&format!("create {}", root.display())))?;
        Ok(Self { root })
    }

    pub(crate) fn database(&self) -> PathBuf {
        self.root.join("fixseal.db")
    }

    /// Held until the file is dropped.
    pub(crate) fn lock(&self) -> Result<File> {
        let file = File::create(self.root.join("lock")).map_err(Failure::io("lock the server's folder"))?;
        let message = format!("another server uses {}; stop it, or set FIXSEAL_HOME", self.root.display());
        file.try_lock().map(|()| file).map_err(|_| Failure::new("already_serving", message))
    }

    /// On the same file system as the rest, so that it can be renamed into place.
    pub(crate) fn scratch(&self) -> Result<TempDir> {
        tempfile::tempdir_in(self.root.join(SCRATCH)).map_err(Failure::io("make a scratch folder"))
    }

    pub(crate) fn input(&self, job: &str) -> PathBuf {
        self.root.join(INPUT).join(job)
    }

    pub(crate) fn output(&self, job: &str) -> PathBuf {
        self.root.join(OUTPUT).join(job)
    }

    /// The folder of a job's results, or why it has none.
    pub(crate) fn results(&self, job: &Job) -> Result<PathBuf> {
        match job.state {
            _ if job.expired => Err(Failure::new("expired", "the job's files have been deleted for their age")),
            JobState::Done => Ok(self.output(&job.id)),
            state => Err(Failure::new("no_result", format!("the job has no result, since it is {}", state.name()))),
        }
    }

    /// Removes what a killed server left: scratch folders, and the files of jobs that should have none.
    pub(crate) fn tidy(&self, job: impl Fn(&str) -> Result<Job>) -> Result<()> {
        for part in [INPUT, OUTPUT, SCRATCH] {
            for entry in fs::read_dir(self.root.join(part)).map_err(Failure::io("list the server's folder"))?.flatten()
            {
                let is_needed = match job(&entry.file_name().to_string_lossy()) {
                    Ok(job) if part == INPUT => !job.state.is_final(),
                    Ok(job) => !job.expired,
                    // Proofs that the database does not know, as after restoring an older one, are still proofs.
                    Err(failure) if failure.code == "unknown_job" => part == OUTPUT,
                    Err(failure) => return Err(failure),
                };
                if !is_needed {
                    discard(&entry.path());
                }
            }
        }
        Ok(())
    }
}

/// Writes the folder through to the disk. Do it before [`place`].
pub(crate) fn sync(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() { sync(&path)? } else { File::open(path)?.sync_all()? }
    }
    File::open(folder)?.sync_all()
}

/// Replaces what an attempt that was cut off may have left there.
pub(crate) fn place(staged: TempDir, destination: &Path) -> io::Result<()> {
    discard(destination);
    fs::rename(staged.path(), destination)?;
    File::open(destination.parent().unwrap_or(destination))?.sync_all()
}

/// What stays costs only disk, and the next start tries again.
pub(crate) fn discard(folder: &Path) {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            log(format!("cannot remove {}: {error}", folder.display()))
        }
        _ => {}
    }
}
