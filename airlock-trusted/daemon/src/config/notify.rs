//! Reads the `[[notify]]` tables, which name the commands that send notifications.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use airlock_proto::named_enum;
use serde::Deserialize;

use super::values::command_line;
use super::{Environment, Seconds};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Notify {
    pub command: CommandLine,
    #[serde(default = "what_needs_a_person")]
    pub on: BTreeSet<Occasion>,
    #[serde(default)]
    pub env: Environment,
    #[serde(default = "ten_seconds")]
    pub timeout_seconds: Seconds,
}

named_enum! {
    /// The most urgent comes first.
    Occasion { Attention = "attention", Pending = "pending", Final = "final" }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct CommandLine {
    pub executable: PathBuf,
    pub argv: Vec<String>,
}

impl TryFrom<toml::Value> for CommandLine {
    type Error = String;

    fn try_from(written: toml::Value) -> Result<Self, String> {
        let advice = r#"write the program and its arguments as a list, such as ["/usr/bin/notify-send", "{text}"]"#;
        let (executable, argv) = command_line(written, advice)?;
        // Messages show the program's path, so a whole command line, which may hold a secret, is refused in its
        // place.
        if [" -", "://", "{text}", "{url}"]
            .iter()
            .any(|sign| executable.to_string_lossy().contains(sign))
        {
            return Err(format!(
                "there is no shell, so each argument is an item of its own: {advice}"
            ));
        }
        Ok(Self {
            executable: executable.to_path_buf(),
            argv,
        })
    }
}

/// The arguments and the environment may hold a webhook's secret.
impl fmt::Debug for Notify {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Notify")
            .field("executable", &self.command.executable)
            .finish_non_exhaustive()
    }
}

fn what_needs_a_person() -> BTreeSet<Occasion> {
    [Occasion::Pending, Occasion::Attention].into()
}

fn ten_seconds() -> Seconds {
    Seconds(10)
}
