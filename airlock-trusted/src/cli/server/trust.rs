//! Implements `server trust`, which shows what changed in a server's tools before it pins them.

use airlock_daemon::actions::servers::Pin;
use airlock_daemon::config::SourceFile;
use airlock_daemon::home::Home;
use airlock_daemon::policy::Settings;
use airlock_proto::text::safe;

use super::question::ask;
use super::{current_tools, find, load, pin_then, tools};
use crate::cli::{Result, config_edit, say};

pub fn trust(home: &Home, name: &str, yes: bool) -> Result {
    let registry = load(home, &SourceFile::read(&home.config())?)?;
    let server = find(&registry, name)?;
    let old = match Pin::read(home, name) {
        Ok(old) => old,
        Err(error) => {
            say(safe(&format!(
                "The pin can't be used, so every tool counts as new: {error}"
            )))?;
            None
        }
    };
    let new = current_tools(&registry, server)?;
    let is_unchanged = old.as_ref() == Some(&new);
    let old = old.unwrap_or_default();
    let differences = old.differences(&new);

    let described: String = differences.iter().map(tools::describe_difference).collect();
    say(format!(
        "{described}{}\n{}",
        tools::left_out(&new),
        tools::unasked(server, &new)
    ))?;
    if is_unchanged {
        say("Its tools are as you trusted them.")?;
    } else if !yes && !ask("Trust its tools as they are now?")? {
        return Err("the tools were not trusted, so a new or changed one doesn't run. Answer y, or give --yes.".into());
    } else {
        // An error that was there before is not this pin's, and must not keep it from being saved.
        let was_valid = Settings::load(home).is_ok();
        pin_then(home, name, &new, || {
            match Settings::load(home) {
            Err(error) if was_valid => Err(format!(
                "nothing was trusted, since the configuration doesn't fit the new tools. Mend it first: {error}"
            )
            .into()),
            _ => Ok(()),
        }
        })?;
        say(format!(
            "Trusted the {} tool(s) of server {name}.",
            new.tools.len()
        ))?;
    }
    config_edit::tell_daemon(home)
}
