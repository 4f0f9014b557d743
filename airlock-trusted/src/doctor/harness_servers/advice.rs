//! Writes the `server add` line that moves one of a harness's servers behind the gate.
//!
//! No variable's or header's value is ever printed, since a secret can't always be told from a setting.

use std::path::Path;

use airlock_daemon::actions::Registry;
use airlock_proto::text::word;
use serde_json::Value;

use super::command::{PLACEHOLDER, printable};
use crate::downloaders;
use crate::secret_words::{holds_secret, names_secret, without_secrets};

/// `mcp-proxy` sends this variable as a bearer token.
const BRIDGE_TOKEN: &str = "API_ACCESS_TOKEN";
const MAX_NAME_CHARS: usize = 16;

/// Holds what follows `server add NAME`.
#[derive(Default)]
struct Line {
    secret_variables: Vec<String>,
    other_variables: Vec<String>,
    command: Vec<String>,
    notes: Vec<&'static str>,
    download_warning: Option<String>,
}

/// Returns `None` for a server that seems to hold no secret.
pub fn how_to_move(registry: &Registry, file: &Path, name: &str, server: &Value) -> Option<String> {
    let address = ["url", "httpUrl", "serverUrl"]
        .iter()
        .find_map(|key| server[key].as_str());
    let line = match address {
        Some(address) => remote(address, server),
        None => local(server),
    };
    if line.secret_variables.is_empty() {
        return None;
    }
    let new_name = free_name(registry, name);
    let mut words = vec![format!("airlock-trusted server add {new_name}")];
    for variable in &line.secret_variables {
        let file = format!("{new_name}-{}", simplified(variable));
        words.push(format!("--env-file {}=~/.config/{file}", quote(variable)));
    }
    for variable in &line.other_variables {
        words.push(format!("--env {}=VALUE", quote(variable)));
    }
    words.push("--".to_owned());
    words.extend(line.command.iter().map(|word| quote(word)));
    let notes = line
        .notes
        .iter()
        .copied()
        .chain(line.download_warning.as_deref());
    let notes: String = notes.map(|note| format!("{note} ")).collect();
    Some(format!(
        "Server {} in {} holds a secret, which the agent can use without asking. Move each secret to a file of mode \
         0600, and take the server out of those settings. {notes}The agent can write them, so read this line before \
         you run it: {}",
        word(name),
        file.display(),
        words.join(" ")
    ))
}

fn local(server: &Value) -> Line {
    let mut line = Line::default();
    let mut secrets = Vec::new();
    for (variable, value) in pairs(&server["env"]) {
        if names_secret(&variable) || holds_secret(&value) {
            line.secret_variables.push(variable);
            secrets.push(value);
        } else {
            line.other_variables.push(variable);
        }
    }
    // Codex names here the variables that it passes on from its own environment.
    for variable in texts(&server["env_vars"]) {
        if names_secret(&variable) {
            line.secret_variables.push(variable);
        } else {
            line.other_variables.push(variable);
        }
    }
    if !line.other_variables.is_empty() {
        line.notes.push("Fill in each VALUE from there.");
    }
    let command = [texts(&server["command"]), texts(&server["args"])].concat();
    line.command = without_secrets(&command);
    line.command
        .retain(|word| !secrets.iter().any(|secret| repeats(word, secret)));
    if line.command.len() < command.len() || server["envFile"].is_string() {
        line.secret_variables.push("VARIABLE".to_owned());
        line.notes.push(
            "A secret in its arguments or its `envFile` is left out: replace VARIABLE with the one that the server \
             reads it from.",
        );
    }
    line.download_warning = downloaders::warning(&command);
    line.command = printable(&line.command, &command);
    if line.command.iter().any(|word| word.ends_with(PLACEHOLDER)) {
        line.notes
            .push("Fill in each ARGUMENT from there, unless it is a secret.");
    }
    line
}

/// A short value such as `1` would be found in harmless words, so it counts only as a whole word.
fn repeats(word: &str, secret: &str) -> bool {
    word == secret || secret.len() >= 4 && word.contains(secret)
}

fn remote(address: &str, server: &Value) -> Line {
    let mut line = Line::default();
    let headers = ["headers", "http_headers", "env_http_headers"]
        .iter()
        .flat_map(|key| pairs(&server[key]));
    let secret_headers: Vec<String> = headers
        .filter(|(name, value)| names_secret(name) || holds_secret(value))
        .map(|(name, _)| name)
        .collect();
    let has_bearer_token = ["bearer_token", "bearer_token_env_var"]
        .iter()
        .any(|key| server[key].is_string());
    let address_is_secret = holds_secret(address);
    if has_bearer_token || address_is_secret || !secret_headers.is_empty() {
        line.secret_variables.push(BRIDGE_TOKEN.to_owned());
    }
    if address_is_secret
        || secret_headers
            .iter()
            .any(|name| !name.eq_ignore_ascii_case("authorization"))
    {
        line.notes.push(
            "mcp-proxy sends the secret as a bearer token, which these settings don't: check that the server takes one.",
        );
    }
    let is_sse =
        server["type"] == "sse" || server["transport"] == "sse" || address.ends_with("/sse");
    let transport = if is_sse { "sse" } else { "streamablehttp" };
    let shown = if address_is_secret || address.contains(['?', '@']) {
        line.notes
            .push("Replace URL with its address, without a secret.");
        "URL"
    } else {
        address
    };
    line.command = ["mcp-proxy", "--transport", transport, shown]
        .map(str::to_owned)
        .into();
    line
}

/// Makes a name that `server add` takes, and that no action's name starts with yet.
fn free_name(registry: &Registry, name: &str) -> String {
    let mut name = simplified(name);
    if !name.starts_with(|c: char| c.is_ascii_lowercase()) {
        name.insert_str(0, "mcp-");
    }
    name.truncate(MAX_NAME_CHARS);
    let prefix = format!("{name}.");
    if registry
        .actions()
        .any(|action| action.name.starts_with(&prefix))
    {
        name.push_str("-mcp");
    }
    name
}

fn simplified(name: &str) -> String {
    let simplify = |c: char| match c {
        c if c.is_ascii_alphanumeric() => c.to_ascii_lowercase(),
        _ => '-',
    };
    name.chars().map(simplify).collect()
}

/// Quotes a word for the owner's shell, which must not run any part of it.
fn quote(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

fn pairs(table: &Value) -> Vec<(String, String)> {
    let entries = table.as_object().into_iter().flatten();
    entries
        .filter_map(|(name, value)| Some((name.clone(), text(value)?)))
        .filter(|(_, value)| !value.is_empty())
        .collect()
}

/// Reads a list of words, or a single one.
fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().filter_map(text).collect(),
        single => text(single).into_iter().collect(),
    }
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
