//! The `fixseal` program: arguments in, terminal or JSON out. Every decision is made in the libraries.

mod args;
mod commands;
mod context;
mod failure;
mod output;
mod progress;
mod remote;
mod signals;
mod view;

use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;

use crate::args::{Args, Command};
use crate::context::Context;
use crate::failure::Usage;
use crate::output::{Format, Reply};

/// A scan spends a fifth of its time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// For the threads that parse a project's files: as much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

fn main() -> ExitCode {
    let args = match Args::try_parse() {
        Ok(args) => args,
        Err(error) => return failure::report_usage(&commands::secret::without_value(error)),
    };
    if !matches!(args.format, Format::Text | Format::Json) && !args.command.answers_with_report() {
        let problem = "this command prints text or json; the other formats are for reports of findings";
        return failure::report(&Usage(problem.to_owned()).into(), false);
    }
    if let Command::Mcp(mcp) = &args.command {
        let outcome = commands::mcp::run(mcp, args.directory);
        return outcome.map_or_else(|error| failure::report(&error, false), |()| ExitCode::SUCCESS);
    }
    let format = args.format;
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(STACK_BYTES).build();
    let outcome = runtime.map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(run(args));
        // After a signal, work that cannot be cancelled, such as reading a huge tree, must not hold up the exit.
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(Reply::Yes) => ExitCode::SUCCESS,
        Ok(Reply::No) => ExitCode::FAILURE,
        Ok(Reply::Exit(code)) => code.into(),
        Err(error) => failure::report(&error, format == Format::Json),
    }
}

/// Runs the command until it ends or a signal comes, and then removes its containers.
async fn run(args: Args) -> anyhow::Result<Reply> {
    let context = Arc::new(Context::new(args.directory.unwrap_or_else(|| ".".into()), args.format));
    let interruption = signals::interruption()?;
    // These wind their own work down.
    match &args.command {
        Command::Serve(serve) => return commands::serve::run(serve, &context, interruption).await.map(|()| Reply::Yes),
        Command::Worker(worker) => {
            return commands::worker::run(worker, &context, interruption).await.map(|()| Reply::Yes);
        }
        Command::Run(run) => return Box::pin(commands::secret::run::run(run, &context, interruption)).await,
        Command::Job => {
            fixseal_job::work(interruption).await;
            return Ok(Reply::Yes);
        }
        _ => {}
    }
    // On a thread of its own, so that a signal is heard while the command reads files.
    let (handle, shared) = (tokio::runtime::Handle::current(), context.clone());
    let command = tokio::task::spawn_blocking(move || handle.block_on(commands::run(args.command, &shared)));
    let outcome = tokio::select! {
        outcome = command => outcome.unwrap_or_else(|panic| Err(panic.into())),
        signal = interruption => Err(context.interrupt(signal)),
    };
    context.clean_up().await;
    outcome
}
