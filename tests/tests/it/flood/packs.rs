//! An agent that sends endless packs on as many connections as it may.

use airlock_proto::limits::MIB;
use airlock_proto::message::ErrorCode::InvalidArguments;
use airlock_proto::request::State;
use airlock_proto::transfer::{Chunk, PART_BYTES, Part};

use crate::checks::refused;
use crate::push_senders::{Sender, assert_nothing_is_left, pins};
use crate::push_sources::{OwnCheckout, commit, push_from};

const AT_ONCE: usize = 4;
const LIMIT_MIB: usize = 12;

fn checkout() -> (OwnCheckout, String) {
    let own = OwnCheckout::start(|config| {
        config
            .agent("other", "actions = ['github.*']")
            .limit("max_push_mib", LIMIT_MIB as u32);
    });
    let sha = commit(&own.path, "a", "one\n");
    (own, sha)
}

fn part() -> Part {
    Part::Bytes(Chunk(vec![0; PART_BYTES]))
}

#[test]
#[ignore = "needs gh and git"]
fn endless_packs_side_by_side_share_one_limit_and_stay_out_of_memory() {
    let (own, sha) = checkout();
    let daemon = own.gate.daemon();
    let mut senders: Vec<_> = (0..AT_ONCE)
        .map(|n| Sender::begin(&own, &format!("fix{n}"), &sha))
        .collect();
    let one_more = push_from(&own.gate, &own.path, "more", &sha);
    one_more.says("limit of 4 requests");
    let issue = own.gate.requester_of("other").create(
        "github.create_issue",
        serde_json::json!({"repo": "acme/app", "title": "Meanwhile", "reason": "It is broken."}),
    );
    let done = own.gate.reviewer().execute(issue.unwrap().id);
    assert_eq!(done.request.state, State::Executed);
    let before = daemon.resident_bytes();

    let mut most_in_memory = 0;
    let mut most_on_disk = 0;
    while !senders.is_empty() {
        senders.retain_mut(|sender| {
            sender.send(part());
            let is_taken = sender.receive().is_ok();
            if !is_taken {
                refused(sender.outcome(), InvalidArguments, "12 MiB");
            }
            is_taken
        });
        most_in_memory = most_in_memory.max(daemon.resident_bytes());
        most_on_disk = most_on_disk.max(bytes_on_disk(&own));
        assert!(most_on_disk < 2 * LIMIT_MIB * MIB, "{most_on_disk}");
    }

    assert!(most_on_disk > LIMIT_MIB * MIB / 2, "{most_on_disk}");
    assert!(
        most_in_memory < before + LIMIT_MIB * MIB / 2,
        "from {before} to {most_in_memory}"
    );
    assert_nothing_is_left(&own);
    push_from(&own.gate, &own.path, "honest", &sha).success();
}

/// A pin may be removed while it is measured.
fn bytes_on_disk(own: &OwnCheckout) -> usize {
    let folders = pins(own)
        .into_iter()
        .flat_map(|pin| pin.join("objects/pack").read_dir());
    let files = folders.flatten().flatten().flat_map(|file| file.metadata());
    files.map(|file| file.len() as usize).sum()
}

#[test]
#[ignore = "needs gh and git"]
fn parts_that_are_sent_without_waiting_for_answers_do_not_pile_up() {
    let (own, sha) = checkout();
    let mut sender = Sender::begin(&own, "fix", &sha);
    let before = own.gate.daemon().resident_bytes();

    let mut most = 0;
    for _ in 0..(LIMIT_MIB + 2) * MIB / PART_BYTES {
        sender.send(part());
        most = most.max(own.gate.daemon().resident_bytes());
    }

    // Either the parts in flight or the pack's size reaches its limit first.
    let refusal = sender.outcome().unwrap_err();
    assert!(
        refusal.message.contains("unanswered parts") || refusal.message.contains("12 MiB"),
        "{refusal:?}"
    );
    assert!(
        most < before + LIMIT_MIB * MIB / 2,
        "from {before} to {most}"
    );
    assert_nothing_is_left(&own);
}
