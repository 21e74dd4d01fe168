//! The way in: the user's data folder, and the project if there is one.

use std::path::{Path, PathBuf};

use fixseal_project::Home;
use fixseal_sandbox::Limits;

use crate::gate::Known;
use crate::github::GitHub;
use crate::skill::Skill;
use crate::source::Place;
use crate::store::Store;
use crate::{Assessment, Docker, Result, Source, folder};

pub struct Library {
    pub(crate) home: Home,
    pub(crate) store: Store,
    pub(crate) project: Option<PathBuf>,
}

impl Library {
    /// Reads and writes nothing. `project` is absolute, and has no link in it.
    pub fn new(home: Home, project: Option<&Path>) -> Self {
        Self { store: Store::of(&home), home, project: project.map(Path::to_owned) }
    }

    pub async fn scan(&self, source: &Source) -> Result<Assessment> {
        let skill = self.fetch(source).await?;
        Ok(Known::from_scan(&skill).assess(&skill, None))
    }

    /// Scans it, and runs all that it can run in a sandbox. Each step gets `step_seconds`.
    pub async fn try_out(&self, source: &Source, step_seconds: Option<u64>, docker: &Docker<'_>) -> Result<Assessment> {
        self.scan_and_try(&self.fetch(source).await?, step_seconds, docker).await
    }

    pub(crate) async fn scan_and_try(
        &self,
        skill: &Skill,
        step_seconds: Option<u64>,
        docker: &Docker<'_>,
    ) -> Result<Assessment> {
        let (trial, seen) = Box::pin(self.run_trial(skill, step_seconds, docker)).await?;
        Ok(Known::from_scan(skill).and(seen).assess(skill, Some(trial)))
    }

    pub(crate) async fn fetch(&self, source: &Source) -> Result<Skill> {
        match &source.0 {
            Place::GitHub(address) => Box::pin(GitHub::new(self.store.clone())?.fetch(address)).await,
            Place::Folder(path) => folder::skill_at(path),
        }
    }

    pub(crate) fn limits(&self) -> Result<Limits> {
        Ok(Limits::default().with_overrides(&self.home.settings()?.limits)?)
    }
}
