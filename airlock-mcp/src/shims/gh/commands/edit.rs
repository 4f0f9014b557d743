//! Plans `gh pr edit` and `gh issue edit`.

use serde_json::json;

use super::{
    ANY_PULL, ATTACH, BODY, BODY_FILE, Command, MILESTONE, TITLE, people, unsupported_switch,
    unsupported_value,
};
use crate::shims::gh::context::Context;
use crate::shims::gh::flags::{Flag, Parsed};
use crate::shims::gh::reads::{Issue, Read};
use crate::shims::gh::selector::{self, Subject};
use crate::shims::gh::steps::{Condition, Plan, PrintedLink, Step};
use crate::shims::gh::{Result, input};

pub const PULL: Command = Command {
    name: "pr edit",
    usage: ANY_PULL,
    operands: 0..=1,
    flags: &[
        TITLE,
        BODY,
        BODY_FILE,
        Flag::list("add-assignee"),
        Flag::list("remove-assignee"),
        Flag::list("add-label"),
        Flag::list("remove-label"),
        Flag::list("add-reviewer"),
        unsupported_value("add-project"),
        ATTACH,
        unsupported_value("base").short('B'),
        MILESTONE,
        unsupported_switch("remove-milestone"),
        unsupported_value("remove-project"),
        unsupported_value("remove-reviewer"),
    ],
    plan: plan_pull,
};

pub const ISSUE: Command = Command {
    name: "issue edit",
    usage: "NUMBER... | URL...",
    operands: 1..=usize::MAX,
    flags: &[
        TITLE,
        BODY,
        BODY_FILE,
        Flag::list("add-assignee"),
        Flag::list("remove-assignee"),
        Flag::list("add-label"),
        Flag::list("remove-label"),
        unsupported_value("add-blocked-by"),
        unsupported_value("add-blocking"),
        unsupported_value("add-project"),
        unsupported_value("add-sub-issue"),
        ATTACH,
        MILESTONE,
        unsupported_value("parent"),
        unsupported_value("remove-blocked-by"),
        unsupported_value("remove-blocking"),
        unsupported_switch("remove-milestone"),
        unsupported_switch("remove-parent"),
        unsupported_value("remove-project"),
        unsupported_value("remove-sub-issue"),
        unsupported_switch("remove-type"),
        unsupported_value("type"),
    ],
    plan: plan_issues,
};

fn plan_pull(parsed: &Parsed, context: &Context) -> Result<Plan> {
    let body = input::flag_or_file(parsed, "body")?;
    let (subject, _) = selector::pull(context, parsed.operand())?;
    let mut steps = changes(parsed, body.as_deref(), &subject, &subject.read_issue())?;
    if let Some(reviewers) = people::reviewers(&subject.repo, &parsed.values("add-reviewer"))? {
        steps.push(subject.step("github.request_reviewers", reviewers));
    }
    refuse_without_steps(Plan::new(steps).printing(PrintedLink::Known(subject.url("pull"))))
}

fn plan_issues(parsed: &Parsed, context: &Context) -> Result<Plan> {
    let body = input::flag_or_file(parsed, "body")?;
    let mut plan = Plan::default();
    for typed in &parsed.operands {
        let (subject, issue) = selector::issue(context, typed)?;
        let steps = changes(parsed, body.as_deref(), &subject, &issue)?;
        plan.steps.extend(steps);
        plan.links.push(PrintedLink::Known(subject.url("issues")));
    }
    if parsed.operands.len() > 1 {
        // As in `gh`, one issue's failure doesn't stop the others.
        plan = plan.independent();
    }
    refuse_without_steps(plan)
}

fn refuse_without_steps(plan: Plan) -> Result<Plan> {
    if plan.steps.is_empty() {
        return Err(
            "Say what to change, with a flag such as --title, --body or --add-label.".into(),
        );
    }
    Ok(plan)
}

fn changes(
    parsed: &Parsed,
    body: Option<&str>,
    subject: &Subject,
    issue: &Read<Issue>,
) -> Result<Vec<Step>> {
    let title = parsed.value("title");
    input::refuse_empty("title", title)?;
    input::refuse_empty("body", body)?;
    let assignees = new_assignees(parsed, subject, issue)?;
    let mut steps = Vec::new();
    if title.is_some() || body.is_some() || assignees.is_some() {
        let update = json!({"title": title, "body": body, "assignees": assignees});
        steps.push(subject.step("github.update_issue", update));
    }
    let added = parsed.values("add-label");
    if !added.is_empty() {
        steps.push(subject.step("github.add_labels", json!({"labels": added})));
    }
    for label in parsed.values("remove-label") {
        // GitHub refuses to remove a label that isn't there, where `gh` succeeds.
        let is_absent = issue.as_ref().is_ok_and(|issue| {
            let present = issue.labels.iter().map(|label| label.name.as_str());
            let mut names = present.chain(added.iter().copied());
            !names.any(|name| name.to_lowercase() == label.to_lowercase())
        });
        let condition = if is_absent {
            Condition::AlreadySo(format!("{subject} has no label {label}"))
        } else {
            Condition::Always
        };
        let remove = subject.step("github.remove_label", json!({"label": label}));
        steps.push(remove.when(condition));
    }
    Ok(steps)
}

/// The action replaces all assignees, so those who stay have to be read first.
fn new_assignees(
    parsed: &Parsed,
    subject: &Subject,
    issue: &Read<Issue>,
) -> Result<Option<Vec<String>>> {
    let added = people::assignees(&subject.repo, &parsed.values("add-assignee"))?;
    let removed = people::assignees(&subject.repo, &parsed.values("remove-assignee"))?;
    if added.is_empty() && removed.is_empty() {
        return Ok(None);
    }
    let issue = issue.as_ref().map_err(|unread| {
        let instead = format!(
            "--add-assignee and --remove-assignee need that. To replace them all, run: airlock request github.update_issue repo={} number={} assignees=LOGIN --reason TEXT --wait",
            subject.repo, subject.number
        );
        unread.explain(&format!("Who is assigned to {subject}"), &instead)
    })?;
    let present = issue.assignees.iter().flatten();
    let mut logins: Vec<String> = present.map(people::assignee_login).collect();
    logins.extend(added);
    logins.retain(|login| !removed.contains(login));
    logins.sort();
    logins.dedup();
    Ok(Some(logins))
}
