//! `fixseal serve`.

use std::net::SocketAddr;
use std::num::NonZero;
use std::time::Duration;

use console::style;
use fixseal_cluster::Dispatcher;
use fixseal_server::{Executor, Server, Settings};
use serde_json::json;
use url::Url;

use super::nats::NatsArgs;
use super::worker::Capacity;
use crate::context::Context;
use crate::view::style::{status, warn};

const DAY: f64 = 24.0 * 60.0 * 60.0;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where to accept connections
    #[arg(long, value_name = "ADDRESS:PORT", env = "FIXSEAL_LISTEN", default_value = "127.0.0.1:7433", value_parser = address)]
    listen: SocketAddr,
    /// An address by which users reach the server, such as that of a TLS proxy
    #[arg(long, value_name = "URL", env = "FIXSEAL_URL", value_delimiter = ',', value_parser = origin)]
    url: Vec<Url>,
    /// How many jobs may wait
    #[arg(long, value_name = "N", env = "FIXSEAL_QUEUE", default_value = "200")]
    queue: NonZero<u16>,
    /// The largest archive of a project, in MiB
    #[arg(long, value_name = "MIB", env = "FIXSEAL_MAX_UPLOAD", default_value = "1024")]
    max_upload: NonZero<u16>,
    /// Delete a job's proofs and report so long after its end, or with 0 never
    #[arg(long, value_name = "DAYS", env = "FIXSEAL_KEEP_DAYS", default_value = "90", value_parser = days)]
    keep_days: Duration,
    #[command(flatten)]
    capacity: Capacity,
    /// How the operator starts fixseal beside this server, for the hint that it prints
    #[arg(long, env = "FIXSEAL_SHOWN_COMMAND", default_value = "fixseal", hide = true)]
    shown_command: String,
    #[command(flatten)]
    nats: NatsArgs,
    /// Give a job to another worker once its own has been silent for so long
    #[arg(long, value_name = "SECONDS", env = "FIXSEAL_ACK_WAIT", default_value = "30", help_heading = "NATS")]
    ack_wait: NonZero<u16>,
}

pub(crate) async fn run(args: &Args, context: &Context, stop: impl Future) -> anyhow::Result<()> {
    // cc-audit's MCP command is `serve`, and a client that starts this one would wait for ever.
    status("Starting", "the HTTP service. For MCP on standard input and output, run `fixseal mcp` instead");
    let settings = Settings {
        listen: args.listen,
        urls: args.url.clone(),
        jobs_at_once: args.capacity.jobs_at_once(),
        queue: args.queue.get().into(),
        max_upload_bytes: u64::from(args.max_upload.get()) << 20,
        keep: Some(args.keep_days).filter(|keep| !keep.is_zero()),
        project: context.directory.clone(),
        bridge_workers: super::mcp::workers()?,
    };
    let runner = args.capacity.runner(context)?;
    let executor = match args.nats.connect().await? {
        None => Executor::Local(runner.into()),
        Some(link) => {
            let dispatcher = Dispatcher::open(link, Duration::from_secs(args.ack_wait.get().into())).await?;
            Executor::Workers { dispatcher: dispatcher.into(), patience: runner.time_limit }
        }
    };
    let server = Server::bind(settings, context.home()?).await?;
    if !args.listen.ip().is_loopback() && args.url.is_empty() {
        warn("the server speaks plain HTTP; for other machines, put a TLS proxy before it and name that with --url");
    }
    let (url, token) = (server.url(), server.first_token().map(|first| &first.token));
    let project = server.project().map(|folder| folder.display().to_string());
    context.format.print(&json!({"url": url, "listen": server.address(), "admin_token": token, "project": project}), || {
        let sign_in = match token {
            Some(token) => format!("Sign in with this admin token, which is shown only now:\n\n  {token}"),
            None => format!("Sign in with a token. For a new one, run this here: {} token create NAME --role admin", args.shown_command),
        };
        let agents = project.as_ref().map_or_else(String::new, |folder| {
            format!("At {url}/mcp, an agent with a submit token can read and change {folder}\n")
        });
        format!(
            "fixseal is at {}\n\n{sign_in}\n\nFrom a project: FIXSEAL_TOKEN=… fixseal prove --server {url} --base main\n{agents}",
            style(&url).bold()
        )
    })?;
    Ok(server.run(executor, stop).await?)
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let literal = text.strip_prefix("localhost:").map_or_else(|| text.to_owned(), |port| format!("127.0.0.1:{port}"));
    literal.parse().map_err(|_| "give an IP address and a port, such as 127.0.0.1:7433 or [::]:7433")
}

fn origin(text: &str) -> Result<Url, &'static str> {
    let is_origin =
        |url: &Url| url.as_str() == url.origin().ascii_serialization() + "/" && url.scheme().starts_with("http");
    Url::parse(text)
        .ok()
        .filter(is_origin)
        .ok_or("give a scheme and a host with no path, such as https://fixseal.example.com")
}

fn days(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse::<f64>().ok().and_then(|days| Duration::try_from_secs_f64((days * DAY).ceil()).ok());
    seconds.ok_or("give a number of days, such as 30 or 0.5")
}
