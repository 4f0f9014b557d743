//! Reads the `[reviewers]` table, which adds a socket for reviewers who are not the daemon's user.

use airlock_proto::lenient;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::AbsolutePath;

/// The system service puts the socket here, so a reviewer with no Airlock home of their own looks here.
pub const SYSTEM_REVIEWER_SOCKET: &str = "/run/airlock/reviewer.sock";

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reviewers {
    /// The Unix group whose members may connect, by name or number. They still log in.
    #[serde(deserialize_with = "name_or_number")]
    pub group: String,
    #[serde(default = "system_socket")]
    pub socket: AbsolutePath,
}

fn system_socket() -> AbsolutePath {
    AbsolutePath::fixed(SYSTEM_REVIEWER_SOCKET)
}

fn name_or_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    lenient::text(&Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_group_may_be_a_bare_number() {
        assert_eq!(
            toml::from_str::<super::Reviewers>("group = 1001")
                .unwrap()
                .group,
            "1001"
        );
    }
}
