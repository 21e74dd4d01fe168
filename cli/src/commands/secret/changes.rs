//! The commands that change one secret.

use clap::error::{ContextKind, ErrorKind};
use fixseal_vault::operations::{Changed, Create, Delete, Purge, Renew, Restore, Update};
use fixseal_vault::{Domain, Draft, Value};

use super::access::{Access, tip};
use super::{Named, terminal};
use crate::failure::Usage;
use crate::view::style::inert_line;

const NEVER_AN_ARGUMENT: &str = "a value is never an argument, where `ps` and the shell's history show it; give only the \
                                 name, and type the value at the prompt or pipe it to standard input";

#[derive(clap::Args)]
pub(super) struct CreateArgs {
    #[command(flatten)]
    named: NamedWithoutValue,
    /// What it is for. This is not kept secret
    #[arg(long, short, value_name = "TEXT", default_value = "", hide_default_value = true)]
    description: String,
    /// The one host that `secret call` may send it to
    #[arg(long, value_name = "HOST", default_value = "", hide_default_value = true)]
    domain: String,
    /// Its lifetime [default: permanent]
    #[arg(long, value_name = "HOURS")]
    ttl_hours: Option<f64>,
}

#[derive(clap::Args)]
pub(super) struct UpdateArgs {
    #[command(flatten)]
    named: NamedWithoutValue,
    /// Read a new value from a prompt or from standard input. That is the default, if nothing else is to change
    #[arg(long)]
    value: bool,
    /// A new description
    #[arg(long, short, value_name = "TEXT")]
    description: Option<String>,
    /// Add or change a tag, or with `KEY=` remove it. May be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set_tag: Vec<String>,
    /// A new domain, or '' for none
    #[arg(long, value_name = "HOST")]
    domain: Option<String>,
}

#[derive(clap::Args)]
pub(super) struct RenewArgs {
    #[command(flatten)]
    named: Named,
    /// Its lifetime from now [default: permanent]
    #[arg(long, value_name = "HOURS")]
    ttl_hours: Option<f64>,
}

#[derive(clap::Args)]
struct NamedWithoutValue {
    #[command(flatten)]
    named: Named,
    /// Taken in only to be refused, since clap's own error would print it.
    #[arg(hide = true)]
    stray: Vec<String>,
}

impl NamedWithoutValue {
    fn check(&self) -> anyhow::Result<&Named> {
        if self.stray.is_empty() && !self.named.name.contains('=') {
            return Ok(&self.named);
        }
        Err(Usage(NEVER_AN_ARGUMENT.to_owned()).into())
    }
}

/// clap's own error for `--value=TEXT` quotes the text.
pub(crate) fn without_value(error: clap::Error) -> clap::Error {
    let is_about_value = error.get(ContextKind::InvalidArg).is_some_and(|option| option.to_string() == "--value");
    match error.kind() {
        ErrorKind::TooManyValues if is_about_value => clap::Error::raw(error.kind(), format!("{NEVER_AN_ARGUMENT}\n")),
        _ => error,
    }
}

pub(super) async fn create(args: CreateArgs, access: &Access<'_>) -> anyhow::Result<()> {
    let named = args.named.check()?;
    let (tags, domain) = (named.tags.parse()?, Domain::parse_optional(&args.domain)?);
    let draft = Draft::new(&named.name, value_of(named)?.expose());
    let draft = Draft { tags, domain, description: args.description, ttl_hours: args.ttl_hours, ..draft };
    print("Stored", &access.ask(Create(draft)).await?, access)
}

pub(super) async fn update(args: UpdateArgs, access: &Access<'_>) -> anyhow::Result<()> {
    let named = args.named.check()?;
    let (secret, tag_changes) = (named.selector()?, args.set_tag.join(",").parse()?);
    let is_all = args.description.is_none() && args.domain.is_none() && args.set_tag.is_empty();
    let value = (args.value || is_all).then(|| value_of(named)).transpose()?;
    let update =
        Update { value, tag_changes, description: args.description, domain: args.domain, ..Update::of(secret) };
    print("Updated", &access.ask(update).await?, access)
}

pub(super) async fn renew(args: RenewArgs, access: &Access<'_>) -> anyhow::Result<()> {
    print("Renewed", &access.ask(Renew { secret: args.named.selector()?, ttl_hours: args.ttl_hours }).await?, access)
}

pub(super) async fn delete(named: &Named, access: &Access<'_>) -> anyhow::Result<()> {
    print("Deleted", &access.ask(Delete(named.selector()?)).await?, access)
}

pub(super) async fn restore(named: &Named, access: &Access<'_>) -> anyhow::Result<()> {
    print("Restored", &access.ask(Restore(named.selector()?)).await?, access)
}

pub(super) async fn purge(named: &Named, access: &Access<'_>) -> anyhow::Result<()> {
    print("Erased", &access.ask(Purge(named.selector()?)).await?, access)
}

fn value_of(named: &Named) -> anyhow::Result<Value> {
    terminal::read_value(&format!("The value of {}", named.name))
}

fn print(verb: &str, changed: &Changed, access: &Access<'_>) -> anyhow::Result<()> {
    let end = changed.secret.expires_at.filter(|_| changed.secret.deleted_at.is_none());
    let end = end.map(|end| format!(", which expires at {end}")).unwrap_or_default();
    access.context.format.print(changed, || format!("{verb} {}{end}.\n", inert_line(&changed.secret.label())))?;
    tip(changed.tip.as_deref());
    Ok(())
}
