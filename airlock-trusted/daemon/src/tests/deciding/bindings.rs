//! A decision counts only with a binding for just that request and plan, once.

use airlock_proto::digest::Digest;
use airlock_proto::limits::DECIDED_TOGETHER;
use airlock_proto::reviewer::RejectionCode::{AlreadyDecided, BindingRefused};
use airlock_proto::reviewer::{Bound, Shown};

use super::team::{Team, assert_rejected, assert_runs, dana, owner};

#[test]
fn a_plan_that_was_not_read_to_its_end_is_not_approved() {
    let mut team = Team::with("");
    let id = team.ask("bob");
    let opened = team.open(owner(), id);

    let decided = team.gate().approve(owner(), &[opened], None);

    assert_rejected(decided, BindingRefused, "not been shown to its end");
    assert_eq!(team.logged("binding_refused", "cause"), ["not_ready"]);
}

#[test]
fn a_view_that_showed_another_plan_is_not_ready() {
    let mut team = Team::with("");
    let id = team.ask("bob");
    let shown = Shown {
        id,
        binding: team.open(owner(), id).binding,
        plan_digest: Digest::of_bytes(b"another plan"),
    };

    let marked = team.gate().ready(owner(), &[shown]);

    assert_rejected(marked, BindingRefused, "not the one that was shown");
}

#[test]
fn a_plan_that_changed_after_it_was_read_is_not_approved() {
    let mut team = Team::with("");
    let id = team.ask("bob");
    let read = team.read(owner(), id);
    team.reload("[github]\ntimeout_seconds = 77");

    let decided = team.gate().approve(owner(), &[read], None);

    assert_rejected(decided, BindingRefused, "not the one that was shown");
}

#[test]
fn a_binding_serves_no_other_request_and_no_other_login() {
    let mut team = Team::with("");
    let first = team.ask("bob");
    let second = team.ask("carol");
    let read = team.read(owner(), first);

    let by_another = team.gate().deny(dana(), &[read], None);
    let misnamed = Bound { id: second, ..read };
    let of_another = team.gate().deny(owner(), &[misnamed], None);

    assert_rejected(by_another, BindingRefused, "another connection");
    assert_rejected(of_another, BindingRefused, "of another request");
}

#[test]
fn a_binding_ends_with_its_login() {
    let mut team = Team::with("");
    let id = team.ask("bob");
    let read = team.read(owner(), id);
    team.gate().forget_bindings(owner());

    let decided = team.gate().approve(owner(), &[read], None);

    assert_rejected(decided, BindingRefused, "already used");
}

#[test]
fn a_review_of_a_request_that_another_has_decided_decides_nothing() {
    let mut team = Team::with("");
    let id = team.ask("bob");
    let review = team.gate().open_review(dana(), id).unwrap();
    assert_runs(team.approve(owner(), &[id]));

    let marked = team.gate().ready(dana(), &[review.shown().unwrap()]);
    let denied = team.gate().deny(dana(), &[review.bound().unwrap()], None);

    assert_rejected(marked, AlreadyDecided, &id.to_string());
    assert_rejected(denied, AlreadyDecided, &id.to_string());
    assert_eq!(team.logged("binding_refused", "cause"), ["already_decided"]);
}

#[test]
fn a_login_keeps_the_bindings_of_ten_of_the_largest_decisions_and_no_more() {
    let mut team = Team::with("");
    let id = team.ask("bob");
    let opened: Vec<Bound> = (0..=10 * DECIDED_TOGETHER)
        .map(|_| team.open(owner(), id))
        .collect();

    let with_oldest = team.gate().deny(owner(), &opened[..1], None);

    assert_rejected(with_oldest, BindingRefused, "already used");
    team.gate().deny(owner(), &opened[1..2], None).unwrap();
}
