//! Takes a pull request's title and body from its commits, for `--fill` and its variants.

use crate::shims::checkout::{self, Commit};
use crate::shims::gh::Result;
use crate::shims::gh::context::Context;
use crate::shims::gh::repo::Repo;

/// `style` is the name of the flag.
pub fn from_commits(
    context: &Context,
    repo: &Repo,
    base: &str,
    branch: &str,
    style: &str,
) -> Result<Commit> {
    let tracked =
        |remote: &str, name: &str| checkout::commit_of(&format!("refs/remotes/{remote}/{name}"));
    let local = |name: &str| checkout::commit_of(&format!("refs/heads/{name}"));
    let missing = |name: &str| {
        format!(
            "--{style} needs the branch {name} in this checkout. Fetch it, or pass --title and --body."
        )
    };
    let from = (context.remote_of(repo))
        .and_then(|remote| tracked(remote, base))
        .or_else(|| local(base))
        .ok_or_else(|| missing(base))?;
    let mut remotes = context.remotes.iter();
    let to = local(branch)
        .or_else(|| remotes.find_map(|remote| tracked(&remote.name, branch)))
        .ok_or_else(|| missing(branch))?;
    let mut commits = checkout::commits_between(&from, &to).unwrap_or_default();
    if commits.is_empty() {
        return Err(
            format!("{branch} has no commits that {base} lacks, so nothing was asked.").into(),
        );
    }
    if commits.len() == 1 || style == "fill-first" {
        return Ok(commits.swap_remove(0));
    }
    let mut body = String::new();
    for commit in &commits {
        body += &format!("- **{}**\n", commit.subject);
        if style == "fill-verbose" && !commit.body.is_empty() {
            body.extend(commit.body.lines().map(|line| format!("  {line}\n")));
            body.push('\n');
        }
    }
    let subject = branch.replace(['-', '_'], " ");
    Ok(Commit { subject, body })
}
