//! Lists the commands that become requests, and the flags that several of them share.

mod assets;
mod comments;
mod create;
mod edit;
mod fill;
mod merge;
mod people;
mod releases;
mod reviews;
mod states;
mod workflows;

use std::ops::RangeInclusive;

use super::Result;
use super::context::Context;
use super::flags::{Flag, Parsed};
use super::steps::Plan;

pub struct Command {
    /// What follows `gh`, such as `pr create`.
    pub name: &'static str,
    /// Describes the arguments that are not flags.
    usage: &'static str,
    operands: RangeInclusive<usize>,
    pub flags: &'static [Flag],
    /// Works out the steps. It may read, but it asks for nothing and changes nothing.
    pub plan: fn(&Parsed, &Context) -> Result<Plan>,
}

const COMMANDS: &[Command] = &[
    create::PULL,
    edit::PULL,
    comments::PULL,
    reviews::REVIEW,
    reviews::READY,
    merge::MERGE,
    states::CLOSE_PULL,
    states::REOPEN_PULL,
    create::ISSUE,
    edit::ISSUE,
    comments::ISSUE,
    states::CLOSE_ISSUE,
    states::REOPEN_ISSUE,
    releases::CREATE,
    releases::UPLOAD,
    workflows::RERUN,
    workflows::RUN,
];

const ANY_PULL: &str = "[NUMBER | URL | BRANCH]";
const ONE_PULL: &str = "NUMBER | URL | BRANCH";
const ONE_ISSUE: &str = "NUMBER | URL";

const NO_PARAMETER: &str = "no action can do that. Leave it out, and tell the user if it matters.";
const INTERACTIVE: &str = "it needs a person at this terminal. Pass the text with flags.";
const TEMPLATE: &str = "a template only starts an editor. Fill it in, and pass --body-file.";

const TITLE: Flag = Flag::value("title").short('t');
const BODY: Flag = Flag::value("body").short('b');
const BODY_FILE: Flag = Flag::value("body-file").short('F');
const DELETE_BRANCH: Flag = Flag::switch("delete-branch").short('d');
const EDITOR: Flag = Flag::switch("editor").short('e').refused(INTERACTIVE);
const WEB: Flag = Flag::switch("web").short('w').refused(INTERACTIVE);
const ATTACH: Flag = unsupported_value("attach");
const MILESTONE: Flag = unsupported_value("milestone").short('m');

const fn unsupported_value(long: &'static str) -> Flag {
    Flag::value(long).refused(NO_PARAMETER)
}

const fn unsupported_switch(long: &'static str) -> Flag {
    Flag::switch(long).refused(NO_PARAMETER)
}

pub fn find(group: &str, verb: &str) -> Option<&'static Command> {
    let verb = if verb == "new" { "create" } else { verb };
    COMMANDS
        .iter()
        .find(|command| command.name.split_once(' ') == Some((group, verb)))
}

impl Command {
    pub fn check_operands(&self, parsed: &Parsed) -> Result<()> {
        let count = parsed.operands.len();
        if self.operands.contains(&count) {
            return Ok(());
        }
        let problem = if count < *self.operands.start() {
            "An argument is missing."
        } else {
            "There are too many arguments; put quotes around a value that has spaces."
        };
        Err(format!("{problem} Usage: gh {} [flags] {}", self.name, self.usage).into())
    }

    /// Returns what is added to the real `gh`'s help.
    pub fn help_note(&self) -> String {
        let mut note = "AIRLOCK\n  This command asks Airlock, and exits 0 only once it has run. AIRLOCK_REASON is shown to the reviewer.\n".to_owned();
        let refused = self.flags.iter().filter(|flag| flag.refusal.is_some());
        let refused: Vec<&str> = refused.map(|flag| flag.long).collect();
        if !refused.is_empty() {
            note += &format!("  Refused here: --{}\n", refused.join(", --"));
        }
        note
    }
}
