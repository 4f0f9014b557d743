//! Passes a `gh api` call on if it reads, and otherwise says how to ask for it.

use std::ffi::OsString;
use std::process::ExitCode;

use airlock_proto::text::excerpt;
use serde_json::{Map, Value, json};

use super::context::Context;
use super::flags::{self, Flag, Parsed};
use super::repo::Address;
use super::routing::NO_ACTION;
use super::{Result, api_actions, graphql, input, real_gh};
use crate::input::decode;
use crate::shims::asker::Asker;
use crate::shims::checkout;

const FLAGS: &[Flag] = &[
    Flag::switch("allow-escape-sequences"),
    Flag::value("cache"),
    Flag::value("field").short('F'),
    Flag::value("header").short('H'),
    Flag::value("hostname"),
    Flag::switch("include").short('i'),
    Flag::value("input"),
    Flag::value("jq").short('q'),
    Flag::value("method").short('X'),
    Flag::switch("paginate"),
    Flag::value("preview").short('p'),
    Flag::value("raw-field").short('f'),
    Flag::switch("silent"),
    Flag::switch("slurp"),
    Flag::value("template").short('t'),
    Flag::switch("verbose"),
];

/// What a call would send.
#[derive(Default)]
struct Body {
    fields: Map<String, Value>,
    /// Standard input, if that had to be read. The real `gh` then gets it from here.
    consumed: Option<Vec<u8>>,
}

pub fn run(typed: &[OsString], arguments: &[String]) -> Result<ExitCode> {
    let parsed = flags::parse("gh api", FLAGS, arguments)?;
    let Some(endpoint) = parsed.operand().filter(|_| !parsed.is_on("help")) else {
        return real_gh::help(&["api"]);
    };
    let has_body = !parsed.uses(&["field", "raw-field", "input"]).is_empty();
    let usual_method = if has_body { "POST" } else { "GET" };
    let method = parsed.filled("method").unwrap_or(usual_method);
    let method = method.to_ascii_uppercase();
    let (host, path) = split_endpoint(endpoint);
    if ["GET", "HEAD"].contains(&method.as_str()) || path.starts_with("markdown") {
        return real_gh::pass_on(typed, None);
    }
    let body = Body::read(&parsed);
    if path == "graphql" {
        let body = body?;
        let query = body.fields.get("query").and_then(Value::as_str);
        if graphql::has_mutation(query.unwrap_or_default()) {
            return Err(format!(
                "A GraphQL mutation writes to GitHub, so it was not sent. Use the matching `gh pr` or `gh issue` command if there is one.\n{NO_ACTION}"
            )
            .into());
        }
        return real_gh::pass_on(typed, body.consumed);
    }
    let host = host.as_deref().or(parsed.filled("hostname"));
    let path = complete(path, host)?;
    let fields = body.ok().map(|body| body.fields);
    Err(format!(
        "{method} {} writes to GitHub, so it was not sent.\n{}",
        excerpt(&path),
        api_actions::advice(&method, &path, fields)
    )
    .into())
}

/// Returns the host, if the endpoint is a whole address, and the path within the API.
fn split_endpoint(endpoint: &str) -> (Option<String>, String) {
    match Address::parse(endpoint).filter(|_| endpoint.contains("://")) {
        Some(address) => {
            let path = match &address.segments[..] {
                ["api", "v3", path @ ..] | ["api", path @ ..] | path => path.join("/"),
            };
            let host = address.host.as_str();
            let host = host.strip_prefix("api.").or(host.strip_prefix("uploads."));
            (Some(host.unwrap_or(&address.host).to_owned()), path)
        }
        None => {
            let path = endpoint.split('?').next().unwrap_or_default();
            (None, path.trim_matches('/').to_owned())
        }
    }
}

/// Fills in the placeholders, and refuses another host, on which no request would act.
fn complete(mut path: String, host: Option<&str>) -> Result<String> {
    if host.is_none() && !path.contains(['{', ':']) {
        return Ok(path);
    }
    let asker = Asker::new("gh api")?;
    let context = Context::new(&asker, None)?;
    if let Some(host) = host {
        context.check_host(host)?;
    }
    for name in ["owner", "repo", "branch"] {
        for placeholder in [format!("/{{{name}}}"), format!("/:{name}")] {
            if path.contains(&placeholder) {
                let value = match name {
                    "owner" => context.repo()?.owner,
                    "repo" => context.repo()?.name,
                    _ => checkout::current_branch().ok_or("No branch is checked out.")?,
                };
                path = path.replace(&placeholder, &format!("/{value}"));
            }
        }
    }
    Ok(path)
}

impl Body {
    fn read(parsed: &Parsed) -> Result<Self> {
        let mut body = Self::default();
        if let Some(path) = parsed.filled("input") {
            body.fields = serde_json::from_str(&body.text_of(path)?)
                .map_err(|error| format!("--input is not a JSON object: {error}."))?;
            return Ok(body);
        }
        for (flag, field) in parsed.uses(&["field", "raw-field"]) {
            let (name, value) = match field.split_once('=') {
                Some((name, text)) if flag == "field" => (name, Some(body.typed(text)?)),
                Some((name, text)) => (name, Some(text.into())),
                None => (field, None),
            };
            match name.strip_suffix("[]") {
                Some(list) => {
                    let items = body.fields.entry(list).or_insert(json!([]));
                    if let Some(items) = items.as_array_mut() {
                        items.extend(value);
                    }
                }
                None => drop(body.fields.insert(name.to_owned(), value.into())),
            }
        }
        Ok(body)
    }

    fn typed(&mut self, text: &str) -> Result<Value> {
        Ok(match text {
            _ if let Some(path) = text.strip_prefix('@') => self.text_of(path)?.into(),
            _ if let Ok(number) = text.parse::<i64>() => number.into(),
            "true" => true.into(),
            "false" => false.into(),
            "null" => Value::Null,
            _ => text.into(),
        })
    }

    fn text_of(&mut self, path: &str) -> Result<String> {
        let is_standard_input = ["-", "/dev/stdin"].contains(&path);
        // What is read from any other pipe would be missing when the real `gh` opens it.
        if !is_standard_input && std::fs::metadata(path).is_ok_and(|file| !file.is_file()) {
            return Err(format!(
                "{} is not a plain file. Use one, or `-` for standard input.",
                excerpt(path)
            )
            .into());
        }
        let content = input::bytes(path)?;
        if is_standard_input {
            self.consumed.get_or_insert_with(|| content.clone());
        }
        Ok(decode(content, path)?)
    }
}
