//! Describes the outcome of a request, in sentences that every view shares.

use airlock_proto::local::ResultCode;
use airlock_proto::request::Verdict;
use airlock_proto::reviewer::{Attempt, AttemptCode, AttemptStatus, Review};

/// Describes the verifier's latest verdict, if there is one.
pub fn effect(review: &Review) -> Option<String> {
    let verdict = review.request.verification?;
    let reference = review
        .reference
        .map(|number| format!(" (number {number})"))
        .unwrap_or_default();
    let meaning = match verdict {
        Verdict::Confirmed => "The verifier saw it",
        Verdict::Contradicted => "The verifier looked, and it is not there",
        Verdict::Unknown => "The verifier can't tell",
    };
    Some(format!("{verdict}{reference}. {meaning}."))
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

/// Describes how an attempt went, with advice for common HTTP errors.
pub fn outcome(attempt: &Attempt) -> String {
    let http = attempt
        .http_status
        .map(|status| format!(", HTTP {status}"))
        .unwrap_or_default();
    let Some(code) = attempt.code else {
        return format!("{}{http}", attempt.status);
    };
    let cause = match code {
        AttemptCode::MissingExecutable => "The executable is not there",
        AttemptCode::SpawnFailed => "The command could not be started",
        AttemptCode::NonzeroExit => "The command reported an error",
        AttemptCode::Timeout => "The command ran out of time",
        AttemptCode::Cancelled => "The command was stopped",
        AttemptCode::Interrupted => "The run was cut off",
        AttemptCode::PersistFailed => "The outcome could not be stored",
    };
    let meaning = if attempt.status == AttemptStatus::Failed {
        "nothing ran"
    } else {
        "it may have taken effect"
    };
    let advice = match attempt.http_status {
        Some(401) => " GitHub did not accept gh's login.",
        Some(403) => " The token lacks a permission, or is rate-limited.",
        Some(404) => " A name is wrong, or the token can't see it: check the link.",
        _ => "",
    };
    format!(
        "{} ({code}{http}). {cause}; {meaning}.{advice}",
        attempt.status
    )
}
