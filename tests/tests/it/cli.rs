//! The `airlock` command.
