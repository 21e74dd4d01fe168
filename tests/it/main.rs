//! The real program against a real engine.

mod agent;
mod agent_hosted;
mod agent_server;
mod audit;
mod bad_input;
mod cheats;
mod ci;
mod clean_up;
mod init;
mod limits;
mod manual;
mod mcp_client;
mod mcp_paths;
mod mcp_proofs;
mod mcp_protocol;
mod proofs;
mod scan;
mod service;
mod shop;
mod support;
mod toolchains;
mod vault;
mod verdicts;
