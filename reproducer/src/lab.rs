//! The crate's entry: one project's database, alive in a sandbox.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use fixseal_project::{ScanSettings, Settings, Tree};
use fixseal_runners::{Choices, Setup, Toolchain, supabase_scripts};
use fixseal_sandbox::{Engine, Limits, Progress, Spec};
use fixseal_scanner::Finding;
use fixseal_scanner::database::Database;
use fixseal_scanner::database::model::{Name, Schema};
use jiff::Timestamp;
use tokio::task::JoinHandle;

use crate::bench::Bench;
use crate::error::{Error, Result};
use crate::fix::Workshop;
use crate::report::{Abilities, Fix, Leeway, Remedy, Reproduction};
use crate::session::Session;
use crate::sql::joined;
use crate::survey;

/// One database of a project, and what the scanner made of its files.
pub struct Subject {
    pub tree: Tree,
    pub database: Database,
    pub schema: Schema,
    /// The scanner's findings on this database.
    pub findings: Vec<Finding>,
    pub settings: ScanSettings,
}

/// A database with the project's migrations applied and two users' rows in it. Dropping it removes its sandbox.
pub struct Lab {
    workshop: Arc<Mutex<Workshop>>,
    serving: JoinHandle<Result<()>>,
}

impl Lab {
    /// Applies the migrations, seeds the database, tries every access, and attacks each finding.
    pub async fn reproduce(
        engine: &Engine,
        subject: Subject,
        limits: Limits,
        progress: &Progress,
    ) -> Result<(Self, Reproduction)> {
        let (session, serving) = open(engine, &subject.tree, limits, progress).await?;
        let progress = Arc::clone(progress);
        let (workshop, reproduction) = blocking(move || {
            let Subject { tree, database, schema, findings, settings } = subject;
            progress("Applying the migrations");
            let scripts = supabase_scripts(&tree, &database)?;
            let failed = session.apply(&scripts)?;
            let failed_sql =
                failed.iter().flat_map(|it| scripts.iter().find_map(|script| script.at(&it.file, it.line)));
            let failed_sql = joined(failed_sql, "\n");
            progress("Signing two users up and giving them rows");
            let bench = Bench::set_up(session, schema, settings)?;
            progress("Trying each access");
            let reproduction = survey::survey(&bench, findings, failed, &failed_sql)?;
            Ok((Workshop::new(bench, tree, database, &reproduction), reproduction))
        })
        .await?;
        Ok((Self { workshop: Arc::new(Mutex::new(workshop)), serving }, reproduction))
    }

    /// Writes a fix for the finding with this fingerprint, on top of those adopted so far. Changes nothing.
    /// The migration is named after `now`, or after the last migration if that is later.
    pub async fn fix(&self, fingerprint: &str, now: Timestamp) -> Result<Remedy> {
        let fingerprint = fingerprint.to_owned();
        self.work(move |workshop| workshop.fix(&fingerprint, now)).await
    }

    /// Makes the fix part of the database, so that later ones build on it, sort after it and keep its test passing.
    /// Fixes that are to be applied together must be made this way: two may rewrite the same policy.
    pub async fn adopt(&self, fix: &Fix) -> Result<()> {
        let fix = fix.clone();
        self.work(move |workshop| workshop.adopt(&fix)).await
    }

    /// Tries the everyday requests. Functions and views are run if `focus` names them, or a table that they touch.
    pub async fn abilities(&self, focus: Vec<Name>) -> Result<Abilities> {
        self.work(move |workshop| workshop.abilities(&focus)).await
    }

    /// Which of the abilities with these keys a fix may change in order to close these findings.
    pub async fn leeway(&self, closed: Vec<Finding>, focus: Vec<Name>, keys: BTreeSet<String>) -> Result<Leeway> {
        self.work(move |workshop| workshop.leeway(&closed, &focus, &keys)).await
    }

    /// Returns when the sandbox is gone.
    pub async fn close(self) -> Result<()> {
        drop(self.workshop);
        self.serving.await.map_err(|error| Error::Stopped(error.to_string()))?
    }

    async fn work<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Workshop) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let workshop = Arc::clone(&self.workshop);
        blocking(move || job(&mut workshop.lock().unwrap_or_else(PoisonError::into_inner))).await
    }
}

/// An empty database. The task ends once the session is dropped and the sandbox is gone.
pub(crate) async fn open(
    engine: &Engine,
    tree: &Tree,
    limits: Limits,
    progress: &Progress,
) -> Result<(Session, JoinHandle<Result<()>>)> {
    let patience = Duration::from_secs(limits.seconds);
    let choices = Choices { toolchain: Some(Toolchain::Supabase), limits: limits.clone(), ..Choices::default() };
    let setup = Setup::detect(tree, &Settings::default(), choices)?;
    let image = setup.prepare(engine, tree, progress).await?.images().swap_remove(0);
    let (session, serving) = Session::open(engine.start(&Spec::new(image, limits)).await?, patience);
    Ok((session, tokio::spawn(serving)))
}

pub(crate) async fn blocking<T: Send + 'static>(job: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(job).await.map_err(|error| Error::Stopped(error.to_string()))?
}
