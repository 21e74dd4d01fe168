//! Makes the runs that the evidence calls for, as many at once as the engine can take.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fixseal_project::Tree;
use fixseal_proof::{Digest, Ending, Evidence, ImageRecord, Observation, Record, Run, Slot, Stage, Trees, judge};
use fixseal_runners::{DownloadSecrets, Environment, RunOutput, RunRequest, UNREADABLE_REPORT};
use fixseal_sandbox::{Engine, Log, Progress};
use futures_util::future::join_all;
use tokio::sync::Semaphore;

use crate::{Error, Plan, Result, Unsigned, random};

/// Much of a container's life is waiting, so two share a core.
const RUNS_PER_CPU: u64 = 2;
const MAX_RUNS_AT_ONCE: u64 = 8;
const MEMORY_PER_RUN: u64 = 2 << 30;
const LOG_LINES_IN_ERROR: usize = 20;

pub enum Event<'a> {
    /// A line about an image that is being pulled or built.
    Preparing(&'a str),
    Started(Slot),
    Ended(Slot, &'a Observation),
}

pub type Observer = Arc<dyn Fn(Event<'_>) + Send + Sync>;

/// Clones share one limit on the number of runs at once.
#[derive(Clone)]
pub struct Prover {
    engine: Engine,
    places: Arc<Semaphore>,
    secrets: Arc<DownloadSecrets>,
}

impl Prover {
    pub fn new(engine: Engine) -> Self {
        let info = engine.info();
        let places = (info.cpus * RUNS_PER_CPU).min(info.memory / MEMORY_PER_RUN).clamp(2, MAX_RUNS_AT_ONCE);
        Self { engine, places: Arc::new(Semaphore::new(places as usize)), secrets: Arc::default() }
    }

    pub fn with_download_secrets(self, secrets: DownloadSecrets) -> Self {
        Self { secrets: secrets.into(), ..self }
    }

    pub async fn run(&self, plan: Plan, observer: &Observer) -> Result<Unsigned> {
        let nonce = hex::encode(random::bytes::<8>());
        let mut session = Session { prover: self, plan: &plan, observer, nonce, environments: BTreeMap::new() };
        let mut evidence = plan.evidence.clone();
        let mut files = plan.patches.clone();
        // Left-overs of a killed process cost only disk, so a failed sweep does not stop a proof.
        let (_, collected) = tokio::join!(self.engine.sweep(), session.collect(&mut evidence, &mut files));
        collected?;
        require_tests(&evidence, &files)?;

        let images = session.environments.values().flat_map(Environment::images);
        let images: BTreeSet<_> =
            images.map(|image| ImageRecord { name: image.name, id: image.id, platform: image.platform }).collect();
        let split = &plan.reading.split;
        let record = Record {
            id: plan.id.clone(),
            created_at: plan.created_at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
            fixseal_version: env!("CARGO_PKG_VERSION").to_owned(),
            judgement: judge(&evidence, &plan.policy),
            trees: Trees { base: split.base.digest(), before: split.before.digest(), after: split.after.digest() },
            setup: serde_json::to_value(&plan.setup).expect("a setup is plain data"),
            images: images.into_iter().collect(),
            policy: plan.policy,
            base_commit: plan.base_commit,
            left_out: plan.left_out,
            findings: plan.findings,
            refusal: plan.refusal,
            service: None,
            test_paths: plan.test_paths,
            ephemeral_key: false,
            files: BTreeMap::new(),
            evidence,
        };
        Ok(Unsigned { record, files })
    }
}

/// The state of one proof while it runs.
struct Session<'a> {
    prover: &'a Prover,
    plan: &'a Plan,
    observer: &'a Observer,
    nonce: String,
    environments: BTreeMap<Digest, Environment>,
}

impl Session<'_> {
    async fn collect(&mut self, evidence: &mut Evidence, files: &mut BTreeMap<String, Vec<u8>>) -> Result<()> {
        loop {
            let slots = evidence.missing_runs();
            if slots.is_empty() || evidence.has_fault() {
                return Ok(());
            }
            let mut stages = BTreeMap::new();
            for stage in slots.iter().map(|slot| slot.stage).collect::<BTreeSet<_>>() {
                stages.insert(stage, (self.plan.reading.tree(stage), self.environment(stage).await?));
            }
            let runs = slots.iter().map(|&slot| {
                let (tree, environment) = &stages[&slot.stage];
                self.run(slot, tree, environment)
            });
            for (run, log) in join_all(runs).await {
                files.insert(run.slot.log_file(), log);
                evidence.runs.push(run);
            }
            evidence.runs.sort_by_key(|run| run.slot);
            evidence.tests = self.plan.reading.test_facts(&evidence.runs);
        }
    }

    /// Derived trees borrow the image of the side that they vary, so a proof builds two images at the most,
    /// and a third only for a held-out patch or a harness with other dependencies.
    async fn environment(&mut self, stage: Stage) -> Result<Environment> {
        let Plan { reading, setup, evidence, .. } = self.plan;
        let tree = reading.tree(match stage {
            Stage::Base if !evidence.change.harness_files.is_empty() => Stage::Base,
            Stage::Before | Stage::Base | Stage::CommentsOnly => Stage::Before,
            Stage::Holdout => Stage::Holdout,
            Stage::After
            | Stage::OriginalTests
            | Stage::OriginalHarness
            | Stage::RemovedAsComments
            | Stage::RunnerHidden => Stage::After,
        });
        let key = setup.image_key(&tree)?;
        if let Some(environment) = self.environments.get(&key) {
            return Ok(environment.clone());
        }
        let observer = self.observer.clone();
        let progress: Progress = Arc::new(move |line| observer(Event::Preparing(line)));
        let environment = setup.prepare_with(&self.prover.engine, &tree, &self.prover.secrets, &progress).await?;
        self.environments.insert(key, environment.clone());
        Ok(environment)
    }

    async fn run(&self, slot: Slot, tree: &Tree, environment: &Environment) -> (Run, Vec<u8>) {
        let _place = self.prover.places.acquire().await.expect("the semaphore is never closed");
        (self.observer)(Event::Started(slot));
        let request = RunRequest {
            tree: tree.clone(),
            command: self.plan.evidence.commands.of(slot.scope).to_owned(),
            nonce: self.nonce.clone(),
            mtime: self.plan.created_at.as_second().unsigned_abs(),
            hide_runner: slot.stage == Stage::RunnerHidden,
        };
        let RunOutput { observation, log } = environment.run(&self.prover.engine, request).await;
        (self.observer)(Event::Ended(slot, &observation));
        (Run { slot, tree: tree.digest(), image: environment.images().swap_remove(0).id, observation }, log)
    }
}

