//! A proof, checked against the server's keys each time that it is shown.

use askama::Template;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use fixseal_client::api::Job;
use fixseal_orchestrator::{Answer, Error, StoredProof};
use fixseal_proof::{Problem, Record, Requirement, Run};
use serde::Deserialize;

use super::diff::Diff;
use super::excerpt::{Excerpt, without_colours};
use super::file;
use super::frame::Area;
use super::grid::{self, Grid};
use super::session::Session;
use super::stored::{Check, Unopened, with_json};
use super::text::{self, Badge, Paging, Source, clip, link};
use crate::http::{Reply, Shared};
use crate::service::Service;

const PATCHES: [(&str, &str); 3] =
    [("fix.patch", "The fix"), ("test.patch", "The tests"), ("holdout.patch", "The held-out tests")];
const DIFF_LINES: usize = 300;
const LOG_BYTES: u64 = 3 << 10;
/// For each group of the grid.
const DECIDING_TESTS: usize = 25;
const OTHER_TESTS: usize = 8;
const TESTS_ON_A_PAGE: usize = 200;
const MAX_PROBLEMS: usize = 5;
const MAX_FILES: usize = 30;
const MAX_CHARS: usize = 2000;

/// A proof, and what its check showed.
struct Opened<'a> {
    id: &'a str,
    job: &'a Job,
    proof: &'a StoredProof,
    record: &'a Record,
    /// Why it cannot be trusted.
    doubt: Option<String>,
    check: Check<'a>,
}

#[derive(Template)]
#[template(path = "proof.html")]
struct Page<'a> {
    it: &'a Opened<'a>,
    source: Source,
    next: &'static str,
    grid: Grid,
    tests: usize,
    patches: Vec<Patch>,
    runs: Vec<RunView>,
}

#[derive(Template)]
#[template(path = "tests.html")]
struct TestsPage<'a> {
    it: &'a Opened<'a>,
    name: &'a str,
    grid: Grid,
    tests: usize,
    paging: Paging,
}

struct Patch {
    name: &'static str,
    title: &'static str,
    diff: Diff,
}

struct RunView {
    name: String,
    tally: String,
    problems: Vec<String>,
    log_name: String,
    log: Option<Excerpt>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Search {
    name: String,
    page: usize,
}

pub(super) async fn show(State(service): Shared, session: Session, Path(id): Path<String>) -> Reply<Response> {
    open(&service, &session, &id, |it| {
        let groups = grid::groups(it.record);
        let page = Page {
            it,
            source: Source::of(it.job, "/proofs"),
            next: Answer::of(it.proof).next,
            grid: Grid::new(it.record, &groups, |group, at| {
                at < if group.decides { DECIDING_TESTS } else { OTHER_TESTS }
            }),
            tests: groups.iter().map(|group| group.names.len()).sum(),
            patches: PATCHES.into_iter().filter_map(|(name, title)| Patch::of(it.proof, name, title)).collect(),
            runs: grid::runs_in_order(it.record).into_iter().map(|run| RunView::of(it.proof, run)).collect(),
        };
        session.page(Area::Proofs, &format!("{} · Proof {id}", it.badge().label), &page)
    })
    .await
}

pub(super) async fn tests(
    State(service): Shared,
    session: Session,
    Path(id): Path<String>,
    Query(Search { name, page }): Query<Search>,
) -> Reply<Response> {
    open(&service, &session, &id, |it| {
        let (mut groups, wanted) = (grid::groups(it.record), name.trim().to_lowercase());
        groups.iter_mut().for_each(|group| group.names.retain(|name| name.to_lowercase().contains(&wanted)));
        let tests = groups.iter().map(|group| group.names.len()).sum();
        let (paging, mut places) = (Paging::new(page, tests, TESTS_ON_A_PAGE), 0..);
        let grid = Grid::new(it.record, &groups, |_, _| places.next().is_some_and(|at| paging.shown.contains(&at)));
        session.page(Area::Proofs, &format!("Tests · Proof {id}"), &TestsPage { it, name: &name, grid, tests, paging })
    })
    .await
}

async fn open(
    service: &Service,
    session: &Session,
    id: &str,
    render: impl FnOnce(&Opened) -> Response,
) -> Reply<Response> {
    let job = service.store.job_of_proof(id)?;
    if text::result_page(&job).is_none() && !job.expired {
        return Ok(Redirect::to(&format!("/jobs/{}", job.id)).into_response());
    }
    let folder = service.proof_folder(&job, id)?;
    let (keys, current) = (service.home.trusted_keys()?, service.home.signing_key()?.public().id());
    let check = |has_earlier_key| Check { origin: &session.origin, id, has_earlier_key };
    let read = || {
        let proof = StoredProof::open(&folder).map_err(|error| text::sentence(&problem(error)))?;
        let other = (proof.record.id != id).then(|| "its folder holds another proof".to_owned());
        let doubt = proof.verify(&keys).err().map(problem).or(other);
        let check = check(doubt.is_none() && proof.key_id() != current);
        Ok(render(&Opened { id, job: &job, proof: &proof, record: &proof.record, doubt, check }))
    };
    let page = with_json(service, &folder.join("proof.json"), read).await;
    Ok(page.unwrap_or_else(|reason| Unopened { job: &job, reason, check: Some(check(false)) }.page(session)))
}

/// Without the server's paths.
fn problem(error: Error) -> String {
    match error {
        Error::Bundle { cause, .. } => clip(&cause.to_string(), MAX_CHARS),
        Error::AlteredFile { file, .. } => format!("its file {file} is missing, or is not the one that was signed"),
        _ => "its record is missing, or cannot be read".to_owned(),
    }
}

impl Opened<'_> {
    /// A verdict that is only claimed gets neither its name nor its colour.
    fn badge(&self) -> Badge {
        match self.doubt {
            Some(_) => Badge::new("bad", "not verified"),
            None if self.record.refusal.is_some() => Badge::refused(),
            None => Badge::of_verdict(self.record.judgement.verdict),
        }
    }

