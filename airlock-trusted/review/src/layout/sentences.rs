//! Describes the outcome of a request, in sentences that every view shares.

use airlock_proto::cause::Cause;
use airlock_proto::ledger::Source;
use airlock_proto::local::ResultCode;
use airlock_proto::request::{State, Verdict};
use airlock_proto::reviewer::{
    Attempt, AttemptCode, AttemptStatus, Phase, Review, Summary, Transition,
};
use airlock_proto::text::safe;

use super::votes::listed;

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
        Some(cause) if is_open && !is_checked => cause.for_reviewer_of(&request.action),
        Some(cause) => cause.explanation().to_owned(),
        None => guess_from_http_status(attempt).to_owned(),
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

/// Says whether a request that awaits no decision happened, and who decided it. It suits a footer.
pub fn ending(review: &Review) -> String {
    let request = &review.request;
    let what = match request.state {
        State::Pending if request.phase == Phase::Queued => "It waits for its turn.".to_owned(),
        State::Pending => "It waits for a decision.".to_owned(),
        State::Approved => what_happened(review).unwrap_or_else(|| "Running now.".to_owned()),
        State::Executed if request.verification == Some(Verdict::Contradicted) => {
            "It ran, but the verifier looked, and the effect is not there.".to_owned()
        }
        State::Executed => "It ran and succeeded.".to_owned(),
        State::Denied => "Nothing ran.".to_owned(),
        State::Expired => "It expired, and nothing ran.".to_owned(),
        State::Cancelled => match request.cause {
            Some(cause) => format!("Nothing ran. {}", cause.explanation()),
            None => "The agent withdrew it, or its session ended. Nothing ran.".to_owned(),
        },
        State::Closed => {
            let why = review.result_code.map(failure).or(what_happened(review));
            let why = why.unwrap_or_else(|| request.whether_it_happened().to_owned());
            format!("{why} There will be no more attempts.")
        }
        State::ManuallyExecuted => "A reviewer did it by hand.".to_owned(),
    };
    match who_decided(request) {
        Some(who) if request.state != State::Cancelled => format!("{who}. {what}"),
        _ => what,
    }
}

/// Says who made the latest decision, such as `Approved by dana on the page`. Its time is in `request.decision`.
pub fn who_decided(request: &Summary) -> Option<String> {
    request.decision.as_ref().map(describe_transition)
}

pub(super) fn describe_transition(transition: &Transition) -> String {
    let is_automatic = matches!(transition.source, Some(Source::Policy | Source::Bypass));
    let verb = match transition.state {
        State::Pending => "Asked",
        State::Approved if is_automatic => "Allowed",
        State::Approved => "Approved",
        State::Executed => "Executed",
        State::Denied => "Denied",
        State::Expired => "Expired",
        State::Cancelled if transition.source == Some(Source::Requester) => "Withdrawn",
        State::Cancelled => "Cancelled",
        State::Closed => "Closed",
        State::ManuallyExecuted => "Marked as done by hand",
    };
    let reviewer = transition.reviewer.as_deref().unwrap_or("a reviewer");
    let reviewer = match transition.approvers.as_slice() {
        [earlier @ .., _] if !earlier.is_empty() => {
            format!("{}, then by {reviewer}", listed(earlier, "and"))
        }
        _ => reviewer.to_owned(),
    };
    let who = match (transition.source, &transition.rule) {
        (Some(Source::Console), _) => format!(" by {reviewer} in the console"),
        (Some(Source::Cli), _) => format!(" by {reviewer} on the command line"),
        (Some(Source::Web), _) => format!(" by {reviewer} on the page"),
        (Some(Source::Requester), _) => " by the agent".to_owned(),
        (Some(Source::Policy), Some(rule)) => format!(" by {rule}"),
        (Some(Source::Policy), None) => " without asking".to_owned(),
        (Some(Source::Bypass), Some(id)) => format!(" by the bypass {id}"),
        (Some(Source::Bypass), None) => " by a bypass".to_owned(),
        (Some(Source::Recovery), _) => " after a restart or a restore".to_owned(),
        (Some(Source::Expiry | Source::Executor) | None, _) => String::new(),
    };
    safe(&format!("{verb}{who}"))
}

/// Explains why a local action did not succeed.
pub fn failure(code: ResultCode) -> String {
    match code {
        ResultCode::TargetChanged => {
            "What it names changed after the request was made, so nothing was touched.".to_owned()
        }
        ResultCode::Cancelled => "The agent stopped it, or its session ended.".to_owned(),
        ResultCode::Timeout => "It ran out of time.".to_owned(),
        ResultCode::SpawnFailed => "It could not be started.".to_owned(),
        ResultCode::NonzeroExit => "The command reported an error.".to_owned(),
        other => {
            let why = other.as_str().replace('_', " ");
            format!("It did not succeed ({why}), and the agent was told why.")
        }
    }
}

/// Names a cause in a few words, such as `head moved`.
fn cause_in_brief(cause: Cause) -> String {
    cause.as_str().replace('_', " ")
}

/// Describes how one attempt went, in one sentence.
pub fn outcome(attempt: &Attempt) -> String {
    let mut facts = Vec::new();
    if let Some(cause) = attempt.cause.filter(|_| was_refused(attempt)) {
        facts.push(cause_in_brief(cause));
    }
    if let Some(status) = attempt.http_status {
        facts.push(format!("HTTP {status}"));
    }
    if let Some(code) = attempt.exit_code {
        facts.push(format!("exit code {code}"));
    }
    let has_failed_check = attempt.status == AttemptStatus::Failed
        && attempt
            .cause
            .is_some_and(|cause| cause != Cause::NotStarted);
    let what = match attempt.code {
        None if attempt.status == AttemptStatus::Running => "Running",
        None => "Succeeded",
        Some(_) if was_refused(attempt) => "Refused",
        Some(_) if has_failed_check => {
            "Nothing ran: Airlock's last check before the command failed"
        }
        Some(AttemptCode::MissingExecutable) => "Nothing ran: the executable is not there",
        Some(AttemptCode::SpawnFailed) => "Nothing ran: the command could not be started",
        Some(AttemptCode::NonzeroExit) => "In doubt: the command reported an error",
        Some(AttemptCode::Timeout) => "In doubt: the command ran out of time",
        Some(AttemptCode::Cancelled) => "In doubt: the command was stopped",
        Some(AttemptCode::Interrupted) => "In doubt: the run was cut off",
        Some(AttemptCode::PersistFailed) => "In doubt: the outcome could not be stored",
    };
    if facts.is_empty() {
        format!("{what}.")
    } else {
        format!("{what} ({}).", facts.join(", "))
    }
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
