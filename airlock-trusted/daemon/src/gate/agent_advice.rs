//! Words the `next` of a result: what is true, and what the agent should do about it.

use airlock_proto::cause::Cause;
use airlock_proto::ledger::Source;
use airlock_proto::local::ResultCode;
use airlock_proto::request::{Approvals, State, Verdict};
use airlock_proto::reviewer::Phase;

use super::kept_results::Delivery;
use crate::model::{Attempt, Finding};
use crate::store::Record;

/// What a batch's advice says of one step. The step's own says where its output is.
pub(super) fn about_step(record: &Record, reviewer_online: bool) -> String {
    advise(record, false, reviewer_online)
}

pub(super) fn next(
    record: &Record,
    delivery: Delivery,
    reviewer_online: bool,
    approvals: Option<Approvals>,
) -> String {
    let advice = advise(record, delivery == Delivery::Included, reviewer_online);
    if let Some(Approvals { have, need }) = approvals
        && record.closes_at().is_none()
    {
        let what = if record.attempts().is_empty() {
            "It"
        } else {
            "A retry"
        };
        return format!(
            "{advice} {what} needs the approvals of {need} different reviewers, and has {have}. Asking again adds none."
        );
    }
    if record.output().is_none() || !record.state().is_final() {
        return advice;
    }
    let on_output = match delivery {
        Delivery::Included if record.state() == State::Executed => {
            "Read the result before claiming anything: a failure may be reported there as text."
        }
        Delivery::Included => "Read the result.",
        Delivery::LeftOut => "For its result, call get_request.",
        Delivery::Missing if record.facts().marks.read_only => {
            "Its output is gone. Ask again if you still need it."
        }
        Delivery::Missing => {
            "Its output is gone: that is kept for an hour at most, and not across a restart. Asking again would run it again."
        }
    };
    format!("{advice} {on_output}")
}

fn advise(record: &Record, has_result: bool, reviewer_online: bool) -> String {
    let advice = on_state(record, has_result, reviewer_online);
    match record.facts().prepared.advice() {
        Some(more) => format!("{advice} {more}"),
        None => advice,
    }
}

fn on_state(record: &Record, has_result: bool, reviewer_online: bool) -> String {
    if record.ends_with_session()
        && let Some(advice) = with_result(record, has_result)
    {
        return advice.to_owned();
    }
    if let Some(finding) = record.finding()
        && finding.verdict == Verdict::Confirmed
    {
        return confirmed(finding);
    }
    let advice = match record.state() {
        State::Pending if record.phase() == Phase::Queued => {
            "Not run yet. It needs no further decision, and runs in its turn. Don't ask again; wait with get_request."
        }
        State::Pending if reviewer_online => "Not run. Waiting for a reviewer: call get_request.",
        State::Pending => {
            "Not run. No reviewer is online: tell the user that it awaits their approval in Airlock, then wait with get_request."
        }
        State::Approved
            if record.phase() == Phase::Attention
                && let Some(cause) = record.cause() =>
        {
            return after_failure(record, cause);
        }
        State::Approved => {
            "Approved, but not known to have run. Don't claim it and don't ask again; wait with get_request."
        }
        State::Executed if record.output().is_some() && !record.is_contradicted() => "It ran.",
        State::Executed => return executed(record.finding()),
        State::Denied if record.ended_by() == Some(Source::Policy) => {
            "Not run. A rule of the owner's denies it: don't send it again. Tell the user if it is needed."
        }
        State::Denied => {
            "Not run. It was denied: don't send it again. A changed request is fine if the note invites one."
        }
        State::Expired => "Not run. Nobody decided in time. Ask again only if the user wants it.",
        State::Cancelled if record.ended_by() == Some(Source::Recovery) => {
            "It was cancelled when Airlock was restored from a backup, and may have run before that. Check before asking again."
        }
        State::Cancelled if let Some(cause) = record.cause() => {
            return format!("Not run. {}", cause.for_agent());
        }
        State::Cancelled => "Not run. It was withdrawn. Ask again only if the user wants it.",
        State::Closed => return closed(record),
        State::ManuallyExecuted => {
            "The reviewer says that they did it by hand. Check before claiming it."
        }
    };
    advice.to_owned()
}

