//! A vault in a folder of its own, and its callers.

use std::fmt::Debug;

use fixseal_project::Home;
use fixseal_vault::operations::{AddRule, Create, DecideMachine, ListMachines, Operation, Read, ReadLog};
use fixseal_vault::{
    Action, Caller, Claims, Consent, Draft, Entry, Opened, Result, Rule, Secret, Selector, Standing, Tags, Vault, Way,
    Witness,
};
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

pub(crate) struct Scene {
    pub(crate) vault: Vault,
    pub(crate) home: Home,
    _folder: TempDir,
}

impl Scene {
    pub(crate) fn new() -> Self {
        Self::within(tempfile::tempdir().unwrap())
    }

    pub(crate) fn within(folder: TempDir) -> Self {
        let home = Home::at(folder.path().to_owned());
        Self { vault: Vault::open(&home).unwrap(), home, _folder: folder }
    }

    /// As another process would open it.
    pub(crate) fn reopen(&mut self) {
        self.vault = Vault::open(&self.home).unwrap();
    }

    pub(crate) fn configure(&self, settings: &str) {
        std::fs::write(self.home.path().join("config.toml"), format!("[vault]\n{settings}")).unwrap();
    }

    pub(crate) fn ask<O: Operation>(&self, operation: O) -> Result<O::Answer> {
        self.vault.perform(&agent(), operation)
    }

    pub(crate) fn store(&self, name: &str, with_tags: &str, value: &str) -> Secret {
        self.ask(Create(Draft { tags: tags(with_tags), ..Draft::new(name, value) })).unwrap().secret
    }

    pub(crate) fn reveal(&self, name: &str, with_tags: &str) -> Result<String> {
        self.reveal_as(&agent(), name, with_tags)
    }

    pub(crate) fn reveal_as(&self, caller: &Caller, name: &str, with_tags: &str) -> Result<String> {
        let released = self.vault.perform(caller, Read::one(Way::Reveal, named(name, with_tags)))?;
        Ok(released.secrets[0].value.expose().to_owned())
    }

    pub(crate) fn guard(&self, action: Action, with_tags: &str) -> Rule {
        let models = if action == Action::BlockModels { vec!["trusted-*".to_owned()] } else { Vec::new() };
        self.ask(AddRule(Rule { id: 0, action, tags: tags(with_tags), models, to: None })).unwrap()
    }

    /// The oldest first.
    pub(crate) fn log(&self) -> Vec<Entry> {
        let log = self.ask(ReadLog { limit: Some(1000), ..ReadLog::default() }).unwrap();
        log.lines.into_iter().rev().map(|line| line.entry).collect()
    }

    /// Someone on a server, whose machine is approved.
    pub(crate) fn remote(&self, standing: Standing, token: &str) -> Caller {
        let claims = Claims { machine_key: Some("m".repeat(32).into()), ..agent().claims };
        let caller = Caller { user: Some(token.to_owned()), ..Caller::new(standing, token.to_owned(), claims) };
        refused(self.vault.perform(&caller, ListMachines {}), "machine_pending", "approval");
        let id = self.ask(ListMachines {}).unwrap().machines.remove(0).id;
        self.vault.perform(&dashboard(), DecideMachine { id, approve: true }).unwrap();
        caller
    }

    pub(crate) fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.home.path().join("vault/vault.db")).unwrap()
    }

    /// All of the vault's files, joined.
    pub(crate) fn bytes_on_disk(&self) -> Vec<u8> {
        let files = std::fs::read_dir(self.home.path().join("vault")).unwrap();
        files.flat_map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect()
    }
}

pub(crate) fn agent() -> Caller {
    Caller::local(Claims { client: "test".into(), machine: "laptop".into(), ..Claims::default() })
}

pub(crate) fn consenting(witness: Witness, mut caller: Caller) -> Caller {
    caller.claims.consent = Some(Consent { witness, question: None });
    caller
}

pub(crate) fn person() -> Caller {
    consenting(Witness::InPerson, agent())
}

pub(crate) fn dashboard() -> Caller {
    Caller { standing: Standing::Dashboard, ..person() }
}

pub(crate) fn minutes_later(minutes: i64) -> Caller {
    let caller = agent();
    Caller { now: caller.now + jiff::SignedDuration::from_mins(minutes), ..caller }
}

pub(crate) fn tags(text: &str) -> Tags {
    text.parse().unwrap()
}

pub(crate) fn named(name: &str, with_tags: &str) -> Selector {
    Selector::new(name, tags(with_tags))
}

/// A secret that never was in a vault.
pub(crate) fn opened(name: &str, value: &str) -> Opened {
    let time = "2026-01-01T00:00:00Z";
    let secret = serde_json::json!({"id": "1", "name": name, "tags": {}, "description": "", "created_at": time, "value_set_at": time});
    Opened { secret: serde_json::from_value(secret).unwrap(), value: value.into() }
}

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() }
}

pub(crate) fn contains(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

#[track_caller]
pub(crate) fn refused<T: Debug>(outcome: Result<T>, code: &str, words: &str) {
    let error = outcome.unwrap_err();
    assert!(error.code() == code && error.to_string().contains(words), "{}: {error}", error.code());
}
