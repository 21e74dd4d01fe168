//! Files to findings. Synchronous, with no Docker and no network.

pub mod agent;
pub mod app;
pub mod database;
mod files;
mod finding;
mod paths;
mod rule;
mod scan;

pub use files::{Content, Files, Origin, WorkingFolder};
pub use finding::{Confidence, Finding, FlowStep, Location, Severity, Skipped, VISITOR};
pub use rule::{Category, Rule, rule, rules};
pub use scan::{Scan, ScannedDatabase, scan};
