//! Lists the agent harnesses that run in a terminal and where they keep their state, for `connect`
//! and `confine`.

use std::path::{Path, PathBuf};

use crate::named_enum;

named_enum! {
    /// A harness. Its name is also the name of its program.
    Harness { Hermes = "hermes", Claude = "claude", Codex = "codex", Gemini = "gemini" }
}

impl Harness {
    /// Returns the environment variable that overrides where the harness keeps its state.
    pub fn state_variable(self) -> &'static str {
        match self {
            Self::Hermes => "HERMES_HOME",
            Self::Claude => "CLAUDE_CONFIG_DIR",
            Self::Codex => "CODEX_HOME",
            Self::Gemini => "GEMINI_CLI_HOME",
        }
    }

    /// Returns the folder where the harness keeps its settings, sessions and skills.
    pub fn state_folder(self, user_home: &Path) -> PathBuf {
        match (self, self.folder_from_env()) {
            (Self::Gemini, Some(parent)) => parent.join(".gemini"),
            (_, Some(folder)) => folder,
            (_, None) => user_home.join(format!(".{self}")),
        }
    }

    /// Returns the JSON state file that the harness keeps outside its state folder, if it has one.
    pub fn state_file(self, user_home: &Path) -> Option<PathBuf> {
        if self == Self::Claude && self.folder_from_env().is_none() {
            Some(user_home.join(".claude.json"))
        } else {
            None
        }
    }

    fn folder_from_env(self) -> Option<PathBuf> {
        let value = std::env::var_os(self.state_variable())?;
        let folder = crate::home::expand_tilde(Path::new(&value)).ok()?;
        std::path::absolute(folder).ok()
    }
}
