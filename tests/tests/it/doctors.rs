//! Tests `airlock-trusted doctor` and `airlock doctor`.

use std::fs;
use std::os::unix::net::UnixListener;

use airlock_tests::github::{GitHub, READ_TOKEN, TOKEN};
use airlock_tests::{Gate, Output, run};

use crate::checks::{chmod, database};
use crate::github::with_real_gh;

/// The details of one check's findings that have this status.
fn details_of(output: &Output, check: &str, status: &str) -> String {
    let findings = output.json()["findings"].as_array().unwrap().clone();
    let matching = findings
        .iter()
        .filter(|finding| finding["check"] == check && finding["status"] == status);
    matching
        .map(|finding| format!("{}\n", finding["detail"].as_str().unwrap()))
        .collect()
}

/// Asserts that one line of a doctor's report has this status and holds all of these texts.
#[track_caller]
pub fn assert_has_line(report: &Output, status: &str, texts: &[&str]) {
    let is_wanted =
        |line: &str| line.starts_with(status) && texts.iter().all(|text| line.contains(text));
    assert!(
        report.stdout.lines().any(is_wanted),
        "no {status} line with {texts:?} in:\n{}",
        report.text()
    );
}

#[track_caller]
fn assert_finds(output: &Output, check: &str, status: &str, text: &str) {
    let details = details_of(output, check, status);
    assert!(
        !details.is_empty() && details.contains(text),
        "no {status} {check} with {text:?} in {}",
        output.text()
    );
}

fn examine(gate: &Gate) -> Output {
    gate.write_config();
    gate.trusted(&["doctor", "--json"])
}

fn with_read_token(gate: &mut Gate, token: &str) {
    let file = gate.file("read-token", format!("\u{feff}{token}\r\n"));
    gate.config.agent(
        "default",
        &format!("actions = ['github.*']\ngithub_read_token_file = '{file}'"),
    );
}

#[test]
fn the_trusted_doctor_passes_a_sound_home_and_names_each_fault_with_its_fix() {
    let mut gate = Gate::start();
    gate.requester().ask_to_add("bob");
    gate.trusted(&["doctor"])
        .success()
        .says("An agent shares the daemon's user")
        .says("airlock doctor");
    gate.stop();

    let key = gate.home().join("private/signing.key");
    chmod(&key, 0o644);
    assert_finds(
        &examine(&gate).exits(1),
        "files",
        "failed",
        &format!("chmod go-rwx {}", key.display()),
    );
    chmod(&key, 0o600);

    // This folder is above the one that holds gh, so only the doctor checks it and a run does not.
    chmod(gate.folder(), 0o777);
    assert_finds(
        &examine(&gate).exits(1),
        "executables",
        "failed",
        &format!("chmod go-w {}`", gate.folder().display()),
    );
    chmod(gate.folder(), 0o700);
    examine(&gate).success();

    gate.gh.on_read("exit 4");
    gate.config
        .notify
        .push("command = ['/nowhere/notify']".to_owned());
    gate.config
        .agent("default", "actions = ['github.*', 'clipboard.read']");
    gate.config
        .line("desktop.programs", "xclip = '/nowhere/xclip'");
    let db = database(&gate);
    db.execute("DELETE FROM ledger WHERE seq = 2", []).unwrap();
    let faults = examine(&gate).exits(1);
    assert_finds(&faults, "gh login", "failed", "gh auth login");
    assert_finds(&faults, "executables", "failed", "/nowhere/notify");
    assert_finds(&faults, "desktop", "failed", "/nowhere/xclip");
    assert_finds(&faults, "ledger", "failed", "ledger entry 2");

    gate.config.line("limits", "typo = 1");
    assert_finds(&examine(&gate).exits(1), "configuration", "failed", "typo");
    Gate::empty()
        .trusted(&["doctor"])
        .exits(1)
        .says("not set up");
}

