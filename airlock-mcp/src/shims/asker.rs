//! Makes a stand-in's requests, and waits for each as a tool call does.

use std::time::Instant;

use airlock_proto::digest::Digest;
use airlock_proto::home;
use airlock_proto::lenient;
use airlock_proto::limits::{PAGE_SIZE, TTL_SECONDS};
use airlock_proto::message::ErrorCode;
use airlock_proto::request::{RequestView, State, Verdict};
use airlock_proto::text::time;
use serde_json::{Map, Value, json};
use tokio::runtime::Runtime;

use super::not_done::NotDone;
use super::unfinished::Unfinished;
use super::waiting::wait;
use crate::cli::output::print_notice;
use crate::link::{Created, Link, LinkError};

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

/// A request that has been made, and not yet waited for.
pub struct Started {
    step: Digest,
    created: Created,
    /// The wait counts from here, so that the waits of several requests don't add up.
    at: Instant,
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
        let started = self.start(action, arguments, None)?;
        self.complete(started)
    }

    /// Makes the request without waiting for it. If the arguments name something that can change,
    /// `content` tells one version of it from another.
    pub fn start(
        &self,
        action: &str,
        mut arguments: Map<String, Value>,
        content: Option<Digest>,
    ) -> Result<Started, NotDone> {
        let step = self.step(action, &arguments, content);
        arguments.insert("reason".to_owned(), self.reason.as_str().into());
        let created = self.runtime.block_on(async {
            match self.take_up(step, action, &arguments).await? {
                Some(earlier) => Ok(earlier),
                None => self.create(step, action, arguments).await,
            }
        })?;
        let at = Instant::now();
        Ok(Started { step, created, at })
    }

    /// Waits for a request. It is `Ok` only if the request has run.
    pub fn complete(&mut self, started: Started) -> Result<RequestView, NotDone> {
        let Started { step, created, at } = started;
        let waiting = wait(&self.link, created, at, self.wait_seconds);
        let request = self.runtime.block_on(waiting);
        if has_run(&request) {
            if let Some(warning) = &request.warning {
                print_notice(warning);
            }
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

    /// Whether an earlier run asked for this, and ended before its command had succeeded.
    pub fn is_unfinished(&self, action: &str, arguments: &Map<String, Value>) -> bool {
        let step = self.step(action, arguments, None);
        self.unfinished.key_of(step).is_some()
    }

    /// Counts a step that turned out to be needless as done, since an earlier run may have asked for it.
    pub fn skip(&mut self, action: &str, arguments: &Map<String, Value>) {
        self.done.push(self.step(action, arguments, None));
    }

    /// Returns this agent's latest requests that were executed, newest first.
    pub fn lately_executed(&self) -> Result<Vec<RequestView>, NotDone> {
        let listing = self
            .link
            .list(Some(State::Executed), *PAGE_SIZE.end() as u32, None);
        Ok(self.runtime.block_on(listing)?.requests)
    }

    /// Ends the command, so that running it again makes new requests.
    pub fn finish(self) {
        for step in self.done {
            self.unfinished.forget(step);
        }
    }

    fn step(
        &self,
        action: &str,
        arguments: &Map<String, Value>,
        content: Option<Digest>,
    ) -> Digest {
        let socket = self.link.socket().to_string_lossy();
        Digest::of_json(&json!([socket, action, arguments, content]))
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
            print_notice("Once this command has succeeded, running it again asks anew.");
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

fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?;
    let text = value.to_string_lossy();
    (!text.trim().is_empty()).then(|| text.into_owned())
}
