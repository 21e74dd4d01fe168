//! Talks to a fixseal server, for the command line and the bridge. [`api`] has the JSON that both ends share.

pub mod api;
mod doctor;
mod follow;
mod jobs;
mod line;
mod secrets;
mod server;
mod tokens;
mod upload;

pub use doctor::diagnose;
pub use fixseal_job::{Failure, Progress};
pub use jobs::{Labels, Observer};
pub use secrets::Secrets;
pub use server::Server;

pub type Result<T, E = Failure> = std::result::Result<T, E>;
