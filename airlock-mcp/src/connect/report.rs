//! Reports what `airlock connect` did and what is left for the user to do.

use airlock_proto::text::safe;
use serde::Serialize;

use super::harness_config::Target;

#[derive(Serialize)]
pub struct Report {
    #[serde(skip)]
    pub(super) target: Target,
    /// Whether `command` was run.
    pub done: bool,
    /// The harness's own command for adding or removing the server, if it has one.
    pub command: Option<Vec<String>>,
    pub settings_file: &'static str,
    /// The text to add to `settings_file` by hand. For a removal, this and `confine` are `None`.
    pub settings: Option<String>,
    /// The folder where the skill was installed or removed.
    pub skill: Option<String>,
    pub confine: Option<Vec<String>>,
}

impl Report {
    /// Returns the report as text that is safe to show in a terminal.
    pub fn text(&self) -> String {
        let text = match (&self.settings, &self.confine) {
            (Some(settings), Some(confine)) => format!(
                "{}\n{}\n\n{}",
                self.add_text(settings),
                self.confine_advice(),
                shell_join(confine)
            ),
            _ => self.remove_text(),
        };
        text.lines().map(|line| safe(line) + "\n").collect()
    }

    fn add_text(&self, settings: &str) -> String {
        let by_hand = format!("this to {}:\n\n{settings}\n", self.settings_file);
        match self.command.as_deref().map(shell_join) {
            None => format!("Add {by_hand}"),
            Some(add) if !self.done => format!("Run:\n\n{add}\n\nOr add {by_hand}"),
            Some(add) => {
                let mut text = format!("Registered the server with `{add}`.\n");
                if let Some(folder) = &self.skill {
                    text += &format!("Installed the skill in {folder}.\n");
                }
                text
            }
        }
    }

    fn remove_text(&self) -> String {
        match &self.command {
            None => format!("Delete the entry `airlock` from {}.", self.settings_file),
            Some(remove) if !self.done => format!("Run:\n\n{}", shell_join(remove)),
            Some(_) => "The server and the skill are removed.".to_owned(),
        }
    }

    fn confine_advice(&self) -> &'static str {
        match self.target.harness() {
            Some(_) => "Start it out of reach of your credentials, from your project's folder:",
            None => {
                "An editor needs the display, so it can't be confined. Run it in a container, or confine a harness:"
            }
        }
    }
}

pub fn shell_join(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}
