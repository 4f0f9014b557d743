//! Serves the routes for merging, for merge queues and for stacks of pull requests.

use serde_json::{Value, json};

use super::{Call, Response, invalid, issues, object, pulls};
use crate::github::{REPLY_MARK, Repo};

const HEAD_MOVED: &str = "Head branch was modified. Review and try the merge again.";

pub fn answer(repo: &mut Repo, call: &Call, path: &[&str]) -> Option<Response> {
    let (number, path) = match (call.method, path) {
        ("GET", ["stacks"]) => return Some(list_stacks(repo, call)),
        ("GET", ["stacks", number]) => {
            return Some(Response::json(200, stack(repo, number.parse().ok()?)?));
        }
        (_, ["pulls", number, path @ ..]) => (
            repo.issue(number)
                .filter(|found| found.pull.is_some())?
                .number,
            path,
        ),
        _ => return None,
    };
    Some(match (call.method, path) {
        ("GET", ["merge"]) => repo
            .pull(number)
            .merged
            .as_ref()
            .map(|_| Response::empty(204))?,
        ("PUT", ["merge"]) => merge_now(repo, number, call),
        ("PUT", ["merge-async"]) => merge_async(repo, number, call),
        ("GET", ["merge-async", uuid]) => {
            Response::json(200, repo.async_merges.get(*uuid)?.clone())
        }
        _ => return None,
    })
}

fn method(call: &Call) -> String {
    call.text("merge_method").unwrap_or("merge".into())
}

fn head_sha(repo: &Repo, number: usize) -> String {
    pulls::head_sha(repo, repo.issues[number - 1].pull.as_ref().unwrap())
}

fn has_head_moved(repo: &Repo, number: usize, call: &Call) -> bool {
    call.text("sha")
        .is_some_and(|expected| expected != head_sha(repo, number))
}

fn merge_now(repo: &mut Repo, number: usize, call: &Call) -> Response {
    if !["merge", "squash", "rebase"].contains(&method(call).as_str()) {
        return invalid("PullRequest", "merge_method", "invalid");
    }
    if repo.issues[number - 1].closed || repo.pull(number).draft {
        return Response::error(405, "Pull Request is not mergeable");
    }
    if has_head_moved(repo, number, call) {
        return Response::error(409, HEAD_MOVED);
    }
    if repo.stacks.iter().any(|stack| stack.contains(&number)) {
        return Response::error(
            405,
            "Stacked pull requests must be merged with the asynchronous merge API.",
        );
    }
    if let Some(reason) = obstacle(repo, number, false) {
        return Response::error(405, reason);
    }
    let base = repo.pull(number).base.clone();
    let commit = merge(repo, number, &base, call);
    let message = format!("Pull Request successfully merged {REPLY_MARK}");
    Response::json(
        200,
        json!({"merged": true, "sha": commit, "message": message}),
    )
}

/// Gives GitHub's words for the first rule that stops this merge.
fn obstacle(repo: &Repo, number: usize, is_to_queue: bool) -> Option<&'static str> {
    let pull = repo.issues[number - 1].pull.as_ref()?;
    if pull.conflicts {
        Some("Pull Request is not mergeable")
    } else if !is_to_queue && repo.merge_queues.contains(&pull.base) {
        Some("Repository rule violations found\n\nChanges must be made through the merge queue\n\n")
    } else if pull.checks_pending {
        Some("Required status check \"ci\" is expected.")
    } else {
        None
    }
}

/// Returns the new commit on `base`.
fn merge(repo: &mut Repo, number: usize, base: &str, call: &Call) -> String {
    let sha = head_sha(repo, number);
    let pull = repo.pull(number);
    pull.merged = Some((method(call), sha));
    pull.merge_title = call.text("commit_title");
    pull.merge_message = call.text("commit_message");
    repo.issues[number - 1].closed = true;
    repo.issues[number - 1].updated_at = call.now;
    repo.branches.insert(base.to_owned(), merge_commit(number));
    merge_commit(number)
}

fn merge_commit(number: usize) -> String {
    format!("{number:040x}")
}

