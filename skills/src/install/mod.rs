//! Installing a skill that passes the gate, and removing one.

mod swap;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use self::swap::Workbench;
use crate::dependencies::{self, System};
use crate::gate::Known;
use crate::lock::{Lock, Locked};
use crate::shelf::{self, Shelf};
use crate::skill::{Skill, check_name};
use crate::text::{now, plain};
use crate::{Assessment, Client, Docker, Error, Gate, Library, Origin, Result, Scope, Selection, Source};

/// What each open question to the person was about.
const QUESTIONS: &str = "questions";
const QUESTIONS_KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Debug, Clone, Default)]
pub struct Placement {
    /// In place of the name of the skill's own folder.
    pub name: Option<String>,
    pub client: Client,
    pub scope: Scope,
    pub force: Force,
    pub overwrite: bool,
    /// Gate on a trial too.
    pub with_trial: bool,
    /// For each step of that trial.
    pub step_seconds: Option<u64>,
    pub without_dependencies: bool,
}

/// Whether a `medium` or `high` risk is accepted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Force {
    #[default]
    No,
    Yes,
    /// If the person says yes to the question of [`Error::Unconfirmed`]. Holds the question that they said yes to.
    IfConfirmed(Option<String>),
}

#[derive(Debug, Clone, Serialize)]
pub struct Installation {
    pub installed: bool,
    /// Where it is, or would have been.
    pub path: PathBuf,
    pub client: Client,
    pub scope: Scope,
    pub replaced: bool,
    /// The folders that npm filled. What is in them was not scanned.
    pub dependencies: Vec<String>,
    #[serde(flatten)]
    pub assessment: Assessment,
}

#[derive(Debug, Clone, Serialize)]
pub struct Removal {
    pub name: String,
    pub path: String,
    pub client: Client,
    pub scope: Scope,
    /// Then only the link is gone.
    pub was_link: bool,
}

impl Library {
    pub async fn install(&self, source: &Source, placement: &Placement, docker: &Docker<'_>) -> Result<Installation> {
        let Placement { client, scope, overwrite, .. } = *placement;
        let shelf = Shelf::of(client, scope, self.project.as_deref())?;
        // All that can be refused without a download is.
        let vacancy =
            |name: &str| check_name(name).and_then(|()| swap::require_room(&shelf.folder.join(name), overwrite));
        placement.name.as_deref().map(vacancy).transpose()?;
        Lock::read(&shelf.folder)?;

        let mut skill = self.fetch_as_confirmed(source, &placement.force).await?;
        skill.name = placement.name.clone().unwrap_or(skill.name);
        vacancy(&skill.name)?;
        let assessment = match placement.with_trial {
            true => self.scan_and_try(&skill, placement.step_seconds, docker).await?,
            false => Known::from_scan(&skill).assess(&skill, None),
        };
        let path = shelf.folder.join(&skill.name);
        let mut answer = Installation {
            installed: false,
            path,
            client,
            scope,
            replaced: false,
            dependencies: Vec::new(),
            assessment,
        };
        if !self.lets_through(&answer, &placement.force)? {
            return Ok(answer);
        }

        let dependencies = match placement.without_dependencies {
            true => Default::default(),
            false => {
                Box::pin(dependencies::download(&skill.tree, System::Host, &self.store, &self.limits()?, docker))
                    .await?
            }
        };
        let locked = Locked {
            origin: self.as_locked(&skill.origin, scope),
            sha256: answer.assessment.sha256,
            installed_at: now(),
            risk: answer.assessment.ruling.risk,
            files: Locked::files_of(&skill.tree),
            dependencies: dependencies::vouch_for(&dependencies, &self.store),
        };
        answer.dependencies = locked.dependencies.keys().cloned().collect();
        let files = dependencies::joined(&skill.tree, &dependencies)?;
        answer.replaced = Workbench::at(&shelf, &self.store)?.put(&skill.name, &files, locked, overwrite)?;
        Ok(Installation { installed: true, ..answer })
    }

    /// A project's lock file is committed, so it names a folder of the project from its top.
    fn as_locked(&self, origin: &Origin, scope: Scope) -> Origin {
        let project = self.project.as_deref().filter(|_| scope == Scope::Project);
        let inside =
            project.zip(origin.source.as_ref()).and_then(|(top, source)| Path::new(source).strip_prefix(top).ok());
        Origin {
            source: inside.map(|path| format!("./{}", path.display())).or(origin.source.clone()),
            ..origin.clone()
        }
    }

    /// A branch may have moved while the person thought, and their yes was for what they were shown.
    async fn fetch_as_confirmed(&self, source: &Source, force: &Force) -> Result<Skill> {
        let Force::IfConfirmed(Some(question)) = force else { return self.fetch(source).await };
        match self.store.recall::<Origin>(QUESTIONS, question) {
            Some(ref origin @ Origin { pinned: Some(ref pinned), .. }) if origin.source == source.address() => {
                Ok(Skill { origin: origin.clone(), ..self.fetch(&Source::on_github(pinned)?).await? })
            }
            _ => self.fetch(source).await,
        }
    }

    fn lets_through(&self, answer: &Installation, force: &Force) -> Result<bool> {
        let Assessment { name, ruling, origin, sha256, .. } = &answer.assessment;
        match (ruling.gate, force) {
            (Gate::Open, _) | (Gate::NeedsForce, Force::Yes) => Ok(true),
            (Gate::Blocked, _) | (Gate::NeedsForce, Force::No) => Ok(false),
            (Gate::NeedsForce, Force::IfConfirmed(confirmed)) => {
                let question = format!(
                    "Install the skill {name} although its risk is {}? {} It comes from {} (files {}), and goes to {}.",
                    ruling.risk_name(),
                    ruling.reason,
                    plain(origin.pinned.as_deref().or(origin.source.as_deref()).unwrap_or_default(), 300),
                    sha256.short(),
                    answer.path.display(),
                );
                if confirmed.as_ref() == Some(&question) {
                    return Ok(true);
                }
                self.store.forget_older(QUESTIONS, QUESTIONS_KEPT_FOR);
                self.store.keep(QUESTIONS, &question, origin);
                Err(Error::Unconfirmed(question))
            }
        }
    }

    pub fn remove(&self, name: &str, selection: Selection) -> Result<Removal> {
        let (shelves, problems) = Shelf::all(selection, self.project.as_deref())?;
        let found = shelf::holding(shelves, name).map_err(|error| problems.into_iter().next().unwrap_or(error))?;
        let [(shelf, name)] = found.as_slice() else {
            let places: Vec<_> = found.iter().map(|(shelf, _)| shelf.to_string()).collect();
            return Err(Error::Ambiguous { name: shelf::shown(name), places: places.join(" and ") });
        };
        let path = shelf.folder.join(name);
        let was_link = path.is_symlink();
        Workbench::at(shelf, &self.store)?.take_away(name)?;
        let path = plain(&path.to_string_lossy(), 1000);
        Ok(Removal { name: shelf::shown(name), path, client: shelf.client, scope: shelf.scope, was_link })
    }
}
