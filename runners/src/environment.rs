//! One run of a test command in a fresh sandbox.

use std::sync::Arc;
use std::time::{Duration, Instant};

use fixseal_project::Tree;
use fixseal_proof::{Ending, Observation};
use fixseal_sandbox::{Engine, Exec, Exit, Image, Network, Sandbox, Spec};
use tokio::sync::Notify;

use crate::app::{Selection, Stage};
use crate::capture::Capture;
use crate::event::Event;
use crate::own_files::{put, source};
use crate::recorder::Recorder;
use crate::report::ReportFiles;
use crate::services::{self, Service};
use crate::toolchain::{RunPlan, SHIPPED, Variables, WORK};
use crate::{Setup, workspace};

const RUN_SCRIPT: &str = source!("common/run.sh");
/// How long a process that a test left behind may keep the output open after the command has ended.
const GRACE: Duration = Duration::from_secs(2);

/// The images that a tree's tests run in.
#[derive(Clone)]
pub struct Environment {
    pub(crate) setup: Arc<Setup>,
    pub(crate) image: Image,
    pub(crate) services: Vec<Service>,
    stage: Option<Arc<Stage>>,
}

#[derive(Clone)]
pub struct RunRequest {
    pub tree: Tree,
    pub command: String,
    /// Hex digits that name the canary. The same for all runs of a proof.
    pub nonce: String,
    /// The time of every file, in seconds since 1970.
    pub mtime: u64,
    /// Removes the variables by which code can tell that a test runner is running it.
    pub hide_runner: bool,
}

pub struct RunOutput {
    pub observation: Observation,
    /// The head and the tail of what the command printed.
    pub log: Vec<u8>,
}

/// Why a run says nothing about the project.
pub(crate) struct Fault(pub(crate) String);

impl From<fixseal_sandbox::Error> for Fault {
    fn from(error: fixseal_sandbox::Error) -> Self {
        Self(error.to_string())
    }
}

impl RunOutput {
    /// A run in which no test could begin.
    pub(crate) fn unloaded(problem: String) -> Self {
        let (mut recorder, log) = (Recorder::default(), format!("{problem}\n").into_bytes());
        recorder.record(Event::load_error(problem), Instant::now());
        Self { observation: recorder.finish(Ending::Finished { exit_code: 1 }, Vec::new(), Instant::now()), log }
    }
}

impl Environment {
    pub(crate) fn new(setup: Setup, image: Image, services: Vec<Service>, stage: Option<Stage>) -> Self {
        Self { setup: Arc::new(setup), image, services, stage: stage.map(Arc::new) }
    }

    /// Its own image, then those that run beside it.
    pub fn images(&self) -> Vec<Image> {
        let beside = self.services.iter().map(Service::image).chain(self.stage.iter().flat_map(|it| it.images()));
        std::iter::once(&self.image).chain(beside).cloned().collect()
    }

    pub async fn run(&self, engine: &Engine, request: RunRequest) -> RunOutput {
        match self.stage.as_ref().zip(Selection::of(&request.command)) {
            Some((stage, selection)) => Box::pin(stage.run(engine, self, &selection, request)).await,
            None => self.run_on(engine, Network::None, request).await,
        }
    }

    pub(crate) async fn run_on(&self, engine: &Engine, network: Network, request: RunRequest) -> RunOutput {
        let mut plan = match self.setup.toolchain.driver().run(&self.setup, &request) {
            Ok(plan) => plan,
            Err(error) => return RunOutput::unloaded(error.to_string()),
        };
        let mut capture = Capture::new(plan.reader.take());
        let observed = Box::pin(self.observe(engine, network, &request, plan, &mut capture)).await;
        let observation = observed.unwrap_or_else(|Fault(detail)| Observation::fault(detail));
        RunOutput { observation, log: capture.log.into_bytes() }
    }

