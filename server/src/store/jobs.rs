//! A job's row. Each change names the states that it may start from, so that a job ends exactly once.

use std::io;

use fixseal_client::api::{Job, JobState};
use fixseal_job::Request;
use fixseal_proof::{Record, Verdict};
use rusqlite::{OptionalExtension, Params, Row, TransactionBehavior};

use super::{Caller, REFUSED, Store, variant};
use crate::{Failure, Result, now};

const JOBS: &str = "select jobs.*, tokens.name as submitter, \
    (select group_concat(id, ' ' order by number) from proofs where job = jobs.id) as proofs \
    from jobs join tokens on tokens.id = jobs.token";
const IS_OPEN: &str = "state in ('queued', 'running')";

pub(crate) struct NewJob<'a> {
    pub(crate) id: &'a str,
    pub(crate) request: &'a Request,
    pub(crate) caller: &'a Caller,
    pub(crate) idempotency_key: Option<&'a str>,
}

pub(crate) struct Conclusion {
    pub(crate) worker: String,
    pub(crate) proofs: Vec<Record>,
    pub(crate) verdict: Option<Verdict>,
    pub(crate) passed: bool,
    pub(crate) summary: String,
}

impl Store {
    /// False if the caller has used the idempotency key.
    pub(crate) fn add_job(&self, NewJob { id, request, caller, idempotency_key }: &NewJob) -> Result<bool> {
        self.changes(
            "insert into jobs (id, token, idempotency_key, kind, project, commit_id, created_at) \
             values (?, ?, ?, ?, ?, ?, ?) on conflict (token, idempotency_key) do nothing",
            (id, caller.id, idempotency_key, request.kind.name(), &request.project, &request.commit, now()),
        )
    }

    pub(crate) fn job(&self, id: &str) -> Result<Job> {
        let unknown = || Failure::new("unknown_job", "there is no job with this id");
        self.jobs_where("jobs.id = ?", [id])?.pop().ok_or_else(unknown)
    }

    pub(crate) fn job_with_key(&self, caller: &Caller, idempotency_key: &str) -> Result<Option<Job>> {
        Ok(self.jobs_where("token = ? and idempotency_key = ?", (caller.id, idempotency_key))?.pop())
    }

    /// The oldest first.
    pub(crate) fn open_jobs(&self) -> Result<Vec<Job>> {
        self.jobs_where(&format!("{IS_OPEN} order by number"), ())
    }

    pub(crate) fn queue_length(&self) -> Result<usize> {
        let sql = "select count(*) from jobs where state = 'queued'";
        self.with(|db| db.prepare_cached(sql)?.query_row((), |row| row.get::<_, u32>(0))).map(|count| count as usize)
    }

    /// Starts the job that has waited longest.
    pub(crate) fn start_next(&self, worker: &str) -> Result<Option<String>> {
        let sql = "update jobs set state = 'running', worker = ?, started_at = ?, attempts = attempts + 1 \
                   where number = (select min(number) from jobs where state = 'queued') returning id";
        self.with(|db| db.prepare_cached(sql)?.query_row((worker, now()), |row| row.get(0)).optional())
    }

    /// For a job that a worker has taken.
    pub(crate) fn start(&self, id: &str, worker: &str) -> Result<bool> {
        let sql = "update jobs set state = 'running', worker = ?, started_at = ?, attempts = attempts + 1 \
                   where id = ? and state = 'queued'";
        self.changes(sql, (worker, now(), id))
    }

    pub(crate) fn requeue(&self, id: &str) -> Result<bool> {
        self.changes("update jobs set state = 'queued', started_at = null where id = ? and state = 'running'", [id])
    }

