//! Makes a stand-in's requests, and waits for each as a tool call does.

use std::time::{Duration, Instant};

use airlock_proto::digest::Digest;
use airlock_proto::home;
use airlock_proto::lenient;
use airlock_proto::limits::{DEFAULT_WAIT_SECONDS, TTL_SECONDS};
use airlock_proto::message::ErrorCode;
use airlock_proto::request::{RequestView, State, Verdict};
use airlock_proto::text::time;
use serde_json::{Map, Value, json};
use tokio::runtime::Runtime;

use super::not_done::NotDone;
use super::unfinished::Unfinished;
use crate::cli::output::print_notice;
use crate::link::{Backoff, Created, Link, LinkError};

const REASON_VARIABLE: &str = "AIRLOCK_REASON";
pub const WAIT_VARIABLE: &str = "AIRLOCK_WAIT_SECONDS";

/// Asks for the steps of one command. Call [`Asker::finish`] once all of them have run.
pub struct Asker {
    runtime: Runtime,
    link: Link,
    reason: String,
    /// Without this, the daemon says how long to wait.
    wait_seconds: Option<u32>,
    unfinished: Unfinished,
    /// The steps of this command that have run.
    done: Vec<Digest>,
}

impl Asker {
    /// `command` is what was typed, without its arguments, such as `git push`.
    pub fn new(command: &str) -> Result<Self, NotDone> {
        let socket = home::locate_socket(None, None).map_err(|error| error.to_string())?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| format!("can't start: {error}"))?;
        let wait_seconds = variable(WAIT_VARIABLE)
            .map(|text| lenient::integer(&text.into(), &(0..=*TTL_SECONDS.end())))
            .transpose()
            .map_err(|problem| format!("{WAIT_VARIABLE} {problem}"))?;
        Ok(Self {
            runtime,
            link: Link::new(socket),
            reason: variable(REASON_VARIABLE).unwrap_or_else(|| format!("Asked by `{command}`")),
            wait_seconds: wait_seconds.and_then(|seconds| seconds.try_into().ok()),
            unfinished: Unfinished::locate(),
            done: Vec::new(),
        })
    }

    /// Returns the one GitHub host that the daemon acts on. A request names no host, so a stand-in
    /// must refuse a repository that is anywhere else.
    pub fn github_host(&self) -> Result<String, NotDone> {
        let catalog = self.runtime.block_on(self.link.catalog())?;
        let advice = "The daemon doesn't say which GitHub host it serves. Use the same version of Airlock on both sides.";
        catalog.github_host.ok_or_else(|| advice.to_owned().into())
    }

    /// Makes one request and waits for it. It is `Ok` only if the request has run.
    ///
    /// If an earlier run of the command left this request unfinished, that one is taken up again.
    pub fn ask(
        &mut self,
        action: &str,
        arguments: Map<String, Value>,
    ) -> Result<RequestView, NotDone> {
        self.ask_with_content(action, arguments, None)
    }

    /// Works like `ask`, for a request whose arguments name something that can change, such as a
    /// file. `content` tells one version of it from another.
    pub fn ask_with_content(
        &mut self,
        action: &str,
        mut arguments: Map<String, Value>,
        content: Option<Digest>,
    ) -> Result<RequestView, NotDone> {
        let socket = self.link.socket().to_string_lossy();
        let step = Digest::of_json(&json!([socket, action, arguments, content]));
        arguments.insert("reason".to_owned(), self.reason.as_str().into());
        let request = self.runtime.block_on(async {
            let created = match self.take_up(step, action, &arguments).await? {
                Some(earlier) => earlier,
                None => self.create(step, action, arguments).await?,
            };
            Ok::<_, LinkError>(self.wait(created).await)
        })?;
        if has_run(&request) {
            self.done.push(step);
            return Ok(request);
        }
        if request.state.is_final() {
            self.unfinished.forget(step);
        }
        Err(NotDone::Request {
            is_remembered: self.unfinished.key_of(step).is_some(),
            request: Box::new(request),
        })
    }

    /// Ends the command, so that running it again makes new requests.
    pub fn finish(self) {
        for step in self.done {
            self.unfinished.forget(step);
        }
    }

    /// Finds the request that an earlier run made for this step, unless that one no longer counts.
    async fn take_up(
        &self,
        step: Digest,
        action: &str,
        arguments: &Map<String, Value>,
    ) -> Result<Option<Created>, LinkError> {
        let Some(key) = self.unfinished.key_of(step) else {
            return Ok(None);
        };
        let mut arguments = arguments.clone();
        arguments.insert("idempotency_key".to_owned(), key.into());
        let mut earlier = match self.link.create(action.to_owned(), arguments).await {
            // A name in the arguments, such as HEAD, now means something else.
            Err(LinkError::Refused(refusal)) if refusal.code == ErrorCode::IdempotencyConflict => {
                return Ok(None);
            }
            created => created?,
        };
        if has_run(&earlier.request)
            && let Ok(checked) = self.link.verify(earlier.request.id).await
        {
            earlier.request = checked;
        }
        let request = &earlier.request;
        if request.changed_since || ended_without_effect(request) {
            return Ok(None);
        }
        if has_run(request) {
            print_notice(&format!(
                "{}, asked for at {}, has already done this, so it is not done again: {}",
                request.id,
                time(request.created_at),
                request.summary
            ));
        }
        Ok(Some(earlier))
    }

    async fn create(
        &self,
        step: Digest,
        action: &str,
        mut arguments: Map<String, Value>,
    ) -> Result<Created, LinkError> {
        // The key is saved first, because a harness may kill this process at any moment.
        let key = self.unfinished.remember(step);
        arguments.insert("idempotency_key".to_owned(), key.into());
        let created = self.link.create(action.to_owned(), arguments).await;
        if let Err(LinkError::Refused(_) | LinkError::Down { .. }) = created {
            self.unfinished.forget(step);
        }
        created
    }

    /// Waits until the request is final, an attempt fails, or the time is up.
    async fn wait(&self, created: Created) -> RequestView {
        let mut request = created.request;
        let seconds = self.wait_seconds.unwrap_or(created.wait_seconds);
        let deadline = Instant::now() + Duration::from_secs(seconds.into());
        if request.state == State::Pending && seconds > 0 {
            print_notice(&format!(
                "{} awaits approval; waiting up to {seconds} s: {}",
                request.id, request.summary
            ));
        }
        let mut backoff = Backoff::default();
        while !request.state.is_final() && Instant::now() < deadline {
            let left = deadline.saturating_duration_since(Instant::now());
            let turn = (left.as_secs_f32().ceil() as u32).min(DEFAULT_WAIT_SECONDS);
            match self.link.get(request.id, turn).await {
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
        self.link
            .wait_for_outcome(request, DEFAULT_WAIT_SECONDS)
            .await
    }
}

/// A write whose reply was lost has run too, once the verifier has seen its effect.
fn has_run(request: &RequestView) -> bool {
    match request.verification {
        Some(Verdict::Confirmed) => request.state.is_final(),
        Some(Verdict::Contradicted) => false,
        Some(Verdict::Unknown) | None => request.state == State::Executed,
    }
}

/// A denial is left out, because the agent has yet to read its note.
fn ended_without_effect(request: &RequestView) -> bool {
    let was_refused = request
        .cause
        .is_some_and(|cause| cause.shows_nothing_was_done());
    match request.state {
        State::Expired | State::Cancelled => true,
        State::Closed => was_refused && !has_run(request),
        _ => false,
    }
}

fn last_seen_advice(error: &LinkError) -> String {
    format!(
        "This is the last state seen, and it may have changed. The request is stored: check it with get_request. {error}"
    )
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?;
    let text = value.to_string_lossy();
    (!text.trim().is_empty()).then(|| text.into_owned())
}
