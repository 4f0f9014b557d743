//! Checks that the daemon trusts no file that somebody else could have changed.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use airlock_proto::reviewer::AttemptCode;
use airlock_tests::{ADD, Gate};
use serde_json::json;

use crate::checks::{chmod, plan_digest};

#[test]
fn a_link_in_an_agents_folder_is_not_written_through() {
    let mut gate = Gate::start();
    gate.stop();
    let folder = gate.home().join("agents/default");
    let key = gate.home().join("private/signing.key");
    let before = fs::read(&key).unwrap();
    fs::write(folder.join("catalog.json"), "stale").unwrap();
    symlink(&key, folder.join("catalog.json.new")).unwrap();

    gate.serve();

    assert_eq!(fs::read(&key).unwrap(), before);
    assert!(
        fs::read_to_string(folder.join("catalog.json"))
            .unwrap()
            .contains(ADD)
    );
}

#[test]
fn an_agents_file_gets_its_mode_back_at_a_reload() {
    let gate = Gate::start();
    let key = gate.home().join("agents/default/key.pub");
    chmod(&key, 0o600);

    gate.reload();

    assert_eq!(key.metadata().unwrap().mode() & 0o777, 0o644);
}

#[test]
fn nothing_is_approved_while_others_can_write_to_gh_or_its_settings() {
    let gate = Gate::start();
    let id = gate.requester().ask_to_add("bob");
    for path in [&gate.config.gh, &gate.config.gh_config_dir] {
        let digest = plan_digest(&gate, id);
        chmod(path, 0o777);
        let refused = gate.review(&["approve", &id.to_string(), "--plan", &digest]);
        assert!(refused.stderr.contains("chmod go-w"), "{}", refused.stderr);
        chmod(path, 0o700);
    }
    assert!(gate.gh.writes().is_empty());
}

#[test]
fn an_empty_token_file_does_not_fall_back_on_the_owners_login() {
    let mut gate = Gate::empty();
    let token_file = gate.file("token", "\n");
    gate.config
        .github
        .push(format!("token_file = {}", json!(token_file)));
    gate.init();
    gate.serve();

    let review = gate.reviewer().execute(gate.requester().ask_to_add("bob"));

    assert_eq!(review.attempts[0].code, Some(AttemptCode::SpawnFailed));
    assert!(gate.gh.writes().is_empty());
}

#[test]
fn a_token_pasted_into_the_configuration_is_not_repeated() {
    let gate = Gate::start();
    for line in [
        r#"token_file = "ghp_secret""#,
        r#"timeout_seconds = "ghp_secret""#,
    ] {
        gate.file(".airlock/config.toml", format!("[github]\n{line}\n"));
        gate.hang_up("line 2");
    }
    assert!(!gate.log().contains("ghp_secret"));
}
