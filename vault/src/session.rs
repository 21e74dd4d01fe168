//! A session: the time for which, and the tags within which, the person has let secrets be used.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Action, Error, Result, Rule, Secret, Tags};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    pub state: SessionState,
    pub holder: String,
    pub user: Option<String>,
    /// A secret must have all the tags of one of these. Without any, every secret is in scope.
    pub scope: Vec<Tags>,
    pub auto_sleep_minutes: u32,
    pub woken_at: Option<Timestamp>,
    /// While it is awake: when it falls asleep unless it is used.
    pub sleeps_at: Option<Timestamp>,
    /// How many values have been let out since it was woken.
    pub accesses: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionState {
    /// None has been woken or put to sleep. Only secrets that require a session are closed.
    None,
    Awake,
    Asleep,
}

impl SessionState {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Awake => "awake",
            Self::Asleep => "asleep",
        }
    }
}

impl Session {
    pub const DEFAULT_MINUTES: u32 = 120;

    pub(crate) fn none(holder: &str, user: Option<String>) -> Self {
        let (scope, woken_at, sleeps_at, accesses) = Default::default();
        let (state, holder) = (SessionState::None, holder.to_owned());
        Self { state, holder, user, scope, auto_sleep_minutes: Self::DEFAULT_MINUTES, woken_at, sleeps_at, accesses }
    }

    /// Falling asleep needs no process and no write.
    pub(crate) fn at(self, now: Timestamp) -> Self {
        if self.sleeps_at.is_some_and(|time| time <= now) { self.asleep() } else { self }
    }

    pub(crate) fn asleep(self) -> Self {
        Self { state: SessionState::Asleep, sleeps_at: None, ..self }
    }

    pub(crate) fn keep_awake(&mut self, now: Timestamp) {
        self.sleeps_at = Some(now + SignedDuration::from_mins(self.auto_sleep_minutes.into()));
    }

    pub(crate) fn require_not_asleep(&self) -> Result<()> {
        if self.state == SessionState::Asleep { Err(Error::Asleep) } else { Ok(()) }
    }

    pub(crate) fn covers(&self, tags: &Tags) -> bool {
        self.scope.is_empty() || self.scope.iter().any(|filter| tags.satisfy(filter))
    }

    pub(crate) fn admit(&self, secret: &Secret) -> Result<()> {
        self.require_not_asleep()?;
        if self.covers(&secret.tags) { Ok(()) } else { Err(Error::OutOfScope(secret.label())) }
    }

    /// Whether a value with these tags, which was handed out earlier, may stay out.
    pub fn still_allows(&self, tags: &Tags, rules: &[Rule]) -> bool {
        let blocks = |rule: &Rule| {
            rule.action == Action::BlockAlways
                || rule.action == Action::RequireSession && self.state != SessionState::Awake
        };
        self.covers(tags) && !rules.iter().any(|rule| rule.guards(tags) && blocks(rule))
    }

    pub fn scope_in_words(&self) -> String {
        if self.covers_all() {
            return "every secret".to_owned();
        }
        format!("secrets with {}", self.scope.iter().map(Tags::to_string).collect::<Vec<_>>().join(" or "))
    }

    fn covers_all(&self) -> bool {
        self.scope.is_empty() || self.scope.iter().any(Tags::is_empty)
    }
}
