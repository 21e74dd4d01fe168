//! `secret log` and `secret status`.

use fixseal_vault::operations::{CheckLog, GetStatus, ReadLog};
use serde_json::json;

use super::access::Access;
use super::view;
use crate::output::Reply;

#[derive(clap::Args)]
pub(super) struct LogArgs {
    /// Only the lines about the secrets with this name
    #[arg(long, value_name = "NAME")]
    secret: Option<String>,
    /// Only the refusals
    #[arg(long)]
    refusals: bool,
    /// How many lines, from the newest [default: 50]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
    /// Only the lines before the one with this number
    #[arg(long, value_name = "NUMBER")]
    before: Option<i64>,
    /// Check the hash chain, and print its head
    #[arg(long, conflicts_with_all = ["secret", "refusals", "limit", "before"])]
    check: bool,
    /// The head that an earlier check printed, which the chain must still hold
    #[arg(long, value_name = "HASH", requires = "check")]
    head: Option<String>,
}

pub(super) async fn log(args: LogArgs, access: &Access<'_>) -> anyhow::Result<Reply> {
    let LogArgs { secret, refusals, limit, before, check, head } = args;
    if !check {
        let log = access.ask(ReadLog { secret, refusals, before, limit }).await?;
        return access.context.format.print(&log, || view::log(&log.lines)).map(|()| Reply::Yes);
    }
    let check = access.ask(CheckLog { earlier_head: head }).await?;
    access.context.format.print(&check, || match &check.problem {
        Some(problem) => view::line(&format!("The log is broken: {problem}.")),
        None => view::line(&format!(
            "The log is intact, with {}. Its head is {}",
            view::count(check.lines as usize, "line"),
            check.head
        )),
    })?;
    Ok(check.intact.into())
}

pub(super) async fn status(access: &Access<'_>) -> anyhow::Result<()> {
    let (status, server) = (access.ask(GetStatus {}).await?, access.secrets.server_url());
    let mut answer = serde_json::to_value(&status)?;
    (answer["server"], answer["client_version"]) = (json!(server), json!(env!("CARGO_PKG_VERSION")));
    access.context.format.print(&answer, || view::status(&status, server))
}
