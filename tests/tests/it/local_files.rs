//! Tests the `fs.*` actions in a real workspace.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use airlock_proto::message::ErrorCode::{InvalidArguments, NotPermitted};
use airlock_proto::request::State;
use airlock_tests::{Config, Gate, Generation, binary, run};
use serde_json::{Value, json};

use crate::checks::{chmod, refused};

pub fn with_files(configure: impl FnOnce(&mut Config)) -> Gate {
    Gate::with_workspace("actions = ['fs.*']", configure)
}

pub fn put(gate: &Gate, path: &str, content: impl AsRef<[u8]>) {
    let path = gate.workspace().join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

fn content(gate: &Gate, path: &str) -> String {
    fs::read_to_string(gate.workspace().join(path)).unwrap()
}

#[test]
fn an_agent_holds_no_local_action_until_it_is_granted() {
    refused(
        Gate::start()
            .requester()
            .create("fs.read_file", json!({"path": "a"})),
        NotPermitted,
        "fs.read_file",
    );
}

#[test]
fn a_write_keeps_the_mode_and_has_exactly_those_bytes_through_mcp() {
    let gate = with_files(|_| {});
    put(&gate, "run.sh", "old");
    let script = gate.workspace().join("run.sh");
    chmod(&script, 0o755);
    let mut mcp = gate.mcp(Generation::Stateless);

    for text in ["\u{feff}one\r\ntwo\r\n", ""] {
        let written = mcp
            .call("fs_write_file", json!({"path": "run.sh", "content": text}))
            .unwrap();
        let read = mcp.call("fs_read_file", json!({"path": script})).unwrap();

        assert_eq!(
            (&written["state"], &read["result"]["content"]),
            (&json!("executed"), &json!(text))
        );
        assert_eq!(written["result"]["digest"], read["result"]["digest"]);
        assert_eq!(
            (
                content(&gate, "run.sh"),
                script.metadata().unwrap().mode() & 0o777
            ),
            (text.to_owned(), 0o755)
        );
    }
    assert_eq!(fs::read_dir(gate.workspace()).unwrap().count(), 1);
    assert_eq!(
        mcp.call("get_status", json!({})).unwrap()["workspace"],
        json!(gate.workspace())
    );
}

#[test]
fn a_write_with_a_stale_digest_changes_nothing() {
    let gate = with_files(|_| {});
    let mut agent = gate.requester();
    let digest = agent.run(
        "fs.write_file",
        json!({"path": "new/folder/a", "content": "1"}),
    )["digest"]
        .clone();
    let mut write = |text| {
        agent.run(
            "fs.write_file",
            json!({"path": "new/folder/a", "content": text, "expected_digest": digest}),
        )
    };

    assert_eq!(write("2")["size"], 1);
    assert_eq!(write("3")["code"], "target_changed");
    assert_eq!(content(&gate, "new/folder/a"), "2");
    fs::remove_file(gate.workspace().join("new/folder/a")).unwrap();
    assert_eq!(write("4")["code"], "target_changed");
}

#[test]
fn content_is_bounded_and_a_read_never_cuts_a_character() {
    let gate = with_files(|_| {});
    let mut agent = gate.requester();
    let sized = |bytes| json!({"path": "big", "content": "x".repeat(bytes)});
    assert_eq!(agent.run("fs.write_file", sized(1 << 20))["size"], 1 << 20);
    refused(
        agent.create("fs.write_file", sized((1 << 20) + 1)),
        InvalidArguments,
        "1 MiB",
    );
    agent.run(
        "fs.write_file",
        json!({"path": "raw", "content": "/wAB\r\n", "encoding": "Base64"}),
    );
    put(&gate, "text", "aéb");

    let raw = agent.run("fs.read_file", json!({"path": "raw"}));
    let start = agent.run("fs.read_file", json!({"path": "text", "length": "2"}));
    let rest = agent.run(
        "fs.read_file",
        json!({"path": "text", "offset": start["next_offset"]}),
    );

    put(&gate, "nul", "a\0");
    assert_eq!(
        agent.run("fs.read_file", json!({"path": "nul"}))["encoding"],
        "base64"
    );
    assert_eq!(
        json!([raw["content"], raw["encoding"], raw["size"]]),
        json!(["/wAB", "base64", 3])
    );
    assert_eq!(
        json!([
            start["content"],
            start["truncated"],
            rest["content"],
            rest["truncated"]
        ]),
        json!(["a", true, "éb", false])
    );
}

#[test]
fn no_path_or_link_leads_out() {
    let gate = with_files(|config| _ = config.rule("allow", "fs.delete", ""));
    let outside = gate.file("outside", "mine");
    symlink("..", gate.workspace().join("up")).unwrap();
    symlink(&outside, gate.workspace().join("link")).unwrap();
    put(&gate, "inside", "");
    let mut agent = gate.requester();

    for path in [
        "../outside",
        "a/../../outside",
        &outside,
        &format!("{}-other/a", gate.workspace().display()),
    ] {
        refused(
            agent.create("fs.read_file", json!({"path": path})),
            InvalidArguments,
            "outside the workspace",
        );
    }
    for (action, arguments) in [
        ("fs.read_file", json!({"path": "up/outside"})),
        ("fs.read_file", json!({"path": "link"})),
        (
            "fs.write_file",
            json!({"path": "link", "content": "theirs"}),
        ),
        (
            "fs.write_file",
            json!({"path": "up/new/file", "content": "theirs"}),
        ),
        ("fs.move", json!({"from": "inside", "to": "up/moved"})),
        ("fs.move", json!({"from": "up/outside", "to": "taken"})),
        ("fs.delete", json!({"path": "up/outside"})),
    ] {
        assert_eq!(
            agent.run(action, arguments.clone())["code"],
            "outside_workspace",
            "{action} {arguments}"
        );
    }
    assert_eq!(
        agent.run("fs.delete", json!({"path": "up/", "recursive": true}))["removed"],
        1
    );
    assert_eq!(fs::read_to_string(outside).unwrap(), "mine");
    refused(
        agent.create("fs.delete", json!({"path": "./", "recursive": true})),
        InvalidArguments,
        "itself",
    );
}

#[test]
fn a_workspace_behind_a_link_takes_both_spellings_and_a_rule_sees_one() {
    let mut gate = with_files(|_| {});
    let link = gate.folder().join("project");
    symlink(gate.workspace(), &link).unwrap();
    gate.config
        .agent("default", "actions = ['fs.*']\nworkspace = '~/project'")
        .rule("deny", "fs.*", "path = '.env'");
    gate.reload();
    put(&gate, "a", "here");
    let mut agent = gate.requester();

    for root in [link, gate.workspace(), "src/..".into()] {
        assert_eq!(
            agent.run("fs.read_file", json!({"path": root.join("a")}))["content"],
            "here"
        );
        assert_eq!(
            agent
                .create("fs.read_file", json!({"path": root.join(".env")}))
                .unwrap()
                .state,
            State::Denied
        );
    }
}

#[test]
fn a_pipe_never_hangs_the_daemon() {
    let gate = with_files(|_| {});
    run(gate.program("mkfifo").arg(gate.workspace().join("pipe"))).success();
    let mut agent = gate.requester();

    assert_eq!(
        agent.run("fs.read_file", json!({"path": "pipe"}))["code"],
        "not_a_file"
    );
    assert_eq!(
        agent.run("fs.write_file", json!({"path": "pipe", "content": "x"}))["code"],
        "not_a_file"
    );
    assert_eq!(
        agent.run("fs.read_file", json!({"path": "pipe/x"}))["code"],
        "not_found"
    );
    assert_eq!(
        agent.run("fs.delete", json!({"path": "pipe/x"}))["code"],
        "not_found"
    );
}

#[test]
fn a_move_never_replaces() {
    let gate = with_files(|_| {});
    put(&gate, "a", "1");
    put(&gate, "b", "2");
    let mut agent = gate.requester();

    assert_eq!(
        agent.run("fs.move", json!({"from": "a", "to": "b"}))["code"],
        "already_exists"
    );
    assert_eq!(
        agent.run("fs.move", json!({"from": "none", "to": "x/y"}))["code"],
        "not_found"
    );
    assert_eq!(
        agent.run("fs.move", json!({"from": "a", "to": "c/d"})),
        json!({})
    );
    assert_eq!([content(&gate, "b"), content(&gate, "c/d")], ["2", "1"]);
    assert!(!gate.workspace().join("x").exists());
    let into = agent.run("fs.move", json!({"from": "b", "to": "c"}));
    assert!(
        into["code"] == "already_exists" && into["message"].to_string().contains("move into it"),
        "{into}"
    );
}

#[test]
fn a_failed_write_or_move_leaves_no_folder_behind() {
    let gate = with_files(|_| {});
    put(&gate, "kept/a", "1");
    fs::create_dir(gate.workspace().join("empty")).unwrap();
    let path = format!("empty/new/deeper/{}", "n".repeat(256));
    let mut agent = gate.requester();

    assert_eq!(
        agent.run("fs.write_file", json!({"path": path, "content": ""}))["code"],
        "io_error"
    );
    assert_eq!(
        agent.run("fs.move", json!({"from": "kept/a", "to": path}))["code"],
        "io_error"
    );

    assert_eq!(
        fs::read_dir(gate.workspace().join("empty"))
            .unwrap()
            .count(),
        0
    );
}

#[test]
#[ignore = "needs user namespaces"]
fn what_is_read_only_is_neither_replaced_nor_deleted_in_part() {
    let mut gate = with_files(|_| {});
    gate.stop();
    // Without capabilities, file modes apply to root too.
    let unprivileged = ["-Ur", "setpriv", "--bounding-set=-all"];
    gate.serve_with(
        gate.program("unshare")
            .args(unprivileged)
            .arg(binary("airlock-trusted"))
            .arg("serve"),
    );
    let workspace = gate.workspace();
    put(&gate, "cache/a", "1");
    put(&gate, "cache/locked/inner/b", "2");
    chmod(workspace.join("cache/a"), 0o444);
    chmod(workspace.join("cache/locked"), 0o555);
    let mut agent = gate.requester();

    for (action, arguments, cause) in [
        (
            "fs.write_file",
            json!({"path": "cache/a", "content": "new"}),
            "The file is read-only",
        ),
        (
            "fs.delete",
            json!({"path": "cache", "recursive": true}),
            "\"locked\" is read-only",
        ),
        (
            "fs.delete",
            json!({"path": "cache/locked/inner", "recursive": true}),
            "that holds it is read-only",
        ),
    ] {
        let result = agent.run(action, arguments);
        let names_cause = result["message"]
            .as_str()
            .is_some_and(|message| message.contains(cause));
        assert!(
            result["code"] == "permission_denied" && names_cause,
            "{result}"
        );
    }
    assert_eq!(
        [
            content(&gate, "cache/a"),
            content(&gate, "cache/locked/inner/b")
        ],
        ["1", "2"]
    );
    chmod(workspace.join("cache/locked"), 0o755);
}

#[test]
#[ignore = "needs user namespaces"]
fn across_mounts_the_source_goes_last() {
    let mut gate = with_files(|_| {});
    gate.stop();
    fs::create_dir(gate.workspace().join("small")).unwrap();
    let script = r#"mount -t tmpfs -o size=64k tmpfs workspace/small && exec "$0" serve"#;
    gate.serve_with(
        gate.program("unshare")
            .args(["-Urm", "sh", "-c", script])
            .arg(binary("airlock-trusted")),
    );
    put(&gate, "tree/inner/a", "1");
    symlink("inner/a", gate.workspace().join("tree/link")).unwrap();
    put(&gate, "big", vec![1; 100_000]);
    chmod(gate.workspace().join("tree/inner/a"), 0o4640);
    let mut agent = gate.requester();

    assert_eq!(
        agent.run("fs.move", json!({"from": "big", "to": "small/big"}))["code"],
        "no_space"
    );
    assert_eq!(
        agent.run("fs.move", json!({"from": "tree", "to": "small/tree"})),
        json!({})
    );
    assert_eq!(
        agent.run("fs.move", json!({"from": "big", "to": "small/tree"}))["code"],
        "already_exists"
    );

    assert_eq!(
        agent.run("fs.read_file", json!({"path": "small/tree/link"}))["content"],
        "1"
    );
    assert_eq!(
        agent.run("fs.read_file", json!({"path": "small/big"}))["code"],
        "not_found"
    );
    assert_eq!(
        (
            content(&gate, "big").len(),
            gate.workspace().join("tree").exists()
        ),
        (100_000, false)
    );
    assert_eq!(
        agent.run("fs.move", json!({"from": "small/tree", "to": "back"})),
        json!({})
    );
    assert_eq!(
        gate.workspace()
            .join("back/inner/a")
            .metadata()
            .unwrap()
            .mode()
            & 0o7777,
        0o640
    );
}

#[test]
fn the_review_of_a_delete_shows_what_would_go() {
    let gate = with_files(|_| {});
    put(&gate, "build/a.o", "12345");
    put(&gate, "build/deep/b.o", "678");
    let mut agent = gate.requester();
    assert_eq!(
        agent.run("fs.delete", json!({"path": "build"}))["code"],
        "not_empty"
    );
    let id = agent
        .create("fs.delete", json!({"path": "build", "recursive": true}))
        .unwrap()
        .id;

    let shown = gate.review(&["show", &id.to_string()]).success();
    shown
        .says("a folder: 4 entries, 8 bytes")
        .says("\"a.o\"")
        .says("\"deep/\"")
        .says("recursive");
    gate.approve(id).success();

    assert_eq!(Value::from(agent.get(id).result), json!({"removed": 4}));
    assert!(!gate.workspace().join("build").exists());
}

#[test]
fn a_change_between_review_and_approval_touches_nothing() {
    let repoint = |gate: &Gate| {
        fs::remove_file(gate.workspace().join("current")).unwrap();
        symlink("two", gate.workspace().join("current")).unwrap();
    };
    let delete = (
        "fs.delete",
        json!({"path": "current/out", "recursive": true}),
    );
    let write = (
        "fs.write_file",
        json!({"path": "current/out/a", "content": "new"}),
    );
    for (change, (action, arguments)) in [
        (repoint as fn(&Gate), delete.clone()),
        (|gate| put(gate, "one/out/added", ""), delete.clone()),
        (|gate| put(gate, "one/out/a", "old, edited"), delete),
        (repoint, write.clone()),
        (|gate| put(gate, "one/out/a", "old, edited"), write),
    ] {
        let gate = with_files(|config| _ = config.rule("review", "fs.write_file", ""));
        put(&gate, "one/out/a", "old");
        put(&gate, "two/out/a", "old");
        symlink("one", gate.workspace().join("current")).unwrap();
        let mut agent = gate.requester();
        let id = agent.create(action, arguments).unwrap().id;

        change(&gate);
        gate.approve(id).exits(1).says("nothing was touched");

        let request = agent.get(id);
        assert_eq!(
            (request.state, &request.result.unwrap()["code"]),
            (State::Closed, &json!("target_changed"))
        );
        assert!(
            content(&gate, "one/out/a").starts_with("old") && content(&gate, "two/out/a") == "old"
        );
    }
}

#[test]
fn a_folder_that_leads_to_a_secret_or_holds_a_trusted_program_is_refused() {
    let mut gate = with_files(|_| {});
    symlink(gate.home().join("private"), gate.folder().join("innocent")).unwrap();
    for (lines, cause) in [
        ("workspace = '~/'", "overlaps"),
        ("workspace = '~/.airlock/agents'", "overlaps"),
        ("workspace = '~/innocent'", "overlaps"),
        ("workspace = '~/gh-config'", "overlaps"),
        (
            "workspace = '~/workspace'\nsandbox_read = ['~/gh-config']",
            "overlaps",
        ),
        ("workspace = '~/bin'", "could replace"),
        ("workspace = '~/missing'", "can't be opened"),
        ("", "needs a folder"),
    ] {
        gate.config
            .agent("default", &format!("actions = ['fs.*']\n{lines}"));
        gate.write_config();
        gate.trusted(&["check"]).exits(1).says(cause).says("line ");
    }
}

#[test]
fn a_new_path_that_ends_with_a_slash_is_refused() {
    let gate = with_files(|_| {});
    put(&gate, "a", "");
    for (action, arguments) in [
        ("fs.write_file", json!({"path": "new/", "content": ""})),
        ("fs.move", json!({"from": "a", "to": "new/"})),
    ] {
        assert!(
            gate.requester()
                .create(action, arguments)
                .unwrap_err()
                .message
                .contains("slash")
        );
    }
    assert!(!gate.workspace().join("new").exists());
}

#[test]
fn a_review_says_what_a_path_is_where_it_leads_and_how_much_is_not_listed() {
    let gate = with_files(|_| {});
    (0..12).for_each(|n| put(&gate, &format!("real/{n}"), ""));
    symlink("real", gate.workspace().join("link")).unwrap();
    run(gate.program("mkfifo").arg("workspace/pipe")).success();
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();

    for (path, text) in [
        ("real/0", "a file: 1 entry, 0 bytes"),
        (
            "link/0",
            r#"a file, through a link, at "real/0": 1 entry, 0 bytes"#,
        ),
        ("link", "a link: 1 entry, 0 bytes. What it points to stays"),
        ("pipe", "a pipe, socket or device: 1 entry, 0 bytes"),
        ("real", "and 2 more"),
    ] {
        let id = agent
            .create("fs.delete", json!({"path": path, "recursive": true}))
            .unwrap()
            .id;
        let conditions = reviewer.open(id).conditions;
        assert!(
            conditions.iter().any(|condition| condition.text == text),
            "{conditions:?}"
        );
    }
}

#[test]
fn a_delete_goes_128_folders_deep_and_no_further() {
    let gate = with_files(|_| {});
    put(&gate, &format!("{}file", "a/".repeat(129)), "");
    let mut agent = gate.requester();

    assert_eq!(
        agent.run("fs.delete", json!({"path": "a", "recursive": true}))["code"],
        "too_large"
    );
    assert_eq!(
        agent
            .create("fs.delete", json!({"path": "a/a", "recursive": true}))
            .unwrap()
            .state,
        State::Pending
    );
}
