//! Turns the changes of one `git push` into requests, and reports how each ended.

use airlock_proto::digest::Digest;
use airlock_proto::request::RequestView;
use serde_json::{Value, json};

use super::remote::Change;
use crate::shims::asker::{Asker, Call, Order};
use crate::shims::outcome::has_run;

pub struct Requests {
    pub asker: Asker,
    /// It is written as `owner/name`.
    pub repo: String,
    /// The checkout's folder.
    pub path: String,
}

impl Requests {
    /// Asks for these together. As in git, one ref's failure doesn't stop the others. An error is
    /// the reason that git prints beside the ref.
    pub fn ask(&mut self, calls: &[Call]) -> Vec<Result<(), String>> {
        let outcome = self.asker.ask(calls, Order::Independent);
        outcome.report();
        outcome
            .requests
            .iter()
            .map(|request| result_of(request.as_ref()))
            .collect()
    }

    /// Whether an earlier `git push` asked to delete this branch, and ended before that had run.
    pub fn awaits_deletion_of(&self, branch: &str) -> bool {
        let branch = branch.to_owned();
        self.asker
            .is_unfinished(&self.call_for(&Change::Delete { branch }, None))
    }

    /// `head` is where the remote's ref is now. What an earlier run asked for counts only if it was
    /// the same change from the same start.
    pub fn call_for(&self, change: &Change, head: Option<&String>) -> Call {
        let Self { repo, path, .. } = self;
        match change {
            Change::Push {
                branch,
                commit,
                replaces,
            } => {
                let push = json!({"repo": repo, "branch": branch, "sha": commit, "replaces": replaces, "path": path});
                Call {
                    content: Some(Digest::of_json(&head)),
                    ..Call::new("github.push", push)
                }
            }
            Change::PushTag { tag, object } => Call {
                content: Some(Digest::of_json(object)),
                ..Call::new(
                    "github.push_tag",
                    json!({"repo": repo, "tag": tag, "path": path}),
                )
            },
            Change::Delete { branch } => Call::new(
                "github.delete_branch",
                json!({"repo": repo, "branch": branch}),
            ),
        }
    }
}

/// Says what would be asked for, in a dry run.
pub fn describe(call: &Call) -> String {
    format!(
        "would ask for {} {}",
        call.action,
        Value::from(call.arguments.clone())
    )
}

fn result_of(request: Option<&RequestView>) -> Result<(), String> {
    let request = request.ok_or("see Airlock's message above")?;
    match request.cause {
        _ if has_run(request) => Ok(()),
        Some(cause) => Err(format!("{}: {cause}", request.id)),
        None => Err(format!("{} is {}", request.id, request.state)),
    }
}
