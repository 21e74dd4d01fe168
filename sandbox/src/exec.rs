//! Running a command in a sandbox.

use std::collections::BTreeMap;
use std::pin::{Pin, pin};
use std::time::Duration;

use bollard::container::LogOutput;
use bollard::exec::StartExecResults;
use bollard::models::ExecConfig;
use fixseal_proof::Limit;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::time::{sleep, timeout};

use crate::watchdog::{PATIENCE, SHELL};
use crate::{Error, Input, Limits, Result, Sandbox};

/// When memory runs out, in the sandbox or on the engine's machine, the kernel is to kill the work first.
const LAUNCHER: &str = r#"{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null; exec "$@""#;
const COMMAND_NOT_FOUND: i64 = 127;

pub struct Exec {
    pub argv: Vec<String>,
    /// Added to the image's variables.
    pub env: BTreeMap<String, String>,
    pub workdir: String,
    pub stdin: Option<Input>,
    pub timeout: Duration,
    /// In bytes, for both streams together.
    pub output_limit: u64,
}

impl Exec {
    /// `argv` in `/`, with no input, under the limits on a run's time and output.
    pub fn new(argv: impl IntoIterator<Item = impl Into<String>>, limits: &Limits) -> Self {
        Self {
            argv: argv.into_iter().map(Into::into).collect(),
            env: BTreeMap::new(),
            workdir: "/".to_owned(),
            stdin: None,
            timeout: Duration::from_secs(limits.seconds),
            output_limit: limits.output_bytes(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// 128 and the signal's number, if a signal ended the command.
    Code(i64),
    /// A limit ended the whole sandbox. Its other commands, and any later one, end in the same way.
    Stopped(Limit),
}

type Output = BoxStream<'static, std::result::Result<LogOutput, bollard::errors::Error>>;

impl Sandbox {
    /// Runs a command to its end, and hands over its output as it comes. Several may run at once.
    pub async fn exec(&self, exec: Exec, on_output: impl FnMut(Stream, &[u8]) + Send) -> Result<Exit> {
        let code = match self.watchdog.stopped() {
            Some(limit) => return Ok(Exit::Stopped(limit)),
            None => self.run(exec, on_output).await,
        };
        // A command also fails when its sandbox is taken away, and that must not look like a failing test.
        let alive = if matches!(code, Ok(0)) { Ok(()) } else { self.limits_reached().await.map(drop) };
        if let Some(limit) = self.watchdog.stopped() {
            return Ok(Exit::Stopped(limit));
        }
        match (alive.and(code)?, &self.watchdog.missing_tool) {
            (COMMAND_NOT_FOUND, Some(tool)) => {
                Err(Error::ImageLacks { image: self.image_name.clone(), tool: tool.clone() })
            }
            (code, _) => Ok(Exit::Code(code)),
        }
    }

    async fn run(&self, exec: Exec, on_output: impl FnMut(Stream, &[u8])) -> Result<i64> {
        let docker = &self.container.engine.docker;
        let config = ExecConfig {
            cmd: Some([SHELL, "-c", LAUNCHER, "sh"].map(str::to_owned).into_iter().chain(exec.argv).collect()),
            env: Some(exec.env.iter().map(|(name, value)| format!("{name}={value}")).collect()),
            working_dir: Some(exec.workdir),
            user: Some(self.user.to_string()),
            attach_stdin: Some(exec.stdin.is_some()),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            ..Default::default()
        };
        let failed = Error::engine("start a command");
        let id = docker.create_exec(&self.container.id, config).await.map_err(&failed)?.id;
        let StartExecResults::Attached { output, input } = docker.start_exec(&id, None).await.map_err(&failed)? else {
            return Err(Error::Lost);
        };

        let mut receiving = pin!(self.receive(output, exec.output_limit, on_output));
        let stopping = async {
            if timeout(exec.timeout, self.watchdog.until_stopped()).await.is_err() {
                self.watchdog.stop(Limit::Time);
            }
        };
        tokio::select! {
            biased;
            Err(error) = send(exec.stdin, input) => Err(Error::Input(error)),
            () = stopping => {
                // The output ends with the sandbox, and what is on its way still counts.
                let _ = timeout(PATIENCE, receiving).await;
                Err(Error::Lost)
            }
            () = &mut receiving => self.exit_code(&id).await,
        }
    }

    /// The engine ends the output when the command ends, or two seconds later if a child still holds it open.
    async fn receive(&self, mut output: Output, mut allowance: u64, mut on_output: impl FnMut(Stream, &[u8])) {
        // Unread input makes the end a reset. `exit_code` tells that from a broken connection.
        while let Some(Ok(frame)) = output.next().await {
            let stream = if matches!(frame, LogOutput::StdErr { .. }) { Stream::Stderr } else { Stream::Stdout };
            let bytes = frame.into_bytes();
            let kept = bytes.len().min(allowance.try_into().unwrap_or(usize::MAX));
            allowance -= kept as u64;
            if kept > 0 {
                on_output(stream, &bytes[..kept]);
            }
            if kept < bytes.len() {
                self.watchdog.stop(Limit::Output);
            }
        }
    }

    async fn exit_code(&self, id: &str) -> Result<i64> {
        // The engine normally knows the code before it ends the output.
        for pause in [0, 10, 100, 1000].map(Duration::from_millis) {
            sleep(pause).await;
            let state = self.container.engine.docker.inspect_exec(id).await;
            let state = state.map_err(Error::engine("tell how a command ended"))?;
            match (state.running, state.exit_code) {
                (Some(false), Some(code)) if never_started(code, state.pid) => return Err(self.not_started().await),
                (Some(false), Some(code)) => return Ok(code),
                _ => {}
            }
        }
        Err(Error::Engine { action: "run a command", cause: "the connection broke before it ended".to_owned() })
    }

    /// Work that is still running may have left no room for another process.
    async fn not_started(&self) -> Error {
        let reached = self.limits_reached().await.unwrap_or_default();
        if let Some(limit) = reached.into_iter().find(|limit| *limit != Limit::Disk) {
            self.watchdog.stop(limit);
        }
        let cause = "its folder is missing, or its arguments and variables are too long".to_owned();
        Error::Engine { action: "start a command", cause }
    }
}

/// The engine makes a code up for a command that it could not start: 126, or since Engine 28 also 127 or 128.
fn never_started(code: i64, pid: Option<i64>) -> bool {
    matches!((code, pid), (126..=128, None | Some(0)))
}

/// Fails only if the input cannot be made: a command is free to end without reading it.
async fn send(input: Option<Input>, mut stdin: Pin<Box<dyn AsyncWrite + Send>>) -> std::io::Result<()> {
    let Some(input) = input else { return Ok(()) };
    let (mut chunks, production) = input.open();
    while let Some(chunk) = chunks.recv().await {
        if stdin.write_all(&chunk).await.and(stdin.flush().await).is_err() {
            return Ok(());
        }
    }
    production.finish().await?;
    let _ = stdin.shutdown().await;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_that_the_engine_made_up_is_told_from_a_commands_own() {
        for code in [126, 127, 128] {
            assert_eq!([None, Some(0), Some(4321)].map(|pid| never_started(code, pid)), [true, true, false], "{code}");
        }
    }
}
