//! An agent whose file reads use up its limits.

use airlock_proto::message::ErrorCode::LimitReached;
use airlock_proto::message::Refusal;
use airlock_proto::request::State;
use airlock_proto::reviewer::Overview;
use airlock_tests::{Config, Gate, Requester};
use serde_json::json;

use crate::local_files::put;

fn reader(configure: impl FnOnce(&mut Config)) -> Gate {
    let gate = Gate::with_workspace("actions = ['fs.*', 'github.*']", configure);
    put(&gate, "a", "text");
    gate
}

fn read_until_refused(agent: &mut Requester) -> Refusal {
    let read = |_| match agent.create(
        "fs.read_file",
        json!({"path": "a", "reason": "x".repeat(2000)}),
    ) {
        Ok(request) => {
            agent.wait_until_final(request.id);
            None
        }
        Err(refusal) => Some(refusal),
    };
    let refusal = (0..1000).find_map(read).expect("a limit");
    assert_eq!(refusal.code, LimitReached);
    refusal
}

fn quota_notice(overview: Overview) -> Option<String> {
    let mut notices = overview.notices.iter().map(ToString::to_string);
    notices.find(|notice| notice.contains("stored_mib_per_day"))
}

#[test]
fn reads_leave_some_of_the_day_to_other_requests_and_the_reviewer_is_told() {
    let gate = reader(|config| _ = config.limit("stored_mib_per_day", 1));
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    assert_eq!(quota_notice(reviewer.overview()), None);

    let refusal = read_until_refused(&mut agent);

    assert!(
        refusal.message.contains("1 MiB stored a day"),
        "{refusal:?}"
    );
    let notice = reviewer.wait_for("the notice", quota_notice);
    assert!(
        notice.contains("default") && notice.contains("local actions and reads"),
        "{notice}"
    );
    gate.review(&["list"]).success().says("daily limit");
    let review = reviewer.execute(agent.ask_to_add("bob"));
    assert_eq!(review.request.state, State::Executed);

    let raised = gate.config.to_toml().replace("per_day = 1", "per_day = 2");
    gate.file(".airlock/config.toml", raised);
    gate.hang_up("reloaded");
    reviewer.wait_for("the notice to go", |overview| {
        quota_notice(overview).is_none().then_some(())
    });
    agent.run("fs.read_file", json!({"path": "a"}));
}

#[test]
fn reads_leave_some_of_the_minute_to_other_requests() {
    let gate = reader(|config| _ = config.limit("requests_per_minute", 20));
    let mut agent = gate.requester();

    let refusal = read_until_refused(&mut agent);

    assert!(
        refusal.message.contains("18 new requests a minute"),
        "{refusal:?}"
    );
    agent.ask_to_add("bob");
}

#[test]
fn an_agent_that_holds_only_local_actions_has_the_whole_of_each_limit() {
    for (limit, value, words) in [
        ("requests_per_minute", 20, "20 new requests a minute"),
        ("stored_mib_per_day", 1, "1 MiB stored a day"),
    ] {
        let gate = Gate::with_workspace("actions = ['fs.*']", |config| {
            _ = config.limit(limit, value)
        });
        put(&gate, "a", "text");

        let message = read_until_refused(&mut gate.requester()).message;

        assert!(
            message.contains(words) && !message.contains("tenth"),
            "{message}"
        );
    }
}
