//! Words the `next` of a batch: how far it has come, and which step the agent should look at.

use airlock_proto::batch::BatchId;
use airlock_proto::cause::Cause;
use airlock_proto::request::{State, Verdict};
use airlock_proto::reviewer::Phase;

use super::agent_advice;
use crate::store::Record;

pub(super) fn next(
    id: BatchId,
    steps: &[Record],
    reviewer_online: bool,
    needs_several_approvals: bool,
) -> String {
    let count = |is_counted: fn(&Record) -> bool| steps.iter().filter(|s| is_counted(s)).count();
    let total = steps.len();
    if count(Record::has_gone_through) == total {
        return if count(|step| step.output().is_some()) > 0 {
            format!(
                "All {total} steps were executed. Read each step's result and next before claiming it."
            )
        } else if count(is_confirmed) == total {
            format!(
                "All {total} steps were executed, and their effects were seen. Don't repeat them."
            )
        } else {
            format!(
                "All {total} steps were executed, but not every effect was seen. Don't repeat them, and read each step's next before claiming it."
            )
        };
    }

    let mut sentences = vec![match count(|step| step.state() == State::Executed) {
        0 => format!("None of the {total} steps is executed."),
        1 => format!("1 of the {total} steps is executed."),
        executed => format!("{executed} of the {total} steps are executed."),
    }];
    let mut setbacks = (1..).zip(steps).filter(|(_, step)| is_setback(step));
    if let Some((number, step)) = setbacks.next() {
        let advice = agent_advice::about_step(step, reviewer_online);
        sentences.push(format!("Step {number}: {advice}"));
        let others: Vec<String> = setbacks.map(|(number, _)| number.to_string()).collect();
        if !others.is_empty() {
            sentences.push(format!("Also read the next of step {}.", others.join(", ")));
        }
    }
    if count(was_cancelled_in_turn) > 0 {
        sentences.push("The steps that had to wait for it are cancelled.".to_owned());
    }
    if needs_several_approvals {
        sentences
            .push("It needs several reviewers' approvals: see each step's approvals.".to_owned());
    }
    sentences.extend(on_open_steps(id, steps, reviewer_online));
    sentences.join(" ")
}

fn on_open_steps(id: BatchId, steps: &[Record], reviewer_online: bool) -> Option<String> {
    let any_in = |phase| steps.iter().any(|step| step.phase() == phase);
    let is_ordered = |step: &&Record| step.facts().step.is_some_and(|step| !step.independent);
    let failed = steps
        .iter()
        .filter(is_ordered)
        .find(|step| step.phase() == Phase::Attention);
    Some(match failed {
        Some(_) if !any_in(Phase::Deciding) => return None,
        Some(step) if step.closes_at().is_some() => format!(
            "The steps after it have not run, and are cancelled when it closes. To go on, withdraw {id} with cancel_request, then ask for what is still needed."
        ),
        Some(_) => "The steps after it have not run, and need a new decision.".to_owned(),
        None if any_in(Phase::Deciding) && reviewer_online => {
            format!("Waiting for a reviewer: call get_request with {id}.")
        }
        None if any_in(Phase::Deciding) => format!(
            "No reviewer is online: tell the user that it awaits their approval in Airlock, then wait with get_request on {id}."
        ),
        None if any_in(Phase::Running) || any_in(Phase::Queued) => {
            format!("It is under way. Don't ask again; wait with get_request on {id}.")
        }
        None => return None,
    })
}

fn is_confirmed(step: &Record) -> bool {
    step.finding()
        .is_some_and(|finding| finding.verdict == Verdict::Confirmed)
}

/// Whether something went wrong with this step itself.
fn is_setback(step: &Record) -> bool {
    step.phase() == Phase::Attention || (step.stops_batch() && !was_cancelled_in_turn(step))
}

fn was_cancelled_in_turn(step: &Record) -> bool {
    step.cause() == Some(Cause::EarlierStep)
}
