//! Plans the commands that close and reopen an issue or a pull request.

use airlock_proto::text::excerpt;
use serde_json::json;

use super::{Command, DELETE_BRANCH, ONE_ISSUE, ONE_PULL, merge};
use crate::shims::gh::Result;
use crate::shims::gh::context::Context;
use crate::shims::gh::flags::{Flag, Parsed};
use crate::shims::gh::selector::{self, Subject};
use crate::shims::gh::steps::{Condition, Plan};

const COMMENT: Flag = Flag::value("comment").short('c');

pub const CLOSE_PULL: Command = Command {
    name: "pr close",
    usage: ONE_PULL,
    operands: 1..=1,
    flags: &[COMMENT, DELETE_BRANCH],
    plan: |parsed, context| plan_pull(parsed, context, "closed"),
};

pub const REOPEN_PULL: Command = Command {
    name: "pr reopen",
    usage: ONE_PULL,
    operands: 1..=1,
    flags: &[COMMENT],
    plan: |parsed, context| plan_pull(parsed, context, "open"),
};

pub const CLOSE_ISSUE: Command = Command {
    name: "issue close",
    usage: ONE_ISSUE,
    operands: 1..=1,
    flags: &[
        COMMENT,
        Flag::value("reason").short('r'),
        Flag::value("duplicate-of").refused(
            "no action links a duplicate. Use --reason duplicate with --comment 'Duplicate of #N'.",
        ),
    ],
    plan: |parsed, context| plan_issue(parsed, context, "closed"),
};

pub const REOPEN_ISSUE: Command = Command {
    name: "issue reopen",
    usage: ONE_ISSUE,
    operands: 1..=1,
    flags: &[COMMENT],
    plan: |parsed, context| plan_issue(parsed, context, "open"),
};

fn plan_pull(parsed: &Parsed, context: &Context, state: &str) -> Result<Plan> {
    let (subject, pull) = selector::pull(context, parsed.operand())?;
    if pull.as_ref().is_ok_and(|pull| pull.merged_at.is_some()) {
        return Err(format!("{subject} is merged, so it can't be closed or reopened.").into());
    }
    let is_so = pull.as_ref().is_ok_and(|pull| pull.state == state);
    let mut plan = change_state(parsed, &subject, state, is_so)?;
    if parsed.is_on("delete-branch") {
        merge::delete_branch(&mut plan, context, &subject, &pull, false)?;
    }
    Ok(plan)
}

fn plan_issue(parsed: &Parsed, context: &Context, state: &str) -> Result<Plan> {
    let (subject, issue) = selector::issue(context, parsed.operand().unwrap_or_default())?;
    let is_so = issue.is_ok_and(|issue| issue.state == state);
    change_state(parsed, &subject, state, is_so)
}

/// As in `gh`, the comment comes first, and is not posted if the state is the wanted one already.
fn change_state(parsed: &Parsed, subject: &Subject, state: &str, is_so: bool) -> Result<Plan> {
    let condition = || {
        if is_so {
            Condition::AlreadySo(format!("{subject} is already {state}"))
        } else {
            Condition::Always
        }
    };
    let mut steps = Vec::new();
    if let Some(comment) = parsed.filled("comment") {
        let comment = subject.step("github.comment", json!({"body": comment}));
        steps.push(comment.when(condition()));
    }
    let reason = parsed.filled("reason").map(state_reason).transpose()?;
    let update = json!({"state": state, "state_reason": reason});
    steps.push(
        subject
            .step("github.update_issue", update)
            .when(condition()),
    );
    Ok(Plan::new(steps))
}

fn state_reason(typed: &str) -> Result<String> {
    let reason = typed.trim().to_lowercase().replace([' ', '-'], "_");
    if ["completed", "not_planned", "duplicate"].contains(&reason.as_str()) {
        return Ok(reason);
    }
    Err(format!(
        "--reason must be completed, \"not planned\" or duplicate, not {}. The reason for the reviewer goes in AIRLOCK_REASON.",
        excerpt(typed)
    )
    .into())
}
