//! Lists of jobs and proofs, and their totals.

use fixseal_client::api::{Job, JobList, JobState, ProofList, ProofSummary};
use fixseal_proof::Verdict;
use rusqlite::{Row, named_params};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{REFUSED, Store, variant};
use crate::{Failure, Result};

const DEFAULT_LIMIT: u32 = 50;
const MAX_LIMIT: u32 = 500;
/// An empty value, as a form sends it, matches all.
const MATCHES: &str = "(:project = '' or project = :project) \
    and (:commit = '' or substr(commit_id, 1, length(:commit)) = lower(:commit)) \
    and (:submitter = '' or tokens.name = :submitter)";

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub(crate) struct Filter {
    pub(crate) project: String,
    /// A commit's id, or the start of it.
    pub(crate) commit: String,
    /// The name of a token.
    pub(crate) submitter: String,
    /// The `next` of the page before.
    pub(crate) before: String,
    #[param(minimum = 1, maximum = 500, default = 50)]
    pub(crate) limit: Option<u32>,
}

/// Of every job that the database holds.
pub(crate) struct Totals {
    pub(crate) jobs_by_state: Vec<(String, u32)>,
    pub(crate) proofs_by_verdict: Vec<(String, u32)>,
    /// Of the jobs that are done: from submission to the last start, and from there to the end.
    pub(crate) seconds: (f64, f64),
}

impl Filter {
    fn limit(&self) -> Result<u32> {
        let limit = Some(self.limit.unwrap_or(DEFAULT_LIMIT)).filter(|limit| (1..=MAX_LIMIT).contains(limit));
        limit.ok_or_else(|| Failure::new("usage", format!("`limit` must be from 1 to {MAX_LIMIT}")))
    }
}

impl Store {
    pub(crate) fn jobs(&self, filter: &Filter, state: Option<JobState>) -> Result<JobList> {
        let (Filter { project, commit, submitter, before, .. }, limit) = (filter, filter.limit()?);
        let condition = format!(
            "{MATCHES} and (:state is null or state = :state) \
             and (:before = '' or number < (select number from jobs where id = :before)) \
             order by number desc limit :limit + 1"
        );
        let values = named_params! {
            ":project": project, ":commit": commit, ":submitter": submitter, ":before": before, ":limit": limit,
            ":state": state.map(JobState::name),
        };
        let mut jobs = self.jobs_where(&condition, values)?;
        let next = cut(&mut jobs, limit).map(|last| last.id.clone());
        Ok(JobList { jobs, next })
    }

    /// Leaves out those that have expired.
    pub(crate) fn proofs(&self, filter: &Filter) -> Result<ProofList> {
        let (Filter { project, commit, submitter, before, .. }, limit) = (filter, filter.limit()?);
        let sql = format!(
            "select proofs.*, project, commit_id, tokens.name as submitter \
             from proofs join jobs on jobs.id = proofs.job join tokens on tokens.id = jobs.token \
             where not expired and {MATCHES} \
             and (:before = '' or proofs.number < (select number from proofs where id = :before)) \
             order by proofs.number desc limit :limit + 1"
        );
        let values = named_params! {
            ":project": project, ":commit": commit, ":submitter": submitter, ":before": before, ":limit": limit,
        };
        let mut proofs = self.with(|db| db.prepare_cached(&sql)?.query_map(values, summary)?.collect())?;
        let next = cut(&mut proofs, limit).map(|last: &ProofSummary| last.proof_id.clone());
        Ok(ProofList { proofs, next })
    }

    /// The job that made this proof, or that was submitted to make it.
    pub(crate) fn job_of_proof(&self, id: &str) -> Result<Job> {
        let condition = "jobs.id = (select job from proofs where id = ?1) or (jobs.id = ?1 and kind = 'prove')";
        let unknown = || Failure::new("unknown_proof", "there is no proof with this id");
        self.jobs_where(condition, [id])?.pop().ok_or_else(unknown)
    }

    pub(crate) fn totals(&self) -> Result<Totals> {
        self.with(|db| {
            let counts = |sql| db.prepare(sql)?.query_map((), |row| row.try_into())?.collect::<Result<_, _>>();
            let seconds = "select total(unixepoch(started_at) - unixepoch(created_at)), \
                           total(unixepoch(finished_at) - unixepoch(started_at)) from jobs where state = 'done'";
            Ok(Totals {
                jobs_by_state: counts("select state, count(*) from jobs group by state")?,
                proofs_by_verdict: counts("select verdict, count(*) from proofs group by verdict")?,
                seconds: db.query_row(seconds, (), |row| row.try_into())?,
            })
        })
    }
}

/// Drops the row that was read past the limit, and gives the last one if there was such a row.
fn cut<T>(rows: &mut Vec<T>, limit: u32) -> Option<&T> {
    let has_more = rows.len() > limit as usize;
    rows.truncate(limit as usize);
    rows.last().filter(|_| has_more)
}

fn summary(row: &Row) -> rusqlite::Result<ProofSummary> {
    let refused = row.get::<_, String>("verdict")? == REFUSED;
    Ok(ProofSummary {
        proof_id: row.get("id")?,
        job: row.get("job")?,
        verdict: if refused { Verdict::Proven } else { variant(row, "verdict")? },
        refused,
        reason: row.get("reason")?,
        project: row.get("project")?,
        commit: row.get("commit_id")?,
        submitter: row.get("submitter")?,
        created_at: row.get("created_at")?,
    })
}
