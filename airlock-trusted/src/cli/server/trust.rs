//! Implements `server trust`, which shows what changed in a server's tools before it pins them.

use airlock_daemon::actions::servers::{Difference, Pin};
use airlock_daemon::config::SourceFile;
use airlock_daemon::home::Home;
use airlock_daemon::policy::Settings;
use airlock_proto::text::safe;

use super::{current_tools, find, grants, load, tools, warn_before_start};
use crate::cli::question::ask;
use crate::cli::{Result, config_edit, say};

pub fn trust(home: &Home, name: &str, yes: bool) -> Result {
    let source = SourceFile::read(&home.config())?;
    let registry = load(home, &source)?;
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
    warn_before_start(server)?;
    let listed = current_tools(&registry, server)?;
    if let Some(warning) = server.unmatched_settings(&listed) {
        say(format!("Warning: {warning}"))?;
    }
    let new = registry.pin_for(server, listed)?;
    let is_unchanged = old.as_ref() == Some(&new);
    let old = old.unwrap_or_default();
    let differences = old.differences(&new);

    let proposed = Settings::with_pin(home, &source, name, &new);

    let mut described = String::new();
    for difference in &differences {
        described += &tools::describe_difference(difference);
        if let Ok(settings) = &proposed {
            described += &grants::describe_allow_rules(&settings.policy, server, difference);
        }
    }
    let added = differences
        .iter()
        .filter_map(|difference| match difference {
            Difference::New(tool) => Some(*tool),
            Difference::Gone(_) | Difference::Changed { .. } => None,
        });
    described += &tools::describe_results(added);
    say(format!(
        "{described}{}\n{}\n{}",
        tools::left_out(&new),
        grants::describe_holders(&registry, server, &new),
        tools::unasked(server, &new)
    ))?;
    if let Err(error) = proposed {
        if Settings::from_source(home, &source).is_ok() {
            return Err(format!(
                "nothing was trusted, since the configuration doesn't fit the new tools. Mend it first: {error}"
            )
            .into());
        }
        // An error that was there before is not this pin's, and must not keep it from being saved.
        say(safe(&format!(
            "Warning: no allow rule is named above, since the configuration needs mending: {error}"
        )))?;
    }
    if is_unchanged {
        say("Its tools are as you trusted them.")?;
    } else if !yes && !ask("Trust its tools as they are now?")? {
        return Err("the tools were not trusted, so a new or changed one doesn't run. Answer y, or give --yes.".into());
    } else {
        new.write(home, name)?;
        say(format!(
            "Trusted the {} tool(s) of server {name}.",
            new.tools.len()
        ))?;
    }
    config_edit::tell_daemon(home)
}
