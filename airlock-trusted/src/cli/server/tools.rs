//! Puts a server's tools, and their changes, into text for the owner. All that the server wrote is escaped.

use std::collections::{BTreeMap, BTreeSet};

use airlock_daemon::actions::servers::{Difference, Pin, Server, Tool};
use airlock_proto::text::{framed_line, safe, safe_json, word};
use serde_json::{Map, Value};

const RESULT_FIELD: &str = "outputSchema";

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
/// Those of its result are left to [`describe_results`].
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
    for (field, description) in inner_descriptions(tool) {
        if field != RESULT_FIELD {
            text += &framed("  ", &description);
        }
    }
    text
}

/// Shows each description of a result once, since many servers give all their tools the same ones.
pub fn describe_results<'a>(tools: impl IntoIterator<Item = &'a Tool>) -> String {
    let mut tools_of: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for tool in tools {
        for (field, description) in inner_descriptions(tool) {
            if field == RESULT_FIELD {
                let names = tools_of.entry(description).or_default();
                names.insert(word(&tool.name));
            }
        }
    }
    let mut groups: BTreeMap<Vec<String>, String> = BTreeMap::new();
    for (description, names) in tools_of {
        let group = groups.entry(Vec::from_iter(names)).or_default();
        group.push_str(&framed("  ", &description));
    }
    groups
        .iter()
        .map(|(names, text)| format!("\nIn the results of {}:\n{text}", names.join(", ")))
        .collect()
}

/// Lists the descriptions within a tool's fields. Each comes with its field, and starts with what it describes.
fn inner_descriptions(tool: &Tool) -> Vec<(String, String)> {
    let mut descriptions = Vec::new();
    for (path, value) in leaves(&tool.fields()) {
        if let [.., owner, last] = &path[..]
            && last == "description"
            && let Some(description) = value.as_str()
        {
            let text = format!("{}: {}", word(owner), description.trim());
            descriptions.push((path[0].clone(), text));
        }
    }
    descriptions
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
        .filter(|tool| server.is_read_only_among(&tool.name, &pin.tools));
    match names(unasked).as_str() {
        "" => "`read_only` lets none of its tools run unasked.".to_owned(),
        names => format!("`read_only` lets these run unasked: {names}"),
    }
}
