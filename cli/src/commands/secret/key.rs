//! `secret key`.

use std::io::IsTerminal;

use clap::ValueEnum;
use fixseal_client::Failure;
use fixseal_vault::operations::GetStatus;
use fixseal_vault::{KeyChoice, PASSPHRASE_VARIABLE, TransitKey};

use super::access::Access;
use super::terminal::read_value;
use super::view;
use crate::failure::Usage;
use crate::view::style::{status, warn};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Wrap every secret's key with a new master key, or make a new vault's first
    Rotate {
        /// Where the new key is to be [default: where the old one is]
        #[arg(long, value_enum)]
        to: Option<Place>,
        /// The address of Vault or OpenBao
        #[arg(long, value_name = "URL", env = "VAULT_ADDR", required_if_eq("to", "transit"), help_heading = "Transit")]
        address: Option<String>,
        /// The engine's path, with any namespace before it
        #[arg(long, value_name = "PATH", default_value = "transit", help_heading = "Transit")]
        mount: String,
        /// The key's name
        #[arg(long, value_name = "NAME", default_value = "fixseal", help_heading = "Transit")]
        key_name: String,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Place {
    /// A file beside the vault that only you can read
    File,
    /// The system's keyring
    Keyring,
    /// Derived from a passphrase, from a prompt or standard input, or for a vault without one from FIXSEAL_VAULT_PASSPHRASE
    Passphrase,
    /// The transit engine of Vault or OpenBao, which the key never leaves
    Transit,
}

pub(super) async fn run(command: Command, access: &Access<'_>) -> anyhow::Result<()> {
    let Command::Rotate { to, address, mount, key_name } = command;
    if access.secrets.server_url().is_some() {
        return Err(Usage("a server's master key is rotated on its own machine, with --server ''".to_owned()).into());
    }
    let has_passphrase = access.ask(GetStatus {}).await?.key.is_some_and(|key| key.place == "passphrase");
    let choice = match to.or(has_passphrase.then_some(Place::Passphrase)) {
        None => None,
        Some(Place::File) => Some(KeyChoice::File),
        Some(Place::Keyring) => Some(KeyChoice::Keyring),
        Some(Place::Passphrase) => Some(new_passphrase(has_passphrase)?),
        Some(Place::Transit) => {
            Some(KeyChoice::Transit(TransitKey { address: address.unwrap_or_default(), mount, name: key_name }))
        }
    };
    let rotate = async |consent| {
        let (vault, caller) = access.secrets.here(consent).expect("the vault is local");
        vault.rotate_key(&caller, choice.clone()).map_err(Failure::from)
    };
    let rotated = access.converse(access.acknowledges(), rotate).await?;
    rotated.warning.as_ref().inspect(|warning| warn(warning));
    let (key, secrets) = (&rotated.key, view::count(rotated.secrets, "secret"));
    access
        .context
        .format
        .print(&rotated, || format!("The master key {} ({}) now guards {secrets}.\n", key.id, key.place))
}

/// If the vault has a passphrase, the variable holds that one.
fn new_passphrase(has_passphrase: bool) -> anyhow::Result<KeyChoice> {
    if let Some(words) = std::env::var(PASSPHRASE_VARIABLE).ok().filter(|words| !words.is_empty() && !has_passphrase) {
        status("Using", &format!("the passphrase in {PASSPHRASE_VARIABLE}"));
        return Ok(KeyChoice::Passphrase(words.into()));
    }
    let passphrase = read_value("The new passphrase")?;
    if std::io::stdin().is_terminal() && read_value("The same passphrase again")? != passphrase {
        return Err(Usage("the two passphrases differ, and nothing was changed".to_owned()).into());
    }
    Ok(KeyChoice::Passphrase(passphrase))
}
