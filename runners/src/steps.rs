//! Runs the steps that fill `/deps`, each in a sandbox of its own.

use std::fs::File;
use std::io::{Seek, Write};
use std::time::Duration;

use fixseal_project::Tree;
use fixseal_sandbox::{
    Engine, Exec, Exit, Image, Input, Limits, Log, Network, PROXY_VARIABLES, Progress, Sandbox, Spec, Stream,
};

use crate::lines::Lines;
use crate::own_files::put;
use crate::recipe::{Recipe, STEP_SCRIPT};
use crate::toolchain::{DEPS, StepKind, Variables, WORK};
use crate::{DownloadSecrets, Error, workspace};

/// Older than any build's output, and late enough for a zip file.
const MTIME: u64 = 1_600_000_000;
const LOG_BYTES: usize = 64 << 10;
const LOG_LINES: usize = 30;
const LONGEST_SURVEY: usize = 1 << 20;
const NETWORK_ERRORS: [&str; 9] = [
    "failure in name resolution",
    "network is unreachable",
    "could not resolve",
    "name or service not known",
    "eai_again",
    "enotfound",
    "enetunreach",
    "unknownhost",
    "bad address",
];

pub(crate) struct Steps<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) image: &'a Image,
    pub(crate) limits: &'a Limits,
    pub(crate) recipe: &'a Recipe,
    pub(crate) secrets: &'a DownloadSecrets,
    pub(crate) progress: &'a Progress,
}

struct Job<'a> {
    label: &'static str,
    network: Network,
    variables: Variables,
    sees: &'a Tree,
    script: &'a str,
    project_install: &'a str,
}

