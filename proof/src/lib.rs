//! Evidence to verdict, statement and signature, with no I/O.

mod bundle;
mod digest;
mod evidence;
mod judge;
mod key;
mod observation;
mod policy;
mod schedule;
mod statement;
mod verdict;

pub use bundle::{Bundle, BundleError};
pub use digest::Digest;
pub use evidence::{ChangeFacts, Commands, Evidence, Mention, Requirement, Run, Scope, Slot, Stage, TestFacts};
pub use judge::judge;
pub use key::{KeyError, PublicKey, SigningKey};
pub use observation::{AppRun, Canary, Ending, Limit, Observation, Outcome, Problem, TestResult};
pub use policy::{Policy, PolicyError};
pub use statement::{ImageRecord, Record, ServiceRecord, Trees};
pub use verdict::{Caveat, CaveatKind, Judgement, TestSummary, Verdict};
