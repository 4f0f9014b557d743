//! Runs the agent's command line.

fn main() -> std::process::ExitCode {
    airlock_mcp::cli::airlock()
}
