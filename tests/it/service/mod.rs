//! `fixseal serve`, used through `--server` and through curl.

mod access;
mod audits;
mod bridge;
mod compose;
mod mcp;
mod nats;
pub(crate) mod pages;
mod proofs;
mod queue;
mod results;
pub(crate) mod sessions;
pub(crate) mod support;
mod uploads;
mod worker_trust;
mod workers;
