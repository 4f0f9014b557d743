//! Finds the action that does what a write to GitHub's REST API would, and words its request.

use airlock_proto::text::is_hidden;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::routing::NO_ACTION;

/// Each row has the method and the path below `repos/OWNER/NAME`, the action, and its parameters.
///
/// In a path, `:name` is a parameter, and `*name` is one that takes the rest. Among the parameters,
/// `name` is the field of that name, `name<field` is another field, and `name=value` is fixed. A
/// final `!` means that the field is required.
#[rustfmt::skip]
const CALLS: &[(&str, &str, &str)] = &[
    ("POST issues", "create_issue", "title! body labels"),
    ("PATCH issues/:number", "update_issue", "state state_reason title body labels assignees"),
    ("PUT issues/:number/labels", "update_issue", "labels!"),
    ("POST issues/:number/comments", "comment", "body!"),
    ("POST issues/:number/labels", "add_labels", "labels!"),
    ("DELETE issues/:number/labels/*label", "remove_label", ""),
    ("POST pulls", "create_pull_request", "head! base! title! body draft"),
    ("PATCH pulls/:number", "update_issue", "state title body"),
    ("PUT pulls/:number/merge", "merge_pull_request", "sha! method<merge_method title<commit_title message<commit_message"),
    ("POST pulls/:number/reviews", "review_pull_request", "sha<commit_id! event! body comments"),
    ("POST pulls/:number/comments/:comment/replies", "reply_to_review", "body!"),
    ("POST pulls/:number/comments", "reply_to_review", "comment<in_reply_to! body!"),
    ("POST pulls/:number/comments", "review_pull_request", "comments!"),
    ("POST pulls/:number/requested_reviewers", "request_reviewers", "reviewers teams<team_reviewers"),
    ("POST releases", "create_release", "tag<tag_name! target<target_commitish name body draft prerelease"),
    ("POST actions/workflows/:workflow/dispatches", "dispatch_workflow", "ref! inputs"),
    ("POST actions/runs/:run/rerun", "rerun_workflow", "failed_only=false"),
    ("POST actions/runs/:run/rerun-failed-jobs", "rerun_workflow", "failed_only=true"),
    ("DELETE git/refs/heads/*branch", "delete_branch", ""),
    ("PUT collaborators/:user", "add_collaborator", "permission"),
    ("DELETE collaborators/:user", "remove_collaborator", ""),
    ("POST forks", "fork", "organization"),
    ("PATCH ", "update_repo", "visibility archived"),
];

/// An action has a like effect to these calls, but never takes the same fields.
const SIMILAR_CALLS: &[(&str, &str)] = &[
    ("PATCH releases/:release", "publish_release"),
    ("POST releases/:release/assets", "upload_asset"),
    ("POST issues/:number/assignees", "update_issue"),
    ("DELETE issues/:number/assignees", "update_issue"),
    ("POST git/tags", "push_tag"),
    ("POST git/*object", "push"),
    ("PATCH git/refs/heads/*branch", "push"),
    ("PUT contents/*path", "push"),
    ("DELETE contents/*path", "push"),
];

