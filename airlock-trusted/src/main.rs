//! Starts `airlock-trusted`, either as the command line or as the supervisor of a child process.

use std::process::ExitCode;

use airlock_daemon::exec::supervisor;
use airlock_trusted::cli;

fn main() -> ExitCode {
    if std::env::args_os()
        .next()
        .is_some_and(|name| name == supervisor::PROGRAM_NAME)
    {
        return supervisor::main().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    cli::main()
}
