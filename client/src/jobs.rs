//! Sends a proof or an audit to the server, and brings its proofs home.

use std::io::{Seek, Write};
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use fixseal_audit::{Courier, Delivery, Errand};
use fixseal_job::{Kind, Part, Request};
use fixseal_orchestrator::{Destination, Options, Parcel, Plan, Received, StoredProof, Submission};
use fixseal_project::{Project, Tree, UserSettings, random_hex};
use reqwest::Method;

use crate::api::{Job, Role};
use crate::line::{Setback, patiently};
use crate::upload::{SPOOLING, Spooled, archive, form, spooled};
use crate::{Failure, Progress, Result, Server};

const TIME_TO_CANCEL: Duration = Duration::from_secs(5);
/// For an upload or a download, of up to a gigabyte.
const TIME_TO_TRANSFER: Duration = Duration::from_secs(60 * 60);

pub type Observer = Arc<dyn Fn(Progress) + Send + Sync>;

/// What the server lists a job under.
#[derive(Debug, Clone, Default)]
pub struct Labels {
    pub project: Option<String>,
    pub commit: Option<String>,
}

impl Labels {
    /// The folder's name, and the commit that is checked out.
    pub fn of(project: &Project) -> Self {
        let name = project.root().file_name().map(|name| name.to_string_lossy());
        let name: Option<String> =
            name.map(|name| name.chars().filter(|it| !it.is_control()).take(Request::MAX_PROJECT_CHARS).collect());
        Self { project: name.filter(|name| !name.is_empty()), commit: project.head_commit() }
    }

    fn request(self, kind: Kind, base_commit: Option<String>) -> Request {
        Request { kind, project: self.project, commit: self.commit, base_commit, ..Request::default() }
    }
}

impl Server {
    /// Refuses a proof that the server's key did not sign, or that is about other trees than these.
    pub async fn prove(
        &self,
        submission: Submission,
        options: Options,
        labels: Labels,
        destination: &Destination<'_>,
        observer: &Observer,
    ) -> Result<StoredProof> {
        // Bad input is refused without an upload, or a wait in the queue.
        Plan::new(submission.clone(), options.clone(), &UserSettings::default())?;
        destination.check()?;
        let after = submission.after().digest();
        let Parcel { base, tests, fix, holdout, base_commit, mut left_out } = submission.into_parcel()?;
        left_out.retain(|path| Request::may_leave_out(path));
        let request = Request { left_out, options: options.into(), ..labels.request(Kind::Prove, base_commit) };
        let mut files = vec![(Part::Tree, archive(&base)?)];
        for (part, patch) in [(Part::Patch, Some(fix)), (Part::TestPatch, tests), (Part::Holdout, holdout)] {
            files.extend(
                patch.map(|patch| spooled(|file| file.write_all(patch.bytes()))).transpose()?.map(|it| (part, it)),
            );
        }
        let job = self.run(&request, &files, observer).await?;
        let proof = self.fetch_proof(&job.id, &base, observer).await?;
        if proof.record.trees.after != after {
            return Err(about_other_files());
        }
        Ok(proof.store(destination)?)
    }

    /// For [`Rig::on_server`](fixseal_audit::Rig::on_server).
    pub fn courier(&self, labels: Labels, observer: Observer) -> Arc<dyn Courier> {
        Arc::new(ServerCourier { server: self.clone(), labels, observer })
    }

    /// For Ctrl-C: cancels the jobs that were submitted through this connection and have not ended.
    pub async fn cancel_own_jobs(&self) -> Result<()> {
        let ids = std::mem::take(&mut *self.open_jobs.lock().unwrap_or_else(PoisonError::into_inner));
        for id in ids {
            let request = self.line.request(Method::POST, &["jobs", &id, "cancel"]).timeout(TIME_TO_CANCEL);
            match self.line.once::<Job>(request).await {
                Err(failure) if failure.code != "job_ended" => return Err(failure),
                _ => {}
            }
        }
        Ok(())
    }

    async fn run(&self, request: &Request, files: &[(Part, Spooled)], observer: &Observer) -> Result<Job> {
        self.about.token.require(Role::Submit)?;
        request.check()?;
        let limit = self.about.max_upload_bytes;
        if let Some((_, tree)) = files.iter().find(|(part, file)| *part == Part::Tree && file.size > limit) {
            let (size, limit) = (tree.size.div_ceil(1 << 20), limit >> 20);
            let message = format!("the project takes {size} MiB as an archive, and the server accepts {limit} MiB");
            return Err(Failure::new("upload_too_large", message));
        }
        // With it, a try whose answer was lost cannot make a second job.
        let key = random_hex::<16>();
        let submit = || async {
            let post = self.line.request(Method::POST, &["jobs"]).header("Idempotency-Key", &key);
            self.line.json::<Job>(post.multipart(form(request, files)?).timeout(TIME_TO_TRANSFER)).await
        };
        let job = patiently(submit, observer).await?;
        let (id, open_jobs) = (job.id.clone(), || self.open_jobs.lock().unwrap_or_else(PoisonError::into_inner));
        open_jobs().insert(id.clone());
        let outcome = self.follow(job, observer).await;
        open_jobs().remove(&id);
        outcome
    }

    async fn fetch_proof(&self, id: &str, base: &Tree, observer: &Observer) -> Result<Received> {
        let proof = Received::unpack(&self.download(&["proofs", id, "archive"], observer).await?, id, self.key())?;
        if proof.record.id == id && proof.record.trees.base == base.digest() {
            Ok(proof)
        } else {
            Err(about_other_files())
        }
    }

    async fn download(&self, path: &[&str], observer: &Observer) -> Result<Tree> {
        let fetch = || async {
            let mut response = self.line.send(self.line.request(Method::GET, path).timeout(TIME_TO_TRANSFER)).await?;
            let mut file = tempfile::tempfile().map_err(Failure::io(SPOOLING))?;
            while let Some(chunk) = response.chunk().await.map_err(|error| self.line.unreachable(&error))? {
                file.write_all(&chunk).map_err(Failure::io(SPOOLING))?;
            }
            file.rewind().map_err(Failure::io(SPOOLING))?;
            Ok::<_, Setback>(file)
        };
        Ok(Tree::from_archive(patiently(fetch, observer).await?)?)
    }
}

struct ServerCourier {
    server: Server,
    labels: Labels,
    observer: Observer,
}

impl ServerCourier {
    async fn deliver(&self, Errand { tree, base_commit, records }: Errand, project: &Project) -> Result<Tree> {
        let Self { server, labels, observer } = self;
        let files = [(Part::Tree, archive(&tree)?), (Part::Records, archive(&records)?)];
        let job = server.run(&labels.clone().request(Kind::Audit, base_commit), &files, observer).await?;
        for id in &job.proofs {
            server.fetch_proof(id, &tree, observer).await?.store(&Destination::Project(project))?;
        }
        server.download(&["jobs", &job.id, "records"], observer).await
    }
}

impl Courier for ServerCourier {
    fn carry<'a>(&'a self, errand: Errand, project: &'a Project) -> Delivery<'a> {
        let as_audit_error = |Failure { code, message }| fixseal_audit::Error::Server { code, message };
        Box::pin(async move { self.deliver(errand, project).await.map_err(as_audit_error) })
    }
}

fn about_other_files() -> Failure {
    Failure::new("invalid_proof", "the server answered with a proof about other files than were sent")
}
