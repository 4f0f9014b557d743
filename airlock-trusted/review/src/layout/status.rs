//! Names a request's status in a few words, for the lists and headers of every view.
//!
//! Once a request was attempted, its status says whether it happened.

use airlock_proto::cause::Cause;
use airlock_proto::request::{State, Verdict};
use airlock_proto::reviewer::{Phase, Summary};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Status {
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
    let is_contradicted = request.verification == Some(Verdict::Contradicted);
    let is_not_done = is_contradicted || !request.may_have_taken_effect;
    let (label, kind) = match (request.phase, request.state) {
        (Phase::Deciding, _) => ("Pending", Waiting),
        (Phase::Queued, _) => ("Waits for its turn", Busy),
        (Phase::Running, _) => ("Running", Busy),
        (Phase::Attention, _) if !request.needs_attention() => ("Refused", Quiet),
        (Phase::Attention, _) if is_not_done => ("Needs attention: not done", Urgent),
        (Phase::Attention, _) => ("Needs attention: in doubt", Urgent),
        (_, State::Executed) if is_contradicted => ("Executed, but no effect", Bad),
        (_, State::Executed) => ("Executed", Good),
        (_, State::ManuallyExecuted) => ("Done by hand", Good),
        (_, State::Denied) => ("Denied", Bad),
        (_, State::Expired) => ("Expired", Quiet),
        (_, State::Cancelled) if request.cause == Some(Cause::EarlierStep) => ("Not run", Quiet),
        (_, State::Cancelled) => ("Withdrawn", Quiet),
        (_, State::Closed) if request.verification == Some(Verdict::Confirmed) => {
            ("Done, as verified", Good)
        }
        (_, State::Closed) if is_not_done => ("Not done", Bad),
        (_, State::Closed) => ("Failed, effect unknown", Bad),
        // A view has seen it leave the queue, and has yet to learn how it ended.
        (_, State::Pending | State::Approved) => ("Finishing", Quiet),
    };
    Status { label, kind }
}

/// The status of a batch. A step that needs a reviewer speaks for it, then one that is under way, and after
/// that how much of it happened. A step that a failed one holds up speaks only if no other is listed.
pub fn status_of_all<'a>(steps: impl IntoIterator<Item = &'a Summary>) -> Status {
    use StatusKind::{Bad, Busy, Good, Urgent, Waiting};
    let held_up = Status {
        label: "Held up",
        kind: StatusKind::Quiet,
    };
    let status_in_batch = |step: &Summary| match step.held_by {
        Some(_) => held_up,
        None => status(step),
    };
    let statuses: Vec<Status> = steps.into_iter().map(status_in_batch).collect();
    let first_with = |kind| statuses.iter().copied().find(|status| status.kind == kind);
    if let Some(open) = [Urgent, Waiting, Busy].into_iter().find_map(first_with) {
        return open;
    }
    let done = statuses.iter().filter(|status| status.kind == Good).count();
    if done > 0 && done < statuses.len() {
        return Status {
            label: "Partly done",
            kind: Bad,
        };
    }
    let telling = first_with(Bad).or(statuses.first().copied());
    telling.unwrap_or(Status {
        label: "No steps",
        kind: StatusKind::Quiet,
    })
}

/// Counts requests by their status, as in `Of 3: 2 executed · 1 needs attention (not done).`
pub fn tally<'a>(requests: impl IntoIterator<Item = &'a Summary>) -> String {
    let mut counts: Vec<(&str, usize)> = Vec::new();
    for label in requests.into_iter().map(|request| status(request).label) {
        match counts.iter_mut().find(|(counted, _)| *counted == label) {
            Some((_, count)) => *count += 1,
            None => counts.push((label, 1)),
        }
    }
    let total: usize = counts.iter().map(|(_, count)| count).sum();
    let parts = counts.iter().map(|&(label, count)| {
        let mut words = label.to_lowercase();
        if count > 1 {
            words = words
                .replace("needs", "need")
                .replace("waits for its", "wait for their");
        }
        match words.split_once(": ") {
            Some((what, detail)) => format!("{count} {what} ({detail})"),
            None => format!("{count} {words}"),
        }
    });
    format!("Of {total}: {}.", parts.collect::<Vec<_>>().join(" · "))
}
