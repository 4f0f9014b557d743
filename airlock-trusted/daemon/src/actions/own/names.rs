//! Validates the names of an owner's action and of its parameters.

use airlock_proto::catalog::{BATCH_TOOL, OBSERVING_TOOLS, is_tool_of, tool_name};
use airlock_proto::text::excerpt;

use crate::actions::{Action, validate};

/// Harnesses put the server's name before a tool's, and allow 64 characters in all.
const MAX_CHARS: usize = 40;

pub const BUILT_IN_PREFIXES: [&str; 9] = [
    "github",
    "fs",
    "shell",
    "tty",
    "app",
    "clipboard",
    "system",
    "screen",
    "input",
];

/// Returns the name in lowercase, since requests and rules may name an action in any letter case.
pub fn action(typed: &str, earlier: &[Action]) -> Result<String, String> {
    let name = typed.trim().to_ascii_lowercase();
    let tool = tool_name(&name);
    if name.len() > MAX_CHARS || !name.split('.').all(is_word) {
        return Err(format!(
            "{} can't name an action: use up to {MAX_CHARS} letters, digits and _ - with dots between words \
             that start with a letter, such as deploy.restart",
            excerpt(typed)
        ));
    }
    if OBSERVING_TOOLS.contains(&tool.as_str()) || tool == BATCH_TOOL {
        return Err(format!(
            "{tool} is one of Airlock's own tools. Choose another name"
        ));
    }
    if let Some(prefix) = tool
        .split('_')
        .next()
        .filter(|prefix| BUILT_IN_PREFIXES.contains(prefix))
    {
        return Err(format!(
            "names that start with {prefix} are kept for built-in actions. Choose another name"
        ));
    }
    let duplicate = earlier
        .iter()
        .find(|action| is_tool_of(&tool, &action.name));
    match duplicate.and_then(Action::own) {
        Some(duplicate) => Err(format!(
            "{} already makes the tool {tool}. Rename or remove one",
            duplicate.file.display()
        )),
        None => Ok(name),
    }
}

pub fn param(name: &str) -> Result<(), String> {
    if name.len() > MAX_CHARS || !is_word(name) {
        let advice =
            format!("use up to {MAX_CHARS} ASCII letters, digits and _ -, starting with a letter");
        return Err(format!(
            "{} can't name a parameter: {advice}",
            excerpt(name)
        ));
    }
    if validate::options()
        .iter()
        .any(|option| option.name.eq_ignore_ascii_case(name))
    {
        return Err(format!(
            "every action already takes `{name}`. Choose another name"
        ));
    }
    Ok(())
}

fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}
