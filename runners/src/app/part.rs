//! One of the containers around an app's tests, and the scripts that run in it.

use std::sync::LazyLock;
use std::time::Duration;

use fixseal_project::Tree;
use fixseal_proof::Limit;
use fixseal_sandbox::{Engine, Exec, Exit, Log, Sandbox, Spec};
use regex::Regex;

use crate::environment::Fault;
use crate::own_files::source;
use crate::toolchain::Variables;
use crate::workspace;

const SERVER: &str = source!("app/server.sh");
const FAREWELL: &str = source!("app/farewell.sh");
const LOG_BYTES: usize = 128 << 10;
const LOG_LINES: usize = 25;

/// Turbopack colours its errors whatever `NO_COLOR` says.
pub(super) fn plain_tail(log: &Log) -> String {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*[A-Za-z]").expect("it is valid"));
    COLOUR.replace_all(&log.quoted_tail(LOG_LINES), "").into_owned()
}

pub(super) struct Part {
    /// As in "the app".
    name: &'static str,
    pub(super) sandbox: Sandbox,
    spec: Spec,
    variables: Variables,
}

/// A script that came to its own end.
pub(super) struct Ended {
    pub(super) is_ok: bool,
    pub(super) log: Log,
}

impl Part {
    pub(super) async fn start(
        engine: &Engine,
        name: &'static str,
        spec: Spec,
        variables: &Variables,
    ) -> Result<Self, Fault> {
        let mut variables = workspace::variables(&[variables]);
        // The app is not to know that it is under test.
        variables.remove("CI");
        Ok(Self { name, sandbox: engine.start(&spec).await?, spec, variables })
    }

    pub(super) fn disk_bytes(&self) -> u64 {
        self.spec.limits.disk_bytes()
    }

    /// A build may take as long as an install.
    pub(super) fn script(&self, script: &str, arguments: &[&str]) -> Exec {
        let limits = &self.spec.limits;
        let timeout = Duration::from_secs(limits.install_seconds);
        Exec { timeout, ..workspace::script(script, arguments, &self.variables, limits) }
    }

    /// With the two trees on its standard input.
    pub(super) fn given(&self, script: &str, work: Tree, shipped: Tree, mtime: u64) -> Exec {
        Exec { stdin: Some(workspace::archive(work, shipped, mtime)), ..self.script(script, &[]) }
    }

    /// A limit says nothing about the project, so it is a fault.
    pub(super) async fn run(&self, exec: Exec) -> Result<Ended, Fault> {
        let mut log = Log::new(LOG_BYTES);
        let exit = self.sandbox.exec(exec, |_, chunk| log.push(chunk)).await?;
        let limit = match exit {
            Exit::Stopped(limit) => Some(limit),
            Exit::Code(0) => None,
            Exit::Code(_) => self.sandbox.limits_reached().await?.first().copied(),
        };
        limit.map_or(Ok(()), |limit| Err(self.at_limit(limit, &log)))?;
        Ok(Ended { is_ok: exit == Exit::Code(0), log })
    }

    /// For fixseal's own scripts, which have no reason to fail.
    pub(super) async fn insist(&self, exec: Exec) -> Result<Log, Fault> {
        let Ended { is_ok, log } = self.run(exec).await?;
        if is_ok { Ok(log) } else { Err(Fault(format!("{} failed:\n{}", self.name, plain_tail(&log)))) }
    }

    /// Ends once the server listens, and leaves it running.
    pub(super) fn server(&self, port: u16, folder: &str, command: &str) -> Exec {
        self.script(SERVER, &[&format!("{port:04X}"), folder, command])
    }

    /// Prints the server's log, and fails if the server has ended.
    pub(super) fn farewell(&self) -> Exec {
        self.script(FAREWELL, &[])
    }

    pub(super) async fn remove(self) -> Result<(), Fault> {
        match self.sandbox.stopped().or(self.sandbox.limits_reached().await?.first().copied()) {
            Some(limit) => Err(self.at_limit(limit, &Log::default())),
            None => Ok(self.sandbox.remove().await?),
        }
    }

    fn at_limit(&self, limit: Limit, log: &Log) -> Fault {
        let (name, tail) = (self.name, plain_tail(log));
        Fault(format!("{name} reached {limit}; raise it under [limits] in config.toml in FIXSEAL_HOME\n{tail}"))
    }
}
