//! This crate is the agent's side of the gate: an MCP server and a command line that can make
//! requests and follow them, but never approve one.
//!
//! The library exists for the binaries and their tests, and is not a stable interface.

pub mod audit;
pub mod cli;
mod connect;
mod input;
mod key_file;
mod link;
mod server;
pub mod shims;
