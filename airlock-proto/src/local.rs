//! Lists the local actions, and the ways in which one can fail.

use crate::{named_enum, tty};

/// The ledger has only a keyed digest of these actions' arguments, so an auditor must know which
/// they are. A name stays here even if its action is withdrawn, because old ledgers have it.
pub const ACTIONS: &[&str] = &[
    "app.close",
    "app.list",
    "app.open",
    "clipboard.read",
    "clipboard.write",
    "fs.delete",
    "fs.move",
    "fs.read_file",
    "fs.write_file",
    "input.click",
    "screen.capture",
    "shell.run",
    "shell.which",
    "system.open_url",
    tty::ACTION,
];

named_enum! {
    /// A local action's `result.code`.
    ResultCode {
        NotFound = "not_found",
        AlreadyExists = "already_exists",
        /// The target has changed since it was reviewed, or is not what the caller expected.
        TargetChanged = "target_changed",
        OutsideWorkspace = "outside_workspace",
        NotAFile = "not_a_file",
        NotText = "not_text",
        NoDisplay = "no_display",
        OffScreen = "off_screen",
        NotEmpty = "not_empty",
        PermissionDenied = "permission_denied",
        NoSpace = "no_space",
        TooLarge = "too_large",
        IoError = "io_error",
        Timeout = "timeout",
        NonzeroExit = "nonzero_exit",
        OutputOverflow = "output_overflow",
        InvalidOutput = "invalid_output",
        /// The program, or its sandbox, could not be started.
        SpawnFailed = "spawn_failed",
        Cancelled = "DESKTOP_TOOL_CANCELLED",
    }
}
