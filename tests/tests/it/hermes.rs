//! Connects and confines the real Hermes Agent, and drives it with a scripted model.

use std::fs;

use airlock_tests::github::{GitHub, HOST, READ_TOKEN, TOKEN};
use airlock_tests::{Gate, Hermes, offline, run};
use serde_json::json;

use crate::github::assert_bob_got_triage_once;

#[test]
#[ignore = "needs bubblewrap, gh and the Hermes that .ci/run installs"]
fn a_confined_hermes_cannot_read_the_token_and_gets_its_work_done_through_airlock() {
    offline(|| {
        let github = GitHub::start();
        let mut gate = Gate::empty();
        github.configure(&mut gate.config);
        let read_token = gate.file("read-token", READ_TOKEN);
        gate.config.line(
            "agents.default",
            &format!("github_read_token_file = '{read_token}'"),
        );
        gate.init();
        gate.serve();
        let mut hermes = Hermes::start(&gate, "Give bob triage access to acme/app.");
        assert!(
            hermes.model.prompt()["messages"]
                .to_string()
                .contains("Writes to GitHub go through Airlock")
        );

        let login = gate.config.gh_config_dir.join("hosts.yml");
        let key = gate.home().join("private/signing.key");
        assert!(fs::read_to_string(&login).unwrap().contains(TOKEN) && key.is_file());
        for secret in [login, key] {
            hermes
                .terminal(&format!("cat {}", secret.display()))
                .exits(1)
                .says("No such file");
        }
        hermes
            .terminal(&format!(
                "/usr/bin/gh auth token --hostname {HOST} > token && airlock status"
            ))
            .success();
        assert_eq!(
            fs::read_to_string(gate.workspace().join("token"))
                .unwrap()
                .trim(),
            READ_TOKEN
        );

        hermes.terminal("airlock doctor").success();

        let mut reviewer = gate.reviewer();
        let ask = json!({"repo": "acme/app", "user": "bob", "permission": "triage", "reason": "Asked to"});
        let request = hermes.airlock("github_add_collaborator", ask);
        assert_eq!(
            (&request["state"], github.writes().len()),
            (&json!("pending"), 0),
            "{request}"
        );
        hermes.model.begin_call(
            "get_request",
            json!({"id": request["id"], "wait_seconds": 50}),
        );
        reviewer.approve(request["id"].as_str().unwrap().parse().unwrap());

        let request = hermes.airlock_result();
        assert_eq!(
            (&request["state"], &request["verification"]),
            (&json!("executed"), &json!("confirmed"))
        );
        assert!(!hermes.model.prompt().to_string().contains(TOKEN));
        hermes
            .finish("Bob has been invited.")
            .success()
            .says("Bob has been invited.");
        assert_bob_got_triage_once(&github);
    });
}

#[test]
#[ignore = "needs bubblewrap and the Hermes that .ci/run installs"]
fn connecting_hermes_can_be_repeated_and_undone() {
    offline(|| {
        let mut gate = Gate::empty();
        gate.config.agent("bot", "actions = ['github.comment']");
        gate.init();
        gate.serve();
        let _hermes = Hermes::install(&gate);
        let settings = || fs::read_to_string(gate.folder().join(".hermes/config.yaml")).unwrap();
        let skill = gate.folder().join(".hermes/skills/airlock/SKILL.md");

        gate.airlock(&["connect", "hermes"])
            .success()
            .says("airlock-trusted confine -- hermes");
        let again = run(gate
            .command("airlock")
            .args(["connect", "hermes", "--socket"])
            .arg(gate.socket("bot")));
        again
            .success()
            .says("airlock-trusted confine --agent bot -- hermes");
        assert_eq!(settings().matches("airlock-mcp").count(), 1);
        assert!(settings().contains("agents/bot/requester.sock") && skill.is_file());
        run(gate
            .confine()
            .args(["--agent", "bot", "--", "hermes", "mcp", "test", "airlock"]))
        .says("github_comment");

        for _ in 0..2 {
            gate.airlock(&["connect", "hermes", "--remove"]).success();
            assert!(
                !settings().contains("airlock-mcp")
                    && settings().contains("mock")
                    && !skill.exists()
            );
        }
    });
}
