//! The HTTP API, the web pages and the job queue.
//!
//! `service.rs` has a job's life, which the routes and the executors call. SQLite holds what is known of each job and
//! `artifacts.rs` its files. A job's files are in place before its row says so, and a row changes in one transaction,
//! so a kill at any moment leaves a job either done or ready to run again.

mod api;
mod artifacts;
mod http;
mod janitor;
mod local;
mod mcp;
mod pages;
mod results;
mod seal;
mod server;
mod service;
mod settings;
mod store;
mod tokens;
mod workers;

pub use server::{Executor, Server};
pub use settings::Settings;
pub use tokens::Tokens;

use fixseal_job::Failure;

type Result<T, E = Failure> = std::result::Result<T, E>;

/// Tells the operator. A closed standard error must not end the service.
pub fn log(line: impl std::fmt::Display) {
    use std::io::Write;
    drop(writeln!(std::io::stderr(), "{} {}", now(), fixseal_report::inert(&line.to_string()).replace('\n', " ")));
}

/// RFC 3339 in whole seconds, so that times compare as text.
fn time(at: jiff::Timestamp) -> String {
    at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

fn now() -> String {
    time(jiff::Timestamp::now())
}
