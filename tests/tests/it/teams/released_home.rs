//! Checks that a home which the released programs made, and which has no roles, behaves as it did.

use airlock_proto::ledger::Entry;
use airlock_proto::request::RequestId;
use airlock_tests::{Gate, REVIEWER, run};
use serde_json::Value;

use super::{review_as, vote};
use crate::released::released;

#[test]
#[ignore = "needs the released binaries that .ci/run builds"]
fn any_one_reviewer_still_approves_alone_and_manages_accounts() {
    let mut gate = Gate::empty();
    gate.write_config();
    let as_released = |gate: &Gate, arguments: &[&str]| {
        let mut command = released(gate, "airlock-trusted");
        command.args(arguments).args(["--reviewer", REVIEWER]);
        run(command.arg("--passphrase-file").arg(gate.passphrase_file())).success()
    };
    as_released(&gate, &["init"]);
    gate.serve_with(released(&gate, "airlock-trusted").arg("serve"));
    let add = [
        "reviewer",
        "add",
        "dana",
        "--new-passphrase-file",
        "passphrase",
    ];
    as_released(&gate, &add);
    let [before, waiting] = ["ann", "bob"].map(|user| gate.requester().ask_to_add(user));
    let shown = as_released(&gate, &["show", &before.to_string(), "--json"]).json();
    let plan = shown["plan_digest"].as_str().unwrap();
    as_released(&gate, &["approve", &before.to_string(), "--plan", plan]);

    gate.restart();

    for id in [waiting, gate.requester().ask_to_add("cid")] {
        let shown = review_as(&gate, "dana", &format!("show {id}"));
        assert!(
            !shown
                .says("To approve and execute")
                .stdout
                .contains("Approvals")
        );
        assert_eq!(gate.requester().get(id).approvals, None);
        vote(&gate, "dana", "approve", id).success();
        assert_eq!(kinds(&gate, id), kinds(&gate, before));
    }
    assert_eq!(gate.gh.writes().len(), 3);
    gate.add_reviewer("erin");
    review_as(&gate, "dana", "reviewer remove erin").success();

    let export = gate.file("ledger.jsonl", gate.export());
    let mut audit = released(&gate, "airlock");
    run(audit.args(["audit", &export, "--key"]).arg(gate.key_file())).success();
}

/// The kind of each of a request's entries, with any approvers. The verdict is left out, since it may come later.
fn kinds(gate: &Gate, id: RequestId) -> Vec<(String, Option<Value>)> {
    let entries = gate.entries(id).into_iter();
    let describe = |entry: Entry| (entry.kind, entry.details.get("approvers").cloned());
    let described = entries.map(describe);
    described
        .filter(|(kind, _)| kind != "verification")
        .collect()
}
