//! fixseal's tools for coding agents, over the Model Context Protocol.
//!
//! The [`Bridge`] speaks the protocol and reads none of the project's files. Each call runs in a worker process, which
//! enters at [`work`], so a file that crashes a parser ends one call and no more. Neither makes a decision: a tool
//! calls what the command of the same job calls.

mod answer;
mod audit;
mod boundary;
mod consent;
mod error;
mod http;
mod jobs;
mod message;
mod reference;
mod roots;
mod scan;
mod secrets;
mod server;
mod site;
mod skills;
mod supervisor;
mod tool;
mod toolset;
mod worker;

pub use self::http::{Host, HttpBridge};
pub use reference::reference;
pub use server::Bridge;
pub use supervisor::WorkerCommand;
pub use toolset::Toolset;
pub use worker::work;
