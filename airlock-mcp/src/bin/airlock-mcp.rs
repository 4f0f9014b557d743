//! Runs the MCP server, which an agent's harness starts.

fn main() -> std::process::ExitCode {
    airlock_mcp::cli::airlock_mcp()
}