#[test]
fn the_trusted_doctor_warns_of_grants_that_cancel_each_other() {
    let mut gate = Gate::with_workspace(
        "actions = ['fs.*', 'shell.run', 'github.comment']\nsandbox = 'workspace-write'",
        |config| {
            config
                .rule("allow", "github.comment", "repo = 'acme/app-*'")
                .rule("deny", "github.*", "repo = 'acme/*'");
            config
                .rule("allow", "github.comment", "repo = 'other/app'")
                .rule("allow", "github.create_issue", "");
        },
    );
    let warnings = details_of(&examine(&gate), "grants", "warning");
    assert_eq!(warnings.lines().count(), 3, "{warnings}");
    for text in [
        "fs.delete, but can do the same unasked with shell.run",
        "stricter rule 2",
        "github.create_issue, which",
    ] {
        assert!(warnings.contains(text), "{warnings}");
    }

    gate.config.rules.clear();
    gate.config.rule("review", "shell.run", "");
    assert_finds(&examine(&gate), "grants", "ok", "");
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_trusted_doctor_runs_a_command_in_the_sandbox() {
    let mut gate = Gate::with_workspace("actions = ['shell.run']", |_| {});
    assert_finds(&examine(&gate).success(), "sandbox", "ok", "");
    assert_finds(&examine(&Gate::start()).success(), "sandbox", "ok", "");

    gate.config.line("sandbox", "bwrap = '/bin/false'");
    assert_finds(
        &examine(&gate).exits(1),
        "sandbox",
        "failed",
        "did not start",
    );
    gate.config.agent("default", "actions = ['github.*']");
    assert_finds(&examine(&gate).success(), "sandbox", "warning", "confine");
}

#[test]
#[ignore = "needs gh"]
fn the_trusted_doctor_tries_the_real_gh_and_compares_the_read_token_with_its_login() {
    let github = GitHub::start();
    let mut gate = Gate::start_with(|config| github.configure(config));
    chmod(gate.config.gh_config_dir.join("hosts.yml"), 0o600);
    with_read_token(&mut gate, READ_TOKEN);
    assert_finds(&examine(&gate).success(), "read token", "ok", "");

    with_read_token(&mut gate, TOKEN);
    let shared = examine(&gate).exits(1);
    assert_finds(&shared, "read token", "failed", "the daemon's own token");
    assert!(!shared.text().contains(TOKEN));

    github.move_token_to_keyring();
    assert_finds(&examine(&gate).exits(1), "gh login", "failed", "keyring");
    assert_eq!(github.writes().len(), 0);
}

#[test]
fn the_read_token_may_be_neither_the_keyring_s_nor_a_copy_of_the_token_file() {
    let mut gate = Gate::start();
    gate.gh
        .on_read(r#"if [ "$1 $2" = "auth token" ]; then echo in-the-keyring; else reply 200; fi"#);
    gate.config.github.push(format!(
        "token_file = '{}'",
        gate.file("token", "in-the-file\n")
    ));
    for (token, status) in [
        ("in-the-keyring", "failed"),
        ("in-the-file", "failed"),
        ("", "failed"),
        ("in-the", "ok"),
    ] {
        with_read_token(&mut gate, token);
        assert_finds(&examine(&gate), "read token", status, "");
    }
}

#[test]
fn the_agent_s_doctor_fails_unconfined_and_says_what_it_reached_but_no_secret() {
    let mut gate = Gate::empty();
    gate.config.github.push(format!(
        "token_file = '{}'",
        gate.file("token", "secret-one")
    ));
    gate.file(
        "gh-config/hosts.yml",
        "github.localhost:\r\n    oauth_token: \"secret-two\"\r\n",
    );
    gate.init();
    gate.serve();
    gate.gh
        .on_read(r#"[ -z "$ASKED_BY_THE_AGENT" ] || touch "$here/ran"; reply 200"#);
    let mut doctor = gate.command("airlock");
    let seen = run(doctor
        .args(["doctor", "--json"])
        .env("GITHUB_TOKEN", "secret-three")
        .env("ASKED_BY_THE_AGENT", "1"))
    .exits(1);
    assert_finds(&seen, "socket", "ok", "requester.sock");
    assert_finds(&seen, "key", "failed", "signing.key");
    assert_finds(&seen, "reviewer socket", "failed", "reviewer.sock");
    assert_finds(&seen, "gh login", "failed", "gh-config/hosts.yml");
    assert_finds(&seen, "gh login", "failed", "GITHUB_TOKEN");
    assert_finds(&seen, "secret files", "failed", "/token");
    assert!(!seen.text().contains("secret-") && !gate.gh.folder().join("ran").exists());

    gate.stop();
    assert_finds(
        &gate.airlock(&["doctor", "--json"]).exits(1),
        "socket",
        "failed",
        "not running",
    );
    fs::remove_file(gate.socket("default").with_file_name("boundary.json")).unwrap();
    gate.airlock(&["doctor"])
        .exits(1)
        .says("boundary.json can't be used")
        .says("signing.key can be read");
}

#[test]
fn the_agent_s_doctor_tells_the_read_token_from_a_login() {
    let mut gate = Gate::empty();
    with_read_token(&mut gate, READ_TOKEN);
    gate.init();
    gate.serve();
    let published =
        fs::read_to_string(gate.socket("default").with_file_name("boundary.json")).unwrap();
    assert!(!published.contains(READ_TOKEN));
    let doctor = |name: &str, value: &str| {
        run(gate
            .command("airlock")
            .args(["doctor", "--json"])
            .env(name, value))
    };
    assert_finds(
        &doctor("GH_TOKEN", READ_TOKEN),
        "gh login",
        "ok",
        "read-only token",
    );
    assert_finds(
        &doctor("GH_ENTERPRISE_TOKEN", TOKEN),
        "gh login",
        "failed",
        "GH_ENTERPRISE_TOKEN",
    );

    gate.file(
        "gh-config/hosts.yml",
        "github.localhost:\n    user: owner\n",
    );
    assert_finds(
        &gate.airlock(&["doctor", "--json"]),
        "gh login",
        "failed",
        "a login in a keyring",
    );
}

#[test]
fn the_agent_s_doctor_tries_the_bus_of_the_daemon_s_keyring() {
    let mut gate = Gate::empty();
    let bus = gate.folder().join("bus");
    gate.config.github.push(format!(
        "env.DBUS_SESSION_BUS_ADDRESS = 'unix:path={},guid=1'",
        bus.display()
    ));
    gate.init();
    gate.serve();
    assert_finds(
        &gate.airlock(&["doctor", "--json"]),
        "gh login",
        "ok",
        "None",
    );
    let _bus = UnixListener::bind(bus).unwrap();
    assert_finds(
        &gate.airlock(&["doctor", "--json"]),
        "gh login",
        "failed",
        "the daemon's keyring",
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_agent_s_doctor_fails_unconfined_and_passes_confined() {
    let mut gate = Gate::empty();
    with_read_token(&mut gate, READ_TOKEN);
    gate.config
        .github
        .push(format!("token_file = '{}'", gate.file("token", TOKEN)));
    gate.file(
        "gh-config/hosts.yml",
        format!("github.localhost:\n    oauth_token: {TOKEN}\n"),
    );
    gate.init();
    gate.serve();
    run(gate.command("airlock").arg("doctor").env("GH_TOKEN", TOKEN))
        .exits(1)
        .says("is not shown to hold");
    let confined = run(gate
        .confine()
        .args(["--", "sh", "-c", "airlock doctor"])
        .env("GH_TOKEN", TOKEN));
    confined
        .success()
        .says("Only the read-only token is in reach")
        .says("The boundary holds");
}

#[test]
#[ignore = "needs gh"]
fn the_doctor_says_what_fails_without_a_scope() {
    let (github, gate) = with_real_gh();
    for (scopes, status, says) in [
        (
            Some(vec!["repo", "workflow"]),
            "ok",
            "has `repo` and `workflow`",
        ),
        (Some(vec!["repo"]), "warning", ".github/workflows will fail"),
        (
            Some(vec!["public_repo", "workflow"]),
            "warning",
            "on a private repository will fail",
        ),
        (None, "ok", "none to read"),
    ] {
        github.world(|world| world.scopes = scopes);

        let report = gate.trusted(&["doctor", "--json"]);
        assert_finds(&report, "gh scopes", status, says);
    }
}

#[test]
fn one_agents_good_read_token_does_not_pass_the_check_for_another() {
    let mut gate = Gate::start();
    with_read_token(&mut gate, READ_TOKEN);
    let empty = gate.file("empty-token", "");
    gate.config
        .agent("other", &format!("github_read_token_file = '{empty}'"));

    let report = examine(&gate);

    assert_finds(&report, "read token", "failed", "is empty");
    assert_eq!(details_of(&report, "read token", "ok"), "");
}
