//! `fixseal run`.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use fixseal_client::Failure;
use fixseal_vault::{KEY_VARIABLES, Masker, Needles, Opened, SHORTEST_MASKED, Way};
use rustix::process::{Pid, Signal, getpgrp, kill_process};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::sync::watch;

use super::TagArgs;
use super::access::{Access, AccessArgs};
use crate::context::Context;
use crate::failure::Interrupted;
use crate::output::Reply;
use crate::signals::interruption;
use crate::view::style::warn;

/// With these, the command could fetch secrets that it was not given, or sign a proof.
const OWN_CREDENTIALS: [&str; 2] = ["FIXSEAL_TOKEN", "FIXSEAL_SIGNING_KEY"];
/// After the command's end, for output that a process which it left behind may hold open for ever.
const LAST_WORDS: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only this secret. May be repeated [default: all that have the tags]
    #[arg(long, short, value_name = "NAME", value_delimiter = ',')]
    secret: Vec<String>,
    #[command(flatten)]
    tags: TagArgs,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    access: AccessArgs,
}

/// Ends as the command does.
pub(crate) async fn run(
    args: &Args,
    context: &Context,
    stop: impl Future<Output = Interrupted>,
) -> anyhow::Result<Reply> {
    let program = args.command[0].to_string_lossy();
    let read = async {
        Access::open(&args.access, context).await?.read(Way::Run, &args.secret, args.tags.parse()?, &program).await
    };
    let secrets = tokio::select! {
        released = read => released?.secrets,
        signal = stop => return Err(signal.into()),
    };
    mention_gaps(&secrets);
    let (needles, signal) = (Needles::for_output(&secrets), interruption()?);

    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]).current_dir(&context.directory).stdout(Stdio::piped()).stderr(Stdio::piped());
    KEY_VARIABLES.iter().chain(&OWN_CREDENTIALS).for_each(|name| _ = command.env_remove(name));
    command.envs(secrets.iter().map(|opened| (opened.secret.variable(), opened.value.expose())));
    let mut child = command.spawn().map_err(Failure::io(&format!("run {program}")))?;
    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");

    let (ended, has_ended) = watch::channel(false);
    let output = async {
        let out = relay(stdout, tokio::io::stdout(), &needles, has_ended.clone());
        tokio::join!(out, relay(stderr, tokio::io::stderr(), &needles, has_ended.clone()));
        Ok(())
    };
    let life = async {
        let code = wait(&mut child, signal).await?;
        ended.send_replace(true);
        anyhow::Ok(code)
    };
    let after_its_end = async {
        has_ended.clone().wait_for(|has_ended| *has_ended).await?;
        anyhow::Ok(interruption()?.await)
    };
    tokio::select! {
        both = async { tokio::try_join!(life, output) } => Ok(Reply::Exit(both?.0)),
        signal = after_its_end => Err(signal?.into()),
    }
}

fn mention_gaps(secrets: &[Opened]) {
    let is_short = |opened: &&Opened| (1..SHORTEST_MASKED).contains(&opened.value.expose().trim().len());
    let short: Vec<_> = secrets.iter().filter(is_short).map(|opened| opened.secret.name.as_str()).collect();
    if secrets.is_empty() {
        warn("the command gets no secret");
    } else if !short.is_empty() {
        warn(&format!("too short to be masked: {}", short.join(", ")));
    }
}

/// Passes signals on, and gives the exit code as a shell would.
async fn wait(child: &mut Child, first: impl Future<Output = Interrupted> + 'static) -> anyhow::Result<u8> {
    let pid = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
    let mut next: std::pin::Pin<Box<dyn Future<Output = Interrupted>>> = Box::pin(first);
    let status = loop {
        let Interrupted(kind) = tokio::select! {
            status = child.wait() => break status?,
            signal = &mut next => signal,
        };
        next = Box::pin(interruption()?);
        // A terminal sends Ctrl-C to the command itself, and many take a second one for an order to quit at once.
        let signal = Signal::from_named_raw(kind.as_raw_value()).filter(|it| *it != Signal::INT || !is_in_foreground());
        if let Some((pid, signal)) = pid.zip(signal) {
            // It fails only if the command has just ended.
            _ = kill_process(pid, signal);
        }
    };
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

fn is_in_foreground() -> bool {
    std::fs::File::open("/dev/tty")
        .is_ok_and(|tty| rustix::termios::tcgetpgrp(tty).is_ok_and(|group| group == getpgrp()))
}

/// If our reader goes, the pipe is closed, and the command learns of it as it would without us.
async fn relay(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    needles: &Needles,
    mut has_ended: watch::Receiver<bool>,
) {
    let (mut masker, mut buffer) = (Masker::new(needles), vec![0; 64 << 10]);
    loop {
        let silence = async {
            drop(has_ended.wait_for(|has_ended| *has_ended).await);
            tokio::time::sleep(LAST_WORDS).await;
        };
        let length = tokio::select! {
            biased;
            read = from.read(&mut buffer) => read.unwrap_or(0),
            () = silence => 0,
        };
        let shown = if length == 0 { masker.finish() } else { masker.push(&buffer[..length]) };
        if to.write_all(&shown).await.is_err() || to.flush().await.is_err() || length == 0 {
            return;
        }
    }
}