/// A command that finds no test anywhere is bad input, unless the patch or the sandbox is to blame.
fn require_tests(evidence: &Evidence, files: &BTreeMap<String, Vec<u8>>) -> Result<()> {
    for first in evidence.runs.iter().filter(|run| run.slot.stage == Stage::After && run.slot.attempt == 1) {
        let shows_something = |run: &Run| {
            matches!(run.observation.ending, Ending::Fault { .. })
                || (run.slot.scope == first.slot.scope && !run.observation.tests.is_empty())
        };
        if evidence.runs.iter().any(shows_something) {
            continue;
        }
        let observation = &first.observation;
        let advice = if !observation.load_errors.is_empty() {
            "the tests do not load, so see whether they need a dependency or a `build` step in fixseal.toml"
        } else if observation.runners.is_empty() {
            "fixseal reads known test runners, TAP and JUnit reports, and never exit codes alone"
        } else {
            "check the files and filters that it names"
        };
        let went_well =
            |run: &Run| run.observation.complete() && run.observation.ending == Ending::Finished { exit_code: 0 };
        let mut log = Log::default();
        log.push(&files[&first.slot.log_file()]);
        let unlogged = observation.load_errors.first().filter(|it| it.message.starts_with(UNREADABLE_REPORT));
        let advice = unlogged.map_or(advice, |problem| &problem.message).to_owned();
        return Err(Error::NoTests {
            command: evidence.commands.of(first.slot.scope).to_owned(),
            ending: observation.ending.to_string(),
            advice,
            has_none: evidence.change.test_files.is_empty() && evidence.runs.iter().all(went_well),
            log: log.quoted_tail(LOG_LINES_IN_ERROR),
        });
    }
    Ok(())
}
