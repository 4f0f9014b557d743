//! Runs the commands that make and withdraw a request, and print its receipts.

use std::process::ExitCode;

use airlock_proto::batch::AnyId;
use airlock_proto::catalog::ActionSpec;
use airlock_proto::lenient;
use airlock_proto::limits::{DEFAULT_WAIT_SECONDS, WAIT_SECONDS};
use airlock_proto::local::ResultCode;
use airlock_proto::request::{RequestId, RequestView, State};
use serde_json::{Map, Value};

use super::follow::{Until, follow};
use super::output::{Failure, Output, exit_code, json_line, print, print_notice};
use super::{actions, tool_arguments};
use crate::link::{COMMON_OPTIONS, Created, Link, View};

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
    #[command(flatten)]
    common: CommonOptions,
}

#[derive(clap::Args)]
pub struct CommonOptions {
    /// The reason to show the reviewer; a credentialed action needs one
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    /// Asking again with this key gives the same request
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    /// How long the request may wait for a decision
    #[arg(long, value_name = "N")]
    ttl_seconds: Option<String>,
    /// How long to wait for a final state [default: 0, or 50 for output that needs no approval; a local action is followed to its end]
    #[arg(long, value_name = "N")]
    wait_seconds: Option<String>,
    /// Follow it until it has run or can't; exit 0 only if it was executed
    #[arg(long, conflicts_with = "wait_seconds")]
    wait: bool,
}

impl CommonOptions {
    /// Returns the arguments of a call: these options, with the action's parameters.
    pub fn arguments_with(&self, mut pairs: Vec<(String, String)>) -> Map<String, Value> {
        let flags = [
            &self.reason,
            &self.idempotency_key,
            &self.ttl_seconds,
            &self.wait_seconds,
        ];
        for (name, flag) in COMMON_OPTIONS.into_iter().zip(flags) {
            if let Some(value) = flag {
                pairs.push((name.to_owned(), value.clone()));
            }
        }
        let mut arguments = lenient::arguments(pairs);
        arguments.entry("wait_seconds").or_insert(0.into());
        arguments
    }

    /// Does the same for a server's tool, which may have a parameter named like one of these options.
    fn typed_arguments_with(
        &self,
        pairs: Vec<(String, String)>,
        spec: &ActionSpec,
    ) -> Map<String, Value> {
        let mut arguments = tool_arguments::typed(spec, lenient::arguments(pairs));
        for (option, value) in self.arguments_with(Vec::new()) {
            arguments.entry(spec.option_name(&option)).or_insert(value);
        }
        arguments
    }
}

pub async fn request(link: &Link, options: Options, output: Output) -> Result<ExitCode, Failure> {
    let catalog = link.cached_catalog().unwrap_or_default();
    let arguments = match actions::find(&catalog, &options.action) {
        Ok(spec) if spec.is_server_tool => options
            .common
            .typed_arguments_with(options.parameters, spec),
        _ => options.common.arguments_with(options.parameters),
    };
    let created = link.create(options.action, arguments).await?;
    report_created(link, created, &options.common, output).await
}

/// Waits as the options say, and prints what was made.
pub async fn report_created(
    link: &Link,
    created: Created,
    options: &CommonOptions,
    output: Output,
) -> Result<ExitCode, Failure> {
    let Created {
        mut view,
        wait_seconds,
        is_local,
    } = created;
    if is_local {
        // A local action is cancelled when its session ends, so this command waits for it.
        return follow(link, view, Until::Final, output).await;
    }
    if options.wait {
        if view.is_final() {
            // It ran at once, and its verdict may still be on the way.
            view = link.wait_for_outcome(view, DEFAULT_WAIT_SECONDS).await;
        }
        return follow(link, view, Until::FinalOrRefused, output).await;
    }
    let is_default = options.wait_seconds.is_none() && wait_seconds == 0;
    let wait_seconds = if is_default && is_output_coming(link, &view) {
        u32::try_from(*WAIT_SECONDS.end()).unwrap_or(DEFAULT_WAIT_SECONDS)
    } else {
        wait_seconds
    };
    let view = link.wait_for_outcome(view, wait_seconds).await;
    output.view(&view)?;
    Ok(exit_code(!view.has_any(State::Denied)))
}

/// Whether it is under way, needs no reviewer, and will return output.
fn is_output_coming(link: &Link, view: &View) -> bool {
    if view.is_final() || view.requests().iter().any(RequestView::needs_reviewer) {
        return false;
    }
    let catalog = link.cached_catalog().unwrap_or_default();
    view.requests().iter().any(|request| {
        actions::find(&catalog, &request.action).is_ok_and(|spec| spec.returns_output)
    })
}

pub async fn cancel(link: &Link, id: AnyId, output: Output) -> Result<ExitCode, Failure> {
    let view = link.cancel_any(id).await?;
    output.view(&view)?;
    for request in view
        .requests()
        .iter()
        .filter(|request| !is_withdrawn(request))
    {
        let RequestView { id, state, .. } = request;
        print_notice(&if request.is_open_after_failure() {
            format!(
                "{id} was not withdrawn, since an attempt may have taken effect. Only a reviewer can close it"
            )
        } else {
            format!("{id} is already {state}, so it was not withdrawn")
        });
    }
    Ok(exit_code(view.requests().iter().all(is_withdrawn)))
}

fn is_withdrawn(request: &RequestView) -> bool {
    let code = request
        .result
        .as_ref()
        .and_then(|result| result.get("code")?.as_str());
    let was_refused = request.state == State::Closed && request.nothing_was_done;
    was_refused || request.state == State::Cancelled || code == Some(ResultCode::Cancelled.as_str())
}

pub async fn receipts(link: &Link, id: RequestId) -> Result<ExitCode, Failure> {
    let receipts = link.receipts(id).await?;
    let lines: String = receipts.iter().map(json_line).collect();
    print(&lines)?;
    Ok(ExitCode::SUCCESS)
}
