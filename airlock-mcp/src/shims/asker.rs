//! Makes the requests of one stand-in command, and remembers them until that command has succeeded.

use airlock_proto::digest::Digest;
use airlock_proto::home;
use airlock_proto::lenient;
use airlock_proto::limits::{PAGE_SIZE, TTL_SECONDS};
use airlock_proto::request::{RequestView, State};
use serde_json::{Map, Value, json};
use tokio::runtime::Runtime;

use super::not_done::NotDone;
use super::outcome::{Outcome, has_run};
use super::sequence::Sequence;
use super::unfinished::{Earlier, Unfinished};
use crate::cli::output::print_notice;
use crate::link::Link;

const REASON_VARIABLE: &str = "AIRLOCK_REASON";
pub const WAIT_VARIABLE: &str = "AIRLOCK_WAIT_SECONDS";

/// One action that a command needs.
#[derive(Clone, PartialEq)]
pub struct Call {
    pub action: &'static str,
    pub arguments: Map<String, Value>,
    /// If the arguments name something that can change, this tells one version of it from another.
    pub content: Option<Digest>,
}

impl Call {
    /// An argument that is null is left out.
    pub fn new(action: &'static str, arguments: Value) -> Self {
        let mut arguments = match arguments {
            Value::Object(arguments) => arguments,
            _ => Map::new(),
        };
        arguments.retain(|_, value| !value.is_null());
        Self {
            action,
            arguments,
            content: None,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Order {
    /// A call runs only once those before it have.
    #[default]
    InTurn,
    /// Every call is tried.
    Independent,
}

/// Asks for the calls of one command. Call [`Asker::finish`] once all of them have run.
pub struct Asker {
    runtime: Runtime,
    link: Link,
    reason: String,
    /// Without this, it waits as long as a tool call does.
    wait_seconds: Option<u32>,
    unfinished: Unfinished,
    /// The calls of this command that have run.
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

    /// Asks for these calls together, and waits for them.
    ///
    /// What an earlier run of the command left unfinished is taken up again.
    pub fn ask(&mut self, calls: &[Call], order: Order) -> Outcome {
        let mut sequence = Sequence {
            link: &self.link,
            unfinished: &self.unfinished,
            reason: &self.reason,
            order,
            calls: calls.iter().map(|call| (call, self.digest(call))).collect(),
            requests: vec![None; calls.len()],
        };
        let error = self.runtime.block_on(sequence.run(self.wait_seconds)).err();
        let mut is_remembered = true;
        for ((_, digest), request) in sequence.calls.iter().zip(&sequence.requests) {
            match request {
                Some(request) if has_run(request) => {
                    if let Some(warning) = &request.warning {
                        print_notice(warning);
                    }
                    self.done.push(*digest);
                }
                Some(request) if request.state.is_final() => self.unfinished.forget(*digest),
                Some(_) => is_remembered &= self.unfinished.find(*digest).is_some(),
                None => {}
            }
        }
        Outcome {
            requests: sequence.requests,
            order,
            error: error.map(NotDone::from),
            is_remembered,
        }
    }

    /// Whether an earlier run asked for this, and ended before its command had succeeded.
    pub fn is_unfinished(&self, call: &Call) -> bool {
        self.unfinished.find(self.digest(call)).is_some()
    }

    /// Counts a call that turned out to be needless as done. If it was asked for and has done
    /// nothing, it is withdrawn, so that no reviewer has to look at it.
    pub fn skip(&mut self, call: &Call) {
        let digest = self.digest(call);
        if let Some(Earlier::Request(id)) = self.unfinished.find(digest) {
            let _ = self.runtime.block_on(self.link.cancel(id));
        }
        self.done.push(digest);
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
        for digest in self.done {
            self.unfinished.forget(digest);
        }
    }

    fn digest(&self, call: &Call) -> Digest {
        let socket = self.link.socket().to_string_lossy();
        Digest::of_json(&json!([socket, call.action, call.arguments, call.content]))
    }
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?;
    let text = value.to_string_lossy();
    (!text.trim().is_empty()).then(|| text.into_owned())
}