fn outcome(status: &str, message: &str) -> Value {
    json!({"status": status, "details": {"message": format!("{message} {REPLY_MARK}")}})
}

fn merged_outcome(number: usize) -> Value {
    let mut merged = outcome("merged", "Pull request was merged.");
    merged["details"]["sha"] = json!(merge_commit(number));
    merged
}

/// The work is done at once, but as on GitHub the reply only says that it is pending.
fn merge_async(repo: &mut Repo, number: usize, call: &Call) -> Response {
    if repo.pull(number).merged.is_some() {
        return Response::json(200, merged_outcome(number));
    }
    if repo.pull(number).queued {
        return Response::json(
            200,
            outcome("enqueued", "Pull request is in the merge queue."),
        );
    }
    if repo.issues[number - 1].closed || repo.pull(number).draft {
        return Response::json(400, outcome("failed", "Pull request is not mergeable."));
    }
    if has_head_moved(repo, number, call) {
        return Response::json(400, outcome("failed", HEAD_MOVED));
    }
    let uuid = format!("00000000-0000-4000-8000-{:012}", repo.next_id());
    let action = call.text("merge_action").unwrap_or("default".into());
    let mut pending = outcome("pending", "Merge request is in progress.");
    pending["details"]["uuid"] = json!(uuid);
    pending["details"]["merge_method"] =
        json!(call.text("merge_method").unwrap_or("default".into()));
    pending["details"]["merge_action"] = json!(action);
    pending["details"]["expected_head_sha"] = json!(head_sha(repo, number));
    let result = merge_with_those_below(repo, number, &action, call);
    repo.async_merges.insert(uuid, result);
    Response::json(202, pending)
}

fn merge_with_those_below(repo: &mut Repo, number: usize, action: &str, call: &Call) -> Value {
    let stack = repo.stacks.iter().find(|stack| stack.contains(&number));
    let below = stack
        .into_iter()
        .flatten()
        .copied()
        .take_while(|other| *other != number);
    let mut numbers: Vec<usize> = below
        .filter(|other| !repo.issues[other - 1].closed)
        .collect();
    numbers.push(number);

    let base = repo.pull(numbers[0]).base.clone();
    let has_queue = repo.merge_queues.contains(&base);
    if action == "merge_queue" && !has_queue {
        return outcome("failed", "The base branch has no merge queue.");
    }
    let is_to_queue = has_queue && action != "direct_merge";
    if let Some(reason) = numbers
        .iter()
        .find_map(|each| obstacle(repo, *each, is_to_queue))
    {
        return outcome("failed", reason);
    }
    for each in numbers {
        if is_to_queue {
            repo.pull(each).queued = true;
        } else {
            merge(repo, each, &base, call);
        }
    }
    if is_to_queue {
        outcome("enqueued", "Pull request was added to the merge queue.")
    } else {
        merged_outcome(number)
    }
}

fn list_stacks(repo: &Repo, call: &Call) -> Response {
    let is_wanted = |number: &usize| {
        repo.stacks[number - 1]
            .iter()
            .any(|pull| call.wants("pull_request", &pull.to_string()))
    };
    call.page(
        (1..=repo.stacks.len())
            .filter(is_wanted)
            .filter_map(|number| stack(repo, number)),
    )
}

fn stack(repo: &Repo, number: usize) -> Option<Value> {
    let numbers = repo.stacks.get(number.checked_sub(1)?)?;
    let mut members = Vec::new();
    for issue in numbers.iter().map(|number| &repo.issues[number - 1]) {
        let pull = issue.pull.as_ref()?;
        members.push(json!({
            "number": issue.number, "state": issues::state(issue), "draft": pull.draft,
            "merged_at": pull.merged.as_ref().map(|_| issue.updated_at),
            "head": {"ref": pull.head, "sha": pulls::head_sha(repo, pull)},
        }));
    }
    let base = &repo.issues[numbers[0] - 1].pull.as_ref()?.base;
    let is_open = members.iter().any(|member| member["state"] == "open");
    let fields = json!({"id": number, "number": number, "base": {"ref": base}, "open": is_open, "pull_requests": members});
    Some(object("pull-request-stack-minimal", fields))
}
