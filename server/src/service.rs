//! A job's life, from its upload to its end.

use std::path::Path;
use std::sync::Arc;

use fixseal_client::api::{Job, Role};
use fixseal_job::{Input, Progress, Request};
use fixseal_project::{Home, random_hex};
use fixseal_vault::Vault;
use tempfile::TempDir;
use tokio::sync::{Semaphore, broadcast};
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use crate::artifacts::{self, Artifacts, discard};
use crate::http::Refusals;
use crate::mcp::Bridges;
use crate::seal::Sealing;
use crate::store::{Caller, NewJob, Store};
use crate::{Failure, Result, Settings, log};

/// A job that was cut off this often may be what cuts the server off.
const MAX_ATTEMPTS: u32 = 5;
/// Bounds the memory that archives take while they are read.
const ARCHIVES_AT_ONCE: usize = 2;
const CHANGES_KEPT: usize = 256;

pub(crate) struct Service {
    pub(crate) settings: Settings,
    pub(crate) home: Home,
    pub(crate) store: Store,
    pub(crate) artifacts: Artifacts,
    pub(crate) vault: Vault,
    pub(crate) refusals: Refusals,
    pub(crate) bridges: Bridges,
    pub(crate) stopping: CancellationToken,
    /// One for each place in the queue. An upload holds one until its job has a row.
    uploads: Semaphore,
    archives: Semaphore,
    /// The ids of jobs that have changed or made progress.
    changes: broadcast::Sender<Arc<str>>,
}

/// Subscribe, then look, then wait: no change falls in between.
pub(crate) struct Changes(broadcast::Receiver<Arc<str>>);

impl Changes {
    /// Of this job, or of any. It may also return for no reason.
    pub(crate) async fn next(&mut self, job: Option<&str>) {
        while self.0.recv().await.is_ok_and(|changed| job.is_some_and(|job| job != &*changed)) {}
    }
}

impl Service {
    pub(crate) fn new(settings: Settings, home: Home, store: Store, artifacts: Artifacts, vault: Vault) -> Self {
        Self {
            uploads: Semaphore::new(settings.queue),
            archives: Semaphore::new(ARCHIVES_AT_ONCE),
            changes: broadcast::Sender::new(CHANGES_KEPT),
            refusals: Refusals::default(),
            bridges: Bridges::new(),
            stopping: CancellationToken::new(),
            settings,
            home,
            store,
            artifacts,
            vault,
        }
    }

    pub(crate) fn changes(&self) -> Changes {
        Changes(self.changes.subscribe())
    }

    /// A place in the queue, for as long as the upload lasts.
    pub(crate) fn reserve(&self) -> Result<impl Drop + Send + '_> {
        let place = self.uploads.try_acquire().ok();
        let waiting = self.store.queue_length()?;
        let full =
            || Failure::new("queue_full", format!("the server's queue is full, with {} jobs", self.settings.queue));
        place.filter(|_| waiting <= self.uploads.available_permits()).ok_or_else(full)
    }

    /// `upload` is a scratch folder with the parts. The job is on the disk when this returns.
    pub(crate) async fn accept(
        &self,
        upload: TempDir,
        request: Request,
        caller: &Caller,
        idempotency_key: Option<&str>,
    ) -> Result<Job> {
        let id = format!("{}-{}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"), random_hex::<5>());
        let folder = self.artifacts.input(&id);
        self.with_archive(|| {
            Input::accept(upload.path(), id.clone(), request.clone())?;
            let stored = artifacts::sync(upload.path()).and_then(|()| artifacts::place(upload, &folder));
            stored.map_err(Failure::io("store the upload"))
        })
        .await?;
        let added = self.store.add_job(&NewJob { id: &id, request: &request, caller, idempotency_key });
        if added != Ok(true) {
            discard(&folder);
        }
        if !added? && let Some(earlier) = self.store.job_with_key(caller, idempotency_key.unwrap_or_default())? {
            return Ok(earlier);
        }
        self.changed(&id);
        self.store.job(&id)
    }

    pub(crate) fn input(&self, id: &str) -> Result<Input> {
        Input::open(&self.artifacts.input(id))
    }

    pub(crate) fn tell(&self, id: &str, progress: &Progress) {
        if let Err(failure) = self.store.add_event(id, progress) {
            log(format!("job {id}: {failure}"));
        }
        self.changed(id);
    }

    /// Signs the result. The first to arrive ends the job, and a later one changes nothing.
    pub(crate) async fn conclude(&self, id: &str, worker: &str, result: &Path) -> Result<()> {
        let job = self.store.job(id)?;
        if job.state.is_final() {
            return Ok(());
        }
        let (input, key, staged) = (self.input(id)?, self.home.signing_key()?, self.artifacts.scratch()?);
        let sealing = Sealing { input: &input.manifest, submitter: &job.submitter, worker, key: &key };
        let conclusion = self.with_archive(|| sealing.write(result, staged.path())).await?;
        if self.store.conclude(id, &conclusion, || artifacts::place(staged, &self.artifacts.output(id)))? {
            self.ended(id, &conclusion.verdict.map_or("done".to_owned(), |verdict| verdict.to_string()));
        }
        Ok(())
    }

    pub(crate) fn fail(&self, id: &str, failure: &Failure) -> Result<()> {
        if self.store.abandon(id, Some(failure))? {
            self.ended(id, &format!("failed: {}", failure.message.lines().next().unwrap_or_default()));
        }
        Ok(())
    }

    /// For a job that was cut off before it had a result. One with a result never runs again.
    pub(crate) fn run_again(&self, id: &str) -> Result<()> {
        if self.store.job(id)?.attempts >= MAX_ATTEMPTS {
            return self.fail(id, &Failure::new("crashed", format!("the job was cut off {MAX_ATTEMPTS} times")));
        }
        if self.store.requeue(id)? {
            self.tell(id, &Progress::step("Restarting", "the job, which was cut off"));
        }
        Ok(())
    }

    /// A submitter may cancel its own jobs, and an admin any.
    pub(crate) fn cancel(&self, id: &str, caller: &Caller) -> Result<Job> {
        caller.token.require(Role::Submit)?;
        let submitter = self.store.job(id)?.submitter;
        if submitter != caller.token.name && caller.token.role < Role::Admin {
            let message = format!("only {submitter:?}, who submitted this job, or an admin can cancel it");
            return Err(Failure::new("forbidden", message));
        }
        if !self.store.abandon(id, None)? {
            return Err(Failure::new("job_ended", "the job has ended already"));
        }
        self.ended(id, &format!("cancelled by {}", caller.token.name));
        self.store.job(id)
    }

    pub(crate) async fn until_ended(&self, id: &str) {
        let mut changes = self.changes();
        while !self.store.job(id).is_ok_and(|job| job.state.is_final()) {
            changes.next(Some(id)).await;
        }
    }

    pub(crate) fn changed(&self, id: &str) {
        // It fails only when nobody listens.
        drop(self.changes.send(id.into()));
    }

    /// For work that holds an archive's names, or a proof's files, in memory.
    pub(crate) async fn with_archive<T>(&self, work: impl FnOnce() -> T) -> T {
        let _turn = self.archives.acquire().await.expect("the semaphore is never closed");
        block_in_place(work)
    }

    /// The project's source does not outlast its job.
    fn ended(&self, id: &str, outcome: &str) {
        block_in_place(|| discard(&self.artifacts.input(id)));
        self.changed(id);
        log(format!("job {id}: {outcome}"));
    }
}
