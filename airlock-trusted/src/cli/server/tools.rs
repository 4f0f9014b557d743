//! Puts a server's tools, and their changes, into text for the owner. All that the server wrote is escaped.

use std::collections::{BTreeMap, BTreeSet};

use airlock_daemon::actions::servers::{Difference, Pin, Server, Tool};
use airlock_proto::text::{framed_line, safe, safe_json, word};
use serde_json::{Map, Value};

/// Puts each line behind a bar, so that it can't pass for one of Airlock's.
pub fn framed(indent: &str, text: &str) -> String {
    text.split_terminator('\n')
        .map(|line| format!("{indent}│ {}\n", framed_line(line)))
        .collect()
}

pub fn names<'a>(tools: impl IntoIterator<Item = &'a Tool>) -> String {
    let names: Vec<String> = tools.into_iter().map(|tool| word(&tool.name)).collect();
    names.join(", ")
}

/// Shows a tool's parameters by name, and each of its descriptions, since those are what steers a model.
pub fn describe(heading: &str, tool: &Tool) -> String {
    let fields = tool.fields();
    let parameters = fields
        .get("inputSchema")
        .and_then(|schema| schema["properties"].as_object());
    let parameters: Vec<String> = parameters
        .into_iter()
        .flat_map(Map::keys)
        .map(|name| word(name))
        .collect();
    let mut text = format!(
        "\n{heading}{}({})\n",
        word(&tool.name),
        parameters.join(", ")
    );
    text += &framed("  ", tool.description().trim());
    for (path, value) in leaves(&fields) {
        if let [_, .., owner, last] | [owner, last] = &path[..]
            && last == "description"
            && let Some(description) = value.as_str()
        {
            text += &framed("  ", &format!("{}: {}", word(owner), description.trim()));
        }
    }
    text
}

pub fn describe_difference(difference: &Difference) -> String {
    match difference {
        Difference::New(tool) => describe("New: ", tool),
        Difference::Gone(tool) => format!("\nGone: {}\n", word(&tool.name)),
        Difference::Changed { old, new } => describe_change(old, new),
    }
}

fn describe_change(old: &Tool, new: &Tool) -> String {
    let mut text = format!("\nChanged: {}\n", word(&new.name));
    let (old, new) = (old.fields(), new.fields());
    let before = leaves(&old);
    let after = leaves(&new);
    let paths: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    for path in paths {
        if before.get(path) == after.get(path) {
            continue;
        }
        let keys: Vec<String> = path.iter().map(|key| word(key)).collect();
        text += &format!("  {}\n", keys.join(" > "));
        for (mark, value) in [("  - ", before.get(path)), ("  + ", after.get(path))] {
            match value {
                // The added line break makes one at the text's end show.
                Some(Value::String(value)) => text += &framed(mark, &format!("{value}\n")),
                Some(value) => text += &format!("{mark}{}\n", safe_json(value)),
                None => {}
            }
        }
    }
    text
}

/// Lists each value of a tool's definition that holds no other, under the keys that lead to it.
fn leaves(fields: &Map<String, Value>) -> BTreeMap<Vec<String>, &Value> {
    let mut leaves = BTreeMap::new();
    let mut unvisited: Vec<(Vec<String>, &Value)> = fields
        .iter()
        .map(|(key, value)| (vec![key.clone()], value))
        .collect();
    while let Some((path, value)) = unvisited.pop() {
        let below = |key: String| [path.as_slice(), &[key]].concat();
        match value {
            Value::Object(fields) if !fields.is_empty() => {
                unvisited.extend(
                    fields
                        .iter()
                        .map(|(key, value)| (below(key.clone()), value)),
                );
            }
            Value::Array(items) if items.iter().any(Value::is_object) => {
                let numbered = items.iter().enumerate();
                unvisited.extend(numbered.map(|(index, item)| (below(index.to_string()), item)));
            }
            _ => drop(leaves.insert(path, value)),
        }
    }
    leaves
}

pub fn left_out(pin: &Pin) -> String {
    pin.left_out
        .iter()
        .map(|(tool, why)| format!("\nLeft out: {}, because {}.\n", word(tool), safe(why)))
        .collect()
}

/// Names the tools that `read_only` lets run unasked.
pub fn unasked(server: &Server, pin: &Pin) -> String {
    let unasked = pin
        .tools
        .iter()
        .filter(|tool| server.is_read_only(&tool.name));
    match names(unasked).as_str() {
        "" => "`read_only` lets none of its tools run unasked.".to_owned(),
        names => format!("`read_only` lets these run unasked: {names}"),
    }
}
