//! Reproduces findings in a real database, and writes their fixes and tests.
//!
//! A [`Lab`] applies a project's migrations in a sandbox, reads the catalogue and seeds a `world` of unrelated users.
//! The `survey` tries each access and each `attack`. `fix` drafts changes, and offers the first that stops the attacks
//! and keeps what is rightful. [`app`] attacks the same rows through the running app.

mod access;
pub mod app;
mod attack;
mod attempt;
mod bench;
mod catalogue;
mod error;
mod fix;
mod lab;
mod report;
mod session;
mod sql;
mod survey;
mod text;
mod vocabulary;
mod world;

pub use error::Error;
pub use lab::{Lab, Subject};
pub use report::{
    Abilities, Ability, Access, Cell, Evidence, FailedStatement, Fix, Leeway, NewFile, Outcome, Remedy, Reproduction,
    Role, TableAccess, Tried,
};
