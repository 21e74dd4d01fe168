//! The part of a job that needs an engine: the proofs, between loading and saving the images.

use std::sync::Arc;

use fixseal_audit::{Event, Observer};
use fixseal_orchestrator::{Destination, Plan, Prover};
use fixseal_proof::ImageRecord;
use fixseal_sandbox::{Engine, Progress};

use super::{Job, Task, Work};
use crate::image_cache::{ImageCache, Images};
use crate::outcome::ProjectProof;
use crate::{Error, Result};

impl Job {
    pub async fn run(&mut self, Work(task): Work, engine: &Engine, observer: &Observer) -> Result<()> {
        let pull_request = match task {
            Task::Prove { pull_request, .. } => Some(pull_request),
            Task::PrepareImages(..) => None,
        };
        let mut cache = self.cache.as_deref().map(|folder| ImageCache::new(folder, pull_request));
        if let Some(cache) = &mut cache {
            match cache.load(engine).await {
                Ok(0) => {}
                Ok(count) => {
                    observer(Event::Step { verb: "Loaded", text: &format!("{count} from the cache of images") })
                }
                Err(error) => self.note_cache_fault("loaded", &error),
            }
        }
        let used = match task {
            Task::Prove { plans, command_was_named, .. } => {
                self.prove(plans, command_was_named, engine, observer).await?
            }
            Task::PrepareImages(setup, tree) => {
                let on_proof = proof_observer(observer);
                let progress: Progress = Arc::new(move |line| on_proof(fixseal_orchestrator::Event::Preparing(line)));
                let images = setup.prepare(engine, &tree, &progress).await?.images().into_iter();
                images.map(|image| ImageRecord { name: image.name, id: image.id, platform: image.platform }).collect()
            }
        };
        if let Some(cache) = &mut cache {
            match cache.save(used, engine).await {
                Ok(key) => self.outcome.cache_key = key,
                Err(error) => self.note_cache_fault("saved", &error),
            }
        }
        Ok(())
    }

    async fn prove(
        &mut self,
        plans: Vec<(String, Plan)>,
        command_was_named: bool,
        engine: &Engine,
        observer: &Observer,
    ) -> Result<Images> {
        // Never the data folder's own key: on a runner it is nobody's, yet would look like somebody's.
        let key = self.home.given_key()?;
        let (prover, on_proof) = (Prover::new(engine.clone()), proof_observer(observer));
        for (project, plan) in plans {
            observer(Event::Proving(&plan));
            let folder = self.artifacts.proof_folder(plan.id());
            let unsigned = match prover.run(plan, &on_proof).await {
                Err(fixseal_orchestrator::Error::NoTests { has_none: true, .. }) if !command_was_named => {
                    self.note_no_tests(&project);
                    continue;
                }
                unsigned => unsigned?,
            };
            let proof = match &key {
                Some(key) => unsigned.seal(key, &Destination::Folder(&folder))?,
                None => unsigned.seal_with_ephemeral_key(&Destination::Folder(&folder))?,
            };
            self.outcome.proofs.push(ProjectProof { project, proof });
        }
        if key.is_none() && !self.outcome.proofs.is_empty() {
            self.outcome.notes.push("FIXSEAL_SIGNING_KEY is not set, so an ephemeral key has signed.".to_owned());
        }
        Ok(self.outcome.proofs.iter().flat_map(|it| it.proof.record.images.clone()).collect())
    }

    /// A cache only saves time, so its faults fail no pull request.
    fn note_cache_fault(&mut self, verb: &str, error: &Error) {
        self.outcome.notes.push(format!("The cache of images could not be {verb}: {error}."));
    }
}

fn proof_observer(observer: &Observer) -> fixseal_orchestrator::Observer {
    let observer = observer.clone();
    Arc::new(move |event| observer(Event::Proof(event)))
}
