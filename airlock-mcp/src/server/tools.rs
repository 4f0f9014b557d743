//! Lists and runs the MCP tools: one for each action in the catalog, and the built-in ones that
//! follow requests.

use std::ops::RangeInclusive;

use airlock_proto::catalog::{ActionSpec, BATCH_TOOL, Catalog, tool_name};
use airlock_proto::lenient;
use airlock_proto::limits::{DEFAULT_PAGE_SIZE, DEFAULT_WAIT_SECONDS, PAGE_SIZE, WAIT_SECONDS};
use airlock_proto::message::Refusal;
use airlock_proto::request::State;
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Map, Value, json};
use tokio::sync::watch;

use super::arguments::Arguments;
use super::batch_tool;
use crate::link::{Created, Link, View};

pub fn list(catalog: Catalog) -> Vec<Tool> {
    let id = json!({"type": "string", "description": "The request's id: req_…"});
    let any_id =
        json!({"type": "string", "description": "A request's id (req_…) or a batch's (bat_…)"});
    let read_hints = ToolAnnotations::new().read_only(true).open_world(false);
    let cancel_hints = ToolAnnotations::new()
        .read_only(false)
        .destructive(true)
        .idempotent(true)
        .open_world(false);
    let observing = [
        observing_tool(
            "get_status",
            "Whether the daemon is up, reviewers online and requests pending.",
            json!({}),
            &read_hints,
        ),
        observing_tool(
            "get_request",
            "Gives a request or a batch, waiting up to wait_seconds for its final state or for an attempt to fail. `cause` says why one did.",
            json!({"id": any_id, "wait_seconds": integer_schema(&WAIT_SECONDS, DEFAULT_WAIT_SECONDS)}),
            &read_hints,
        ),
        observing_tool(
            "list_requests",
            "Lists your requests, newest first.",
            json!({
                "state": {"type": "string", "enum": State::NAMES},
                "limit": integer_schema(&PAGE_SIZE, DEFAULT_PAGE_SIZE),
                "cursor": {"type": "string", "description": "The previous page's next_cursor"},
            }),
            &read_hints,
        ),
        observing_tool(
            "cancel_request",
            "Withdraws a request that is pending or was only refused, or all such steps of a batch, or stops a local command. It never interrupts an approved credentialed run.",
            json!({"id": any_id}),
            &cancel_hints,
        ),
        observing_tool(
            "verify_request",
            "Checks again, read-only, whether an approved request took effect.",
            json!({"id": id}),
            &read_hints.clone().open_world(true),
        ),
    ];
    let batch = batch_tool::describe(&catalog);
    catalog
        .actions
        .into_iter()
        .map(action_tool)
        .chain(batch)
        .chain(observing)
        .collect()
}

/// Runs one tool. If `abandoned` completes, any wait ends early with the last known state, and a
/// local action is cancelled. `stage` is told what the call is waiting for.
pub async fn call(
    link: &Link,
    tool: &str,
    mut sent: Map<String, Value>,
    stage: &watch::Sender<String>,
    abandoned: impl Future<Output = ()>,
) -> Result<Value, Refusal> {
    Ok(match tool {
        "get_status" => {
            Arguments::new(sent).finish()?;
            json!(link.daemon_status().await?)
        }
        "get_request" => {
            let mut arguments = Arguments::new(sent);
            let wait =
                arguments.optional("wait_seconds", |value| parse_count(value, &WAIT_SECONDS));
            let last_seen = link.get_any(arguments.finish_with_id()?, 0).await?;
            json!(
                wait_for_outcome(
                    link,
                    last_seen,
                    wait.unwrap_or(DEFAULT_WAIT_SECONDS),
                    stage,
                    abandoned
                )
                .await
            )
        }
        "list_requests" => {
            let mut arguments = Arguments::new(sent);
            let state = arguments.optional("state", |value| {
                lenient::choice(value, State::NAMES).map(State::from_name)
            });
            let limit = arguments.optional("limit", |value| parse_count(value, &PAGE_SIZE));
            let cursor = arguments.optional("cursor", lenient::text);
            arguments.finish()?;
            let limit = limit.unwrap_or(DEFAULT_PAGE_SIZE);
            json!(link.list(state.flatten(), limit, cursor).await?)
        }
        "cancel_request" => json!(
            link.cancel_any(Arguments::new(sent).finish_with_id()?)
                .await?
        ),
        "verify_request" => json!(link.verify(Arguments::new(sent).finish_with_id()?).await?),
        BATCH_TOOL => {
            let steps = batch_tool::take_steps(&mut sent)?;
            stage
                .send_replace("Preparing the steps, which may have to read from GitHub".to_owned());
            let Created {
                view, wait_seconds, ..
            } = link.create_batch(steps, sent).await?;
            json!(wait_for_outcome(link, view, wait_seconds, stage, abandoned).await)
        }
        // Any other name is sent to the daemon, which knows the actions and their parameters.
        action => {
            stage.send_replace(
                "Preparing the request, which may have to read from GitHub".to_owned(),
            );
            let Created {
                view,
                wait_seconds,
                is_local,
            } = link.create(action.to_owned(), sent).await?;
            let id = view.id();
            let abandoned = async {
                abandoned.await;
                if is_local {
                    let _ = link.cancel_any(id).await;
                }
            };
            json!(wait_for_outcome(link, view, wait_seconds, stage, abandoned).await)
        }
    })
}

async fn wait_for_outcome(
    link: &Link,
    last_seen: View,
    wait: u32,
    stage: &watch::Sender<String>,
    abandoned: impl Future<Output = ()>,
) -> View {
    if last_seen.is_finished() {
        return last_seen;
    }
    let needs = last_seen.approvals().map(|approvals| approvals.need);
    let needs = needs.map(|need| format!(", which needs {need} approvals"));
    let needs = needs.unwrap_or_default();
    stage.send_replace(format!(
        "Waiting for the outcome of {}{needs}",
        last_seen.id()
    ));
    tokio::select! {
        biased;
        latest = link.wait_for_outcome(last_seen.clone(), wait) => latest,
        () = abandoned => last_seen,
    }
}

fn parse_count(value: &Value, range: &RangeInclusive<i64>) -> Result<u32, String> {
    u32::try_from(lenient::integer(value, range)?).map_err(|_| "is too large".to_owned())
}

fn integer_schema(range: &RangeInclusive<i64>, default: u32) -> Value {
    json!({"type": "integer", "minimum": range.start(), "maximum": range.end(), "default": default})
}

fn observing_tool(
    name: &'static str,
    description: &'static str,
    properties: Value,
    hints: &ToolAnnotations,
) -> Tool {
    let takes_id = properties.get("id").is_some();
    let mut schema = Map::new();
    schema.insert("type".to_owned(), json!("object"));
    schema.insert("properties".to_owned(), properties);
    schema.insert("additionalProperties".to_owned(), json!(false));
    if takes_id {
        schema.insert("required".to_owned(), json!(["id"]));
    }
    Tool::new(name, description, schema).with_annotations(hints.clone())
}

fn action_tool(action: ActionSpec) -> Tool {
    let hints = ToolAnnotations::new()
        .read_only(action.read_only)
        .destructive(action.destructive)
        .open_world(action.open_world);
    Tool::new(
        tool_name(&action.name),
        action.description,
        action.input_schema,
    )
    .with_annotations(hints)
}
