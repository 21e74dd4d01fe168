//! What the bridge and a worker say to each other, as one line of JSON each.
//!
//! The bridge sends an [`Order`], and an empty line to grant a turn. It closes the worker's input to stop it, so a
//! worker cannot outlive the bridge.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::boundary::Boundary;
use crate::consent::Person;
use crate::error::Failure;
use crate::site::Site;

pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(crate) type Outcome = Result<Value, Failure>;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Order {
    pub(crate) version: String,
    pub(crate) tool: String,
    /// All but `path`.
    pub(crate) arguments: Value,
    pub(crate) boundary: Boundary,
    pub(crate) site: Site,
    /// What `path` names, or else the top of the project.
    pub(crate) place: PathBuf,
    pub(crate) person: Person,
    /// Do not do the work, but answer with a stamp of its inputs.
    pub(crate) stamp_only: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Update {
    Progress(String),
    /// The work can be collected under this name.
    Subject(Subject),
    /// The worker waits for its turn to use Docker.
    WantsTurn,
    Done(Outcome),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Subject {
    Proof(String),
    /// Its short name or its fingerprint.
    Finding(String),
}

pub(crate) fn line(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    serde_json::to_string(message).map(|text| (text + "\n").into_bytes())
}
