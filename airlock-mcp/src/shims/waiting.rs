//! Waits for a stand-in's requests as a tool call does, also across a restart of the daemon.

use std::time::{Duration, Instant};

use airlock_proto::batch::AnyId;
use airlock_proto::limits::{DEFAULT_WAIT_SECONDS, WAIT_SECONDS};
use airlock_proto::request::RequestView;

use super::asker::Order;
use super::outcome::{has_run, id_to_wait_for};
use crate::cli::output::print_notice;
use crate::link::{Backoff, DaemonStatus, Link, LinkError, awaits_verdict};

pub struct Waiting<'a> {
    link: &'a Link,
    /// How long the user wants to wait, whoever is online.
    chosen_seconds: Option<u32>,
    began: Instant,
}

impl<'a> Waiting<'a> {
    /// Call this before the requests are made, since a harness's patience covers that time too.
    pub fn begin(link: &'a Link, chosen_seconds: Option<u32>) -> Self {
        Self {
            link,
            chosen_seconds,
            began: Instant::now(),
        }
    }

    /// Waits until each request is final or an attempt of it fails. They share one deadline.
    pub async fn wait(&self, requests: &mut [Option<RequestView>], order: Order) {
        let seconds = self.chosen_seconds.unwrap_or_else(|| self.usual_seconds());
        let since = Instant::now();
        let waits_for_reviewer = seconds > 0
            && requests.iter().flatten().any(RequestView::needs_reviewer)
            && (self.chosen_seconds.is_some() || self.is_reviewer_online().await);
        if waits_for_reviewer {
            announce(requests, seconds);
        }
        for request in requests.iter_mut().flatten() {
            let deadline = if request.needs_reviewer() && !waits_for_reviewer {
                since
            } else {
                since + Duration::from_secs(seconds.into())
            };
            self.wait_for_one(request, deadline).await;
            if order == Order::InTurn && !has_run(request) {
                return;
            }
        }
    }

    fn usual_seconds(&self) -> u32 {
        let longest_call = WAIT_SECONDS.end().unsigned_abs();
        let left = longest_call.saturating_sub(self.began.elapsed().as_secs());
        DEFAULT_WAIT_SECONDS.min(left as u32)
    }

    async fn is_reviewer_online(&self) -> bool {
        let status = self.link.daemon_status().await;
        matches!(status, Ok(DaemonStatus::Up(status)) if status.reviewers_online > 0)
    }

    async fn wait_for_one(&self, request: &mut RequestView, deadline: Instant) {
        let mut backoff = Backoff::default();
        // It looks at least once, since the time may have gone in waiting for another request.
        let mut has_looked = false;
        while !request.state.is_final() && (!has_looked || Instant::now() < deadline) {
            has_looked = true;
            let left = deadline.saturating_duration_since(Instant::now());
            let turn = (left.as_secs_f32().ceil() as u32).min(DEFAULT_WAIT_SECONDS);
            match self.link.get(request.id, turn).await {
                Ok(newer) => {
                    *request = newer;
                    if request.cause.is_some() {
                        return;
                    }
                }
                Err(error) => {
                    request.next = last_seen_advice(&error);
                    if !error.is_outage() || Instant::now() >= deadline {
                        return;
                    }
                    backoff.pause().await;
                }
            }
        }
        // The verdict brings the number of what was made.
        if awaits_verdict(request)
            && let Ok(newer) = self.link.get(request.id, DEFAULT_WAIT_SECONDS).await
        {
            *request = newer;
        }
    }
}

fn announce(requests: &[Option<RequestView>], seconds: u32) {
    let undecided: Vec<&RequestView> = requests
        .iter()
        .flatten()
        .filter(|request| request.awaits_decision())
        .collect();
    for together in undecided.chunk_by(|one, other| id_to_wait_for(one) == id_to_wait_for(other)) {
        let id = id_to_wait_for(together[0]);
        let approvals = together.iter().find_map(|request| request.approvals);
        let so_far = approvals.map(|approvals| format!(" (it has {approvals})"));
        let so_far = so_far.unwrap_or_default();
        let heading = format!("{id} awaits approval{so_far}; waiting up to {seconds} s:");
        if let AnyId::Request(_) = id {
            print_notice(&format!("{heading} {}", together[0].summary));
            continue;
        }
        print_notice(&heading);
        for request in together {
            print_notice(&format!("  {}", request.summary));
        }
    }
}

fn last_seen_advice(error: &LinkError) -> String {
    format!(
        "This is the last state seen, and it may have changed. The request is stored: check it with get_request. {error}"
    )
}
