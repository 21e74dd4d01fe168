//! The in-toto statement that gets signed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Digest, Evidence, Judgement, Policy};

pub(crate) const PREDICATE_TYPE: &str = "urn:fixseal:proof:v1";
pub(crate) const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";

/// The statement's predicate: what was tested, how, and what it showed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub id: String,
    /// RFC 3339, in UTC.
    pub created_at: String,
    pub fixseal_version: String,
    #[serde(flatten)]
    pub judgement: Judgement,
    pub policy: Policy,
    pub trees: Trees,
    /// The commit that the base tree came from or was checked out at, if any. A hint for replay.
    pub base_commit: Option<String>,
    /// Files in the project's folder that are not part of its trees: the patches themselves, and fixseal's own output.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// The fingerprints of the findings that the patch is meant to fix.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<String>,
    /// Why the patch does not count as the fix of those findings, although the verdict is `proven`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    /// Present when a server signed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service: Option<ServiceRecord>,
    /// The setting of that name, which sorted the change into tests and fix.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub test_paths: Vec<String>,
    /// The signing key was made for this proof and then thrown away, so the signature vouches for nobody.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ephemeral_key: bool,
    pub images: Vec<ImageRecord>,
    /// Toolchain, settings and limits, enough to build the images again.
    pub setup: serde_json::Value,
    /// Every other file of the proof's folder: patches, logs and summary.
    pub files: BTreeMap<String, Digest>,
    pub evidence: Evidence,
}

impl Record {
    /// The verdict is the one that was required, and nothing else stands against the patch.
    pub fn is_accepted(&self) -> bool {
        self.judgement.verdict.meets(self.evidence.require) && self.refusal.is_none()
    }
}

/// Who asked a server for a proof, and who ran it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServiceRecord {
    pub job: String,
    /// The name of the token.
    pub submitter: String,
    pub worker: String,
    /// The files that were uploaded, by the name of their form field.
    pub inputs: BTreeMap<String, Digest>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trees {
    pub base: Digest,
    /// Base and tests.
    pub before: Digest,
    /// Base, tests and fix: the result.
    pub after: Digest,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ImageRecord {
    pub name: String,
    pub id: String,
    pub platform: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Statement<P> {
    #[serde(rename = "_type")]
    pub(crate) kind: String,
    subject: Vec<Subject>,
    #[serde(rename = "predicateType")]
    pub(crate) predicate_type: String,
    pub(crate) predicate: P,
}

#[derive(Serialize, Deserialize)]
struct Subject {
    name: String,
    digest: SubjectDigest,
}

#[derive(Serialize, Deserialize)]
struct SubjectDigest {
    sha256: Digest,
}

impl<'a> Statement<&'a Record> {
    /// The subjects are the patches and the resulting tree, so that cosign can match any of them.
    pub(crate) fn about(record: &'a Record) -> Self {
        let patches = record.files.iter().filter(|(name, _)| name.ends_with(".patch"));
        let subjects = patches.map(|(name, digest)| (name.as_str(), *digest)).chain([("tree", record.trees.after)]);
        Self::new(PREDICATE_TYPE, subjects, record)
    }
}

impl<P> Statement<P> {
    pub(crate) fn new<'a>(kind: &str, subjects: impl IntoIterator<Item = (&'a str, Digest)>, predicate: P) -> Self {
        let subject = |(name, sha256): (&str, _)| Subject { name: name.to_owned(), digest: SubjectDigest { sha256 } };
        let subject = subjects.into_iter().map(subject).collect();
        Self { kind: STATEMENT_TYPE.to_owned(), subject, predicate_type: kind.to_owned(), predicate }
    }
}