    async fn observe(
        &self,
        engine: &Engine,
        network: Network,
        request: &RunRequest,
        mut plan: RunPlan,
        capture: &mut Capture,
    ) -> Result<Observation, Fault> {
        let reports = ReportFiles::of(&self.setup).map_err(|error| Fault(error.to_string()))?;
        if let Some(reports) = &reports {
            plan.tree = reports.remove_from(&plan.tree);
        }
        let limits = &self.setup.limits;
        let spec = Spec {
            image: self.image.clone(),
            limits: limits.clone(),
            network,
            writable: [WORK, "/tmp"].map(str::to_owned).to_vec(),
            extra_bytes: workspace::room_for(&plan.tree),
            user: None,
        };
        let sandbox = engine.start(&spec).await?;
        let running = services::start(engine, &self.services, &sandbox, limits).await?;
        let exit = execute(&sandbox, self.exec(request, plan), capture).await?;
        let ended = Instant::now();
        capture.finish();

        let limits_reached = sandbox.limits_reached().await?;
        let mut ending = match (exit, capture.exit_code) {
            (Exit::Code(_), _) if !capture.ready => {
                return Err(Fault(format!("the tree could not be unpacked: {}", capture.log.tail(5))));
            }
            (Exit::Stopped(limit), _) => Ending::Stopped { limit },
            (Exit::Code(_), Some(exit_code)) => Ending::Finished { exit_code },
            // The entry script was killed, so events may be missing.
            (Exit::Code(exit_code), None) => match limits_reached.first() {
                Some(&limit) => Ending::Stopped { limit },
                None => Ending::Crashed { exit_code },
            },
        };
        let mut recorder = std::mem::take(&mut capture.hooked);
        if capture.build_failed {
            recorder.record(Event::load_error(format!("the build failed:\n{}", capture.log.quoted_tail(15))), ended);
        } else if !recorder.has_runner() {
            let mut reported = std::mem::take(&mut capture.printed);
            let wanted = |reports: &&ReportFiles| reports.is_named() || !reported.has_runner();
            if let (Some(reports), Ending::Finished { .. }) = (reports.as_ref().filter(wanted), &ending) {
                let from_files = reports.read(&sandbox, limits).await?;
                if from_files.has_runner() || from_files.has_failure() {
                    reported = from_files;
                }
            }
            if let Ending::Finished { exit_code } = ending
                && exit_code != 0
                && reported.has_runner()
                && !reported.has_failure()
            {
                ending = Ending::Crashed { exit_code };
            }
            reported.take_problems_from(recorder);
            recorder = reported;
        }
        running.stop().await?;
        sandbox.remove().await?;
        Ok(recorder.finish(ending, limits_reached, ended))
    }

    fn exec(&self, request: &RunRequest, mut plan: RunPlan) -> Exec {
        let mut own = Variables::from([
            ("FIXSEAL_EVENTS".to_owned(), format!("{SHIPPED}/events")),
            ("FIXSEAL_NONCE".to_owned(), request.nonce.clone()),
        ]);
        if request.hide_runner {
            own.insert("FIXSEAL_HIDE_RUNNER".to_owned(), "1".to_owned());
        }
        let mut variables = workspace::variables(&[&plan.variables, &self.setup.environment.variables, &own]);
        if request.hide_runner {
            variables.remove("CI");
        }
        put(&mut plan.shipped, ".entry", plan.entry);
        let build = self.setup.environment.build.as_deref().unwrap_or("");
        Exec {
            stdin: Some(workspace::archive(plan.tree, plan.shipped, request.mtime)),
            ..workspace::script(RUN_SCRIPT, &[build, &plan.command], &variables, &self.setup.limits)
        }
    }
}

async fn execute(sandbox: &Sandbox, exec: Exec, capture: &mut Capture) -> Result<Exit, Fault> {
    let done = Notify::new();
    let running = sandbox.exec(exec, |stream, chunk: &[u8]| {
        capture.push(stream, chunk);
        if capture.exit_code.is_some() {
            done.notify_one();
        }
    });
    let gone_quiet = async {
        done.notified().await;
        while tokio::time::timeout(GRACE, done.notified()).await.is_ok() {}
    };
    let exit = tokio::select! {
        exit = running => Some(exit?),
        () = gone_quiet => None,
    };
    Ok(exit.unwrap_or(Exit::Code(capture.exit_code.unwrap_or_default())))
}