    fn requirement(&self) -> &'static str {
        match self.record.evidence.require {
            Requirement::Fix => "That the patch fixes a bug",
            Requirement::NoRegression => "Only that nothing regresses",
        }
    }

    /// Each side's title, its first files, and how many more there are.
    fn changed_files(&self) -> [(&'static str, Vec<&String>, usize); 2] {
        let change = &self.record.evidence.change;
        [("The fix changes", &change.fix_files), ("Both sides get", &change.test_files)]
            .map(|(title, all)| (title, all.iter().take(MAX_FILES).collect(), all.len().saturating_sub(MAX_FILES)))
    }

    fn base_image(&self) -> Option<&str> {
        self.record.setup["base_image"].as_str()
    }

    fn downloads(&self) -> Vec<&str> {
        let signed = self.record.files.keys().map(String::as_str).filter(|name| !name.starts_with("logs/"));
        ["proof.json", "key.pem"].into_iter().chain(signed.take(MAX_FILES)).collect()
    }
}

impl TestsPage<'_> {
    /// To be followed by a page's number.
    fn address(&self) -> String {
        let address = link(&format!("/proofs/{}/tests", self.it.id), &[("name", self.name)]);
        address + if self.name.is_empty() { "?page=" } else { "&page=" }
    }
}

impl Patch {
    /// A file that cannot be read has made the proof doubtful already.
    fn of(proof: &StoredProof, name: &'static str, title: &'static str) -> Option<Self> {
        proof.record.files.get(name)?;
        let diff = Diff::of_file(&proof.folder.join(name), DIFF_LINES).ok().filter(|diff| diff.size > 0)?;
        Some(Self { name, title, diff })
    }
}

impl RunView {
    fn of(proof: &StoredProof, Run { slot, observation, .. }: &Run) -> Self {
        let describe = |Problem { file, line, message }: &Problem| {
            let line = line.map(|line| format!(":{line}")).unwrap_or_default();
            let place = file.as_ref().map(|file| format!("{file}{line}: ")).unwrap_or_default();
            without_colours(&clip(&(place + message), MAX_CHARS))
        };
        let problems = observation.load_errors.iter().chain(&observation.failed_migrations);
        let log = Excerpt::end(&proof.folder.join(slot.log_file()), LOG_BYTES).ok();
        Self {
            name: slot.to_string(),
            tally: clip(&fixseal_job::tally(observation), MAX_CHARS),
            problems: problems.take(MAX_PROBLEMS).map(describe).collect(),
            log_name: slot.log_file(),
            log: log.map(|log| Excerpt { text: without_colours(&log.text), ..log }),
        }
    }
}
