//! Runs the commands that make, follow and cancel a request.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use airlock_proto::cause::{Cause, CauseKind};
use airlock_proto::lenient;
use airlock_proto::limits::DEFAULT_WAIT_SECONDS;
use airlock_proto::local::ResultCode;
use airlock_proto::request::{RequestId, RequestView, State};

use super::output::{Failure, Output, exit_code, json_line, next_for_shell, print, print_notice};
use crate::link::{Backoff, Created, Link};

/// The options that every action takes. `airlock request` has a flag for each.
pub const COMMON_OPTIONS: [&str; 4] = ["reason", "idempotency_key", "ttl_seconds", "wait_seconds"];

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
    /// Follow it until it has run or can't; exit 0 only if it was executed
    #[arg(long, conflicts_with = "wait_seconds")]
    wait: bool,
}

/// How long a request is followed.
#[derive(Clone, Copy, PartialEq)]
enum Until {
    Final,
    /// This also ends at a failure that only a different request can mend.
    FinalOrRefused,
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
        return follow(link, request, Until::Final, output).await;
    }
    if options.wait {
        let request = if request.state.is_final() {
            // It ran at once, and its verdict may still be on the way.
            link.wait_for_outcome(request, DEFAULT_WAIT_SECONDS).await
        } else {
            request
        };
        return follow(link, request, Until::FinalOrRefused, output).await;
    }
    let request = link.wait_for_outcome(request, wait_seconds).await;
    output.request(&request)?;
    Ok(exit_code(request.state != State::Denied))
}

pub async fn wait(link: &Link, id: RequestId, output: Output) -> Result<ExitCode, Failure> {
    follow(link, link.get(id, 0).await?, Until::Final, output).await
}

async fn follow(
    link: &Link,
    mut request: RequestView,
    until: Until,
    output: Output,
) -> Result<ExitCode, Failure> {
    let id = request.id;
    if request.state == State::Pending {
        print_notice(&format!("{id} is {}; waiting", request.state));
    }
    let mut outage = None;
    let mut failures = FailureReport::default();
    while !request.state.is_final() {
        // During an outage, ask without waiting, to learn at once when the daemon is back.
        let wait_seconds = if outage.is_some() {
            0
        } else {
            DEFAULT_WAIT_SECONDS
        };
        let deadline = Instant::now() + Duration::from_secs(wait_seconds.into());
        match link.get(id, wait_seconds).await {
            Ok(newer) => {
                request = newer;
                if outage.take().is_some() || request.state.is_final() {
                    continue;
                }
                let kind = request.cause.map(Cause::kind);
                if until == Until::FinalOrRefused && kind == Some(CauseKind::NeedsAnotherRequest) {
                    break;
                }
                failures.print_if_new(&request, Instant::now() < deadline);
            }
            Err(error) if error.is_outage() => {
                if outage.is_none() {
                    print_notice("lost the connection to the daemon; waiting for it to come back");
                }
                failures.has_reconnected = true;
                outage.get_or_insert_with(Backoff::default).pause().await;
            }
            Err(error) => return Err(error.into()),
        }
    }
    output.request(&request)?;
    Ok(exit_code(request.state == State::Executed))
}

/// Prints the cause of each failed attempt once. An agent never sees attempts, but the daemon ends
/// a wait early for each failure of which this connection has not heard.
#[derive(Default)]
struct FailureReport {
    last_cause: Option<Cause>,
    /// A new connection is told of the last failure again.
    has_reconnected: bool,
}

impl FailureReport {
    fn print_if_new(&mut self, request: &RequestView, wait_ended_early: bool) {
        let is_another_attempt = wait_ended_early && !self.has_reconnected;
        if let Some(cause) = request.cause
            && (is_another_attempt || self.last_cause != Some(cause))
        {
            let advice = next_for_shell(request);
            print_notice(&format!("{}: {cause}. {advice}", request.id));
        }
        self.last_cause = request.cause;
        self.has_reconnected = false;
    }
}

pub async fn cancel(link: &Link, id: RequestId, output: Output) -> Result<ExitCode, Failure> {
    let request = link.cancel(id).await?;
    output.request(&request)?;
    let code = request
        .result
        .as_ref()
        .and_then(|result| result.get("code")?.as_str());
    let was_refused = request.state == State::Closed && request.nothing_was_done;
    let is_cancelled = was_refused
        || request.state == State::Cancelled
        || code == Some(ResultCode::Cancelled.as_str());
    if !is_cancelled && request.state == State::Approved && request.cause.is_some() {
        print_notice(&format!(
            "{id} was not withdrawn, since an attempt may have taken effect. Only a reviewer can close it"
        ));
    } else if !is_cancelled {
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
