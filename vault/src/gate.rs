//! The one way out for a value.

use serde::{Deserialize, Serialize};

use crate::store::Sealed;
use crate::visit::Visit;
use crate::{Action, Error, Result, Rule, Secret, SessionState, Standing, Value, Witness};

/// Variables by which whoever can add a secret could run code in a colleague's process.
const LOADERS: [&str; 14] = [
    "BASH_ENV",
    "CLASSPATH",
    "ENV",
    "GIT_SSH_COMMAND",
    "JAVA_TOOL_OPTIONS",
    "NODE_OPTIONS",
    "NODE_PATH",
    "PATH",
    "PERL5LIB",
    "PERL5OPT",
    "PROMPT_COMMAND",
    "PYTHONPATH",
    "PYTHONSTARTUP",
    "RUBYOPT",
];
const LOADER_PREFIXES: [&str; 3] = ["DYLD_", "LD_", "GIT_CONFIG"];
const NAMES_IN_A_QUESTION: usize = 10;

/// Where a value is going. Only `Dashboard` changes what the rules allow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Way {
    Reveal,
    Inject,
    Export,
    ExportReveal,
    Run,
    Call,
    Download,
    Leaks,
    Dashboard,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Opened {
    pub secret: Secret,
    pub value: Value,
}

/// A secret that a choice by tags took in, and that stayed in the vault.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Withheld {
    pub name: String,
    pub tags: crate::Tags,
    pub code: String,
    pub reason: String,
}

/// Whether a refusal ends the request, or only leaves its secret out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Chosen {
    ByName,
    ByTags,
}

impl Way {
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// The log's word, and how a question goes on after the secrets' names.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Reveal => ("reveal", "as plain text"),
            Self::Inject => ("inject", "in a file"),
            Self::Export => ("export", "in an exported file"),
            Self::ExportReveal => ("export_reveal", "as an export in plain text"),
            Self::Run => ("run", "to a command"),
            Self::Call => ("call", "in a request to its domain"),
            Self::Download => ("download", "to a proof's download"),
            Self::Leaks => ("leaks", "to a search for leaks"),
            Self::Dashboard => ("dashboard", "in the dashboard"),
        }
    }
}

impl Visit<'_> {
    /// Decides, logs and decrypts.
    pub(crate) fn release(
        &mut self,
        way: Way,
        wanted: Vec<Sealed>,
        chosen: Chosen,
    ) -> Result<(Vec<Opened>, Vec<Withheld>)> {
        let (rules, mut withheld) = (self.db.rules()?, Vec::new());
        let mut refuse = |visit: &mut Self, secret: &Secret, refusal: Error| {
            visit.note_use(secret, &rules).outcome = refusal.code().to_owned();
            let (name, tags, code) = (secret.name.clone(), secret.tags.clone(), refusal.code().to_owned());
            withheld.push(Withheld { name, tags, code, reason: refusal.to_string() });
            if chosen == Chosen::ByName { Err(refusal) } else { Ok(()) }
        };
        let mut allowed = Vec::new();
        for sealed in wanted {
            match self.decide(way, &sealed.secret, chosen, &rules) {
                Ok(()) => allowed.push(sealed),
                Err(refusal) => refuse(self, &sealed.secret, refusal)?,
            }
        }
        let values = self.confirm(way, &allowed, &rules).and_then(|()| self.open_all(&allowed));
        let values = values.inspect_err(|_| allowed.iter().for_each(|sealed| _ = self.note(&sealed.secret)))?;
        let mut opened = Vec::new();
        for (Sealed { secret, .. }, value) in allowed.into_iter().zip(values) {
            match value {
                Ok(value) => {
                    self.note_use(&secret, &rules);
                    opened.push(Opened { secret, value });
                }
                Err(damage) => refuse(self, &secret, damage)?,
            }
        }
        self.keep_session_awake(opened.len())?;
        Ok((opened, withheld))
    }

    /// The first refusal in the rules' order of priority.
    fn decide(&self, way: Way, secret: &Secret, chosen: Chosen, rules: &[Rule]) -> Result<()> {
        if way == Way::Dashboard {
            return match self.caller.standing {
                Standing::Dashboard => Ok(()),
                _ => Err(Error::Forbidden("only the dashboard itself reads in that way".to_owned())),
            };
        }
        let guarding = |action| rules.iter().filter(move |rule| rule.action == action && rule.guards(&secret.tags));
        if let Some(rule) = guarding(Action::BlockAlways).next() {
            return Err(Error::Blocked { secret: secret.label(), rule: rule.id });
        }
        self.session.admit(secret)?;
        if let Some(rule) = guarding(Action::RequireSession).find(|_| self.session.state != SessionState::Awake) {
            return Err(Error::SessionRequired { secret: secret.label(), rule: rule.id });
        }
        let model = self.caller.claims.model.as_deref();
        if let Some(rule) = guarding(Action::BlockModels).find(|rule| !model.is_some_and(|model| rule.admits(model))) {
            let claimed = model.map_or("No model was named".to_owned(), |model| format!("The caller named {model}"));
            let (secret, models) = (secret.label(), rule.models.join(", "));
            return Err(Error::ModelBlocked { secret, rule: rule.id, models, claimed });
        }
        if let Some(at) = secret.expires_at.filter(|_| secret.has_expired(self.caller.now) && way != Way::Leaks) {
            return Err(Error::Expired { secret: secret.label(), at });
        }
        if chosen == Chosen::ByTags && way == Way::Run && loads_code(&secret.variable()) {
            return Err(Error::LoadsCode(secret.label()));
        }
        Ok(())
    }

    /// One question for all the secrets that need one.
    fn confirm(&mut self, way: Way, allowed: &[Sealed], rules: &[Rule]) -> Result<()> {
        let asks = |secret: &&Secret| {
            way == Way::Dashboard
                || rules.iter().any(|rule| rule.action == Action::RequireConfirmation && rule.guards(&secret.tags))
        };
        let labels: Vec<_> = allowed.iter().map(|sealed| &sealed.secret).filter(asks).map(Secret::label).collect();
        let (named, more) = labels.split_at(labels.len().min(NAMES_IN_A_QUESTION));
        let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
        let detail = self.detail().map(|detail| format!(" ({detail})")).unwrap_or_default();
        let wish = format!("hand out {}{more} {}{detail}", named.join(", "), way.words().1);
        match way {
            _ if labels.is_empty() => Ok(()),
            Way::Dashboard => self.require(Witness::InPerson, &wish),
            _ => self.require(Witness::Acknowledged, &wish),
        }
    }
}

fn loads_code(variable: &str) -> bool {
    LOADERS.contains(&variable) || LOADER_PREFIXES.iter().any(|start| variable.starts_with(start))
}
