//! Plans `gh pr review` and `gh pr ready`.

use serde_json::json;

use super::{ANY_PULL, BODY, BODY_FILE, Command, unsupported_switch};
use crate::shims::gh::context::Context;
use crate::shims::gh::flags::{Flag, Parsed};
use crate::shims::gh::steps::{Condition, Plan};
use crate::shims::gh::{Result, input, selector};

pub const REVIEW: Command = Command {
    name: "pr review",
    usage: ANY_PULL,
    operands: 0..=1,
    flags: &[
        BODY,
        BODY_FILE,
        Flag::switch("approve").short('a'),
        Flag::switch("comment").short('c'),
        Flag::switch("request-changes").short('r'),
    ],
    plan: plan_review,
};

pub const READY: Command = Command {
    name: "pr ready",
    usage: ANY_PULL,
    operands: 0..=1,
    flags: &[unsupported_switch("undo")],
    plan: plan_ready,
};

fn plan_review(parsed: &Parsed, context: &Context) -> Result<Plan> {
    let flag = parsed
        .one_of(&["approve", "comment", "request-changes"])?
        .ok_or("Pass --approve, --comment or --request-changes.")?;
    let body = input::flag_or_file(parsed, "body")?.filter(|body| !body.trim().is_empty());
    if body.is_none() && flag != "approve" {
        return Err(format!("--{flag} needs --body or --body-file.").into());
    }
    let event = flag.replace('-', "_");
    let (subject, pull) = selector::pull(context, parsed.operand())?;
    let instead = format!(
        "To name it yourself, run: airlock request github.review_pull_request repo={} number={} sha=COMMIT event={event} body=TEXT --reason TEXT --wait",
        subject.repo, subject.number
    );
    let sha = subject.head_commit(&pull, &instead)?;
    let review = json!({"sha": sha, "event": event, "body": body});
    Ok(Plan::new(vec![
        subject.step("github.review_pull_request", review),
    ]))
}

fn plan_ready(parsed: &Parsed, context: &Context) -> Result<Plan> {
    let (subject, pull) = selector::pull(context, parsed.operand())?;
    let condition = match pull {
        Ok(pull) if pull.state != "open" => {
            return Err(format!("{subject} is closed, so it can't be marked as ready.").into());
        }
        Ok(pull) if pull.draft == Some(false) => {
            Condition::AlreadySo(format!("{subject} is already ready for review"))
        }
        _ => Condition::Always,
    };
    let step = subject.step("github.mark_ready", json!({}));
    Ok(Plan::new(vec![step.when(condition)]))
}
