//! One operation's time in the vault: its transaction, its caller's session, and the lines that it adds to the log.

use std::collections::BTreeMap;

use crate::key::MasterKey;
use crate::log::{self, Entry};
use crate::notice::Notice;
use crate::secret::{check_name, label};
use crate::store::{Db, Sealed};
use crate::{
    Action, Caller, Error, Result, Rule, Secret, Selector, Session, SessionState, Standing, Tags, Value, Vault, Witness,
};

const CHOICES_LISTED: usize = 20;

pub(crate) struct Visit<'a> {
    pub(crate) vault: &'a Vault,
    pub(crate) db: Db<'a>,
    pub(crate) caller: &'a Caller,
    pub(crate) session: Session,
    /// What each of its lines has in common.
    blank: Entry,
    entries: Vec<Entry>,
    /// By a notify rule's id: its target, and which entries it hears of.
    audiences: BTreeMap<i64, (String, Vec<usize>)>,
}

impl<'a> Visit<'a> {
    pub(crate) fn begin(vault: &'a Vault, db: Db<'a>, caller: &'a Caller, mode: &str) -> Result<Self> {
        let none = || Session::none(&caller.holder, caller.user.clone());
        // A session restrains agents, and the dashboard is the person.
        let stored = db.session(&caller.holder)?.filter(|_| caller.standing != Standing::Dashboard);
        let blank = Entry {
            version: log::FORMAT,
            time: caller.now,
            mode: mode.to_owned(),
            outcome: log::OK.to_owned(),
            secret: None,
            secret_id: None,
            tags: Tags::default(),
            detail: None,
            consent: None,
            user: caller.user.clone(),
            client: caller.claims.client.clone(),
            model: caller.claims.model.clone(),
            machine: caller.claims.machine.clone(),
            address: caller.address.clone(),
        };
        let (session, (entries, audiences)) = (stored.unwrap_or_else(none).at(caller.now), Default::default());
        Ok(Self { vault, db, caller, session, blank, entries, audiences })
    }

    /// Writes the lines and queues the notices. Gives whether there are any of those.
    pub(crate) fn end(mut self, failure: Option<&Error>) -> Result<bool> {
        if let Some(failure) = failure {
            if self.entries.is_empty() {
                self.entries.push(self.blank.clone());
            }
            let undone = self.entries.iter_mut().filter(|entry| !entry.is_refusal());
            undone.for_each(|entry| entry.outcome = failure.code().to_owned());
        }
        for entry in &mut self.entries {
            entry.consent = self.blank.consent;
            self.db.append(entry)?;
        }
        for (rule, (to, indexes)) in &self.audiences {
            self.db.queue(&Notice::new(*rule, to, indexes.iter().map(|&index| &self.entries[index])))?;
        }
        Ok(!self.audiences.is_empty())
    }

    /// Adds a line about a secret.
    pub(crate) fn note(&mut self, secret: &Secret) -> &mut Entry {
        let (name, id, tags) = (Some(secret.name.clone()), Some(secret.id.clone()), secret.tags.clone());
        self.entries.push_mut(Entry { secret: name, secret_id: id, tags, ..self.blank.clone() })
    }

    /// The same for a wish to read it, which its notify rules hear of.
    pub(crate) fn note_use(&mut self, secret: &Secret, rules: &[Rule]) -> &mut Entry {
        for rule in rules.iter().filter(|rule| rule.action == Action::Notify && rule.guards(&secret.tags)) {
            let audience = || (rule.to.clone().unwrap_or_default(), Vec::new());
            self.audiences.entry(rule.id).or_insert_with(audience).1.push(self.entries.len());
        }
        self.note(secret)
    }

    /// Adds a line about no secret.
    pub(crate) fn note_event(&mut self, detail: String) -> &mut Entry {
        self.entries.push_mut(Entry { detail: Some(detail), ..self.blank.clone() })
    }

