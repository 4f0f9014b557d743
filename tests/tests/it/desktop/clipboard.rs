//! Tests `clipboard.read` and `clipboard.write`.

use airlock_proto::digest::Digest;
use airlock_proto::limits::{MIB, TEXT_CHARS};
use airlock_proto::message::ErrorCode;
use airlock_tests::{Gate, Process, XServer, run};
use serde_json::{Value, json};

use super::{headless, on_display, script, server};
use crate::checks::{files_holding, refused};

fn users_paste(server: &XServer) -> String {
    run(server
        .program("xclip")
        .args(["-selection", "clipboard", "-out"]))
    .success()
    .stdout
}

/// Returns what the agent reads after another program has copied this.
fn read_after_copy(content: &[u8]) -> Value {
    let server = server();
    let gate = on_display(&server, |_| {});
    let _owner = users_copy(&server, &gate, content);
    gate.requester().run("clipboard.read", json!({}))
}

fn users_copy(server: &XServer, gate: &Gate, content: &[u8]) -> Process {
    let file = gate.file("copied", content);
    let owner =
        Process::spawn(
            server
                .program("xclip")
                .args(["-selection", "clipboard", "-quiet", &file]),
        );
    let until_owned = "until xclip -selection clipboard -target TARGETS -out; do :; done";
    run(server.program("sh").args(["-c", until_owned])).success();
    owner
}

#[test]
#[ignore = "needs Xvfb and the X11 programs"]
fn what_is_written_is_exactly_what_is_pasted_even_after_the_daemon_stops() {
    let server = server();
    let mut gate = on_display(&server, |_| {});
    let mut agent = gate.requester();
    assert_eq!(agent.run("clipboard.read", json!({})), json!({"text": ""}));
    let longest = "😀".repeat(TEXT_CHARS);
    for text in [
        "\u{feff}naïve 日本\r\n\ttwo\n",
        " ",
        "",
        &longest,
        "-help $(id)",
    ] {
        assert_eq!(
            agent.run("clipboard.write", json!({"text": text})),
            json!({})
        );
        assert_eq!(users_paste(&server), text);
        assert_eq!(
            agent.run("clipboard.read", json!({})),
            json!({"text": text})
        );
    }
    refused(
        agent.create("clipboard.write", json!({"text": longest + "x"})),
        ErrorCode::InvalidArguments,
        "65536",
    );
    gate.stop();
    assert_eq!(users_paste(&server), "-help $(id)");
}

#[test]
#[ignore = "needs Xvfb and the X11 programs"]
fn a_read_gives_text_of_up_to_one_mib() {
    assert_eq!(
        read_after_copy(&vec![b'x'; MIB])["text"]
            .as_str()
            .unwrap()
            .len(),
        MIB
    );
    assert_eq!(read_after_copy(&vec![b'x'; MIB + 1])["code"], "too_large");
    assert_eq!(read_after_copy(b"\x89PNG\xff")["code"], "not_text");
}

#[test]
#[ignore = "needs Xvfb and the X11 programs"]
fn a_secret_on_the_clipboard_is_in_no_file_of_the_home() {
    const SECRET: &str = "hunter2-is-the-password";
    let server = server();
    let gate = on_display(&server, |config| {
        _ = config.rule("review", "clipboard.write", "")
    });
    let mut agent = gate.requester();
    let write = agent
        .create("clipboard.write", json!({"text": SECRET}))
        .unwrap()
        .id;
    gate.review(&["show", &write.to_string()])
        .success()
        .says(SECRET)
        .says("/usr/bin/xclip");
    gate.approve(write).success();
    assert_eq!(agent.run("clipboard.read", json!({}))["text"], SECRET);

    let kept = json!(gate.ledger()).to_string() + &gate.log() + &gate.show(write).to_string();
    for telling in [
        SECRET.to_owned(),
        Digest::of_bytes(SECRET.as_bytes()).to_string(),
    ] {
        assert!(files_holding(&gate.home(), &telling).is_empty() && !kept.contains(&telling));
    }
    assert_eq!(
        gate.entries(write)[0].details["arguments"],
        json!({"text": {"bytes": SECRET.len()}})
    );
}

#[test]
fn a_write_is_done_only_once_the_clipboard_holds_the_text() {
    let mut gate = headless(|config| _ = config.line("desktop.env", "DISPLAY = 'absent'"));
    // Like xclip on a busy desktop, this script does not own the clipboard yet when the daemon
    // first checks.
    let late = r#"case $3 in -in) cat >~/given ;; *) mkdir ~/looked || { cp ~/given ~/held && cat ~/held; } ;; esac"#;
    let xclip = script(&gate, "xclip", late);
    gate.config
        .line("desktop.programs", &format!("xclip = '{xclip}'"));
    gate.reload();

    assert_eq!(
        gate.requester()
            .run("clipboard.write", json!({"text": "new"}))
            .get("code"),
        None
    );

    assert_eq!(
        std::fs::read_to_string(gate.folder().join("held")).unwrap(),
        "new"
    );
}
