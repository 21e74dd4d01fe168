//! `fixseal secret`. No value is ever an argument, where `ps` and the shell's history would have it.

mod access;
mod changes;
pub(crate) mod grant;
mod guards;
mod key;
pub(crate) mod leaked;
mod oversight;
mod reading;
pub(crate) mod run;
mod terminal;
mod transfer;
mod view;

use fixseal_vault::{Selector, Tags, Vault};

use self::access::{Access, AccessArgs};
pub(crate) use self::changes::without_value;
use crate::context::Context;
use crate::output::Reply;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    access: AccessArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Store a secret. Its value comes from a prompt or from standard input
    #[command(visible_aliases = ["set", "add"])]
    Create(changes::CreateArgs),
    /// List the secrets, without their values
    List(reading::ListArgs),
    /// Describe a secret, print its value, or write that to a file
    Get(reading::GetArgs),
    /// Change a secret's value, description, tags or domain
    Update(changes::UpdateArgs),
    /// Give a secret a new lifetime, or make it permanent
    Renew(changes::RenewArgs),
    /// Delete a secret. It can be restored
    Delete(Named),
    /// Bring a deleted secret back
    Restore(Named),
    /// Erase a deleted or damaged secret for good
    Purge(Named),
    /// Take in an .env or CSV file
    Import(transfer::ImportArgs),
    /// Write secrets as .env or CSV
    Export(transfer::ExportArgs),
    /// Make an HTTP request to a secret's domain, with the secret added
    Call(reading::CallArgs),
    /// Find the vault's values in the project's files
    Leaks(reading::LeaksArgs),
    /// List, add and remove access rules
    #[command(subcommand, alias = "rules")]
    Rule(guards::RuleCommand),
    /// Wake a session, put it to sleep, or show it
    #[command(subcommand)]
    Session(guards::SessionCommand),
    /// Show the access log, or check its hash chain
    Log(oversight::LogArgs),
    /// Show counts, limits and versions
    Status,
    /// Replace the master key, or move it
    #[command(subcommand)]
    Key(key::Command),
    /// Send the notices that are queued
    #[command(hide = true)]
    Deliver,
}

#[derive(clap::Args)]
pub(crate) struct TagArgs {
    /// A tag. May be repeated
    #[arg(long, short, value_name = "KEY=VALUE", alias = "tags")]
    tag: Vec<String>,
}

#[derive(clap::Args)]
struct Named {
    name: String,
    #[command(flatten)]
    tags: TagArgs,
}

impl TagArgs {
    fn parse(&self) -> anyhow::Result<Tags> {
        Ok(self.tag.join(",").parse()?)
    }
}

impl Named {
    fn selector(&self) -> anyhow::Result<Selector> {
        Ok(Selector::new(&self.name, self.tags.parse()?))
    }
}

pub(crate) async fn run(args: Args, context: &Context) -> anyhow::Result<Reply> {
    let access = &Access::open(&args.access, context).await?;
    match args.command {
        Command::Create(args) => changes::create(args, access).await,
        Command::Update(args) => changes::update(args, access).await,
        Command::Renew(args) => changes::renew(args, access).await,
        Command::Delete(named) => changes::delete(&named, access).await,
        Command::Restore(named) => changes::restore(&named, access).await,
        Command::Purge(named) => changes::purge(&named, access).await,
        Command::List(args) => reading::list(args, access).await,
        Command::Get(args) => reading::get(args, access).await,
        Command::Call(args) => return reading::call(args, access).await,
        Command::Leaks(args) => return reading::leaks(args, access).await,
        Command::Import(args) => return transfer::import(args, access).await,
        Command::Export(args) => return transfer::export(args, access).await,
        Command::Rule(command) => guards::rule(command, access).await,
        Command::Session(command) => guards::session(command, access).await,
        Command::Log(args) => return oversight::log(args, access).await,
        Command::Status => oversight::status(access).await,
        Command::Key(command) => key::run(command, access).await,
        Command::Deliver => Ok(Vault::open(&context.home()?)?.deliver_notices()?),
    }?;
    Ok(Reply::Yes)
}
