//! The lists of jobs and of proofs.

use askama::Template;
use axum::extract::{Query, State};
use axum::response::Response;
use fixseal_client::api::{Job, JobState, ProofSummary};
use fixseal_job::Kind;
use serde::Deserialize;

use super::frame::Area;
use super::session::Session;
use super::text::{self, Badge, Source, clip, link};
use crate::Failure;
use crate::http::{Reply, Shared};
use crate::store::Filter;

const MAX_HEADLINE_CHARS: usize = 200;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ByState {
    state: String,
}

#[derive(Template)]
#[template(path = "list.html")]
struct List<'a> {
    /// `jobs` or `proofs`.
    things: &'static str,
    origin: &'a str,
    filter: Filter,
    /// `None` where the list has no such filter, and empty for all states.
    state: Option<String>,
    rows: Vec<Row>,
    next: Option<String>,
}

struct Row {
    id: String,
    badge: Badge,
    headline: String,
    page: String,
    /// What to call the link to its job.
    kind: &'static str,
    job: String,
    source: Source,
    created_at: String,
}

pub(super) async fn jobs(
    State(service): Shared,
    session: Session,
    Query(filter): Query<Filter>,
    Query(ByState { state }): Query<ByState>,
) -> Reply<Response> {
    let (filter, wanted) = (trimmed(filter), JobState::ALL.into_iter().find(|known| known.name() == state));
    if wanted.is_none() && !state.is_empty() {
        return Err(Failure::new("usage", "a job has no such state").into());
    }
    let found = service.store.jobs(&filter, wanted)?;
    let rows = found.jobs.into_iter().map(Row::of_job).collect();
    let list = List { things: "jobs", origin: &session.origin, filter, state: Some(state), rows, next: found.next };
    Ok(session.page(Area::Jobs, "Jobs", &list))
}

pub(super) async fn proofs(State(service): Shared, session: Session, Query(filter): Query<Filter>) -> Reply<Response> {
    let filter = trimmed(filter);
    let found = service.store.proofs(&filter)?;
    let rows = found.proofs.into_iter().map(Row::of_proof).collect();
    let list = List { things: "proofs", origin: &session.origin, filter, state: None, rows, next: found.next };
    Ok(session.page(Area::Proofs, "Proofs", &list))
}

/// Pasting brings spaces, which only a project's name can have.
fn trimmed(filter: Filter) -> Filter {
    Filter { commit: filter.commit.trim().to_owned(), submitter: filter.submitter.trim().to_owned(), ..filter }
}

impl List<'_> {
    fn is_filtered(&self) -> bool {
        self.fields().iter().any(|(_, value)| !value.is_empty())
    }

    fn is_chosen(&self, state: &str) -> bool {
        self.state.as_deref() == Some(state)
    }

    /// The same list, from after this id.
    fn after(&self, id: &str) -> String {
        let limit = self.filter.limit.map(|limit| limit.to_string()).unwrap_or_default();
        link(&format!("/{}", self.things), &[&self.fields()[..], &[("limit", limit.as_str()), ("before", id)]].concat())
    }

    fn fields(&self) -> [(&str, &str); 4] {
        let Filter { project, commit, submitter, .. } = &self.filter;
        let state = self.state.as_deref().unwrap_or_default();
        [("project", project), ("commit", commit), ("submitter", submitter), ("state", state)]
    }
}

impl Row {
    fn of_job(job: Job) -> Self {
        let headline = match (&job.summary, &job.error) {
            (Some(summary), _) => summary.clone(),
            (None, Some(error)) => text::sentence(error.message.lines().next().unwrap_or_default()),
            (None, None) => super::job::standing(&job),
        };
        Self {
            badge: Badge::of_job(&job),
            headline: clip(&headline, MAX_HEADLINE_CHARS),
            page: text::result_page(&job).unwrap_or_else(|| format!("/jobs/{}", job.id)),
            kind: if job.kind == Kind::Audit { "audit job" } else { "proof job" },
            source: Source::of(&job, "/jobs"),
            id: job.id.clone(),
            job: job.id,
            created_at: job.created_at,
        }
    }

    fn of_proof(proof: ProofSummary) -> Self {
        Self {
            badge: if proof.refused { Badge::refused() } else { Badge::of_verdict(proof.verdict) },
            headline: clip(&proof.reason, MAX_HEADLINE_CHARS),
            page: format!("/proofs/{}", proof.proof_id),
            kind: if proof.job == proof.proof_id { "proof job" } else { "audit job" },
            source: Source {
                list: "/proofs",
                project: proof.project,
                commit: proof.commit,
                submitter: proof.submitter,
            },
            id: proof.proof_id,
            job: proof.job,
            created_at: proof.created_at,
        }
    }
}
