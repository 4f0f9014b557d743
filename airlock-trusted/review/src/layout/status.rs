//! Names a request's status in a word or two, for the lists and headers of every view.

use airlock_proto::request::{State, Verdict};
use airlock_proto::reviewer::{Phase, Summary};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Status {
    /// At most nine characters, for a narrow column.
    pub word: &'static str,
    pub label: &'static str,
    pub kind: StatusKind,
}

/// Each view chooses a colour from this.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StatusKind {
    Waiting,
    Busy,
    /// A reviewer has to act on a failure.
    Urgent,
    Good,
    Bad,
    Quiet,
}

pub fn status(request: &Summary) -> Status {
    use StatusKind::{Bad, Busy, Good, Quiet, Urgent, Waiting};
    let (word, label, kind) = match (request.phase, request.state) {
        (Phase::Deciding, _) => ("pending", "Pending", Waiting),
        (Phase::Queued, _) => ("queued", "Waits for its turn", Busy),
        (Phase::Running, _) => ("running", "Running", Busy),
        (Phase::Attention, _) if request.needs_attention() => {
            ("attention", "Needs attention", Urgent)
        }
        (Phase::Attention, _) => ("refused", "Refused", Quiet),
        (_, State::Executed) if request.verification == Some(Verdict::Contradicted) => {
            ("executed", "Executed, but no effect", Bad)
        }
        (_, State::Executed) => ("executed", "Executed", Good),
        (_, State::ManuallyExecuted) => ("by hand", "Done by hand", Good),
        (_, State::Denied) => ("denied", "Denied", Bad),
        (_, State::Expired) => ("expired", "Expired", Quiet),
        (_, State::Cancelled) => ("cancelled", "Withdrawn", Quiet),
        (_, State::Closed) if request.verification == Some(Verdict::Confirmed) => {
            ("closed", "Closed", Good)
        }
        (_, State::Closed) if !request.may_have_taken_effect => {
            ("not done", "Closed, not done", Quiet)
        }
        (_, State::Closed) => ("closed", "Closed", Quiet),
        // A view has seen it leave the queue, and has yet to learn how it ended.
        (_, State::Pending | State::Approved) => ("ended", "Ended", Quiet),
    };
    Status { word, label, kind }
}
