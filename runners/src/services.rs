//! Services such as a database: fresh for each run, each in its own sandbox on the run's loopback.

use std::sync::Arc;
use std::time::Duration;

use fixseal_project::ServiceSettings;
use fixseal_sandbox::{Engine, Exec, Exit, Image, Limits, Log, Network, Progress, Sandbox, Spec};
use tokio::task::JoinSet;

use crate::environment::Fault;
use crate::own_files::source;
use crate::toolchain::{Variables, variables_of};
use crate::{Error, shell, workspace};

const AWAIT_PORT: &str = source!("common/await-port.sh");
const PATIENCE: Duration = Duration::from_secs(90);
const LOG_BYTES: usize = 16 << 10;
const LOG_LINES: usize = 15;

#[derive(Clone)]
pub(crate) struct Service {
    settings: ServiceSettings,
    image: Image,
}

/// Dropping it removes the services' sandboxes.
#[derive(Default)]
pub(crate) struct Running {
    sandboxes: Vec<Arc<Sandbox>>,
    /// By the service's name.
    commands: Vec<(String, JoinSet<Ended>)>,
}

struct Ended {
    exit: fixseal_sandbox::Result<Exit>,
    log: Log,
}

impl Service {
    /// A service that names no image runs in `own`, the image of the tests.
    pub(crate) async fn prepare(
        engine: &Engine,
        settings: &ServiceSettings,
        own: &Image,
        progress: &Progress,
    ) -> Result<Self, Error> {
        let image = match &settings.image {
            Some(name) => engine.ensure_image(name, progress).await?,
            None => own.clone(),
        };
        Ok(Self { settings: settings.clone(), image })
    }

    pub(crate) fn image(&self) -> &Image {
        &self.image
    }

    /// As in a Compose file, `command` replaces the image's command and follows its entry point.
    fn script(&self) -> String {
        let quoted = |words: &[String]| words.iter().map(|word| shell::quote(word)).collect::<Vec<_>>().join(" ");
        let entrypoint = if self.settings.image.is_some() { quoted(&self.image.entrypoint) } else { String::new() };
        format!("{entrypoint} {}", self.settings.command.clone().unwrap_or_else(|| quoted(&self.image.cmd)))
    }

    fn port(&self) -> Option<u16> {
        self.settings.port.or_else(|| self.settings.image.as_ref().and(self.image.ports.iter().copied().min()))
    }

    fn spec(&self, beside: &Sandbox, limits: &Limits) -> Spec {
        let is_root = matches!(self.image.user.split(':').next(), Some("" | "0" | "root"));
        Spec {
            network: Network::SharedWith(beside.id()),
            writable: self.settings.writable.iter().cloned().chain(["/tmp".to_owned()]).collect(),
            user: self.settings.user.clone().or_else(|| (!is_root).then(|| self.image.user.clone())),
            ..Spec::new(self.image.clone(), limits.clone())
        }
    }

    fn exec(&self, limits: &Limits) -> Exec {
        let home = variables_of(&[("HOME", "/tmp")]);
        let variables = workspace::variables(&[&home, &self.settings.variables]);
        let has_workdir = self.settings.image.is_some() && !self.image.workdir.is_empty();
        Exec {
            workdir: if has_workdir { self.image.workdir.clone() } else { "/tmp".to_owned() },
            timeout: Duration::from_secs(limits.seconds + limits.install_seconds),
            ..workspace::script(&self.script(), &[], &variables, limits)
        }
    }

    async fn start(
        &self,
        engine: &Engine,
        beside: &Sandbox,
        limits: &Limits,
        running: &mut Running,
    ) -> Result<(), Fault> {
        let sandbox = Arc::new(engine.start(&self.spec(beside, limits)).await?);
        let (exec, own) = (self.exec(limits), Arc::clone(&sandbox));
        let mut command = JoinSet::new();
        command.spawn(async move {
            let mut log = Log::new(LOG_BYTES);
            let exit = own.exec(exec, |_, chunk| log.push(chunk)).await;
            Ended { exit, log }
        });
        if let Some(port) = self.port() {
            let wait = workspace::script(AWAIT_PORT, &[&format!("{port:04X}")], &Variables::new(), limits);
            let mut waiting = std::pin::pin!(sandbox.exec(Exec { timeout: PATIENCE, ..wait }, |_, _| {}));
            let mut ended = None;
            let listening = loop {
                tokio::select! {
                    exit = &mut waiting => break exit? == Exit::Code(0),
                    Some(Ok(end)) = command.join_next() => {
                        // A server that puts itself in the background ends its command with 0.
                        if !matches!(ended.insert(end).exit, Ok(Exit::Code(0))) {
                            break false;
                        }
                    }
                }
            };
            if !listening {
                // The wait's time limit has ended the sandbox, and the command with it.
                let last = tokio::time::timeout(PATIENCE, command.join_next()).await;
                return Err(self.fault(port, ended.or(last.ok().flatten().and_then(Result::ok))));
            }
        }
        running.sandboxes.push(sandbox);
        running.commands.push((self.settings.name.clone(), command));
        Ok(())
    }

    fn fault(&self, port: u16, ended: Option<Ended>) -> Fault {
        let how = match ended.as_ref().map(|ended| &ended.exit) {
            Some(Ok(Exit::Code(code))) if *code != 0 => format!("ended with exit code {code}"),
            Some(Ok(Exit::Stopped(limit))) => format!("reached {limit}"),
            Some(Err(error)) => format!("failed ({error})"),
            _ => "ran out of time".to_owned(),
        };
        let log = ended.map(|ended| ended.log.quoted_tail(LOG_LINES)).unwrap_or_default();
        Fault(format!(
            "the service `{}` {how} before it listened on port {port}. The end of its log:\n{log}",
            self.settings.name
        ))
    }
}

/// Starts them in order, each once the one before it listens, so that one may depend on another.
pub(crate) async fn start(
    engine: &Engine,
    services: &[Service],
    beside: &Sandbox,
    limits: &Limits,
) -> Result<Running, Fault> {
    let mut running = Running::default();
    for service in services {
        service.start(engine, beside, limits, &mut running).await?;
    }
    Ok(running)
}

impl Running {
    /// Tests that lost their service to a limit or to the engine have failed for no reason of the project's.
    pub(crate) async fn stop(self) -> Result<(), Fault> {
        for ((name, mut command), sandbox) in self.commands.into_iter().zip(&self.sandboxes) {
            let gone = |how: String| Err(Fault(format!("the service `{name}` {how}")));
            match sandbox.limits_reached().await.map(|reached| sandbox.stopped().or(reached.first().copied())) {
                Ok(None) => command.shutdown().await,
                Ok(Some(limit)) => return gone(format!("reached {limit}")),
                Err(error) => return gone(format!("failed ({error})")),
            }
        }
        for sandbox in self.sandboxes.into_iter().filter_map(Arc::into_inner) {
            sandbox.remove().await?;
        }
        Ok(())
    }
}
