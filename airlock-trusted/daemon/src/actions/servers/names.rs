//! Gives each tool a name that model APIs take, and that depends on no other tool.

use std::collections::BTreeMap;

use airlock_proto::catalog::{BATCH_TOOL, OBSERVING_TOOLS, tool_name};
use airlock_proto::text::excerpt;

use super::{Server, Tool};
use crate::actions::Action;
use crate::actions::own::BUILT_IN_PREFIXES;

/// Model APIs take 64 characters, and a harness puts up to 14 in front, as in `mcp__airlock__`.
const MAX_CHARS: usize = 50;

pub fn action(server: &str, tool: &str) -> String {
    let plain = |c: char| {
        if c.is_ascii_alphanumeric() || c == '-' {
            c.to_ascii_lowercase()
        } else {
            '_'
        }
    };
    format!("{server}.{}", tool.chars().map(plain).collect::<String>())
}

pub fn check_server(name: &str) -> Result<(), String> {
    match name.split('_').next() {
        Some(prefix) if BUILT_IN_PREFIXES.contains(&prefix) => Err(format!(
            "names that start with {prefix} are kept for built-in actions. Give the server another name, such as my-{name}"
        )),
        _ => Ok(()),
    }
}

pub fn check<'a>(
    server: &Server,
    tools: impl IntoIterator<Item = &'a Tool>,
    others: impl Iterator<Item = &'a Action>,
) -> Result<(), String> {
    let mut taken: BTreeMap<String, String> = others
        .map(|action| {
            (
                tool_name(&action.name),
                format!("the action {}", action.name),
            )
        })
        .collect();
    for own in OBSERVING_TOOLS.into_iter().chain([BATCH_TOOL]) {
        taken.insert(own.to_owned(), "one of Airlock's own tools".to_owned());
    }
    for tool in tools {
        let name = tool_name(&server.action_name(&tool.name));
        let shown = excerpt(&tool.name);
        let problem = if name.len() > MAX_CHARS {
            format!(
                "would have a name of {} characters, and models take at most {MAX_CHARS}",
                name.len()
            )
        } else if let Some(holder) = taken.insert(name.clone(), format!("its tool {shown}")) {
            format!("would be called {name}, and so is {holder}")
        } else {
            continue;
        };
        return Err(format!(
            "the tool {shown} of the server {0} {problem}. Give it another name with `--rename TOOL=NAME` in \
             `server add`, which in config.toml is `rename = {{ {shown} = \"NAME\" }}`. Or take only other tools, or \
             give the server another name",
            server.name
        ));
    }
    Ok(())
}
