//! Scans each skill that is new or has changed, so that a listing finds the work done.
//!
//! It polls, as `scan --watch` does. The bridge only compares stamps, and a worker does the reading.

use std::sync::Arc;
use std::time::{Duration, Instant};

use fixseal_project::Home;
use fixseal_skills::{Library, Selection};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::boundary::Boundary;
use crate::error::Result;
use crate::jobs::{Jobs, Parting};
use crate::message::{Order, VERSION};
use crate::site::Site;
use crate::tool::{Effect, Tool};
use crate::worker::Workplace;

/// A worker can stop only between its rounds.
const TIME_OF_A_ROUND: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_secs(3);
/// Looking at many skills that have not changed takes at most a hundredth of a core.
const PAUSE_PER_LOOK: u32 = 100;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// One round. No client sees this tool.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ScanSkills {}

impl Tool for ScanSkills {
    const NAME: &str = "scan_skills";
    const TITLE: &str = "Scan the skills that have changed";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, here: &Workplace) -> Result<Value> {
        here.library()?.list(Selection::default(), false, Some(Instant::now() + TIME_OF_A_ROUND))?;
        Ok(json!({}))
    }
}

/// Ends only if it fails. A listing checks each skill's files itself, so it is right even then.
pub(crate) async fn watch(boundary: Boundary, jobs: Arc<Jobs>) -> Result<()> {
    let library = Arc::new(Library::new(Home::locate()?, boundary.place(None).ok().as_deref()));
    let (tool, place) = (ScanSkills::NAME.to_owned(), boundary.top().to_owned());
    let (version, arguments, person) = (VERSION.into(), json!({}), Default::default());
    let order = Order { version, tool, arguments, boundary, site: Site::Here, place, person, stamp_only: false };
    let mut waited = 0;
    loop {
        let (start, library) = (Instant::now(), library.clone());
        let look = tokio::task::spawn_blocking(move || library.list(Selection::default(), false, Some(start)));
        let skills = look.await.ok().transpose()?.map(|inventory| inventory.skills).unwrap_or_default();
        let waiting = skills.iter().filter(|skill| skill.scanned.is_none()).count();
        if waiting == 0 {
            sleep((start.elapsed() * PAUSE_PER_LOOK).clamp(PAUSE, LONGEST_PAUSE)).await;
        } else {
            // The last round got nowhere, as when a skill keeps changing or its scan cannot be saved.
            if waiting == waited {
                sleep(LONGEST_PAUSE).await;
            }
            let job = jobs.enter(order.clone(), None)?;
            drop(job.state.subscribe().wait_for(|state| state.outcome.is_some()).await);
            jobs.leave(&job, &Parting::Collected);
        }
        waited = waiting;
    }
}
