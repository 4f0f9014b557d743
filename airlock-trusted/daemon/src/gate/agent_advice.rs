//! The `next` of a result: what is true, and what the agent should do about it.

use airlock_proto::ledger::Source;
use airlock_proto::local::ResultCode;
use airlock_proto::request::{State, Verdict};

use crate::store::Record;

pub(super) fn next(record: &Record, has_result: bool, reviewer_online: bool) -> &'static str {
    let finding = record.finding();
    let verdict = finding.map(|finding| finding.verdict);
    match record.state() {
        State::Cancelled if record.ends_with_session() => {
            "Not run. It was cancelled: don't try again unless the user asks."
        }
        State::Cancelled if record.ended_by() == Some(Source::Recovery) => {
            "It was cancelled when Airlock was restored from a backup, and may have run before that. Check before asking again."
        }
        State::Closed
            if record.ends_with_session() && record.ended_by() == Some(Source::Recovery) =>
        {
            "Airlock stopped while it ran, so it may have done part of its work. Don't try again unless the user asks."
        }
        State::Closed if record.result_code() == Some(ResultCode::Cancelled) => {
            "It was stopped, and may have done part of its work. Don't try again unless the user asks."
        }
        State::Closed if record.ends_with_session() => {
            "It did not succeed: see result. Correct the request before asking again."
        }
        State::Executed if record.ends_with_session() && has_result => "Done: see result.",
        State::Executed if record.ends_with_session() => {
            "Done. Its output is kept only for the session that asked, for a while."
        }
        State::Executed | State::Closed if finding.is_some_and(|finding| finding.invited) => {
            "The invitation was seen, and the invitee must still accept it before they have access. Don't repeat it."
        }
        State::Executed | State::Closed | State::ManuallyExecuted
            if verdict == Some(Verdict::Confirmed) =>
        {
            "The effect was seen. Don't repeat it."
        }
        State::Executed if verdict == Some(Verdict::Contradicted) => {
            "The command succeeded but the effect is not there. Tell the user; it is not done."
        }
        State::Denied if record.ended_by() == Some(Source::Policy) => {
            "Not run. A rule of the owner's denies it: don't send it again. Tell the user if it is needed."
        }
        State::Pending if reviewer_online => "Not run. Waiting for a reviewer: call get_request.",
        State::Pending => {
            "Not run. No reviewer is online: tell the user that it awaits their approval in Airlock, then wait with get_request."
        }
        State::Approved => {
            "Approved, but not known to have run. Don't claim it and don't ask again; wait with get_request."
        }
        State::Executed => {
            "The command succeeded; the effect is unverified. Check before claiming it."
        }
        State::Denied => {
            "Not run. It was denied: don't send it again. A changed request is fine if the note invites one."
        }
        State::Expired => "Not run. Nobody decided in time. Ask again only if the user wants it.",
        State::Cancelled => "Not run. It was withdrawn. Ask again only if the user wants it.",
        State::Closed => {
            "No more attempts; it may or may not have taken effect. Read the note if there is one, check, then correct the request."
        }
        State::ManuallyExecuted => {
            "The reviewer says that they did it by hand. Check before claiming it."
        }
    }
}
