//! Tests that nobody who can write beside a server's files gains its secret, or shows it more.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use airlock_proto::cause::Cause;
use airlock_tests::Gate;
use serde_json::json;

use super::{SCRIPT, add_arguments, call, look, try_to_trust, untrusted};

const MISSING: &str = "failed: No such file or directory";

fn put(gate: &Gate, name: &str, content: &str) -> String {
    fs::create_dir_all(gate.folder().join(name).parent().unwrap()).unwrap();
    gate.file(name, content)
}

fn link(gate: &Gate, name: &str, target: &str) -> PathBuf {
    let at = gate.folder().join(name);
    fs::create_dir_all(at.parent().unwrap()).unwrap();
    symlink(gate.folder().join(target), &at).unwrap();
    at
}

/// Installs the scripted server as a program with this first line.
fn install(gate: &Gate, name: &str, interpreter: &str) -> String {
    let program = put(gate, name, &format!("#!{interpreter}\n{SCRIPT}"));
    fs::set_permissions(&program, Permissions::from_mode(0o755)).unwrap();
    program
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_listed_path_that_became_a_link_stops_the_start() {
    for (key, listed, replaced, target) in [
        ("read", "work/data", "work/data", "private/data"),
        ("write", "work/data", "work/data", "private/data"),
        ("write", "work/sub/data", "work/sub", "private"),
    ] {
        let (mut gate, server) = untrusted("");
        let path = put(&gate, listed, "");
        let private = put(&gate, "private/data", "private");

        let state = json!(server.folder);
        let lists = match key {
            "read" => format!("write = [{state}]\nread = ['{path}']"),
            _ => format!("write = [{state}, '{path}']"),
        };
        let changed = gate
            .read_config()
            .replace(&format!("write = [{state}]"), &lists);
        gate.file(".airlock/config.toml", changed);
        server.trust(&gate, "db");
        gate.serve_as_configured(gate.command("airlock-trusted").arg("serve"));

        fs::rename(gate.folder().join(replaced), gate.folder().join("old")).unwrap();
        link(&gate, replaced, target);
        let request = call(&mut gate.requester(), "db.look", json!({}));
        assert_eq!(
            request.cause,
            Some(Cause::ServerNotStarted),
            "{key} {listed}"
        );
        try_to_trust(&gate, "db")
            .exits(1)
            .says(&format!("If you mean {private},"));

        server.expect_nothing();
    }
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_server_is_shown_nothing_among_the_owners_keys() {
    for name in [".ssh/id_ed25519", ".local/share/keyrings/login.keyring"] {
        let (mut gate, _server) = untrusted("");
        put(&gate, name, "key");
        gate.config
            .line("servers.db", &format!("read = ['~/{name}']"));
        gate.write_config();
        try_to_trust(&gate, "db")
            .exits(1)
            .says("a server must not reach");
    }
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_link_at_or_beside_an_argument_shows_no_other_file() {
    let (mut gate, server) = untrusted("");
    let private = put(&gate, "private/notes", "private");
    let key = put(&gate, ".ssh/id_ed25519", "key");
    let linked = link(&gate, "work/data", "private/notes");
    let beside_packages = put(&gate, "work/bin/data", "data");
    link(&gate, "work/lib", "private");
    let in_venv = put(&gate, "venv/bin/data", "data");
    put(&gate, "venv/pyvenv.cfg", "");
    link(&gate, "venv/bin/python", "private/notes");
    add_arguments(
        &gate,
        &[linked.to_str().unwrap(), &key, &beside_packages, &in_venv],
    );

    server.trust(&gate, "db");
    gate.serve_as_configured(gate.command("airlock-trusted").arg("serve"));
    let mut agent = gate.requester();
    for shown in [&beside_packages, &in_venv] {
        assert_eq!(look(&mut agent, "read", shown), "data");
    }
    for hidden in [&private, &key] {
        assert_eq!(look(&mut agent, "read", hidden), MISSING);
    }
    gate.daemon().wait_for_stderr("the reason", |log| {
        log.contains(&format!("If you mean {private},"))
            .then_some(())
    });
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn add_stores_real_paths_and_keeps_the_link_that_is_the_program() {
    let (gate, server) = untrusted("");
    install(&gate, "node_modules/db/server", "/usr/bin/python3");
    let program = link(&gate, "node_modules/.bin/db", "node_modules/db/server");
    let data = put(&gate, "real/data", "");
    link(&gate, "linked-data", "real/data");
    let state = link(&gate, "linked-state", "db-state");
    let (program, state) = (program.to_str().unwrap(), state.to_str().unwrap());
    let flags = [
        "server",
        "add",
        "new",
        "--yes",
        "--write",
        "linked-state",
        "--",
    ];
    gate.trusted(&[&flags[..], &[program, state, "linked-data"]].concat())
        .success();
    server.expect(&["started", "gone"]);
    let saved = gate.read_config();
    assert!(
        saved.contains(program) && saved.contains(&data) && !saved.contains("linked-"),
        "{saved}"
    );
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn no_server_may_write_where_anothers_code_is() {
    for (written, is_code) in [
        ("tool/lib/package", true),
        ("python", true),
        ("scripts", true),
        ("data", false),
    ] {
        let (gate, server) = untrusted("");
        let python = link(&gate, "python/python3", "/usr/bin/python3");
        let program = install(&gate, "tool/bin/server", python.to_str().unwrap());
        put(&gate, "tool/lib/package/code.py", "");
        let arguments = [
            put(&gate, "scripts/main.py", ""),
            put(&gate, "data/db.sqlite", ""),
        ];
        let command = json!([program, server.folder, arguments[0], arguments[1]]);
        let state = json!(server.folder);
        let both = gate.read_config().replace(
            &format!("write = [{state}]"),
            &format!("write = [{state}, '~/{written}']"),
        ) + &format!("\n[servers.other]\ncommand = {command}\nwrite = [{state}]\n");
        gate.file(".airlock/config.toml", both);
        for name in ["db", "other"] {
            if is_code {
                try_to_trust(&gate, name)
                    .exits(1)
                    .says("server db could change")
                    .says("which server other runs");
            } else {
                server.trust(&gate, name);
            }
        }
    }
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_servers_script_may_not_be_where_an_agents_actions_write() {
    for (actions, is_refused) in [("'fs.*'", true), ("'db.*'", false)] {
        let (mut gate, server) = untrusted("");
        let script = put(&gate, "work/plugin.py", "");
        gate.config.agent(
            "writer",
            &format!("actions = [{actions}]\nworkspace = '~/work'"),
        );
        gate.write_config();
        add_arguments(&gate, &[&script]);
        if is_refused {
            try_to_trust(&gate, "db")
                .exits(1)
                .says("agent writer could change");
        } else {
            server.trust(&gate, "db");
        }
    }
}