    /// As `failed` with a failure, and as `cancelled` without. False if it had ended.
    pub(crate) fn abandon(&self, id: &str, failure: Option<&Failure>) -> Result<bool> {
        let state = if failure.is_some() { JobState::Failed } else { JobState::Cancelled };
        self.changes(
            &format!("update jobs set state = ?, finished_at = ?, error_code = ?, error_message = ? where id = ? and {IS_OPEN}"),
            (state.name(), now(), failure.map(|it| &it.code), failure.map(|it| &it.message), id),
        )
    }

    /// Calls `place_files` only if the job is still open, and marks it done only if that succeeds.
    pub(crate) fn conclude(
        &self,
        id: &str,
        Conclusion { worker, proofs, verdict, passed, summary }: &Conclusion,
        place_files: impl FnOnce() -> io::Result<()>,
    ) -> Result<bool> {
        self.with(|db| {
            let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let sql = format!(
                "update jobs set state = 'done', finished_at = ?, worker = ?, verdict = ?, passed = ?, summary = ? \
                 where id = ? and {IS_OPEN}"
            );
            if change.execute(&sql, (now(), worker, verdict.map(|it| it.to_string()), passed, summary, id))? == 0 {
                return Ok(Ok(false));
            }
            for Record { id: proof_id, judgement, refusal, .. } in proofs {
                let verdict = refusal.as_ref().map_or(judgement.verdict.to_string(), |_| REFUSED.to_owned());
                let reason = refusal.as_ref().unwrap_or(&judgement.reason);
                let sql = "insert into proofs (id, job, verdict, reason, created_at) values (?, ?, ?, ?, ?) \
                           on conflict do nothing";
                let is_a_jobs =
                    proof_id != id && change.prepare("select 1 from jobs where id = ?")?.exists([proof_id])?;
                if is_a_jobs || change.execute(sql, (proof_id, id, verdict, reason, now()))? == 0 {
                    return Ok(Err(Failure::new("invalid_result", "a proof of the result has the id of another")));
                }
            }
            match place_files() {
                Ok(()) => change.commit().map(|()| Ok(true)),
                Err(error) => Ok(Err(Failure::io("store the job's result")(error))),
            }
        })?
    }

    /// Marks the jobs that ended before this time, and forgets their progress.
    pub(crate) fn expire(&self, before: &str) -> Result<Vec<String>> {
        self.with(|db| {
            let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            change.execute(
                "delete from events where job in (select id from jobs where not expired and finished_at < ?)",
                [before],
            )?;
            let sql = "update jobs set expired = true where not expired and finished_at < ? returning id";
            let ids = change.prepare(sql)?.query_map([before], |row| row.get(0))?.collect::<Result<_, _>>()?;
            change.commit().map(|()| ids)
        })
    }

    pub(super) fn jobs_where(&self, condition: &str, values: impl Params) -> Result<Vec<Job>> {
        self.with(|db| db.prepare_cached(&format!("{JOBS} where {condition}"))?.query_map(values, job)?.collect())
    }

    fn changes(&self, sql: &str, values: impl Params) -> Result<bool> {
        self.with(|db| Ok(db.prepare_cached(sql)?.execute(values)? > 0))
    }
}

fn job(row: &Row) -> rusqlite::Result<Job> {
    let text = |column| row.get::<_, Option<String>>(column);
    Ok(Job {
        id: row.get("id")?,
        kind: variant(row, "kind")?,
        state: variant(row, "state")?,
        project: text("project")?,
        commit: text("commit_id")?,
        submitter: row.get("submitter")?,
        worker: text("worker")?,
        attempts: row.get("attempts")?,
        created_at: row.get("created_at")?,
        started_at: text("started_at")?,
        finished_at: text("finished_at")?,
        proofs: text("proofs")?.unwrap_or_default().split_whitespace().map(str::to_owned).collect(),
        verdict: variant(row, "verdict")?,
        passed: row.get("passed")?,
        summary: text("summary")?,
        error: text("error_code")?.zip(text("error_message")?).map(|(code, message)| Failure { code, message }),
        expired: row.get("expired")?,
    })
}
