//! Tests what a server can reach, and where its secrets and its answers go.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use airlock_proto::cause::Cause;
use airlock_tests::binary;
use serde_json::json;

use super::{SECRET, Scripted, add_arguments, ask_to_change, call, look, serving, untrusted};
use crate::checks::files_holding;

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_server_reads_no_key_no_token_and_no_other_secret() {
    let (mut gate, server) = untrusted("");
    gate.config.line("servers.db", "read = ['~/docs']");
    fs::create_dir(gate.folder().join("docs")).unwrap();
    Scripted::add(&mut gate, "other", "");
    gate.write_config();
    server.trust(&gate, "db");
    gate.serve();
    let mut agent = gate.requester();

    let listed = gate.file("docs/schema.txt", "tables");
    assert_eq!(look(&mut agent, "read", &listed), "tables");
    assert_eq!(
        look(&mut agent, "write", &listed),
        "failed: Read-only file system"
    );
    for path in [
        gate.home().join("private/signing.key"),
        gate.home().join("servers/db.json"),
        gate.file("gh-config/hosts.yml", "oauth_token: ghp_x")
            .into(),
        gate.folder().join("other-token"),
        gate.file("notes.txt", "private").into(),
    ] {
        assert!(path.is_file(), "{}", path.display());
        let read = look(&mut agent, "read", path.to_str().unwrap());
        assert_eq!(
            read,
            "failed: No such file or directory",
            "{}",
            path.display()
        );
    }
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn without_its_sandbox_a_server_reads_anything_and_the_review_says_so() {
    let (gate, _server) = serving("sandbox = false");
    let mut agent = gate.requester();
    assert_eq!(
        look(&mut agent, "read", &gate.file("notes.txt", "private")),
        "private"
    );
    let id = ask_to_change(&mut agent, "nothing");
    gate.review(&["show", &id.to_string()])
        .says("db, with no sandbox");
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_marker_in_a_result_is_in_no_file_or_log() {
    let (mut gate, server) = untrusted("");
    server.trust(&gate, "db");
    let mut daemon = gate.program(binary("airlock-trusted"));
    gate.serve_with(daemon.arg("serve").env("AIRLOCK_LOG", "trace"));
    let mut agent = gate.requester();

    // The server also prints it on standard error, and logs it over MCP.
    let marker = look(&mut agent, "reverse", "7c1f-rekram");
    assert_eq!(marker, "marker-f1c7");
    assert_eq!(
        look(&mut agent, "token", ""),
        format!("[secret] has {} bytes", SECRET.len())
    );
    let export = format!("{:?}", gate.ledger());
    gate.stop();
    assert!(export.contains("7c1f-rekram"));
    for text in [marker.as_str(), SECRET] {
        assert!(files_holding(&gate.home(), text).is_empty(), "{text}");
        assert!(
            !gate.log().contains(text) && !export.contains(text),
            "{text}"
        );
    }
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_secret_file_that_others_can_read_stops_even_a_running_server_from_being_called() {
    let (gate, server) = serving("");
    let mut agent = gate.requester();
    look(&mut agent, "nothing", "");
    fs::set_permissions(
        gate.folder().join("db-token"),
        Permissions::from_mode(0o644),
    )
    .unwrap();
    assert_eq!(
        call(&mut agent, "db.look", json!({})).cause,
        Some(Cause::ServerNotStarted)
    );
    gate.daemon().wait_for_stderr("the advice", |log| {
        log.contains("chmod go-rwx").then_some(())
    });
    assert_eq!(server.calls(), 1);
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn no_folder_of_a_server_or_an_agent_may_hold_a_secret_or_a_servers_program() {
    let (mut gate, _server) = untrusted("");
    gate.config.line("servers.db", "read = ['~/.airlock']");
    gate.write_config();
    gate.trusted(&["check"]).exits(1).says("overlaps");

    for (line, says) in [
        ("command = ['~/work/server']", "which Airlock runs"),
        (
            "command = ['/bin/true']\nenv_files.KEY = '~/work/key'",
            "must not reach",
        ),
    ] {
        let (mut gate, _server) = untrusted("");
        fs::create_dir(gate.folder().join("work")).unwrap();
        gate.config
            .agent("default", "workspace = '~/work'")
            .line("servers.other", line);
        gate.write_config();
        gate.trusted(&["check"]).exits(1).says(says);
    }
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_link_that_the_agent_made_shows_a_server_no_other_file() {
    let (mut gate, server) = untrusted("");
    let private = gate.file("notes.txt", "private");
    let link = gate.folder().join("work/data");
    fs::create_dir(gate.folder().join("work")).unwrap();
    symlink(&private, &link).unwrap();
    gate.config
        .agent("default", "actions = ['db.*']\nworkspace = '~/work'");
    gate.write_config();
    add_arguments(&gate, &[link.to_str().unwrap()]);
    server.trust(&gate, "db");
    gate.serve_as_configured(gate.command("airlock-trusted").arg("serve"));
    assert_eq!(
        look(&mut gate.requester(), "read", &private),
        "failed: No such file or directory"
    );
}
