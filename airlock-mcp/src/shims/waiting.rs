//! Waits for a stand-in's request, also across a restart of the daemon.

use std::time::{Duration, Instant};

use airlock_proto::limits::DEFAULT_WAIT_SECONDS;
use airlock_proto::request::{RequestView, State};

use crate::cli::output::print_notice;
use crate::link::{Backoff, Created, Link, LinkError};

/// Waits until the request is final, an attempt fails, or the time from `since` is up.
pub async fn wait(
    link: &Link,
    created: Created,
    since: Instant,
    wait_seconds: Option<u32>,
) -> RequestView {
    let mut request = created.request;
    let seconds = wait_seconds.unwrap_or(created.wait_seconds);
    let deadline = since + Duration::from_secs(seconds.into());
    if request.state == State::Pending && Instant::now() < deadline {
        print_notice(&format!(
            "{} awaits approval; waiting up to {seconds} s: {}",
            request.id, request.summary
        ));
    }
    let mut backoff = Backoff::default();
    // It looks at least once, since the time may have gone in waiting for another request.
    let mut has_looked = false;
    while !request.state.is_final() && (!has_looked || Instant::now() < deadline) {
        has_looked = true;
        let left = deadline.saturating_duration_since(Instant::now());
        let turn = (left.as_secs_f32().ceil() as u32).min(DEFAULT_WAIT_SECONDS);
        match link.get(request.id, turn).await {
            Ok(newer) if newer.state.is_final() || newer.cause.is_some() => return newer,
            Ok(newer) => request = newer,
            Err(error) if error.is_outage() && Instant::now() < deadline => {
                request.next = last_seen_advice(&error);
                backoff.pause().await;
            }
            Err(error) => {
                request.next = last_seen_advice(&error);
                return request;
            }
        }
    }
    if !request.state.is_final() {
        return request;
    }
    // The verdict brings the number of what was made, and may still be on the way.
    link.wait_for_outcome(request, DEFAULT_WAIT_SECONDS).await
}

fn last_seen_advice(error: &LinkError) -> String {
    format!(
        "This is the last state seen, and it may have changed. The request is stored: check it with get_request. {error}"
    )
}
