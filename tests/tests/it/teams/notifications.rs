//! Tests that a notification says when a further approval is needed.

use airlock_tests::Receiver;
use serde_json::json;

use super::{team_with, vote};

#[test]
#[ignore = "needs curl"]
fn the_first_vote_on_a_batch_is_one_notification_that_asks_for_a_further_one() {
    let receiver = Receiver::start();
    let gate = team_with(|config| {
        let origin = &receiver.origin;
        config.notify = vec![format!(
            "command = ['/usr/bin/curl', '--data-binary', '@-', '{origin}']"
        )];
    });
    let expect = |have: u32, words: &str| {
        let event = receiver.next().json();
        assert_eq!(
            json!([event["event"], event["count"], event["approvals"]]),
            json!(["pending", 1, {"have": have, "need": 2}])
        );
        assert!(event["text"].as_str().unwrap().contains(words), "{event}");
    };

    let batch = gate.requester().ask_to_add_all(&["bob", "eve"], json!({}));
    expect(0, "It needs 2 approvals");

    vote(&gate, "dana", "approve", batch.id).exits(3);
    expect(1, "needs a further approval (1 of 2, by dana)");
}
