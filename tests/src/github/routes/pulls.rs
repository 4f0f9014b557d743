//! Serves the routes for pull requests between two branches of one repository.

use serde_json::{Value, json};

use super::{Call, Response, invalid, issues};
use crate::github::{Issue, Pull, Repo};

pub fn answer(repo: &mut Repo, owner: &str, call: &Call, path: &[&str]) -> Option<Response> {
    Some(match (call.method, path) {
        ("GET", []) => {
            // A `head` that doesn't name its owner filters nothing.
            let (head, base) = (
                call.request.query("head").filter(|head| head.contains(':')),
                call.request.query("base"),
            );
            let is_between = |pull: &Pull| {
                head.as_ref()
                    .is_none_or(|head| own_branch(owner, head) == Some(&pull.head))
                    && base.as_ref().is_none_or(|base| *base == pull.base)
            };
            let wanted = |found: &&Issue| {
                call.wants_state(issues::state(found))
                    && found.pull.as_ref().is_some_and(is_between)
            };
            call.page(
                repo.issues
                    .iter()
                    .rev()
                    .filter(wanted)
                    .filter_map(|found| pull(repo, found)),
            )
        }
        ("POST", []) => create(repo, owner, call).unwrap_or_else(invalid),
        ("GET", [number]) => {
            let found = repo.issue(number)?.clone();
            Response::json(200, pull(repo, &found)?)
        }
        ("GET", [number, "merge"]) => repo
            .issue(number)?
            .pull
            .as_ref()?
            .merged
            .as_ref()
            .map(|_| Response::empty(204))?,
        ("PUT", [number, "merge"]) => merge(repo, number, call)?,
        _ => return None,
    })
}

fn own_branch<'a>(owner: &str, head: &'a str) -> Option<&'a str> {
    let (whose, branch) = head.split_once(':').unwrap_or((owner, head));
    whose.eq_ignore_ascii_case(owner).then_some(branch)
}

fn create(repo: &mut Repo, owner: &str, call: &Call) -> Option<Response> {
    let (head, base) = (
        own_branch(owner, &call.text("head")?)?.to_owned(),
        call.text("base")?,
    );
    let mut open = repo
        .issues
        .iter()
        .filter(|issue| !issue.closed)
        .filter_map(|issue| issue.pull.as_ref());
    if repo.branches.get(&head)? == repo.branches.get(&base)?
        || open.any(|pull| pull.head == head && pull.base == base)
    {
        return None;
    }
    let between = Pull {
        head,
        base,
        draft: call.body["draft"] == true,
        merged: None,
    };
    let new = repo
        .open(Issue {
            pull: Some(between),
            ..issues::opened(call)?
        })
        .clone();
    Some(Response::json(201, pull(repo, &new)?))
}

fn merge(repo: &mut Repo, number: &str, call: &Call) -> Option<Response> {
    let between = repo.issue(number)?.pull.clone()?;
    let sha = head_sha(repo, &between);
    let subject = repo.issue(number)?;
    let method = call.text("merge_method").unwrap_or("merge".into());
    if !["merge", "squash", "rebase"].contains(&method.as_str()) {
        return Some(invalid());
    } else if subject.closed || between.draft {
        return Some(Response::error(405, "Pull Request is not mergeable"));
    } else if call.text("sha").is_some_and(|expected| expected != sha) {
        return Some(Response::error(
            409,
            "Head branch was modified. Review and try the merge again.",
        ));
    }
    let commit = format!("{:040x}", subject.number);
    (subject.closed, subject.updated_at) = (true, call.now);
    subject.pull.as_mut()?.merged = Some((method, sha));
    repo.branches.insert(between.base, commit.clone());
    Some(Response::json(200, json!({"merged": true, "sha": commit})))
}

/// A pull request's head follows its branch until it is merged.
fn head_sha(repo: &Repo, pull: &Pull) -> String {
    pull.merged
        .as_ref()
        .map(|(_, sha)| sha)
        .or(repo.branches.get(&pull.head))
        .cloned()
        .unwrap_or_default()
}

fn pull(repo: &Repo, issue: &Issue) -> Option<Value> {
    let pull = issue.pull.as_ref()?;
    let mut shown = issues::issue(issue);
    shown["merged_at"] = shown.as_object_mut()?.remove("pull_request")?["merged_at"].take();
    shown["head"] = json!({"ref": pull.head, "sha": head_sha(repo, pull)});
    shown["base"] = json!({"ref": pull.base});
    shown["draft"] = json!(pull.draft);
    Some(shown)
}
