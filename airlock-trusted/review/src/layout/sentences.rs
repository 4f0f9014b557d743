//! Describes the outcome of a request, in sentences that every view shares.

use airlock_proto::cause::Cause;
use airlock_proto::ledger::Source;
use airlock_proto::local::ResultCode;
use airlock_proto::request::{State, Verdict};
use airlock_proto::reviewer::{Attempt, AttemptCode, AttemptStatus, Phase, Review};

/// Describes the verifier's latest verdict, if there is one.
pub fn effect(review: &Review) -> Option<String> {
    let verdict = review.request.verification?;
    let reference = review
        .reference
        .map(|number| format!(" (number {number})"))
        .unwrap_or_default();
    if review.changed_since {
        return Some(format!("{verdict} then{reference}, and changed since."));
    }
    let meaning = match (verdict, review.remark) {
        (Verdict::Confirmed, None) => "The verifier saw it.",
        (Verdict::Contradicted, None) => "The verifier looked, and it is not there.",
        (Verdict::Unknown, None) => "The verifier can't tell.",
        (_, Some(remark)) => remark.sentence(),
    };
    Some(format!("{verdict}{reference}. {meaning}"))
}

/// Says whether it happened, why not, and what to do, for a request whose last attempt did not succeed.
pub fn what_happened(review: &Review) -> Option<String> {
    let request = &review.request;
    let is_open = request.phase == Phase::Attention;
    if review.result_code.is_some() || !(is_open || request.state == State::Closed) {
        return None;
    }
    let attempt = review.attempts.last()?;
    if request.verification == Some(Verdict::Confirmed) {
        return Some(request.whether_it_happened().to_owned());
    }
    if ended_by(review) == Some(Source::Recovery) {
        return Some(
            "Whether it took effect is not known, since Airlock was restored from a backup."
                .to_owned(),
        );
    }
    // Once the verifier has found nothing, the advice to check first is out of date.
    let is_checked = request.verification == Some(Verdict::Contradicted)
        && !attempt.cause.is_some_and(Cause::shows_nothing_was_done);
    let why = match attempt.cause {
        Some(cause) if is_open && !is_checked => cause.for_reviewer(),
        Some(cause) => cause.explanation(),
        None => guess_from_http_status(attempt),
    };
    let mut text = format!("{} {why}", request.whether_it_happened())
        .trim_end()
        .to_owned();
    if let Some(field) = &attempt.cause_field {
        text += &format!(" The fault is in `{field}`.");
    }
    if let Some(code) = attempt.exit_code {
        text += &format!(" Its exit code was {code}.");
    }
    if request.closes_at.is_some() {
        text += " This request closes by itself.";
    } else if is_open && (is_checked || attempt.cause.is_none()) {
        text += " Retry or close it.";
    }
    Some(text)
}

/// What ended a request, if it has ended.
pub fn ended_by(review: &Review) -> Option<Source> {
    let last = review.transitions.last()?;
    last.source.filter(|_| last.state.is_final())
}

/// Explains why a local action did not succeed.
pub fn failure(code: ResultCode) -> String {
    let meaning = match code {
        ResultCode::TargetChanged => {
            "What it names changed after the request was made, so nothing was touched"
        }
        ResultCode::Cancelled => "The agent stopped it, or its session ended",
        _ => "It did not succeed, and the agent was told why",
    };
    format!("{code}. {meaning}.")
}

/// Describes how one attempt went.
pub fn outcome(attempt: &Attempt) -> String {
    let mut facts = String::new();
    if let Some(status) = attempt.http_status {
        facts += &format!(", HTTP {status}");
    }
    if let Some(code) = attempt.exit_code {
        facts += &format!(", exit code {code}");
    }
    let Some(code) = attempt.code else {
        return format!("{}{facts}", attempt.status);
    };
    if was_refused(attempt) {
        let cause = attempt.cause.map_or(code.as_str(), Cause::as_str);
        return format!("refused ({cause}{facts}).");
    }
    if attempt.status == AttemptStatus::Failed
        && let Some(cause) = attempt.cause.filter(|cause| *cause != Cause::NotStarted)
    {
        return format!(
            "not started ({cause}). Airlock's last check before the command failed; nothing ran."
        );
    }
    let what = match code {
        AttemptCode::MissingExecutable => "The executable is not there",
        AttemptCode::SpawnFailed => "The command could not be started",
        AttemptCode::NonzeroExit => "The command reported an error",
        AttemptCode::Timeout => "The command ran out of time",
        AttemptCode::Cancelled => "The command was stopped",
        AttemptCode::Interrupted => "The run was cut off",
        AttemptCode::PersistFailed => "The outcome could not be stored",
    };
    let meaning = if attempt.status == AttemptStatus::Failed {
        "; nothing ran"
    } else {
        ""
    };
    format!("{} ({code}{facts}). {what}{meaning}.", attempt.status)
}

fn was_refused(attempt: &Attempt) -> bool {
    attempt.status == AttemptStatus::Uncertain
        && match attempt.cause {
            Some(cause) => cause.shows_nothing_was_done(),
            None => matches!(attempt.http_status, Some(400..500)),
        }
}

/// The first release stored no cause, so the status is all that there is to go by.
fn guess_from_http_status(attempt: &Attempt) -> &'static str {
    match attempt.http_status {
        Some(401) => Cause::NotLoggedIn.explanation(),
        Some(403) => "The token lacks a permission, or was rate-limited.",
        Some(404) => Cause::NotFound.explanation(),
        Some(400..500) => "GitHub refused it.",
        Some(500..) => Cause::ProviderError.explanation(),
        _ if attempt.status == AttemptStatus::Failed => Cause::NotStarted.explanation(),
        _ => "",
    }
}