type Arguments = Vec<(&'static str, Value)>;

/// `fields` is `None` if the body could not be read.
pub fn advice(method: &str, path: &str, fields: Option<Map<String, Value>>) -> String {
    let none = || format!("No built-in action does this. {NO_ACTION}");
    let segments: Vec<&str> = path.split('/').collect();
    let (repo, rest) = match &segments[..] {
        ["repos", owner, name, rest @ ..] => (format!("{owner}/{name}"), rest),
        ["user", "repos"] | ["orgs", _, "repos"] => return nearest("create_repo"),
        _ => return none(),
    };
    let mut similar = None;
    for (pattern, action, parameters) in CALLS {
        let Some(from_path) = match_call(pattern, method, rest) else {
            continue;
        };
        similar = Some(*action);
        if let Some(from_fields) = fields.clone().and_then(|all| match_fields(parameters, all)) {
            let arguments = [vec![("repo", json!(repo))], from_path, from_fields].concat();
            return format!(
                "This asks for the same:\n{}",
                request_line(action, &arguments)
            );
        }
    }
    let mut others = SIMILAR_CALLS.iter();
    let other = others.find(|(pattern, _)| match_call(pattern, method, rest).is_some());
    let similar = similar.or(other.map(|(_, action)| *action));
    similar.map_or_else(none, nearest)
}

fn nearest(action: &str) -> String {
    format!(
        "The nearest action is github.{action}: `airlock actions github.{action}` shows what it takes."
    )
}

fn match_call(pattern: &'static str, method: &str, mut path: &[&str]) -> Option<Arguments> {
    let pattern = pattern.strip_prefix(method)?.strip_prefix(' ')?;
    let decoded = |text: &str| json!(percent_decode_str(text).decode_utf8_lossy());
    let mut arguments = Vec::new();
    for part in pattern.split_terminator('/') {
        let (segment, rest) = path.split_first()?;
        if let Some(name) = part.strip_prefix('*') {
            arguments.push((name, decoded(&path.join("/"))));
            return Some(arguments);
        } else if let Some(name) = part.strip_prefix(':') {
            let is_id = ["number", "comment", "run", "release"].contains(&name);
            if is_id && segment.parse::<u64>().is_err() {
                return None;
            }
            arguments.push((name, decoded(segment)));
        } else if part != *segment {
            return None;
        }
        path = rest;
    }
    path.is_empty().then_some(arguments)
}

/// Returns `None` if a required field is missing, or if any field would be lost.
fn match_fields(parameters: &'static str, mut fields: Map<String, Value>) -> Option<Arguments> {
    let mut arguments = Vec::new();
    for parameter in parameters.split_whitespace() {
        if let Some((name, value)) = parameter.split_once('=') {
            arguments.push((name, json!(value)));
            continue;
        }
        let is_required = parameter.ends_with('!');
        let parameter = parameter.trim_end_matches('!');
        let (name, field) = parameter.split_once('<').unwrap_or((parameter, parameter));
        let value = match name {
            "inputs" => take_inputs(&mut fields),
            _ => fields.remove(field),
        };
        match value {
            Some(value) if airlock_proto::lenient::is_unused(&value) => return None,
            Some(value) => arguments.push((name, value)),
            None if is_required => return None,
            None => {}
        }
    }
    fields.is_empty().then_some(arguments)
}

/// A workflow's inputs come as an object, or as fields named `inputs[name]`.
fn take_inputs(fields: &mut Map<String, Value>) -> Option<Value> {
    let mut inputs = Vec::new();
    let mut add = |name: &str, value: &Value| inputs.push(format!("{name}={}", plain(value)));
    fields.retain(|field, value| {
        if let Some(name) = field.strip_prefix("inputs[") {
            add(name.trim_end_matches(']'), value);
        } else if let Some(object) = value.as_object().filter(|_| field == "inputs") {
            object.iter().for_each(|(name, value)| add(name, value));
        } else {
            return true;
        }
        false
    });
    (!inputs.is_empty()).then(|| json!(inputs))
}

pub fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn request_line(action: &str, arguments: &Arguments) -> String {
    let mut line = format!("airlock request github.{action}");
    for (name, value) in arguments {
        line += &format!(" {name}={}", shell_word(&plain(value)));
    }
    line + " --reason 'SAY WHY' --wait"
}

/// Quotes text for a shell, on one line and with nothing in it that a terminal would act on.
fn shell_word(text: &str) -> String {
    if !text.contains(is_hidden)
        && let Ok(word) = shlex::try_quote(text)
    {
        return word.into_owned();
    }
    let mut word = "$'".to_owned();
    for c in text.chars() {
        match c {
            '\n' => word += "\\n",
            '\'' | '\\' => word.extend(['\\', c]),
            _ if is_hidden(c) => {
                for byte in c.to_string().bytes() {
                    word += &format!("\\{byte:03o}");
                }
            }
            _ => word.push(c),
        }
    }
    word + "'"
}
