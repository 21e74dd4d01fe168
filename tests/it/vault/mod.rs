//! The vault, through the program: its commands, its tools, a server and its pages.

mod bridge;
mod commands;
mod download;
mod durability;
mod everywhere;
mod keys;
mod run;
mod shared;
#[path = "../../../vault/tests/it/site.rs"]
mod site;
mod support;
