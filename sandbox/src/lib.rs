//! Confined containers and their images, on a Docker engine.
//!
//! [`Engine::start`] makes a [`Sandbox`], whose first process is a watchdog, and [`Sandbox::exec`] runs the work
//! beside it under another user. This crate knows nothing of projects or tests.

mod archive;
mod client_config;
mod container;
mod credentials;
mod endpoint;
mod engine;
mod error;
mod exec;
mod image;
mod input;
mod layer;
mod limits;
mod log;
mod sandbox;
mod spec;
mod transfer;
mod usage;
mod user;
mod watchdog;

pub use client_config::PROXY_VARIABLES;
pub use engine::{Engine, EngineInfo};
pub use error::{Error, Result};
pub use exec::{Exec, Exit, Stream};
pub use image::{Freed, Image, Progress};
pub use input::Input;
pub use limits::Limits;
pub use log::Log;
pub use sandbox::Sandbox;
pub use spec::{Network, SandboxId, Spec};
