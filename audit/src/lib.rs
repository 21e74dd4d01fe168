//! A finding's life: scan, verdict, fix, proof, and their store.
//!
//! An [`Auditor`] does each step and answers with a [`Report`] or a [`Finding`]. The store keeps facts, never a
//! status: `standing.rs` derives that each time from the facts, the settings, the signed proofs and today's files.
//!
//! The steps that need Docker are async and take a [`Rig`]. Dropping such a future cancels the step and removes its
//! containers, and the store keeps what was finished. All steps read files on the calling thread.

mod access;
mod agent;
mod app;
mod auditor;
mod baseline;
mod claim;
mod errand;
mod error;
mod finding;
mod footprint;
mod glance;
mod hosted;
mod id;
mod import;
mod job;
mod leak;
mod ledger;
mod outline;
mod own_fix;
mod proposal;
mod repair;
mod report;
mod rescan;
mod review;
mod rig;
mod standing;
mod store;
mod suppression;
mod survey;
mod target;
mod trial;
mod verify;

pub use access::AccessChanges;
pub use agent::{
    Checked, Context, DIALOGUE, Edit, FileText, FixProposal, Opinion, Stage, Step, UNTRUSTED_NOTE, disarm,
    parse_answer, proof_feedback,
};
pub use auditor::Auditor;
pub use baseline::{Baseline, BaselineState};
pub use errand::{Courier, Delivery, Errand};
pub use error::{Error, Result};
pub use finding::{Decision, Finding, Fix, Location, Status};
pub use fixseal_proof::Caveat;
pub use fixseal_reproducer::{Access, Evidence, Role, TableAccess};
pub use fixseal_scanner::agent::{WrittenSecret, check_rule, documented, rewrite};
pub use fixseal_scanner::database::model::Operation;
pub use fixseal_scanner::{Category, Confidence, FlowStep, Rule, Severity, Skipped, rule, rules};
pub use hosted::{Model, ModelError};
pub use id::FindingId;
pub use report::{CategoryScore, Cleared, DatabaseReport, Report, RiskLevel, RiskScore, SeverityTally, Summary};
pub use rescan::Rescan;
pub use review::{Review, Tokens};
pub use rig::{Event, Observer, Rig};
pub use verify::Verification;

/// The bridge runs these steps as tasks of its own.
const _: fn(&Auditor, &Rig) = |auditor, rig| {
    fn is_send(_: impl Send) {}
    is_send((auditor.reproduce(rig), auditor.audit(false, rig), auditor.fix("", false, rig), auditor.verify("", rig)));
};
