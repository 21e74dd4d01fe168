//! Making, changing and deleting one secret.

use serde::{Deserialize, Serialize};

use super::{MAX_SECRETS, Operation};
use crate::error::usage;
use crate::secret::expiry;
use crate::store::Sealed;
use crate::visit::{Visit, the_only};
use crate::{Action, Caller, Domain, Draft, Error, Result, Secret, Selector, Tags, Value, Vault, Witness};

#[derive(Clone, Serialize, Deserialize)]
pub struct Create(pub Draft);

/// What is left out stays as it is.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Update {
    pub secret: Selector,
    pub value: Option<Value>,
    pub description: Option<String>,
    /// In place of all its tags.
    pub tags: Option<Tags>,
    /// Laid over its tags.
    #[serde(default)]
    pub tag_changes: Tags,
    /// An empty one removes it.
    pub domain: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Renew {
    pub secret: Selector,
    /// From now. Without it, the secret is permanent.
    pub ttl_hours: Option<f64>,
}

/// Keeps it, so that it can be restored.
#[derive(Clone, Serialize, Deserialize)]
pub struct Delete(pub Selector);

#[derive(Clone, Serialize, Deserialize)]
pub struct Restore(pub Selector);

/// Removes a deleted or damaged secret for good.
#[derive(Clone, Serialize, Deserialize)]
pub struct Purge(pub Selector);

#[derive(Debug, Serialize, Deserialize)]
pub struct Changed {
    pub secret: Secret,
    pub tip: Option<String>,
}

impl Operation for Create {
    type Answer = Changed;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Changed> {
        vault.visit(caller, "create", |visit| {
            let secret = self.0.secret(caller.now)?;
            visit.concerns(&secret.name, &secret.tags)?;
            visit.require_room(1)?;
            visit.save(secret, self.0.value)?.with_tip(visit)
        })
    }
}

impl Update {
    pub fn of(secret: Selector) -> Self {
        Self { secret, value: None, description: None, tags: None, tag_changes: Tags::default(), domain: None }
    }
}

impl Operation for Update {
    type Answer = Changed;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Changed> {
        vault.visit(caller, "update", |visit| {
            let (old, old_value) = visit.take_up(|visit| visit.find(&self.secret))?;
            let new = Secret {
                tags: self.tags.as_ref().unwrap_or(&old.tags).changed_by(&self.tag_changes)?,
                description: self.description.unwrap_or_else(|| old.description.clone()),
                domain: self.domain.as_deref().map_or(Ok(old.domain.clone()), Domain::parse_optional)?,
                value_set_at: if self.value.is_some() { caller.now } else { old.value_set_at },
                ..old.clone()
            };
            let changes = [
                self.value.is_some().then(|| "value".to_owned()),
                (new.description != old.description).then(|| "description".to_owned()),
                (new.tags != old.tags).then(|| format!("tags, from ({}) to ({})", old.tags, new.tags)),
                (new.domain != old.domain).then(|| format!("domain, to {}", domain_in_words(&new))),
            ];
            let is_readable =
                !old.has_expired(caller.now) && !visit.db.rules()?.iter().any(|rule| rule.guards(&old.tags));
            let stored = Some(&old_value).filter(|_| is_readable && new.description != old.description);
            new.check(self.value.as_ref().or(stored))?;
            visit.describe(Some(changes.into_iter().flatten().collect::<Vec<_>>().join("; ")));
            visit.permit_change(&old, &new)?;
            visit.save(new, self.value.unwrap_or(old_value))?.with_tip(visit)
        })
    }
}

impl Operation for Renew {
    type Answer = Changed;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Changed> {
        vault.visit(caller, "renew", |visit| {
            let (secret, value) = visit.take_up(|visit| visit.find(&self.secret))?;
            let expires_at = expiry(self.ttl_hours, caller.now)?;
            visit.describe(Some(expires_at.map_or("permanent".to_owned(), |end| format!("until {end}"))));
            visit.save(Secret { expires_at, ..secret }, value)
        })
    }
}

impl Operation for Delete {
    type Answer = Changed;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Changed> {
        vault.visit(caller, "delete", |visit| {
            let (secret, value) = visit.take_up(|visit| visit.find(&self.0))?;
            visit.save(Secret { deleted_at: Some(caller.now), ..secret }, value)
        })
    }
}

impl Operation for Restore {
    type Answer = Changed;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Changed> {
        vault.visit(caller, "restore", |visit| {
            let (secret, value) = visit.take_up(|visit| last_deleted(visit.matches(&self.0)?, &self.0))?;
            visit.save(Secret { deleted_at: None, ..secret }, value)
        })
    }
}

