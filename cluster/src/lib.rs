//! Carries jobs to workers on other machines, over NATS JetStream.
//!
//! The server's [`Dispatcher`] puts a job's files in one object store, and a ticket on a work queue. A [`Worker`] takes
//! the ticket, runs the job, puts the result in another object store, and says so on a second work queue, which is the
//! server's inbox. JetStream decides when a ticket goes to another worker. The server's database decides which jobs are
//! open, so all that NATS holds can be made again.

mod attempt;
mod bucket;
mod credentials;
mod dispatcher;
mod inbox;
mod layout;
mod link;
mod message;
mod setup;
mod worker;

use std::fmt::Display;

use fixseal_job::Failure;

pub use dispatcher::Dispatcher;
pub use inbox::{Letter, News};
pub use link::{Access, Link};
pub use message::{Event, Outcome, Report, Stored};
pub use setup::{Setup, set_up};
pub use worker::Worker;

/// The code of a failure of NATS, which may pass.
pub const NATS_FAILED: &str = "nats_failed";

type Result<T, E = Failure> = std::result::Result<T, E>;

/// For `map_err`. `action` completes "cannot".
fn cannot<E: Display>(action: &str) -> impl FnOnce(E) -> Failure {
    move |cause| Failure::new(NATS_FAILED, format!("NATS: cannot {action}: {cause}"))
}
