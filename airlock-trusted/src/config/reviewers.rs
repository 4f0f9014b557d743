//! A second reviewer socket, for people who are not the daemon's user.

use serde::Deserialize;

use super::AbsolutePath;

/// Where the system unit has it, and so where a reviewer with no home of their own looks.
pub const SYSTEM_REVIEWER_SOCKET: &str = "/run/airlock/reviewer.sock";

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reviewers {
    /// The Unix group whose members may connect, by name or number. They still log in.
    pub group: String,
    #[serde(default = "system_socket")]
    pub socket: AbsolutePath,
}

fn system_socket() -> AbsolutePath {
    AbsolutePath::fixed(SYSTEM_REVIEWER_SOCKET)
}
