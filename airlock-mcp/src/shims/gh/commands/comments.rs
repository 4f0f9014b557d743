//! Plans `gh pr comment` and `gh issue comment`.

use serde_json::json;

use super::{ANY_PULL, ATTACH, BODY, BODY_FILE, Command, EDITOR, ONE_ISSUE, WEB};
use crate::shims::gh::context::Context;
use crate::shims::gh::flags::{Flag, Parsed};
use crate::shims::gh::selector::{self, Subject};
use crate::shims::gh::steps::{Plan, PrintedLink};
use crate::shims::gh::{Result, input};

const ONLY_NEW: &str = "no action edits or deletes a comment. Post a new one.";

const FLAGS: &[Flag] = &[
    BODY,
    BODY_FILE,
    ATTACH,
    Flag::switch("create-if-none").refused(ONLY_NEW),
    Flag::switch("delete-last").refused(ONLY_NEW),
    Flag::switch("edit-last").refused(ONLY_NEW),
    Flag::switch("yes").refused(ONLY_NEW),
    EDITOR,
    WEB,
];

pub const PULL: Command = Command {
    name: "pr comment",
    usage: ANY_PULL,
    operands: 0..=1,
    flags: FLAGS,
    plan: plan_pull,
};

pub const ISSUE: Command = Command {
    name: "issue comment",
    usage: ONE_ISSUE,
    operands: 1..=1,
    flags: FLAGS,
    plan: plan_issue,
};

fn plan_pull(parsed: &Parsed, context: &Context) -> Result<Plan> {
    let (subject, _) = selector::pull(context, parsed.operand())?;
    comment(parsed, &subject, "pull")
}

fn plan_issue(parsed: &Parsed, context: &Context) -> Result<Plan> {
    let (subject, _) = selector::issue(context, parsed.operand().unwrap_or_default())?;
    comment(parsed, &subject, "issues")
}

fn comment(parsed: &Parsed, subject: &Subject, kind: &str) -> Result<Plan> {
    let body = input::flag_or_file(parsed, "body")?
        .filter(|body| !body.trim().is_empty())
        .ok_or("Pass the comment's text with --body or --body-file.")?;
    let step = subject.step("github.comment", json!({"body": body}));
    let link = PrintedLink::BeforeReference(format!("{}#issuecomment-", subject.url(kind)));
    Ok(Plan::new(vec![step]).printing(link))
}
