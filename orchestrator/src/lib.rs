//! The before/after protocol, from a patch to a proof folder.
//!
//! A [`Submission`] and [`Options`] make a [`Plan`], which needs no engine and turns away bad input. A [`Prover`]
//! runs the plan, and [`Unsigned::seal`] writes the signed folder, which [`StoredProof`] reads, checks and replays.

mod answer;
mod check;
mod commands;
mod doctor;
mod error;
mod folder;
mod left_out;
pub mod markdown;
mod patches;
mod plan;
mod policy;
mod protocol;
mod random;
mod replay;
mod stored;
mod submission;
mod summary;
mod transit;

pub use answer::{Answer, TestDetail};
pub use check::{Check, Expectation};
pub use doctor::{Checkup, Diagnosis, Status, diagnose};
pub use error::{Error, Result};
pub use fixseal_runners::{DownloadSecrets, Toolchain};
pub use folder::{Destination, Unsigned};
pub use plan::{Options, Plan};
pub use policy::{load_policy, policy_of};
pub use protocol::{Event, Observer, Prover};
pub use replay::{Difference, Replay};
pub use stored::StoredProof;
pub use submission::{Parcel, Submission};
pub use transit::Received;
