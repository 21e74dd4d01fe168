//! A command's way to the vault, and to the person when the vault has a question.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use fixseal_client::{Failure, Secrets};
use fixseal_vault::operations::{Operation, Read, Released};
use fixseal_vault::{Claims, Consent, Injection, QUESTION_CODES, Selector, Tags, Vault, Way, Witness};

use super::terminal::Terminal;
use crate::context::Context;
use crate::remote::ServerArg;
use crate::view::style::{status, warn};

const WARNINGS_IN_FULL: usize = 5;

#[derive(clap::Args)]
#[command(next_help_heading = "Vault")]
pub(crate) struct AccessArgs {
    /// Use this fixseal server's vault, with the token in FIXSEAL_TOKEN
    #[arg(long, global = true, value_name = "URL", env = "FIXSEAL_SERVER", hide_env_values = true)]
    server: Option<String>,
    #[command(flatten)]
    claims: ClaimArgs,
}

#[derive(clap::Args, Default)]
pub(crate) struct ClaimArgs {
    /// The model that is asking for secrets, for the rules and the log
    #[arg(long, global = true, value_name = "NAME", env = "FIXSEAL_MODEL")]
    model: Option<String>,
    /// Confirm an access to secrets without being asked
    #[arg(long, global = true)]
    acknowledge: bool,
}

pub(crate) struct Access<'a> {
    pub(super) context: &'a Context,
    pub(super) secrets: Secrets,
    acknowledge: bool,
}

impl<'a> Access<'a> {
    pub(crate) async fn open(args: &AccessArgs, context: &'a Context) -> anyhow::Result<Self> {
        Self::at(&ServerArg::from(args.server.clone()), &args.claims, context).await
    }

    /// For a command that has its own `--server`.
    pub(crate) async fn at(server: &ServerArg, args: &ClaimArgs, context: &'a Context) -> anyhow::Result<Self> {
        let home = context.home()?;
        Injection::sweep(&home)?;
        let claims = Claims { client: "cli".to_owned(), model: args.model.clone(), ..Claims::default() };
        let secrets = match context.connect(server).await? {
            Some(server) => Secrets::shared(server, &home, claims)?,
            None => Secrets::local(Vault::open(&home)?.with_courier(start_courier), claims),
        };
        secrets.version_warning().inspect(|warning| warn(warning));
        Ok(Self { context, secrets, acknowledge: args.acknowledge })
    }

    pub(crate) async fn ask<O: Operation>(&self, operation: O) -> anyhow::Result<O::Answer> {
        self.converse(self.acknowledge, async |consent| self.secrets.ask(operation.clone(), consent).await).await
    }

    /// The secrets with these names, or without any names, those with these tags.
    pub(crate) async fn read(
        &self,
        way: Way,
        names: &[String],
        tags: Tags,
        recipient: &str,
    ) -> anyhow::Result<Released> {
        let secrets = names.iter().map(|name| Selector::new(name, tags.clone())).collect();
        self.release(Read { secrets, recipient: Some(recipient.to_owned()), ..Read::tagged(way, tags) }).await
    }

    pub(super) async fn release(&self, read: Read) -> anyhow::Result<Released> {
        let released = self.ask(read).await?;
        let (named, more) = released.withheld.split_at(released.withheld.len().min(WARNINGS_IN_FULL));
        named.iter().for_each(|withheld| warn(&format!("left out: {}", withheld.reason)));
        if !more.is_empty() {
            warn(&format!("left out: {} more, which `fixseal secret log --refusals` lists", more.len()));
        }
        tip(released.tip.as_deref());
        Ok(released)
    }

    /// Tries again once the person has given the passphrase or said yes.
    pub(super) async fn converse<T>(
        &self,
        is_acknowledged: bool,
        attempt: impl AsyncFn(Option<Consent>) -> Result<T, Failure>,
    ) -> anyhow::Result<T> {
        let mut consent = is_acknowledged.then_some(Consent { witness: Witness::Acknowledged, question: None });
        loop {
            let failure = match attempt(consent.clone()).await {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            let is_question = QUESTION_CODES.contains(&failure.code.as_str());
            match (Terminal::open(), self.secrets.here(None)) {
                (Some(terminal), Some((vault, _))) if failure.code == "vault_locked" => {
                    vault.unlock(terminal.read_hidden("The vault's passphrase")?);
                }
                (Some(terminal), _) if is_question => {
                    if !terminal.agrees(&failure.message)? {
                        return Err(Failure::new("declined", "nothing was done").into());
                    }
                    consent = Some(Consent { witness: Witness::InPerson, question: Some(failure.message) });
                }
                _ if is_question => return Err(unanswered(failure).into()),
                _ => return Err(failure.into()),
            }
        }
    }

    pub(super) fn acknowledges(&self) -> bool {
        self.acknowledge
    }
}

pub(super) fn tip(tip: Option<&str>) {
    tip.inspect(|tip| status("Tip", tip));
}

fn unanswered(question: Failure) -> Failure {
    let cure = match question.code == QUESTION_CODES[0] {
        true => "Answer at a terminal, or add --acknowledge.",
        false => "Only a person can answer that, at a terminal or in the dashboard.",
    };
    Failure { message: format!("{} {cure}", question.message), ..question }
}

/// It outlives this command, and holds none of its pipes. If it cannot start, the notice goes with the next one.
fn start_courier() {
    let Ok(program) = std::env::current_exe() else { return };
    let mut courier = Command::new(program);
    courier.args(["secret", "deliver"]).env_remove("FIXSEAL_SERVER").process_group(0);
    if let Ok(mut child) = courier.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
        std::thread::spawn(move || child.wait());
    }
}
