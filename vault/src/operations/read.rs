//! Listing secrets, and asking for their values.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Operation;
use crate::error::usage;
use crate::gate::Chosen;
use crate::store::Sealed;
use crate::visit::{Visit, ambiguity, the_only};
use crate::{Action, Caller, Opened, Result, Rule, Secret, Selector, Standing, Tags, Vault, Way, Withheld};

const MAX_NAMES: usize = 1000;

/// Needs no key, and gives no value.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct List {
    pub tags: Tags,
    /// The deleted ones in place of those in use.
    pub deleted: bool,
}

/// One secret as a list has it. With an id, also a deleted one.
#[derive(Clone, Serialize, Deserialize)]
pub struct Show(pub Selector);

#[derive(Debug, Serialize, Deserialize)]
pub struct Listing {
    pub total: usize,
    pub secrets: Vec<Listed>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Listed {
    #[serde(flatten)]
    pub secret: Secret,
    pub expired: bool,
    /// What guards it.
    pub rules: Vec<Action>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Read {
    pub way: Way,
    /// A refusal of one of these refuses all. Without any, `tags` chooses, and a refusal leaves its secret out.
    #[serde(default)]
    pub secrets: Vec<Selector>,
    #[serde(default)]
    pub tags: Tags,
    /// They are to be variables, so two with one name are an error.
    #[serde(default)]
    pub distinct: bool,
    /// For the log: the program that gets them.
    pub recipient: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Released {
    pub secrets: Vec<Opened>,
    pub withheld: Vec<Withheld>,
    pub tip: Option<String>,
}

impl Listed {
    fn new(secret: Secret, rules: &[Rule], caller: &Caller) -> Self {
        let mut rules: Vec<_> = rules.iter().filter(|rule| rule.guards(&secret.tags)).map(|rule| rule.action).collect();
        rules.dedup();
        Self { expired: secret.has_expired(caller.now), rules, secret }
    }
}

impl Operation for List {
    type Answer = Listing;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Listing> {
        vault.visit(caller, "list", |visit| {
            visit.session.require_not_asleep()?;
            let (mut secrets, rules) = (visit.db.secrets()?, visit.db.rules()?);
            secrets.retain(|secret| secret.deleted_at.is_some() == self.deleted && secret.tags.satisfy(&self.tags));
            if caller.standing != Standing::Dashboard {
                visit.note_event(format!("{} listed", secrets.len())).tags = self.tags;
            }
            let secrets: Vec<_> = secrets.into_iter().map(|secret| Listed::new(secret, &rules, caller)).collect();
            Ok(Listing { total: secrets.len(), secrets })
        })
    }
}

impl Operation for Show {
    type Answer = Listed;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Listed> {
        vault.visit(caller, "list", |visit| {
            let Sealed { secret, .. } = match self.0.id {
                Some(_) => the_only(visit.matches(&self.0)?, &self.0, "secret")?,
                None => visit.find(&self.0)?,
            };
            if caller.standing != Standing::Dashboard {
                visit.note(&secret);
            }
            Ok(Listed::new(secret, &visit.db.rules()?, caller))
        })
    }
}

impl Read {
    pub fn one(way: Way, secret: Selector) -> Self {
        Self { secrets: vec![secret], ..Self::tagged(way, Tags::default()) }
    }

    pub fn tagged(way: Way, tags: Tags) -> Self {
        Self { way, secrets: Vec::new(), tags, distinct: true, recipient: None }
    }

    fn choose(&self, visit: &mut Visit) -> Result<(Vec<Sealed>, Chosen)> {
        if self.secrets.is_empty() {
            visit.session.require_not_asleep()?;
            let is_wanted = |secret: &Secret| secret.deleted_at.is_none() && secret.tags.satisfy(&self.tags);
            return Ok((visit.db.chosen(is_wanted)?, Chosen::ByTags));
        }
        let named = self.secrets.iter().map(|selector| visit.find(selector)).collect::<Result<Vec<_>>>()?;
        let once: BTreeMap<_, _> =
            named.into_iter().map(|it| ((it.secret.name.clone(), it.secret.id.clone()), it)).collect();
        Ok((once.into_values().collect(), Chosen::ByName))
    }
}

impl Operation for Read {
    type Answer = Released;

    fn perform(self, vault: &Vault, caller: &Caller) -> Result<Released> {
        vault.visit(caller, self.way.name(), |visit| {
            if self.way == Way::Call || self.secrets.len() > MAX_NAMES {
                return usage(format!("a read names at most {MAX_NAMES} secrets, and only the vault makes a call"));
            }
            visit.describe(self.recipient.as_deref().map(crate::caller::claim));
            let (wanted, chosen) = self.choose(visit)?;
            if self.distinct {
                // A scope chooses among namesakes. A rule does not, or adding one would swap a program's secret.
                require_distinct(wanted.iter().map(|it| &it.secret).filter(|it| visit.session.covers(&it.tags)))?;
            }
            let (secrets, withheld) = visit.release(self.way, wanted, chosen)?;
            Ok(Released { tip: visit.tip(secrets.iter().map(|opened| &opened.secret))?, secrets, withheld })
        })
    }
}

fn require_distinct<'a>(secrets: impl Iterator<Item = &'a Secret>) -> Result<()> {
    let mut by_variable = BTreeMap::<_, Vec<_>>::new();
    secrets.for_each(|secret| by_variable.entry(secret.variable()).or_default().push(secret));
    match by_variable.into_iter().find(|(_, namesakes)| namesakes.len() > 1) {
        Some((variable, namesakes)) => Err(ambiguity(&variable, namesakes.into_iter())),
        None => Ok(()),
    }
}
