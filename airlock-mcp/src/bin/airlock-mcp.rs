//! The MCP server that a harness starts.

fn main() -> std::process::ExitCode {
    airlock_mcp::cli::airlock_mcp()
}
