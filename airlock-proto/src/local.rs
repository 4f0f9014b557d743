//! How a local action can end, short of success.

use crate::named_enum;

named_enum! {
    /// A local action's `result.code`.
    ResultCode {
        NotFound = "not_found",
        AlreadyExists = "already_exists",
        /// What was reviewed, or what the caller expected, is no longer what is there.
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
