//! Access rules.

use serde::{Deserialize, Serialize};

use crate::Tags;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    #[serde(default)]
    pub id: i64,
    pub action: Action,
    /// It guards the secrets that have all of these, and without any, every secret.
    pub tags: Tags,
    /// For `block_models`: those that may read. A `*` at the end stands for any ending.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<String>,
    /// For `notify`: a mail address or a webhook. Only a webhook's origin ever leaves the vault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
}

/// In order of priority.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    BlockAlways,
    RequireSession,
    BlockModels,
    RequireConfirmation,
    Notify,
}

impl Action {
    pub const ALL: [Self; 5] =
        [Self::BlockAlways, Self::RequireSession, Self::BlockModels, Self::RequireConfirmation, Self::Notify];

    pub fn name(self) -> &'static str {
        match self {
            Self::BlockAlways => "block_always",
            Self::RequireSession => "require_session",
            Self::BlockModels => "block_models",
            Self::RequireConfirmation => "require_confirmation",
            Self::Notify => "notify",
        }
    }
}

impl Rule {
    pub fn guards(&self, tags: &Tags) -> bool {
        tags.satisfy(&self.tags)
    }

    pub(crate) fn admits(&self, model: &str) -> bool {
        let model = model.to_lowercase();
        self.models.iter().map(|listed| listed.to_lowercase()).any(|listed| match listed.strip_suffix('*') {
            Some(start) => model.starts_with(start),
            None => model == listed,
        })
    }

    /// A webhook's path is often its password.
    pub(crate) fn public(&self) -> Self {
        let origin = |to: &String| crate::notice::webhook(to).map(|url| url.origin().ascii_serialization());
        Self { to: self.to.as_ref().map(|to| origin(to).unwrap_or_else(|| to.clone())), ..self.clone() }
    }

    /// What it does, and to which secrets.
    pub fn summary(&self) -> String {
        let effect = match self.action {
            Action::BlockAlways => "always block".to_owned(),
            Action::RequireSession => "require a session for".to_owned(),
            Action::BlockModels => format!("let only {} read", self.models.join(" or ")),
            Action::RequireConfirmation => "require confirmation for".to_owned(),
            Action::Notify => format!("notify {} of each use of", self.public().to.unwrap_or_default()),
        };
        match self.tags.is_empty() {
            true => format!("{effect} every secret"),
            false => format!("{effect} secrets with {}", self.tags),
        }
    }
}
