//! Turns the changes of one `git push` into requests, and reports how each ended.

use airlock_proto::digest::Digest;
use serde_json::{Map, Value, json};

use super::remote::Change;
use crate::shims::asker::{Asker, Started};
use crate::shims::not_done::NotDone;

pub struct Requests {
    pub asker: Asker,
    /// It is written as `owner/name`.
    pub repo: String,
    /// The checkout's folder.
    pub path: String,
}

impl Requests {
    /// Makes the request without waiting for it. `head` is where the remote's ref is now.
    pub fn start(&self, change: &Change, head: Option<&String>) -> Result<Started, NotDone> {
        let (action, arguments) = self.call_for(change);
        // What an earlier run asked for counts only if it was the same change from the same start.
        let content = match change {
            Change::Push { .. } => Some(Digest::of_json(&head)),
            Change::PushTag { object, .. } => Some(Digest::of_json(object)),
            Change::Delete { .. } => None,
        };
        self.asker.start(action, arguments, content)
    }

    /// Waits for a request. An error is the reason that git prints beside the ref.
    pub fn complete(&mut self, started: Result<Started, NotDone>) -> Result<(), String> {
        let Err(not_done) = started.and_then(|started| self.asker.complete(started)) else {
            return Ok(());
        };
        not_done.report();
        Err(match not_done {
            NotDone::Request { request, .. } => match request.cause {
                Some(cause) => format!("{}: {cause}", request.id),
                None => format!("{} is {}", request.id, request.state),
            },
            _ => "see Airlock's message above".to_owned(),
        })
    }

    /// Whether an earlier `git push` asked to delete this branch, and ended before that had run.
    pub fn awaits_deletion_of(&self, branch: &str) -> bool {
        let branch = branch.to_owned();
        let (action, arguments) = self.call_for(&Change::Delete { branch });
        self.asker.is_unfinished(action, &arguments)
    }

    /// Says what would be asked for, in a dry run.
    pub fn describe(&self, change: &Change) -> String {
        let (action, arguments) = self.call_for(change);
        format!("would ask for {action} {}", Value::from(arguments))
    }

    fn call_for(&self, change: &Change) -> (&'static str, Map<String, Value>) {
        let Self { repo, path, .. } = self;
        let (action, arguments) = match change {
            Change::Push {
                branch,
                commit,
                replaces,
            } => (
                "github.push",
                json!({"repo": repo, "branch": branch, "sha": commit, "replaces": replaces, "path": path}),
            ),
            Change::PushTag { tag, .. } => (
                "github.push_tag",
                json!({"repo": repo, "tag": tag, "path": path}),
            ),
            Change::Delete { branch } => (
                "github.delete_branch",
                json!({"repo": repo, "branch": branch}),
            ),
        };
        let mut arguments = arguments.as_object().cloned().unwrap_or_default();
        arguments.retain(|_, value| !value.is_null());
        (action, arguments)
    }
}
