//! A folder that takes fixseal's images from one job's engine to the next one's.
//!
//! It has two shelves. Only a job on the base branch writes the first, and it reads no other. A pull request reads
//! that and its own. Each holds just what its last job used, so the folder does not grow.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use fixseal_project::write_atomically;
use fixseal_proof::{Digest, ImageRecord};
use fixseal_sandbox::Engine;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const VERSION: u32 = 1;
/// Other images come from a registry.
const OWN_IMAGES: &str = "fixseal-";
const BRANCH: &str = "branch";
const PULL_REQUEST: &str = "pull-request";

pub(crate) type Images = BTreeSet<ImageRecord>;

pub(crate) struct ImageCache {
    branch: Shelf,
    pull_request: Shelf,
    /// `None` on the base branch.
    number: Option<u64>,
}

struct Shelf {
    archive: PathBuf,
    index: PathBuf,
    /// What it has given the engine.
    images: Images,
}

#[derive(Serialize, Deserialize)]
struct Index {
    version: u32,
    pull_request: Option<u64>,
    images: Images,
}

impl ImageCache {
    pub(crate) fn new(folder: &Path, pull_request: Option<u64>) -> Self {
        Self {
            branch: Shelf::new(folder, BRANCH),
            pull_request: Shelf::new(folder, PULL_REQUEST),
            number: pull_request,
        }
    }

    /// Gives the number of images that the engine lacked. A shelf that fails counts as empty, and is written anew.
    pub(crate) async fn load(&mut self, engine: &Engine) -> Result<usize> {
        let from_branch = self.branch.load(None, engine).await;
        let own = if self.number.is_some() { self.pull_request.load(self.number, engine).await? } else { 0 };
        Ok(from_branch? + own)
    }

    /// If it changed the folder, gives a name for the new contents that starts with whose they are.
    pub(crate) async fn save(&mut self, mut used: Images, engine: &Engine) -> Result<Option<String>> {
        used.retain(|image| image.name.starts_with(OWN_IMAGES));
        let (shelf, owner) = match self.number {
            Some(number) => {
                used.retain(|image| !self.branch.images.contains(image));
                (&self.pull_request, format!("{PULL_REQUEST}-{number}"))
            }
            None => {
                self.pull_request.clear()?;
                (&self.branch, BRANCH.to_owned())
            }
        };
        if used.is_empty() {
            shelf.clear()?;
        }
        if used.is_empty() || used == shelf.images {
            return Ok(None);
        }
        let index = Index { version: VERSION, pull_request: self.number, images: used };
        let text = serde_json::to_string_pretty(&index).expect("an index is plain data");
        shelf.save(&index.images, &text, engine).await?;
        Ok(Some(format!("{owner}-{}", Digest::of(text))))
    }
}

impl Shelf {
    fn new(folder: &Path, name: &str) -> Self {
        let [archive, index] = ["tar", "json"].map(|extension| folder.join(name).with_extension(extension));
        Self { archive, index, images: Images::new() }
    }

    async fn load(&mut self, owner: Option<u64>, engine: &Engine) -> Result<usize> {
        let index = fs::read(&self.index).ok().and_then(|bytes| serde_json::from_slice::<Index>(&bytes).ok());
        let Some(index) = index.filter(|index| (index.version, index.pull_request) == (VERSION, owner)) else {
            return Ok(0);
        };
        let mut lacking = 0;
        for image in &index.images {
            lacking += usize::from(engine.find_image(&image.name).await?.is_none_or(|found| found.id != image.id));
        }
        if lacking > 0 {
            engine.load_images(File::open(&self.archive).map_err(Error::io("read", &self.archive))?).await?;
        }
        self.images = index.images;
        Ok(lacking)
    }

    /// The index comes last, so a job that is killed leaves an empty shelf.
    async fn save(&self, images: &Images, index: &str, engine: &Engine) -> Result<()> {
        self.clear()?;
        let folder = self.archive.parent().expect("a shelf is in a folder");
        fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        let archive = File::create_new(&self.archive).map_err(Error::io("write", &self.archive))?;
        engine.save_images(&images.iter().map(|image| image.name.as_str()).collect::<Vec<_>>(), &archive).await?;
        write_atomically(&self.index, index.as_bytes()).map_err(Error::io("write", &self.index))
    }

    fn clear(&self) -> Result<()> {
        let mut present = [&self.index, &self.archive].into_iter().filter(|path| path.symlink_metadata().is_ok());
        present.try_for_each(|path| fs::remove_file(path).map_err(Error::io("remove", path)))
    }
}
