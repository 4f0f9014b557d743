//! Selects tools by name, and gives each a name that model APIs take and that depends on no other tool.

use std::collections::BTreeMap;

use airlock_proto::catalog::{BATCH_TOOL, OBSERVING_TOOLS, is_tool_of, tool_name};
use airlock_proto::text::excerpt;

use super::{Server, Tool};
use crate::actions::Action;
use crate::actions::own::BUILT_IN_PREFIXES;
use crate::config::Glob;

/// Model APIs take 64 characters, and a harness puts up to 14 in front, as in `mcp__airlock__`.
const MAX_CHARS: usize = 50;

/// A pattern ignores letter case, unless it is exactly the name of one of the server's tools.
pub fn is_selected(tool: &str, patterns: &[Glob], tools: &[Tool]) -> bool {
    let names_another = |pattern: &str| {
        pattern != tool
            && pattern.eq_ignore_ascii_case(tool)
            && tools.iter().any(|other| other.name == pattern)
    };
    patterns
        .iter()
        .any(|pattern| pattern.matches(tool) && !names_another(pattern.as_str()))
}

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
    let others = Vec::from_iter(others);
    let mut earlier: BTreeMap<String, &Tool> = BTreeMap::new();
    for tool in tools {
        let name = tool_name(&server.action_name(&tool.name));
        let problem = if name.len() > MAX_CHARS {
            format!(
                "would have a name of {} characters, and models take at most {MAX_CHARS}",
                name.len()
            )
        } else if name == BATCH_TOOL || OBSERVING_TOOLS.contains(&name.as_str()) {
            format!("would be called {name}, and so is one of Airlock's own tools")
        } else if let Some(other) = others.iter().find(|other| is_tool_of(&name, &other.name)) {
            format!(
                "would be called {name}, and so is the action {}",
                other.name
            )
        } else if let Some(other) = earlier.insert(name.clone(), tool) {
            format!(
                "would be called {name}, and so is its tool {}",
                excerpt(&other.name)
            )
        } else {
            continue;
        };
        let shown = excerpt(&tool.name);
        return Err(format!(
            "the tool {shown} of the server {0} {problem}. Give it another name with `--rename TOOL=NAME` in \
             `server add`, which in config.toml is `rename = {{ {shown} = \"NAME\" }}`. Or take only other tools, or \
             give the server another name",
            server.name
        ));
    }
    Ok(())
}
