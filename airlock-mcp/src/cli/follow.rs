//! Follows a request or a batch to its end, also across a restart of the daemon.

use std::collections::HashMap;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use airlock_proto::batch::AnyId;
use airlock_proto::cause::Cause;
use airlock_proto::limits::DEFAULT_WAIT_SECONDS;
use airlock_proto::request::{RequestId, State};

use super::output::{Failure, Output, exit_code, next_for_shell, print_notice};
use crate::link::{Backoff, Link, View};

/// How long a request is followed.
#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    Final,
    /// This also ends at a failure that only a different request can mend.
    FinalOrRefused,
}

pub async fn wait(link: &Link, id: AnyId, output: Output) -> Result<ExitCode, Failure> {
    follow(link, link.get_any(id, 0).await?, Until::Final, output).await
}

pub async fn follow(
    link: &Link,
    mut view: View,
    until: Until,
    output: Output,
) -> Result<ExitCode, Failure> {
    let id = view.id();
    if view.has_any(State::Pending) {
        print_notice(&format!("{id} is pending; waiting"));
    }
    let mut outage = None;
    let mut failures = FailureReport::default();
    let mut last_approvals = None;
    while !view.is_final() {
        let approvals = view.approvals();
        if let Some(approvals) = approvals.filter(|_| approvals != last_approvals) {
            print_notice(&format!("{id} has {approvals}"));
        }
        last_approvals = approvals;
        // During an outage, ask without waiting, to learn at once when the daemon is back.
        let wait_seconds = if outage.is_some() {
            0
        } else {
            DEFAULT_WAIT_SECONDS
        };
        let deadline = Instant::now() + Duration::from_secs(wait_seconds.into());
        match link.get_any(id, wait_seconds).await {
            Ok(newer) => {
                view = newer;
                if outage.take().is_some() || view.is_final() {
                    continue;
                }
                if until == Until::FinalOrRefused && !view.may_still_run() {
                    break;
                }
                failures.print_new(&view, Instant::now() < deadline);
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
    output.view(&view)?;
    Ok(exit_code(view.is_executed()))
}

/// Prints the cause of each failed attempt once. An agent never sees attempts, but the daemon ends
/// a wait early for each failure of which this connection has not heard.
#[derive(Default)]
struct FailureReport {
    last_causes: HashMap<RequestId, Cause>,
    /// A new connection is told of the last failure again.
    has_reconnected: bool,
}

impl FailureReport {
    fn print_new(&mut self, view: &View, wait_ended_early: bool) {
        let open = view
            .requests()
            .iter()
            .filter(|request| !request.state.is_final());
        let failed: Vec<_> = open
            .filter_map(|request| Some((request, request.cause?)))
            .collect();
        let is_new = |id, cause| self.last_causes.get(&id) != Some(&cause);
        // If no cause is new, a retry has failed in the same way as before.
        let is_repeat = wait_ended_early
            && !self.has_reconnected
            && !failed
                .iter()
                .any(|(request, cause)| is_new(request.id, *cause));
        for (request, cause) in &failed {
            if is_repeat || is_new(request.id, *cause) {
                let advice = next_for_shell(&request.next, AnyId::Request(request.id));
                print_notice(&format!("{}: {cause}. {advice}", request.id));
            }
        }
        self.last_causes = failed
            .iter()
            .map(|(request, cause)| (request.id, *cause))
            .collect();
        self.has_reconnected = false;
    }
}
