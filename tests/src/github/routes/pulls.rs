//! Serves the routes for pull requests between two branches of one repository.

use serde_json::{Value, json};

use super::{Call, Response, invalid, issues, object, refused, user};
use crate::github::{Issue, Pull, Repo};

pub fn answer(repo: &mut Repo, name: &str, call: &Call, path: &[&str]) -> Option<Response> {
    let (owner, _) = name.split_once('/')?;
    Some(match (call.method, path) {
        ("GET", []) => {
            // A `head` that doesn't name its owner filters nothing.
            let head = call.request.query("head").filter(|head| head.contains(':'));
            let base = call.request.query("base");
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
                    .filter_map(|found| simple_pull(repo, name, found)),
            )
        }
        ("POST", []) => match create(repo, owner, call) {
            Ok(new) => Response::json(201, whole_pull(repo, name, &new)?),
            Err(refusal) => refusal,
        },
        ("GET", [number]) => {
            let found = repo.issue(number)?.clone();
            Response::json(200, whole_pull(repo, name, &found)?)
        }
        ("GET", [number, "requested_reviewers"]) => {
            let pull = repo.issue(number)?.pull.as_ref()?;
            Response::json(
                200,
                json!({"users": requested_users(pull), "teams": requested_teams(pull)}),
            )
        }
        ("POST", [number, "requested_reviewers"]) => request_reviewers(repo, name, number, call)?,
        _ => return None,
    })
}

fn own_branch<'a>(owner: &str, head: &'a str) -> Option<&'a str> {
    let (whose, branch) = head.split_once(':').unwrap_or((owner, head));
    whose.eq_ignore_ascii_case(owner).then_some(branch)
}

fn create(repo: &mut Repo, owner: &str, call: &Call) -> Result<Issue, Response> {
    let existing = |field: &str| {
        let name = call.text(field).unwrap_or_default();
        let branch = own_branch(owner, &name).filter(|branch| repo.branches.contains_key(*branch));
        branch
            .map(str::to_owned)
            .ok_or_else(|| invalid("PullRequest", field, "invalid"))
    };
    let head = existing("head")?;
    let base = existing("base")?;
    if repo.branches[&head] == repo.branches[&base] {
        return Err(refused(
            "PullRequest",
            &format!("No commits between {base} and {head}"),
        ));
    }
    let mut open = repo
        .issues
        .iter()
        .filter(|issue| !issue.closed)
        .filter_map(|issue| issue.pull.as_ref());
    if open.any(|pull| pull.head == head && pull.base == base) {
        return Err(refused(
            "PullRequest",
            &format!("A pull request already exists for {owner}:{head}."),
        ));
    }
    let between = Pull {
        head,
        base,
        draft: call.body["draft"] == true,
        ..Pull::default()
    };
    let new = Issue {
        pull: Some(between),
        ..issues::opened(call)?
    };
    Ok(repo.open(new).clone())
}

fn request_reviewers(repo: &mut Repo, name: &str, number: &str, call: &Call) -> Option<Response> {
    let users = call.names("reviewers").unwrap_or_default();
    let teams = call.names("team_reviewers").unwrap_or_default();
    let all_have_access = users
        .iter()
        .all(|login| login.ends_with("[bot]") || repo.role_of(login).is_some())
        && teams
            .iter()
            .all(|slug| repo.teams.contains_key(&slug.to_lowercase()));
    let subject = repo.issue(number)?;
    let pull = subject.pull.as_mut()?;
    if users
        .iter()
        .any(|login| login.eq_ignore_ascii_case(&subject.author))
    {
        return Some(Response::error(
            422,
            "Review cannot be requested from pull request author.",
        ));
    }
    if !all_have_access {
        let message = format!(
            "Reviews may only be requested from collaborators. One or more of the users or teams you specified \
             is not a collaborator of the {name} repository."
        );
        return Some(Response::error(422, &message));
    }
    for (requested, names) in [
        (&mut pull.requested_reviewers, users),
        (&mut pull.requested_teams, teams),
    ] {
        requested.extend(names.iter().map(|name| name.to_lowercase()));
        requested.sort();
        requested.dedup();
    }
    let subject = subject.clone();
    Some(Response::json(201, simple_pull(repo, name, &subject)?))
}

/// A pull request's head follows its branch until it is merged.
pub fn head_sha(repo: &Repo, pull: &Pull) -> String {
    pull.merged
        .as_ref()
        .map(|(_, sha)| sha)
        .or(repo.branches.get(&pull.head))
        .cloned()
        .unwrap_or_default()
}

pub fn node_id(number: usize) -> String {
    format!("PR_kwDO{number}")
}

fn requested_users(pull: &Pull) -> Value {
    pull.requested_reviewers
        .iter()
        .map(|login| user(login))
        .collect()
}

fn requested_teams(pull: &Pull) -> Value {
    pull.requested_teams
        .iter()
        .map(|slug| json!({"slug": slug, "name": slug}))
        .collect()
}

fn fields(repo: &Repo, name: &str, issue: &Issue) -> Option<Value> {
    let pull = issue.pull.as_ref()?;
    let (owner, _) = name.split_once('/')?;
    let end = |branch: &str, sha: String| json!({"ref": branch, "sha": sha, "label": format!("{owner}:{branch}"), "repo": {"full_name": name}});
    let mut shown = issues::common_fields(issue);
    shown["node_id"] = json!(node_id(issue.number));
    shown["merged_at"] = json!(pull.merged.as_ref().map(|_| issue.updated_at));
    shown["head"] = end(&pull.head, head_sha(repo, pull));
    shown["base"] = end(
        &pull.base,
        repo.branches.get(&pull.base).cloned().unwrap_or_default(),
    );
    shown["draft"] = json!(pull.draft);
    shown["requested_reviewers"] = requested_users(pull);
    shown["requested_teams"] = requested_teams(pull);
    for (index, stack) in repo.stacks.iter().enumerate() {
        if let Some(below) = stack.iter().position(|number| *number == issue.number) {
            let base = &repo.issues[stack[0] - 1].pull.as_ref()?.base;
            shown["stack"] = json!({
                "id": index + 1, "number": index + 1, "size": stack.len(), "position": below + 1,
                "base": {"ref": base, "sha": repo.branches.get(base)?},
            });
        }
    }
    Some(shown)
}

fn simple_pull(repo: &Repo, name: &str, issue: &Issue) -> Option<Value> {
    Some(object("pull-request-simple", fields(repo, name, issue)?))
}

fn whole_pull(repo: &Repo, name: &str, issue: &Issue) -> Option<Value> {
    let pull = issue.pull.as_ref()?;
    let mut shown = fields(repo, name, issue)?;
    shown["merged"] = json!(pull.merged.is_some());
    shown["mergeable"] = json!(!pull.conflicts);
    shown["commits"] = json!(pull.commits);
    shown["changed_files"] = json!(pull.changed_files);
    shown["additions"] = json!(pull.additions);
    shown["deletions"] = json!(pull.deletions);
    Some(object("pull-request", shown))
}
