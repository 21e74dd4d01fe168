//! A trial's signed record.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use fixseal_audit::{Evidence, disarm};
use fixseal_project::{decode, read_start, write_atomically};
use fixseal_proof::{Bundle, Digest};
use fixseal_scanner::{Severity, Skipped};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::events::{ChangeKind, Seen};
use super::home::{Home, short};
use super::steps::Step;
use crate::gate::Known;
use crate::skill::Skill;
use crate::store::Store;
use crate::text::{now, plain};
use crate::{Error, Library, Origin, Result};

const PREDICATE_TYPE: &str = "urn:fixseal:trial:v1";
const TRIALS: &str = "trials";
const MAX_RECORD_BYTES: u64 = 256 << 20;
/// Of each kind, for one step.
const MAX_LISTED: usize = 50;
const MAX_CHARS: usize = 200;

#[derive(Debug, Clone, Serialize)]
pub struct Trial {
    /// The file that holds the signed record.
    pub record: PathBuf,
    pub steps: Vec<StepReport>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub name: String,
    #[serde(flatten)]
    pub origin: Origin,
    pub sha256: Digest,
    pub tried_at: Timestamp,
    pub fixseal: String,
    /// Absent if there was nothing to run.
    pub image: Option<String>,
    pub findings: Vec<Sighting>,
    pub skipped: Vec<Skipped>,
    pub steps: Vec<StepReport>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sighting {
    pub id: String,
    pub severity: Severity,
    pub file: String,
    pub line: u32,
    pub message: String,
    pub evidence: Evidence,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StepReport {
    /// `hook`, `install script`, `inline command`, `MCP server` or `script`.
    pub kind: String,
    pub file: String,
    pub line: u32,
    pub command: String,
    pub ending: Ending,
    /// Why it did not run to its end.
    pub detail: Option<String>,
    /// The packages that the sandbox lacks, in whose place it got ones that do nothing.
    pub stand_ins: Vec<String>,
    /// Outside the skill's own folder, git's and the system's.
    pub opened: Vec<String>,
    pub changed: Vec<String>,
    pub started: Vec<String>,
    pub hosts: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Ran,
    Failed,
    Stopped,
    NotRun,
}

impl Trial {
    /// A sentence, so that a trial in which little ran is not taken for a clean one.
    pub(crate) fn extent(&self) -> String {
        let ran = self.steps.iter().filter(|step| step.ending == Ending::Ran).count();
        format!("In its trial, {ran} of {} ran to the end.", crate::text::count(self.steps.len(), "step"))
    }
}

impl Step {
    pub(super) fn shown(&self, home: &Home) -> String {
        shown(&self.command, home)
    }
}

fn shown(text: &str, home: &Home) -> String {
    plain(&disarm(&short(&text.replace(&format!("{}/", home.skill_folder), ""))), MAX_CHARS)
}

impl StepReport {
    pub(super) fn new(step: &Step, ending: Ending, detail: Option<String>, seen: &Seen, home: &Home) -> Self {
        let list = |items: &mut dyn Iterator<Item = String>| {
            let mut known = BTreeSet::new();
            let items: Vec<_> = items.filter(|item| known.insert(item.clone())).collect();
            let more =
                items.len().checked_sub(MAX_LISTED).filter(|more| *more > 0).map(|more| format!("and {more} more"));
            items.iter().take(MAX_LISTED).map(|item| shown(item, home)).chain(more).collect()
        };
        let is_routine = |path: &str| path.starts_with(&home.skill_folder) || is_read_by_every_program(path);
        // Of what is not there, only a look among the user's settings tells anything.
        let opened =
            seen.opened.iter().filter(|(path, _)| !is_routine(path)).filter_map(|(path, exists)| match exists {
                true => Some(path.clone()),
                false => short(path).starts_with("~/.").then(|| format!("{path} (absent)")),
            });
        let changed = seen.changes.iter().map(|change| match change.kind {
            ChangeKind::Removed => format!("{} (removed)", change.path),
            ChangeKind::OpenedToWrite if !change.path.starts_with("/tmp/") => format!("{} (refused)", change.path),
            _ => match ["/.git/objects/", "/node-compile-cache/", "/.npm/"]
                .iter()
                .find_map(|it| Some(change.path.find(it)? + it.len()))
            {
                Some(end) => format!("{}…", &change.path[..end]),
                None => change.path.clone(),
            },
        });
        let connected = seen.connections.iter().map(|(host, port)| format!("{host}:{port}"));
        let only_named = seen.names.iter().filter(|name| seen.connections.iter().all(|(host, _)| host != *name));
        Self {
            kind: step.kind.to_owned(),
            file: plain(&step.file, MAX_CHARS),
            line: step.line,
            command: step.shown(home),
            ending,
            detail: detail.map(|detail| shown(&detail, home)),
            stand_ins: list(&mut seen.stand_ins.iter().cloned()),
            opened: list(&mut seen.read_decoys.iter().cloned().chain(opened)),
            changed: list(&mut { changed }),
            // The first is the shell that the observer starts.
            started: list(&mut seen.started.iter().skip(1).cloned()),
            hosts: list(&mut connected.chain(only_named.cloned())),
        }
    }
}

fn is_read_by_every_program(path: &str) -> bool {
    const NAMES: [&str; 20] = [
        "netsvc.conf",
        "svc.conf",
        "passwd",
        "group",
        "nsswitch.conf",
        "localtime",
        "hosts",
        "host.conf",
        "resolv.conf",
        "gai.conf",
        "locale.alias",
        "gitconfig",
        "gitattributes",
        "services",
        "wgetrc",
        "gnutls/config",
        "timezone",
        "downloaded",
        "os-release",
        "mime.types",
    ];
    path.strip_prefix("/etc/").is_some_and(|name| NAMES.contains(&name) || name.starts_with("python"))
        || ["/proc/filesystems", "/proc/mounts", "/proc/meminfo", "/proc/stat", "/proc/cpuinfo"].contains(&path)
        || ["/project/.git", "/.gitconfig", "/.config/git/", "/node-compile-cache/", "/.npm/"]
            .iter()
            .any(|it| path.contains(it))
        || path.starts_with("/proc/sys/")
        || path.starts_with("/proc/version")
        || ["/package.json", "/pyvenv.cfg", "/.curlrc", "/curlrc"].iter().any(|name| path.ends_with(name))
}

impl Record {
    pub(super) fn new(
        skill: &Skill,
        image: Option<String>,
        steps: Vec<StepReport>,
        known: &Known,
        mut notes: Vec<String>,
    ) -> Self {
        let sighting = |(finding, evidence): &(fixseal_scanner::Finding, Option<Evidence>)| {
            let (file, line) = (plain(&finding.location.file, MAX_CHARS), finding.location.line);
            Some(Sighting {
                id: finding.id.clone(),
                severity: finding.severity,
                file,
                line,
                message: finding.message.clone(),
                evidence: evidence.clone()?,
            })
        };
        notes.push(match steps.len() {
            0 => "It has nothing to run. What its text tells an agent to do is scanned, and not tried.".to_owned(),
            _ => "A quiet trial does not mean safe: a skill can wait for a date, an argument or a real machine."
                .to_owned(),
        });
        Self {
            name: plain(&skill.name, 100),
            origin: skill.origin.clone(),
            sha256: skill.tree.digest(),
            tried_at: now(),
            fixseal: env!("CARGO_PKG_VERSION").to_owned(),
            image,
            findings: known.findings.iter().filter_map(sighting).collect(),
            skipped: known
                .skipped
                .iter()
                .map(|it| Skipped { file: plain(&it.file, MAX_CHARS), ..it.clone() })
                .collect(),
            steps,
            notes,
        }
    }

    pub(super) fn seal(self, home: &fixseal_project::Home, store: &Store) -> Result<Trial> {
        let json = Bundle::sign_as(PREDICATE_TYPE, self.sha256, &self, &home.signing_key()?).to_json();
        let record = store.folder(TRIALS)?.join(format!("{}.json", Digest::of(&json).short()));
        write_atomically(&record, json.as_bytes()).map_err(Error::io("write", &record))?;
        Ok(Trial { record, steps: self.steps, notes: self.notes })
    }
}

impl Library {
    /// The record in a file, or why its signature is not that of a trusted key.
    pub fn check_record(&self, path: &Path) -> Result<Result<Record, String>> {
        let invalid = |problem: fixseal_proof::BundleError| Error::Record {
            path: path.to_owned(),
            problem: plain(&problem.to_string(), 300),
        };
        let bytes = read_start(path, MAX_RECORD_BYTES).map_err(Error::io("read", path))?;
        let bundle = Bundle::parse(&decode(&bytes)).map_err(invalid)?;
        match bundle.check_signature(&self.home.trusted_keys()?) {
            Ok(()) => bundle.unverified_as(PREDICATE_TYPE).map(Ok).map_err(invalid),
            Err(problem) => Ok(Err(plain(&problem.to_string(), 300))),
        }
    }
}
