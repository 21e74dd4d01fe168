//! What the steps that use Docker need, and how they tell of their progress.

use std::sync::Arc;

use fixseal_orchestrator::{Plan, Prover};
use fixseal_sandbox::{Engine, Progress};

use crate::Courier;

pub enum Event<'a> {
    /// A step begins, such as `Reproducing` `supabase/migrations`.
    Step {
        verb: &'static str,
        text: &'a str,
    },
    /// A passing line about the step in hand.
    Detail(&'a str),
    /// A proof begins. The plan has its id.
    Proving(&'a Plan),
    Proof(fixseal_orchestrator::Event<'a>),
}

pub type Observer = Arc<dyn Fn(Event<'_>) + Send + Sync>;

#[derive(Clone)]
pub struct Rig {
    pub site: Site,
    pub observer: Observer,
    /// Runs on each side of a proof, in place of the project's setting.
    pub repeat: Option<u32>,
    /// Seconds for one run of a proof, in place of the project's setting.
    pub timeout: Option<u64>,
}

/// Where the containers run.
#[derive(Clone)]
pub enum Site {
    Here(Box<(Engine, Prover)>),
    Server(Arc<dyn Courier>),
}

impl Rig {
    pub fn new(engine: Engine, observer: Observer) -> Self {
        let site = Site::Here((engine.clone(), Prover::new(engine)).into());
        Self { site, observer, repeat: None, timeout: None }
    }

    /// The courier tells of the server's progress, and the observer only of the steps that stay here.
    pub fn on_server(courier: Arc<dyn Courier>, observer: Observer) -> Self {
        Self { site: Site::Server(courier), observer, repeat: None, timeout: None }
    }

    pub(crate) fn courier(&self) -> Option<&dyn Courier> {
        match &self.site {
            Site::Here(_) => None,
            Site::Server(courier) => Some(&**courier),
        }
    }

    pub(crate) fn docker(&self) -> &(Engine, Prover) {
        match &self.site {
            Site::Here(docker) => docker,
            Site::Server(_) => unreachable!("each step turns to the courier first"),
        }
    }

    pub(crate) fn details(&self) -> Progress {
        let observer = self.observer.clone();
        Arc::new(move |line| observer(Event::Detail(line)))
    }

    pub(crate) fn step(&self, verb: &'static str, text: &str) {
        (self.observer)(Event::Step { verb, text });
    }
}
