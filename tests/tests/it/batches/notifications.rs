//! Tests that a batch is one notification.

use airlock_tests::{Gate, Receiver};
use serde_json::json;

use super::{ask_for_three, execute, ids};

#[test]
#[ignore = "needs curl"]
fn a_batch_is_announced_once_when_it_is_asked_for_and_once_when_it_has_ended() {
    let receiver = Receiver::start();
    let gate = Gate::start_with(|config| {
        config.notify = vec![format!(
            "command = ['/usr/bin/curl', '--data-binary', '@-', '{}']\non = ['pending', 'final']",
            receiver.origin
        )];
    });
    let expect = |occasion: &str, text: &str| {
        let event = receiver.next().json();
        assert_eq!(
            json!([event["event"], event["count"]]),
            json!([occasion, 1])
        );
        assert!(event["text"].as_str().unwrap().contains(text), "{event}");
        event["batch"].clone()
    };

    let batch = ask_for_three(&gate);
    assert_eq!(expect("pending", "a batch of 3 steps"), json!(batch.id));

    execute(&gate, &ids(&batch));
    assert_eq!(
        expect("final", "3 of its 3 steps executed"),
        json!(batch.id)
    );
}
