//! Plans `gh pr merge`, and the deletion of a pull request's branch.

use serde_json::json;

use super::{
    ANY_PULL, BODY, BODY_FILE, Command, DELETE_BRANCH, unsupported_switch, unsupported_value,
};
use crate::shims::gh::context::Context;
use crate::shims::gh::flags::{Flag, Parsed};
use crate::shims::gh::local_branch::LocalBranch;
use crate::shims::gh::reads::{self, Pull, Read};
use crate::shims::gh::selector::{self, Subject};
use crate::shims::gh::steps::{Condition, Plan, Step};
use crate::shims::gh::{Result, input};

pub const MERGE: Command = Command {
    name: "pr merge",
    usage: ANY_PULL,
    operands: 0..=1,
    flags: &[
        BODY,
        BODY_FILE,
        DELETE_BRANCH,
        Flag::value("match-head-commit"),
        Flag::switch("merge").short('m'),
        Flag::switch("rebase").short('r'),
        Flag::switch("squash").short('s'),
        Flag::value("subject").short('t'),
        unsupported_switch("admin"),
        unsupported_value("author-email").short('A'),
        Flag::switch("auto").refused(
            "no action merges later by itself. Wait with `gh pr checks --watch`, and then merge without it.",
        ),
        unsupported_switch("disable-auto"),
    ],
    plan: plan_merge,
};

fn plan_merge(parsed: &Parsed, context: &Context) -> Result<Plan> {
    let method = parsed.one_of(&["merge", "rebase", "squash"])?.ok_or(
        "Pass --merge, --rebase or --squash. For a merge queue, use the action github.merge_pull_request with queue=true.",
    )?;
    let message = input::flag_or_file(parsed, "body")?;
    input::refuse_empty("body", message.as_deref())?;
    let (subject, pull) = selector::pull(context, parsed.operand())?;
    let sha = match parsed.filled("match-head-commit") {
        Some(sha) => sha.trim().to_ascii_lowercase(),
        None => subject.head_commit(&pull, "Pass it in full with --match-head-commit.")?,
    };
    let condition = match &pull {
        Ok(pull) if pull.head.sha != sha => {
            let head = &pull.head.sha;
            return Err(format!("The head of {subject} is {head}, which is not what --match-head-commit names in full. Nothing was asked.").into());
        }
        Ok(pull) if pull.merged_at.is_some() => {
            Condition::AlreadySo(format!("{subject} is already merged"))
        }
        Ok(pull) if pull.state != "open" => {
            return Err(format!("{subject} is closed. Reopen it before you merge it.").into());
        }
        Ok(pull) if pull.draft == Some(true) => {
            return Err(
                format!("{subject} is a draft. Run `gh pr ready` before you merge it.").into(),
            );
        }
        _ => Condition::Always,
    };
    let title = parsed.filled("subject");
    let merge = json!({"sha": sha, "method": method, "title": title, "message": message});
    let merge = subject.step("github.merge_pull_request", merge);
    let mut plan = Plan::new(vec![merge.when(condition)]);
    if parsed.is_on("delete-branch") {
        delete_branch(&mut plan, context, &subject, &pull, true)?;
    }
    Ok(plan)
}

/// Adds the deletion of the branch on GitHub and in the checkout. As in `gh`, a fork keeps its
/// branch, and `--repo` leaves the checkout alone.
pub fn delete_branch(
    plan: &mut Plan,
    context: &Context,
    subject: &Subject,
    pull: &Read<Pull>,
    is_merging: bool,
) -> Result<()> {
    let pull = pull.as_ref().map_err(|unread| {
        unread.explain(
            &format!("The branch of {subject}"),
            "Leave out --delete-branch, and afterwards run `git push origin --delete BRANCH`.",
        )
    })?;
    let repo = &subject.repo;
    let branch = &pull.head.branch;
    let is_in_fork = (pull.head.repo.as_ref()).is_none_or(|head| !repo.is_named(&head.full_name));
    let goes_by_itself = is_merging
        && reads::repository(repo).is_ok_and(|repo| repo.delete_branch_on_merge == Some(true));
    let condition = if is_in_fork {
        Condition::AlreadySo(format!("{branch} is in a fork"))
    } else if goes_by_itself {
        Condition::AlreadySo(format!("GitHub deletes {branch} by itself"))
    } else {
        Condition::BranchExists(repo.clone(), branch.clone())
    };
    let delete = Step::new("github.delete_branch", repo, json!({"branch": branch}));
    plan.steps.push(delete.when(condition));
    // An address may name a pull request of another project, whose branch has a common name.
    if let Some(remote) = context.remote_of(repo)
        && !context.is_repo_named()
    {
        plan.local_branch = Some(LocalBranch {
            name: branch.clone(),
            switch_to: pull.base.branch.clone(),
            remote: remote.to_owned(),
            was_merged: is_merging,
        });
    }
    Ok(())
}
