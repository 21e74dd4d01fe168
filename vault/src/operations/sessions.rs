//! Waking a session and putting it to sleep.

use serde::{Deserialize, Serialize};

use super::Operation;
use crate::error::usage;
use crate::visit::Visit;
use crate::{Caller, Error, Result, Session, SessionState, Tags, Vault, Witness};

const MAX_MINUTES: u32 = 7 * 24 * 60;
const MAX_FILTERS: usize = 20;

/// Does not count as use, so it keeps no session awake.
#[derive(Clone, Serialize, Deserialize)]
pub struct GetSession {}

/// Everyone's.
#[derive(Clone, Serialize, Deserialize)]
pub struct ListSessions {}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Wake {
    pub scope: Vec<Tags>,
    pub auto_sleep_minutes: Option<u32>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sleep {
    /// Another's session, for an admin.
    pub holder: Option<String>,
}

/// Goes back to working without a session.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClearSession {
    pub holder: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Sessions {
    pub sessions: Vec<Session>,
}

impl Operation for GetSession {
    type Answer = Session;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Session> {
        vault.visit(caller, "session", |visit| Ok(visit.session.clone()))
    }
}

impl Operation for ListSessions {
    type Answer = Sessions;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Sessions> {
        vault.visit(caller, "session", |visit| {
            caller.require_admin("list the sessions")?;
            Ok(Sessions { sessions: visit.db.sessions()?.into_iter().map(|it| it.at(caller.now)).collect() })
        })
    }
}

impl Operation for Wake {
    type Answer = Session;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Session> {
        vault.visit(caller, "wake", |visit| {
            let minutes = self.auto_sleep_minutes.unwrap_or(Session::DEFAULT_MINUTES);
            if !(1..=MAX_MINUTES).contains(&minutes) || self.scope.len() > MAX_FILTERS {
                return usage(format!(
                    "a session sleeps after 1 to {MAX_MINUTES} idle minutes, and its scope has up to {MAX_FILTERS} sets of tags"
                ));
            }
            let mut session = Session {
                state: SessionState::Awake,
                scope: self.scope,
                auto_sleep_minutes: minutes,
                woken_at: Some(caller.now),
                ..Session::none(&caller.holder, caller.user.clone())
            };
            let terms = format!("{}, until it has been idle for {minutes} minutes", session.scope_in_words());
            visit.note_event(terms.clone());
            visit.require(Witness::Acknowledged, &format!("wake a session for {terms}"))?;
            session.keep_awake(caller.now);
            visit.db.put_session(&session).map(|()| session)
        })
    }
}

impl Operation for Sleep {
    type Answer = Session;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Session> {
        vault.visit(caller, "sleep", |visit| {
            let session = visit.session_of(self.holder)?.asleep();
            visit.note_event(format!("the session of {}", owner(&session)));
            visit.db.put_session(&session).map(|()| session)
        })
    }
}

impl Operation for ClearSession {
    type Answer = Session;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Session> {
        vault.visit(caller, "clear_session", |visit| {
            let session = visit.session_of(self.holder)?;
            visit.note_event(format!("the session of {}", owner(&session)));
            visit.require(Witness::InPerson, &format!("let {} use secrets without a session", owner(&session)))?;
            visit.db.remove_session(&session.holder).map(|()| Session::none(&session.holder, session.user))
        })
    }
}

impl Visit<'_> {
    fn session_of(&self, holder: Option<String>) -> Result<Session> {
        let Some(holder) = holder else { return Ok(self.session.clone()) };
        self.caller.require_admin("change another's session")?;
        self.db.session(&holder)?.ok_or(Error::Unknown("session"))
    }
}

fn owner(session: &Session) -> &str {
    session.user.as_deref().unwrap_or("the local user")
}