impl Steps<'_> {
    /// Returns `/deps` as a tar.
    pub(crate) async fn run(&self) -> Result<File, Error> {
        let Recipe { install, project_variables, .. } = self.recipe;
        let mut shipped = install.shipped.clone();
        if let Some(survey) = &install.survey {
            let variables = workspace::variables(&[&install.variables, project_variables]);
            let (sees, script) = (&survey.sees, survey.script.as_str());
            let job = Job {
                label: "Reading the requirements",
                network: Network::None,
                variables,
                sees,
                script,
                project_install: "",
            };
            let (sandbox, answer) = self.carry_out(&job, &shipped, None).await?;
            sandbox.remove().await?;
            put(&mut shipped, "survey", answer);
        }
        let mut deps = None;
        for (index, step) in install.steps.iter().enumerate() {
            let mut shipped = shipped.clone();
            let (label, network, variables) = match step.kind {
                StepKind::Download => {
                    let mut variables = workspace::variables(&[&install.variables, &self.user_variables()]);
                    self.secrets.hand_over(install.registry_variables, &mut variables, &mut shipped)?;
                    ("Downloading dependencies", Network::Download, variables)
                }
                StepKind::Install => {
                    let network = if self.recipe.online { Network::Install } else { Network::None };
                    ("Installing dependencies", network, self.install_variables())
                }
            };
            let project_install =
                if index + 1 == install.steps.len() { self.recipe.project_install.as_str() } else { "" };
            let job = Job { label, network, variables, sees: &step.sees, script: &step.script, project_install };
            let (sandbox, _) = self.carry_out(&job, &shipped, deps.take()).await?;
            let taken = deps.insert(self.take_deps(&job, &sandbox).await?);
            sandbox.remove().await?;
            if step.kind == StepKind::Download {
                self.secrets.require_absent_from(taken)?;
            }
        }
        deps.map_or_else(|| Ok(tempfile::tempfile()?), Ok)
    }

    fn user_variables(&self) -> Variables {
        let names = PROXY_VARIABLES.iter().chain(self.recipe.install.registry_variables);
        names.filter_map(|&name| Some((name.to_owned(), std::env::var(name).ok()?))).collect()
    }

    /// Hostile code runs here and writes the layer, so it gets none of the user's credentials.
    fn install_variables(&self) -> Variables {
        let mut online = Variables::new();
        if self.recipe.online {
            online.extend(self.user_variables().into_iter().filter(|(name, value)| !is_credential(name, value)));
            online.insert("FIXSEAL_ONLINE".to_owned(), "1".to_owned());
        }
        workspace::variables(&[&self.recipe.install.variables, &self.recipe.project_variables, &online])
    }

    fn exec(&self, script: &str, arguments: &[&str], variables: &Variables) -> Exec {
        let timeout = Duration::from_secs(self.limits.install_seconds);
        Exec { timeout, ..workspace::script(script, arguments, variables, self.limits) }
    }

    /// Returns the sandbox and the start of the script's standard output.
    async fn carry_out(&self, job: &Job<'_>, shipped: &Tree, deps: Option<File>) -> Result<(Sandbox, Vec<u8>), Error> {
        (self.progress)(job.label);
        let spec = Spec {
            image: self.image.clone(),
            limits: self.limits.clone(),
            network: job.network.clone(),
            writable: [WORK, "/tmp", DEPS].map(str::to_owned).to_vec(),
            extra_bytes: job.sees.size(),
            user: None,
        };
        let sandbox = self.engine.start(&spec).await?;
        let mut shipped = shipped.clone();
        put(&mut shipped, ".step", job.script);
        let handed_on = deps.map(Input::from_reader);
        let inputs = [Some(workspace::archive(job.sees.clone(), shipped, MTIME)), handed_on];
        let unpack = |input| Exec { stdin: Some(input), ..self.exec("tar -xpf - -C /", &[], &Variables::new()) };
        let mut execs: Vec<Exec> = inputs.into_iter().flatten().map(unpack).collect();
        execs.push(self.exec(STEP_SCRIPT, &[job.project_install], &job.variables));

        let (mut log, mut lines, mut answer) = (Log::new(LOG_BYTES), Lines::default(), Vec::new());
        for exec in execs {
            let mut maskers = [self.secrets.masker(), self.secrets.masker()];
            let on_output = |stream, chunk: &[u8]| {
                let masked = maskers[usize::from(stream == Stream::Stderr)].push(chunk);
                log.push(&masked);
                lines.push(&masked, |line| (self.progress)(&self.redact(line)));
                if matches!(stream, Stream::Stdout) && answer.len() < LONGEST_SURVEY {
                    answer.extend_from_slice(chunk);
                }
            };
            let exit = sandbox.exec(exec, on_output).await?;
            maskers.iter_mut().for_each(|masker| log.push(&masker.finish()));
            self.check(job, &sandbox, exit, &log).await?;
        }
        Ok((sandbox, answer))
    }

    async fn take_deps(&self, job: &Job<'_>, sandbox: &Sandbox) -> Result<File, Error> {
        let (mut file, mut log, mut written) = (tempfile::tempfile()?, Log::new(LOG_BYTES), Ok(()));
        // Twice the disk limit leaves room for tar's headers.
        let output_limit = self.limits.disk_bytes().saturating_mul(2);
        let pack = Exec { output_limit, ..self.exec("tar -cf - -C / deps", &[], &Variables::new()) };
        let on_output = |stream, chunk: &[u8]| match stream {
            Stream::Stdout if written.is_ok() => written = file.write_all(chunk),
            Stream::Stdout => {}
            Stream::Stderr => log.push(chunk),
        };
        let exit = sandbox.exec(pack, on_output).await?;
        written?;
        self.check(job, sandbox, exit, &log).await?;
        file.rewind()?;
        Ok(file)
    }

    async fn check(&self, job: &Job<'_>, sandbox: &Sandbox, exit: Exit, log: &Log) -> Result<(), Error> {
        let (code, limit) = match exit {
            Exit::Code(0) => return Ok(()),
            Exit::Code(code) => (code, sandbox.limits_reached().await?.first().copied()),
            Exit::Stopped(limit) => (0, Some(limit)),
        };
        let whole = log.tail(usize::MAX).to_lowercase();
        let wanted_network = NETWORK_ERRORS.iter().any(|error| whole.contains(error));
        let ending = limit.map_or_else(|| format!("failed with exit code {code}"), |limit| format!("reached {limit}"));
        let advice = match (wanted_network, job.network != Network::None) {
            _ if limit.is_some() => ": raise it under [limits] in config.toml in FIXSEAL_HOME",
            (true, true) => {
                ": the registry cannot be reached; set FIXSEAL_BUILD_NETWORK to a Docker network that reaches it"
            }
            (_, false) if wanted_network || !job.project_install.is_empty() => {
                ": it runs offline; if it needs the network and you trust it, set allow_install_network = true \
                 in config.toml in FIXSEAL_HOME"
            }
            _ => "",
        };
        Err(Error::Install { step: job.label, ending, advice, log: self.redact(&log.quoted_tail(LOG_LINES)) })
    }

    fn redact(&self, text: &str) -> String {
        let credentials = self.user_variables().into_iter().filter(|(name, value)| is_credential(name, value));
        credentials.fold(text.to_owned(), |text, (name, value)| {
            let in_url = value.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@')).map(|(user, _)| user);
            text.replace(in_url.unwrap_or(&value), &format!("[{name}]"))
        })
    }
}

fn is_credential(name: &str, value: &str) -> bool {
    let name = name.to_uppercase();
    !value.is_empty()
        && (value.contains('@') || ["TOKEN", "AUTH", "PASSWORD", "SECRET"].iter().any(|word| name.contains(word)))
}
