//! Dependency images and per-test outcomes for each toolchain.
//!
//! [`Setup`] says how a project is run, [`Setup::prepare`] makes its image, and [`Environment::run`] turns one
//! command in a fresh sandbox into an observation. What is particular to a toolchain is behind `toolchain::Driver`.

mod app;
mod capture;
mod detect;
mod environment;
mod error;
mod event;
mod go;
mod junit;
mod lines;
mod node;
mod other;
mod own_files;
mod paths;
mod prepare;
mod python;
mod recipe;
mod recorder;
mod report;
mod rust;
mod secrets;
mod services;
mod setup;
mod shell;
mod steps;
mod supabase;
mod tap;
mod tool_versions;
mod toolchain;
mod workspace;

pub use app::{AppTests, app_command_for, app_test_path};
pub use capture::observe_printed;
pub use environment::{Environment, RunOutput, RunRequest};
pub use error::Error;
pub use report::UNREADABLE_REPORT;
pub use secrets::DownloadSecrets;
pub use setup::{Choices, Setup};
pub use supabase::{SqlScript, supabase_scripts};
pub use toolchain::Toolchain;
