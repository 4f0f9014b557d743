//! The agent's side of the gate: an MCP server and a command line that can only ask and observe.

mod audit;
pub mod cli;
mod connect;
mod link;
mod server;
