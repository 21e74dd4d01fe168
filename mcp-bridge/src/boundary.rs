//! The folders that a call may name.

use std::env;
use std::path::{Path, PathBuf};

use fixseal_project::{Home, Project};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Boundary {
    /// What paths are relative to. Like the roots, it is absolute and has no link in it.
    top: PathBuf,
    roots: Vec<PathBuf>,
    is_lifted: bool,
}

impl Boundary {
    /// The folder that the user chose, whichever it is.
    pub(crate) fn chosen(folder: &Path) -> Result<Self> {
        let top = Project::open(folder)?.root().to_owned();
        Ok(Self { roots: vec![top.clone()], top, is_lifted: is_lifted() })
    }

    /// The folders that the client or the environment suggests, less any that would open up the user's home.
    pub(crate) fn suggested(first: &Path, others: &[PathBuf]) -> Result<Self> {
        let first = Project::open(first)?.root().to_owned();
        let all = [first.clone()].into_iter().chain(others.iter().filter_map(|root| root.canonicalize().ok()));
        let roots: Vec<_> = all.filter(|root| !holds_home(root)).collect();
        Ok(Self { top: roots.first().cloned().unwrap_or(first), roots, is_lifted: is_lifted() })
    }

    /// A server's folder, which everyone with a token can read. Nothing lifts this boundary.
    pub(crate) fn served(folder: &Path, home: &Home) -> Result<Self> {
        let top = Project::open(folder)?.root().to_owned();
        let mut private = home.private_places().filter_map(|place| place.canonicalize().ok());
        let problem = if holds_home(&top) {
            "is or holds the home folder"
        } else if private.any(|place| place.starts_with(&top) || top.starts_with(place)) {
            "holds the server's data or signing key, or lies in its data folder"
        } else {
            return Ok(Self { roots: vec![top.clone()], top, is_lifted: false });
        };
        Err(Error::NotServed { folder: top, problem })
    }

    pub(crate) fn top(&self) -> &Path {
        &self.top
    }

    /// What a call's `path` names.
    pub(crate) fn place(&self, path: Option<&str>) -> Result<PathBuf> {
        let place = self.resolve(&self.top, path.unwrap_or("."));
        if self.roots.is_empty() && !(self.is_lifted && place.as_ref().is_ok_and(|place| *place != self.top)) {
            return Err(Error::NoProject(self.top.clone()));
        }
        place
    }

    /// The root that holds a place, or else the first.
    pub(crate) fn root_of<'a>(&'a self, place: &'a Path) -> &'a Path {
        self.roots.iter().find(|root| place.starts_with(root)).unwrap_or(&self.top)
    }

    /// An existing file or folder inside the boundary, with every link followed.
    pub(crate) fn resolve(&self, folder: &Path, path: &str) -> Result<PathBuf> {
        let named = folder.join(path);
        // Asked first, so that no answer tells what exists outside.
        let nearest = named.ancestors().find_map(|it| it.canonicalize().ok()).unwrap_or_default();
        self.require(&nearest, path)?;
        let place = named.canonicalize();
        let place = place.map_err(|cause| Error::NotFound { path: path.into(), folder: folder.into(), cause })?;
        self.require(&place, path).map(|()| place)
    }

    pub(crate) fn require(&self, place: &Path, name: &str) -> Result<()> {
        if self.is_lifted || self.roots.iter().any(|root| place.starts_with(root)) {
            return Ok(());
        }
        Err(Error::Outside { path: name.to_owned(), project: self.top.clone() })
    }
}

fn holds_home(root: &Path) -> bool {
    let home = env::home_dir().and_then(|home| home.canonicalize().ok());
    root.parent().is_none() || home.is_some_and(|home| home.starts_with(root))
}

fn is_lifted() -> bool {
    env::var_os("FIXSEAL_ALLOW_ANY_PATH").is_some_and(|value| value == "1")
}
