//! Runs the commands that make, follow and cancel a request, and the one that lists actions.

use std::process::ExitCode;

use airlock_proto::catalog::{ActionSpec, Catalog};
use airlock_proto::lenient;
use airlock_proto::limits::DEFAULT_WAIT_SECONDS;
use airlock_proto::local::ResultCode;
use airlock_proto::request::{RequestId, RequestView, State};
use airlock_proto::table::table;
use airlock_proto::text::safe;
use serde_json::Value;

use super::output::{Failure, Output, exit_code, json_line, print, print_notice};
use crate::link::{Backoff, Created, Link};

/// The options that every action takes. `airlock request` has a flag for each.
const COMMON_OPTIONS: [&str; 4] = ["reason", "idempotency_key", "ttl_seconds", "wait_seconds"];

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  airlock request github.add_collaborator repo=acme/app user=bob --reason 'New hire'"
)]
pub struct Options {
    /// An action that `airlock actions` lists
    action: String,
    /// The action's parameters; repeat a key, or give a JSON array, for a list
    #[arg(value_name = "KEY=VALUE", value_parser = lenient::pair)]
    parameters: Vec<(String, String)>,
    /// The reason to show the reviewer; a credentialed action needs one
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    /// Asking again with this key gives the same request
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    /// How long the request may wait for a decision
    #[arg(long, value_name = "N")]
    ttl_seconds: Option<String>,
    /// How long to wait for a final state [default: 0; a local action is followed to its end]
    #[arg(long, value_name = "N")]
    wait_seconds: Option<String>,
}

pub async fn request(link: &Link, options: Options, output: Output) -> Result<ExitCode, Failure> {
    let flags = [
        options.reason,
        options.idempotency_key,
        options.ttl_seconds,
        options.wait_seconds,
    ];
    let mut pairs = options.parameters;
    for (name, flag) in COMMON_OPTIONS.into_iter().zip(flags) {
        if let Some(value) = flag {
            pairs.push((name.to_owned(), value));
        }
    }
    let mut arguments = lenient::arguments(pairs);
    arguments.entry("wait_seconds").or_insert(0.into());
    let Created {
        request,
        wait_seconds,
        is_local,
    } = link.create(options.action, arguments).await?;
    if is_local {
        // A local action is cancelled when its session ends, so this command waits for it.
        return wait_until_final(link, request, output).await;
    }
    let request = link.wait_for_outcome(request, wait_seconds).await;
    output.request(&request)?;
    Ok(exit_code(request.state != State::Denied))
}

pub async fn wait(link: &Link, id: RequestId, output: Output) -> Result<ExitCode, Failure> {
    wait_until_final(link, link.get(id, 0).await?, output).await
}

async fn wait_until_final(
    link: &Link,
    mut request: RequestView,
    output: Output,
) -> Result<ExitCode, Failure> {
    let id = request.id;
    if request.state == State::Pending {
        print_notice(&format!("{id} is {}; waiting", request.state));
    }
    let mut outage = None;
    while !request.state.is_final() {
        // During an outage, ask without waiting, to learn at once when the daemon is back.
        let wait_seconds = if outage.is_some() {
            0
        } else {
            DEFAULT_WAIT_SECONDS
        };
        match link.get(id, wait_seconds).await {
            Ok(newer) => {
                request = newer;
                outage = None;
            }
            Err(error) if error.is_outage() => {
                if outage.is_none() {
                    print_notice("lost the connection to the daemon; waiting for it to come back");
                }
                outage.get_or_insert_with(Backoff::default).pause().await;
            }
            Err(error) => return Err(error.into()),
        }
    }
    output.request(&request)?;
    Ok(exit_code(request.state == State::Executed))
}

pub async fn cancel(link: &Link, id: RequestId, output: Output) -> Result<ExitCode, Failure> {
    let request = link.cancel(id).await?;
    output.request(&request)?;
    let code = request
        .result
        .as_ref()
        .and_then(|result| result.get("code")?.as_str());
    let is_cancelled =
        request.state == State::Cancelled || code == Some(ResultCode::Cancelled.as_str());
    if !is_cancelled {
        print_notice(&format!(
            "{id} is already {}, so it was not withdrawn",
            request.state
        ));
    }
    Ok(exit_code(is_cancelled))
}

pub async fn receipts(link: &Link, id: RequestId) -> Result<ExitCode, Failure> {
    let receipts = link.receipts(id).await?;
    let lines: String = receipts.iter().map(json_line).collect();
    print(&lines)?;
    Ok(ExitCode::SUCCESS)
}

pub async fn actions(link: &Link, output: Output) -> Result<ExitCode, Failure> {
    let catalog = match link.catalog().await {
        Err(error) if error.is_outage() => {
            let cached = link.cached_catalog().ok_or(error)?;
            print_notice("the daemon is down; these are the actions that it last offered");
            cached
        }
        answer => answer?,
    };
    print(&output.render(&catalog, list_actions))?;
    Ok(ExitCode::SUCCESS)
}

fn list_actions(catalog: &Catalog) -> String {
    if catalog.actions.is_empty() {
        return format!(
            "The agent {} may not ask for any action. The daemon's owner can allow some in config.toml.\n",
            safe(&catalog.agent)
        );
    }
    let rows = catalog.actions.iter().map(|spec| {
        [
            spec.name.clone(),
            parameter_summary(spec),
            spec.description.clone(),
        ]
    });
    table(["ACTION", "PARAMETERS", "DESCRIPTION"], rows)
        + "\nAsk with: airlock request ACTION KEY=VALUE… --reason TEXT\n"
}

/// Lists the required parameters, and then the optional ones in brackets.
fn parameter_summary(spec: &ActionSpec) -> String {
    let required: Vec<&str> = match spec.input_schema.get("required") {
        Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    };
    let mut words = Vec::new();
    for &name in &required {
        if !COMMON_OPTIONS.contains(&name) {
            words.push(name.to_owned());
        }
    }
    if let Some(Value::Object(properties)) = spec.input_schema.get("properties") {
        for name in properties.keys().map(String::as_str) {
            if !required.contains(&name) && !COMMON_OPTIONS.contains(&name) {
                words.push(format!("[{name}]"));
            }
        }
    }
    words.join(" ")
}