    /// For all lines from now on.
    pub(crate) fn describe(&mut self, detail: Option<String>) {
        self.blank.detail = detail;
    }

    pub(crate) fn detail(&self) -> Option<&str> {
        self.blank.detail.as_deref()
    }

    /// For the line of a refusal that comes before any secret is found.
    pub(crate) fn concerns(&mut self, name: &str, tags: &Tags) -> Result<()> {
        check_name(name)?;
        (self.blank.secret, self.blank.tags) = (Some(name.to_owned()), tags.clone());
        Ok(())
    }

    pub(crate) fn require(&mut self, needed: Witness, wish: &str) -> Result<()> {
        self.blank.consent = Some(self.caller.require(needed, wish)?);
        Ok(())
    }

    /// The one secret that the selector names, among those in use.
    pub(crate) fn find(&mut self, selector: &Selector) -> Result<Sealed> {
        let found = self.matches(selector)?.into_iter().filter(|sealed| sealed.secret.deleted_at.is_none());
        the_only(found.collect(), selector, "secret")
    }

    /// Deleted ones too, oldest first.
    pub(crate) fn matches(&mut self, selector: &Selector) -> Result<Vec<Sealed>> {
        self.concerns(&selector.name, &selector.tags)?;
        self.session.require_not_asleep()?;
        let mut found = self.db.named(&selector.name)?;
        found.retain(|Sealed { secret, .. }| {
            secret.tags.satisfy(&selector.tags) && selector.id.as_ref().is_none_or(|id| *id == secret.id)
        });
        Ok(found)
    }

    /// The secret in use that has this one's name and exactly its tags, unless that is itself.
    pub(crate) fn twin(&self, secret: &Secret) -> Result<Option<Sealed>> {
        Ok(self.db.named(&secret.name)?.into_iter().find(|Sealed { secret: other, .. }| {
            other.deleted_at.is_none() && other.id != secret.id && other.tags.same_as(&secret.tags)
        }))
    }

    /// For the gate, and for a change, which has to encrypt the value anew.
    pub(crate) fn open_all(&self, sealed: &[Sealed]) -> Result<Vec<Result<Value>>> {
        if sealed.is_empty() { Ok(Vec::new()) } else { self.key()?.open(sealed) }
    }

    pub(crate) fn store(&mut self, secrets: &[(Secret, Value)]) -> Result<()> {
        if !secrets.is_empty() {
            self.key()?.seal(secrets)?.iter().try_for_each(|sealed| self.db.put(sealed))?;
        }
        self.keep_session_awake(0)
    }

    pub(crate) fn key(&self) -> Result<std::sync::Arc<MasterKey>> {
        self.vault.keys.current(self.db)
    }

    pub(crate) fn keep_session_awake(&mut self, accesses: usize) -> Result<()> {
        if self.session.state != SessionState::Awake {
            return Ok(());
        }
        self.session.keep_awake(self.caller.now);
        self.session.accesses += accesses as u64;
        self.db.put_session(&self.session)
    }
}

/// `kind` is what the error calls a match.
pub(crate) fn the_only(mut found: Vec<Sealed>, selector: &Selector, kind: &str) -> Result<Sealed> {
    if found.len() > 1 {
        return Err(ambiguity(&selector.name, found.iter().map(|sealed| &sealed.secret)));
    }
    found.pop().ok_or_else(|| Error::UnknownSecret(format!("{kind} {}", label(&selector.name, &selector.tags))))
}

pub(crate) fn ambiguity<'a>(name: &str, secrets: impl Iterator<Item = &'a Secret>) -> Error {
    let choice = |secret: &Secret| match secret.tags.is_empty() {
        _ if secret.name != name => secret.label(),
        true => "(no tags)".to_owned(),
        false => format!("({})", secret.tags),
    };
    Error::Ambiguous {
        name: name.to_owned(),
        choices: secrets.take(CHOICES_LISTED).map(choice).collect::<Vec<_>>().join(", "),
    }
}