impl Operation for Purge {
    type Answer = Changed;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Changed> {
        let purged = vault.visit(caller, "purge", |visit| {
            let mut found = visit.matches(&self.0)?;
            let Sealed { secret, .. } = match found.iter().any(|sealed| sealed.secret.deleted_at.is_some()) {
                true => last_deleted(found, &self.0)?,
                false => {
                    let mut is_damaged = visit.open_all(&found)?.into_iter().map(|value| value.is_err());
                    found.retain(|_| is_damaged.next() == Some(true));
                    the_only(found, &self.0, "deleted or damaged secret")?
                }
            };
            visit.note(&secret);
            visit.require(Witness::InPerson, &format!("erase {} for good", secret.label()))?;
            visit.db.purge(&secret.id).map(|()| Changed { secret, tip: None })
        })?;
        vault.scrub().map(|()| purged)
    }
}

impl Changed {
    fn with_tip(self, visit: &Visit) -> Result<Self> {
        Ok(Self { tip: visit.tip([&self.secret])?, ..self })
    }
}

impl Visit<'_> {
    pub(super) fn require_room(&self, more: usize) -> Result<()> {
        if self.db.count_secrets()? + more > MAX_SECRETS {
            return usage(format!("a vault holds at most {MAX_SECRETS} secrets, deleted ones included"));
        }
        Ok(())
    }

    /// Opening the value shows that the record is sound, so a change never launders one that was tampered with.
    fn take_up(&mut self, find: impl FnOnce(&mut Self) -> Result<Sealed>) -> Result<(Secret, Value)> {
        let sealed = find(self)?;
        self.concerns(&sealed.secret.name, &sealed.secret.tags)?;
        self.session.admit(&sealed.secret)?;
        let value = self.open_all(std::slice::from_ref(&sealed))?.remove(0)?;
        Ok((sealed.secret, value))
    }

    fn save(&mut self, secret: Secret, value: Value) -> Result<Changed> {
        self.session.require_not_asleep()?;
        if secret.deleted_at.is_none() && self.twin(&secret)?.is_some() {
            return Err(Error::Exists(secret.label()));
        }
        self.note(&secret);
        self.store(&[(secret.clone(), value)]).map(|()| Changed { secret, tip: None })
    }

    /// Tags and the domain say where a value may go, so changing them can be a way out.
    fn permit_change(&mut self, old: &Secret, new: &Secret) -> Result<()> {
        let (label, mut wishes, mut needed) = (old.label(), Vec::new(), Witness::Asked);
        if new.domain.is_some() && new.domain != old.domain {
            wishes.push(format!(
                "send {label} to {} from now on, in place of {}",
                domain_in_words(new),
                domain_in_words(old)
            ));
        } else if new.domain != old.domain {
            wishes.push(format!("remove the domain {} from {label}", domain_in_words(old)));
        }
        // Any other tag could bring a secret into the scope of a session that was meant for others.
        let is_loosened = |rule: &&crate::Rule| {
            let is_rescoped = rule.action == Action::RequireSession && !new.tags.same_as(&old.tags);
            rule.guards(&old.tags) && (is_rescoped || !rule.guards(&new.tags))
        };
        if let Some(rule) = self.db.rules()?.iter().find(is_loosened) {
            let (tags, id, summary) = (&new.tags, rule.id, rule.summary());
            wishes.push(format!("change the tags of {label} to ({tags}), which loosens rule {id} ({summary})"));
            needed = Witness::InPerson;
        }
        if wishes.is_empty() { Ok(()) } else { self.require(needed, &wishes.join(", and to ")) }
    }
}

fn domain_in_words(secret: &Secret) -> String {
    secret.domain.as_ref().map_or("no domain".to_owned(), Domain::to_string)
}

/// Of deleted secrets with the same tags, the last one to go.
fn last_deleted(mut found: Vec<Sealed>, selector: &Selector) -> Result<Sealed> {
    found.retain(|sealed| sealed.secret.deleted_at.is_some());
    found.sort_by_key(|sealed| sealed.secret.deleted_at);
    let mut distinct: Vec<Sealed> = Vec::new();
    for sealed in found.into_iter().rev() {
        if !distinct.iter().any(|later| later.secret.tags.same_as(&sealed.secret.tags)) {
            distinct.push(sealed);
        }
    }
    the_only(distinct, selector, "deleted secret")
}
