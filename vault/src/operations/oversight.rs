//! The vault's status, its log, and the machines that use it.

use serde::{Deserialize, Serialize};

use super::{KeyInfo, MAX_RULES, MAX_SECRETS, Operation};
use crate::files::{MAX_ENTRIES, MAX_FILE_BYTES};
use crate::key::KeyRecord;
use crate::{
    Caller, Error, LogLine, MAX_VALUE_BYTES, Machine, MachineState, Result, Session, Standing, Vault, Witness, store,
};

const USUAL_LINES: u32 = 50;
const MOST_LINES: u32 = 10_000;

#[derive(Clone, Serialize, Deserialize)]
pub struct GetStatus {}

#[derive(Debug, Serialize, Deserialize)]
pub struct Status {
    pub counts: Counts,
    pub limits: Limits,
    /// Absent until the first secret is stored.
    pub key: Option<KeyInfo>,
    pub session: Session,
    /// Of the program that holds the vault.
    pub version: String,
    pub format: usize,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Those in use, expired ones included.
    pub secrets: usize,
    pub expired: usize,
    pub deleted: usize,
    pub rules: usize,
    pub log_lines: i64,
    pub pending_machines: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Limits {
    pub secrets: usize,
    pub rules: usize,
    pub value_bytes: usize,
    pub import_secrets: usize,
    pub import_bytes: usize,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadLog {
    /// A secret's name or id.
    pub secret: Option<String>,
    pub refusals: bool,
    /// A line's number.
    pub before: Option<i64>,
    pub limit: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Log {
    /// The newest first.
    pub lines: Vec<LogLine>,
    /// Give it as `before` for the next page.
    pub next: Option<i64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CheckLog {
    /// The `head` of an earlier check, kept elsewhere. It shows a log that was written anew, hashes and all.
    pub earlier_head: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LogCheck {
    pub intact: bool,
    /// How many are sound, from the first.
    pub lines: i64,
    /// The hash of the last of those.
    pub head: String,
    pub problem: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ListMachines {}

#[derive(Debug, Serialize, Deserialize)]
pub struct Machines {
    pub machines: Vec<Machine>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DecideMachine {
    pub id: String,
    pub approve: bool,
}

impl Operation for GetStatus {
    type Answer = Status;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Status> {
        vault.visit(caller, "status", |visit| {
            let (deleted, in_use): (Vec<_>, Vec<_>) =
                visit.db.secrets()?.into_iter().partition(|it| it.deleted_at.is_some());
            let counts = Counts {
                secrets: in_use.len(),
                expired: in_use.iter().filter(|secret| secret.has_expired(caller.now)).count(),
                deleted: deleted.len(),
                rules: visit.db.rules()?.len(),
                log_lines: visit.db.log_length()?,
                pending_machines: visit.db.machines()?.iter().filter(|it| it.state == MachineState::Pending).count(),
            };
            let limits = Limits {
                secrets: MAX_SECRETS,
                rules: MAX_RULES,
                value_bytes: MAX_VALUE_BYTES,
                import_secrets: MAX_ENTRIES,
                import_bytes: MAX_FILE_BYTES,
            };
            let (key, session) = (KeyRecord::read(visit.db)?.as_ref().map(KeyInfo::of), visit.session.clone());
            Ok(Status {
                counts,
                limits,
                key,
                session,
                version: env!("CARGO_PKG_VERSION").into(),
                format: store::FORMAT,
            })
        })
    }
}

impl Operation for ReadLog {
    type Answer = Log;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Log> {
        vault.visit(caller, "log", |visit| {
            caller.require_admin("read the log")?;
            let limit = self.limit.unwrap_or(USUAL_LINES).clamp(1, MOST_LINES);
            let mut lines = visit.db.log(&self, limit + 1)?;
            let has_more = lines.drain(lines.len().min(limit as usize)..).count() > 0;
            Ok(Log { next: lines.last().filter(|_| has_more).map(|line| line.number), lines })
        })
    }
}

impl Operation for CheckLog {
    type Answer = LogCheck;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<LogCheck> {
        vault.visit(caller, "log", |visit| {
            caller.require_admin("check the log")?;
            visit.db.check_log(self.earlier_head.as_deref())
        })
    }
}

impl Operation for ListMachines {
    type Answer = Machines;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Machines> {
        vault.visit(caller, "machines", |visit| {
            caller.require_admin("list the machines")?;
            Ok(Machines { machines: visit.db.machines()? })
        })
    }
}

impl Operation for DecideMachine {
    type Answer = Machine;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Machine> {
        vault.visit(caller, if self.approve { "approve_machine" } else { "block_machine" }, |visit| {
            if caller.standing != Standing::Dashboard {
                return Err(Error::Forbidden("machines are approved and blocked in the dashboard".to_owned()));
            }
            let machine =
                visit.db.machines()?.into_iter().find(|it| it.id == self.id).ok_or(Error::Unknown("machine"))?;
            let words = format!("{} ({}) of {}", machine.name, machine.id, machine.user.as_deref().unwrap_or_default());
            visit.note_event(words.clone());
            if self.approve {
                visit.require(Witness::InPerson, &format!("approve the machine {words}"))?;
            }
            let state = if self.approve { MachineState::Approved } else { MachineState::Blocked };
            let machine = Machine { state, ..machine };
            visit.db.update_machine(&machine).map(|()| machine)
        })
    }
}
