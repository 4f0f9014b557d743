//! A request that only a different one can mend closes a minute after it was refused.

use std::time::Duration;

use airlock_proto::cause::Cause;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Phase, View};

use super::fixture::{ADD, InProcess, Scratch, collaborator, refusal};
use crate::auth::{Entrance, Reviewer};

fn log_in(daemon: &mut InProcess) -> Reviewer {
    daemon.log_in(&Entrance::Socket(View::Console)).unwrap()
}

/// Approves or retries, without the reviewer's word that an earlier attempt had no effect.
fn start_attempt(daemon: &mut InProcess, by: &Reviewer, id: RequestId) {
    let gate = &mut daemon.core.gate;
    let review = gate.open_review(by, id).unwrap();
    let binding = review.binding.unwrap();
    gate.ready(by, &[review.shown().unwrap()]).unwrap();
    let permit = if review.attempts.is_empty() {
        gate.approve(by, &[review.bound().unwrap()], None)
    } else {
        gate.retry(by, id, binding, None, false, None)
    };
    assert_eq!(permit.unwrap().unwrap().request(), id);
}

/// The attempt takes ten seconds, which don't count towards the minute.
fn refused_with(cause: Cause) -> (Scratch, InProcess, Reviewer, RequestId) {
    let scratch = Scratch::new();
    let mut daemon = InProcess::open(&scratch);
    let reviewer = log_in(&mut daemon);
    let id = daemon.create(ADD, collaborator("bob")).0.id;
    start_attempt(&mut daemon, &reviewer, id);
    daemon.pass(10);
    daemon.core.gate.finish(id, refusal(cause));
    (scratch, daemon, reviewer, id)
}

#[track_caller]
fn assert_closes_after(seconds: u32, daemon: &mut InProcess, id: RequestId) {
    assert_eq!(
        daemon.core.gate.next_due(),
        Some(Duration::from_secs(seconds.into()))
    );
    daemon.pass(seconds - 1);
    assert_eq!(daemon.core.gate.phase(id), Phase::Attention);
    daemon.pass(1);
    assert_eq!(daemon.core.gate.phase(id), Phase::Final);
    assert_eq!(daemon.core.gate.next_due(), None);
}

#[test]
fn it_closes_after_exactly_a_minute() {
    let (_scratch, mut daemon, _, id) = refused_with(Cause::AlreadyExists);

    assert_closes_after(60, &mut daemon, id);
}

#[test]
fn a_restart_neither_shortens_nor_lengthens_the_minute() {
    let (scratch, mut daemon, _, id) = refused_with(Cause::Invalid);
    daemon.pass(40);

    let mut daemon = daemon.restart(&scratch);

    assert_closes_after(20, &mut daemon, id);
}

#[test]
fn a_retry_within_the_minute_needs_no_check_and_a_second_refusal_gets_a_new_minute() {
    let (_scratch, mut daemon, reviewer, id) = refused_with(Cause::Protected);
    daemon.pass(59);

    start_attempt(&mut daemon, &reviewer, id);
    daemon.pass(30);

    assert_eq!(daemon.core.gate.phase(id), Phase::Running);
    daemon.core.gate.finish(id, refusal(Cause::Protected));
    assert_closes_after(60, &mut daemon, id);
}

#[test]
fn a_refusal_that_can_be_mended_stays_open_until_the_deadline() {
    let (_scratch, mut daemon, _, id) = refused_with(Cause::ChecksPending);

    assert_closes_after(24 * 3600 - 10, &mut daemon, id);
}
