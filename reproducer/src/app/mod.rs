//! Reproduces findings in app code, by requests to the running app.
//!
//! A seeded database gives each finding a `scene` and a few `request`s that may show it. `script` writes them as app
//! tests, and the run's outcome picks the one that becomes the finding's regression test.

mod columns;
mod filter;
mod outcome;
mod request;
mod right;
mod scenario;
mod scene;
mod script;

use std::sync::Arc;

use fixseal_project::{Settings, UserSettings};
use fixseal_runners::{AppTests, app_test_path, supabase_scripts};
use fixseal_sandbox::{Engine, Limits, Progress};
use fixseal_scanner::app::Breach;
use fixseal_scanner::{Finding, Skipped};
use serde::{Deserialize, Serialize};

pub use self::filter::with_owner_filter;
use self::right::Right;
use self::scenario::Scenario;
use crate::bench::Bench;
use crate::error::{Error, Result};
use crate::lab::{Subject, blocking, open};
use crate::report::{NewFile, Outcome};

/// What the running app showed of one finding.
#[derive(Clone, Debug)]
pub struct Probe {
    pub finding: Finding,
    pub outcome: Outcome,
    pub test: AppTest,
    /// Why the app did not get to answer.
    pub breakdown: Option<Skipped>,
    pub has_run: bool,
    /// What a user could not do and plainly may, as in "Alice can no longer read…".
    pub lost_right: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AppTest {
    pub path: String,
    pub text: String,
    pub maturity: Maturity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Maturity {
    /// It has the rows, and at best a guess at the requests.
    Template,
    /// Its DENY test fails, and it lacks an ALLOW test that passes.
    Failing,
    /// Its DENY test fails, and its ALLOW test passes.
    Complete,
    /// As that, and the schema leaves no doubt that the rows are for their owner alone.
    ForOwnerAlone,
}

/// One finding, and the ways to try it, the likeliest first.
struct Plan {
    finding: Finding,
    /// SQL.
    rows: String,
    scenarios: Result<Vec<Scenario>, String>,
    right: Right,
}

/// `subject` has the whole project, and findings of one app. Gives a probe for each that has a breach.
pub async fn reproduce(
    engine: &Engine,
    subject: Subject,
    settings: &Settings,
    user: &UserSettings,
    progress: &Progress,
) -> Result<Vec<Probe>> {
    let mut tree = subject.tree.clone();
    let plans = plan(engine, subject, Limits::default().with_overrides(&user.limits)?, progress).await?;
    let tests: Vec<_> = plans.iter().map(|plan| script::test_path(plan, &tree)).collect();
    let mut files = Vec::new();
    for plan in &plans {
        let (Ok(scenarios), Some(breach)) = (&plan.scenarios, &plan.finding.breach) else { continue };
        let path = app_test_path(&breach.entry.app, &format!("trial-{}", plan.finding.fingerprint));
        let file = NewFile { path: fixseal_project::RelPath::new(&path)?, text: script::trial(plan, scenarios) };
        tree = file.added_to(&tree);
        files.push(path);
    }
    let mut run = Err(String::new());
    if !files.is_empty() {
        let paths: Vec<&str> = files.iter().map(String::as_str).collect();
        let on_start = || progress("Building and starting the app, and running its tests");
        let ran = async { AppTests::select(tree, &paths, settings, user)?.run(engine, progress, on_start).await };
        run = match Box::pin(ran).await {
            Ok(output) => outcome::usable(output.observation),
            Err(fixseal_runners::Error::Sandbox(error)) if !matches!(error.code(), "pull_failed" | "build_failed") => {
                return Err(error.into());
            }
            Err(error) => Err(error.to_string()),
        };
    }
    Ok(plans.into_iter().zip(tests).map(|(plan, test)| outcome::probe(plan, test, &run)).collect())
}

/// A test to start from, where no database has given rows.
pub fn template(finding: &Finding, tree: &fixseal_project::Tree) -> AppTest {
    let plan = Plan { finding: finding.clone(), rows: String::new(), scenarios: Ok(Vec::new()), right: Right::Unclear };
    AppTest { path: script::test_path(&plan, tree), text: script::test(&plan, None), maturity: Maturity::Template }
}

async fn plan(engine: &Engine, subject: Subject, limits: Limits, progress: &Progress) -> Result<Vec<Plan>> {
    let (session, serving) = open(engine, &subject.tree, limits, progress).await?;
    let progress = Arc::clone(progress);
    let plans = blocking(move || {
        let Subject { tree, database, schema, findings, settings } = subject;
        progress("Signing two users up and giving them rows");
        session.apply(&supabase_scripts(&tree, &database)?)?;
        let bench = Bench::set_up(session, schema, settings)?;
        let breached = findings.iter().filter_map(|finding| Some((finding, finding.breach.as_deref()?)));
        breached.map(|(finding, breach)| bench.plan_requests(finding, breach)).collect()
    });
    let plans = plans.await?;
    serving.await.map_err(|error| Error::Stopped(error.to_string()))??;
    Ok(plans)
}

impl Bench {
    fn plan_requests(&self, finding: &Finding, breach: &Breach) -> Result<Plan> {
        let scene = self.scene(breach)?;
        Ok(Plan {
            finding: finding.clone(),
            scenarios: self.scenarios(&finding.id, breach, &scene)?,
            rows: scene.sql,
            right: scene.right,
        })
    }
}