/// Advice on a request that has ended with a result code.
fn with_result(record: &Record, has_result: bool) -> Option<&'static str> {
    Some(match record.state() {
        State::Cancelled => "Not run. It was cancelled: don't try again unless the user asks.",
        State::Closed if record.ended_by() == Some(Source::Recovery) => {
            "Airlock stopped while it ran, so it may have done part of its work. Don't try again unless the user asks."
        }
        State::Closed if record.result_code() == Some(ResultCode::Cancelled) => {
            "It was stopped, and may have done part of its work. Don't try again unless the user asks."
        }
        State::Closed => "It did not succeed: see result. Correct the request before asking again.",
        State::Executed if has_result => "Done: see result.",
        State::Executed => "Done. Its output is kept only for the session that asked, for a while.",
        _ => return None,
    })
}

fn confirmed(finding: Finding) -> String {
    match finding.remark {
        _ if finding.changed_since => "The effect was seen at the time, and has been changed since. Don't repeat it unless the user asks.".to_owned(),
        Some(remark) => format!("{} Don't repeat it.", remark.sentence()),
        None => "The effect was seen. Don't repeat it.".to_owned(),
    }
}

fn executed(finding: Option<Finding>) -> String {
    match finding {
        Some(Finding {
            verdict: Verdict::Contradicted,
            ..
        }) => "The command succeeded but the effect is not there. Tell the user; it is not done."
            .to_owned(),
        Some(Finding {
            remark: Some(remark),
            ..
        }) => format!(
            "The command succeeded. {} Don't repeat it, and check before claiming more.",
            remark.sentence()
        ),
        _ => {
            "The command succeeded; the effect is unverified. Check before claiming it.".to_owned()
        }
    }
}

/// Advice on a request that is still open after an attempt.
fn after_failure(record: &Record, cause: Cause) -> String {
    let why = explain(record, cause);
    let wait = "Don't claim it and don't ask again; wait with get_request.";
    if record.closes_at().is_some() && !record.may_have_taken_effect() {
        return format!(
            "Not done. {why} This request closes by itself, so don't wait for it. To send the very same one again, first withdraw this with cancel_request."
        );
    }
    if record.is_contradicted() && record.may_have_taken_effect() {
        return format!(
            "Not done: the verifier looked, and the effect is not there. {why} A reviewer can retry it. {wait}"
        );
    }
    if record.may_have_taken_effect() {
        return format!(
            "Not known to have run, but it may have taken effect. {why} A reviewer will check. {wait}"
        );
    }
    format!(
        "Not done. {why} A reviewer can retry it: wait with get_request, or withdraw it with cancel_request."
    )
}

fn closed(record: &Record) -> String {
    if let Some(cause) = record.cause()
        && record.facts().marks.read_only
    {
        let what = if cause == Cause::ToolChanged {
            "It did not run, and asking again won't help."
        } else {
            "It did not succeed, and it only reads, so asking again is safe."
        };
        return format!("{what} {}", explain(record, cause));
    }
    if record
        .attempts()
        .last()
        .is_some_and(Attempt::was_answered_with_failure)
    {
        return "It ran and reported an error, and may have done part of its work. There will be no more attempts.".to_owned();
    }
    // After a restore, attempts that were made since the backup are not known.
    let is_certain = record.ended_by() != Some(Source::Recovery);
    let what = if is_certain && !record.may_have_taken_effect() {
        "Not done, and there will be no more attempts."
    } else if is_certain && record.is_contradicted() {
        "Not done: the verifier looked, and the effect is not there. There will be no more attempts."
    } else {
        "No more attempts; it may or may not have taken effect. Check before you ask again."
    };
    let mut advice = what.to_owned();
    if let Some(cause) = record.cause() {
        advice = format!("{advice} {}", explain(record, cause));
    }
    if record.note().is_some() {
        advice += " Read the note.";
    }
    advice
}

fn explain(record: &Record, cause: Cause) -> String {
    match record
        .attempts()
        .last()
        .and_then(|attempt| attempt.details.cause_field.as_ref())
    {
        Some(field) => format!("{} The fault is in `{field}`.", cause.for_agent()),
        None => cause.for_agent().to_owned(),
    }
}
