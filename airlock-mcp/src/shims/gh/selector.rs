//! Finds the issue or the pull request that a number, an address or a branch stands for.

use airlock_proto::text::excerpt;
use serde_json::{Value, json};

use super::Result;
use super::context::Context;
use super::reads::{self, Issue, Pull, Read, Unread};
use super::repo::{Address, Repo};
use super::steps::Step;
use crate::shims::checkout;

/// An issue or a pull request.
pub struct Subject {
    pub repo: Repo,
    pub number: u64,
}

impl Subject {
    /// Makes a step with this subject's `repo` and `number`, and the other `arguments`.
    pub fn step(&self, action: &'static str, mut arguments: Value) -> Step {
        arguments["number"] = json!(self.number);
        Step::new(action, &self.repo, arguments)
    }

    /// `kind` is `pull` or `issues`.
    pub fn url(&self, kind: &str) -> String {
        format!("{}/{kind}/{}", self.repo.url(), self.number)
    }

    /// Returns the commit that a pull request is at. `instead` says how to do without reading it.
    pub fn head_commit(&self, pull: &Read<Pull>, instead: &str) -> Result<String> {
        match pull {
            Ok(pull) => Ok(pull.head.sha.clone()),
            Err(unread) => {
                reads::reference_by_git(&self.repo, &format!("pull/{}/head", self.number))
                    .and_then(Read::ok)
                    .ok_or_else(|| unread.explain(&format!("The head commit of {self}"), instead))
            }
        }
    }

    pub fn read_issue(&self) -> Read<Issue> {
        reads::get_in(&self.repo, &format!("issues/{}", self.number))
    }
}

impl std::fmt::Display for Subject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}#{}", self.repo, self.number)
    }
}

/// Returns the issue, with what can be read about it. It fails if the issue is known not to exist.
pub fn issue(context: &Context, typed: &str) -> Result<(Subject, Read<Issue>)> {
    let subject = by_number(context, typed, &["issues", "pull"])?
        .ok_or_else(|| format!("{} is not an issue's number or address.", excerpt(typed)))?;
    match subject.read_issue() {
        Err(Unread::Missing) => Err(Unread::Missing.explain(&format!("Issue {subject}"), "")),
        read => Ok((subject, read)),
    }
}

/// Works like [`issue`]. With nothing typed, it finds the current branch's pull request.
pub fn pull(context: &Context, typed: Option<&str>) -> Result<(Subject, Read<Pull>)> {
    let subject = match typed.filter(|typed| !typed.is_empty()) {
        Some(typed) => match by_number(context, typed, &["pull"])? {
            Some(subject) => subject,
            None => return of_named_branch(context, typed.trim()),
        },
        None if context.is_repo_named() => {
            return Err(
                "With --repo or GH_REPO, name the pull request by its number, address or branch."
                    .into(),
            );
        }
        None => return of_current_branch(context),
    };
    read_pull(subject)
}

fn read_pull(subject: Subject) -> Result<(Subject, Read<Pull>)> {
    match reads::get_in(&subject.repo, &format!("pulls/{}", subject.number)) {
        Err(Unread::Missing) => {
            Err(Unread::Missing.explain(&format!("Pull request {subject}"), ""))
        }
        read => Ok((subject, read)),
    }
}

/// `kinds` are the folders that an address may have before the number.
fn by_number(context: &Context, typed: &str, kinds: &[&str]) -> Result<Option<Subject>> {
    let typed = typed.trim();
    if let Ok(number) = typed.strip_prefix('#').unwrap_or(typed).parse() {
        let repo = context.repo()?;
        return Ok(Some(Subject { repo, number }));
    }
    if !typed.contains("://") {
        return Ok(None);
    }
    if let Some(address) = Address::parse(typed)
        && let Some(repo) = address.repo()
        && let [_, _, kind, number, ..] = address.segments[..]
        && kinds.contains(&kind)
        && let Ok(number) = number.parse()
    {
        let repo = context.on_own_host(repo)?;
        return Ok(Some(Subject { repo, number }));
    }
    Err(format!("The address must end in OWNER/NAME/{}/NUMBER.", kinds[0]).into())
}

fn of_named_branch(context: &Context, branch: &str) -> Result<(Subject, Read<Pull>)> {
    let repo = context.repo()?;
    let head = repo.with_owner(branch);
    of_heads(repo, branch, &[head])
}

fn of_current_branch(context: &Context) -> Result<(Subject, Read<Pull>)> {
    let repo = context.repo()?;
    let branch = checkout::current_branch()
        .ok_or("No branch is checked out. Pass the pull request's number.")?;
    // `gh pr checkout` leaves this for a branch that it can't push to.
    if let Some(merge) = checkout::setting(&format!("branch.{branch}.merge"))
        && let ["refs", "pull", number, "head"] = merge.split('/').collect::<Vec<_>>()[..]
        && let Ok(number) = number.parse()
    {
        return read_pull(Subject { repo, number });
    }
    let heads: Vec<String> = (context.heads_of(&branch, &repo).iter())
        .map(|head| format!("{}:{}", head.repo.owner, head.branch))
        .collect();
    of_heads(repo, &branch, &heads)
}

/// Takes the first open pull request from any of the heads, and otherwise the newest of the first.
fn of_heads(repo: Repo, branch: &str, heads: &[String]) -> Result<(Subject, Read<Pull>)> {
    let what = format!(
        "A pull request of {repo} from the branch {}",
        excerpt(branch)
    );
    let explain = |unread: Unread| unread.explain(&what, "Pass its number or its address.");
    let mut pulls = Vec::new();
    for head in heads {
        pulls.extend(reads::pulls_from(&repo, head).map_err(explain)?);
    }
    pulls.sort_by_key(|pull| pull.state != "open");
    let pull = pulls.into_iter().next();
    let pull = pull.ok_or_else(|| explain(Unread::Missing))?;
    let number = pull.number;
    Ok((Subject { repo, number }, Ok(pull)))
}
