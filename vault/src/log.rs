//! The access log: a chain in which each line's hash covers the line and all before it.

use fixseal_proof::Digest;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Tags, Witness};

pub(crate) const FORMAT: u32 = 1;
pub(crate) const OK: &str = "ok";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub version: u32,
    pub time: Timestamp,
    /// A way out, such as `reveal`, or a change, such as `create`.
    pub mode: String,
    /// `ok`, or the code of the refusal.
    pub outcome: String,
    pub secret: Option<String>,
    pub secret_id: Option<String>,
    pub tags: Tags,
    pub detail: Option<String>,
    pub consent: Option<Witness>,
    pub user: Option<String>,
    pub client: String,
    pub model: Option<String>,
    pub machine: String,
    pub address: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LogLine {
    pub number: i64,
    #[serde(flatten)]
    pub entry: Entry,
    pub hash: String,
}

impl Entry {
    pub fn is_refusal(&self) -> bool {
        self.outcome != OK
    }

    /// The secret's name and tags.
    pub fn label(&self) -> Option<String> {
        self.secret.as_ref().map(|name| crate::secret::label(name, &self.tags))
    }
}

/// Of the stored bytes, since the order of JSON's keys is no promise. Before the first line, the hash is empty.
pub(crate) fn chain(previous: &str, number: i64, entry: &[u8]) -> String {
    Digest::of([format!("{previous}\n{number}\n").as_bytes(), entry].concat()).to_string()
}
