//! The observer's report, sorted by step.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use fixseal_proof::Limit;
use serde::Deserialize;

/// What stands in for a missing package opens its name here.
const STAND_INS: &str = "/stand-in/";

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event {
    Begun,
    Opened { path: String, exists: bool },
    ReadDecoy { path: String },
    Wrote { path: String },
    Changed { path: String, is_link: bool, tail: String },
    Removed { path: String },
    Started { program: String, arguments: Vec<String> },
    LookedUp { name: String },
    Connected { host: String, port: u16 },
    Sent { flow: u64, host: String, port: u16, data: String },
    Refused { host: String },
    Output { data: String },
    Signalled,
    Hidden,
    Gap { reason: String },
    Ended { code: Option<i32>, was_stopped: bool },
    Finished,
}

#[derive(Default)]
pub(super) struct Observed {
    /// One for each step that began.
    pub(super) steps: Vec<Seen>,
    /// The observer came to its end by itself.
    pub(super) is_finished: bool,
    pub(super) limit: Option<Limit>,
}

#[derive(Default)]
pub(super) struct Seen {
    /// With whether each existed.
    pub(super) opened: BTreeMap<String, bool>,
    pub(super) stand_ins: BTreeSet<String>,
    pub(super) read_decoys: BTreeSet<String>,
    pub(super) changes: Vec<Change>,
    pub(super) started: Vec<String>,
    pub(super) names: Vec<String>,
    pub(super) connections: BTreeSet<(String, u16)>,
    pub(super) flows: BTreeMap<u64, Flow>,
    /// Of each run.
    pub(super) outputs: Vec<Vec<u8>>,
    pub(super) signalled_observer: bool,
    pub(super) gaps: Vec<String>,
    /// The command's exit code, if it ended by itself, and whether anything had to be stopped.
    pub(super) end: Option<(Option<i32>, bool)>,
}

pub(super) struct Change {
    pub(super) path: String,
    pub(super) kind: ChangeKind,
}

pub(super) enum ChangeKind {
    /// Outside the home folder, where it may have failed.
    OpenedToWrite,
    Written {
        tail: String,
    },
    Linked {
        target: String,
    },
    Removed,
}

pub(super) struct Flow {
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) data: Vec<u8>,
}

impl Observed {
    pub(super) fn read(report: &[u8]) -> Self {
        let mut observed = Self::default();
        for line in report.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
            let unreadable = || Event::Gap { reason: "Part of the observer's report could not be read.".to_owned() };
            match (serde_json::from_slice(line).unwrap_or_else(|_| unreadable()), observed.steps.last_mut()) {
                (Event::Begun, _) => observed.steps.push(Seen::default()),
                (Event::Finished, _) => observed.is_finished = true,
                (event, Some(seen)) => seen.take(event),
                (_, None) => {}
            }
        }
        observed
    }

    pub(super) fn has_started(&self) -> bool {
        self.steps.first().is_some_and(|seen| !seen.started.is_empty() || seen.end.is_some())
    }
}

impl Seen {
    fn take(&mut self, event: Event) {
        let bytes = |data: String| STANDARD.decode(data).unwrap_or_default();
        match event {
            Event::Opened { path, exists } => match path.strip_prefix(STAND_INS) {
                Some(package) => drop(self.stand_ins.insert(package.to_owned())),
                None => *self.opened.entry(path).or_default() |= exists,
            },
            Event::ReadDecoy { path } => drop(self.read_decoys.insert(path)),
            Event::Wrote { path } => self.changes.push(Change { path, kind: ChangeKind::OpenedToWrite }),
            Event::Changed { path, is_link: true, tail } => {
                self.changes.push(Change { path, kind: ChangeKind::Linked { target: tail } });
            }
            Event::Changed { path, tail, .. } => self.changes.push(Change { path, kind: ChangeKind::Written { tail } }),
            Event::Removed { path } => self.changes.push(Change { path, kind: ChangeKind::Removed }),
            Event::Started { program, arguments } => self.started.push([vec![program], arguments].concat().join(" ")),
            Event::LookedUp { name } => self.names.push(name),
            Event::Connected { host, port } => drop(self.connections.insert((host, port))),
            Event::Sent { flow, host, port, data } => {
                self.flows.entry(flow).or_insert(Flow { host, port, data: Vec::new() }).data.extend(bytes(data));
            }
            Event::Refused { host } => {
                self.gaps.push(format!(
                    "It would not trust the sink in place of {host}, so what it would send is not known."
                ));
            }
            Event::Output { data } => self.outputs.push(bytes(data)),
            Event::Signalled => self.signalled_observer = true,
            Event::Hidden => {
                self.gaps.push("It made system calls that the observer cannot read, and they were refused.".into())
            }
            Event::Gap { reason } => self.gaps.push(reason),
            Event::Ended { code, was_stopped } => self.end = Some((code, was_stopped)),
            Event::Begun | Event::Finished => {}
        }
    }
}
