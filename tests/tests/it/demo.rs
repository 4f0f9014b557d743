//! Tests `airlock-trusted demo` on a pty.

use std::fs;

use airlock_tests::{Gate, Signal, Terminal, binary, run};

use crate::console::ARMED;

/// Runs the demo until its console shows the request. The demo's own scratch folder is made under
/// `tmp` in the gate's folder.
fn demo(gate: &Gate) -> Terminal {
    fs::create_dir(gate.folder().join("tmp")).unwrap();
    let mut command = gate.command("airlock-trusted");
    command
        .arg("demo")
        .env("TMPDIR", gate.folder().join("tmp"))
        .env("AIRLOCK_SOCKET", gate.socket("default"));
    let demo = Terminal::spawn(command, 80, 24);
    demo.wait_for("Press Enter to begin");
    demo.send("\r");
    assert!(
        demo.wait_for(ARMED).contains("app-1.0.tar"),
        "{}",
        demo.text()
    );
    assert!(!demo.text().contains("daemon's user"), "{}", demo.text());
    demo
}

#[track_caller]
fn ends_with(mut demo: Terminal, gate: &Gate, texts: &[&str]) {
    assert_eq!(demo.finish(), Some(0), "{}", demo.text());
    for text in texts
        .iter()
        .chain(&["ledger.jsonl passes", "ledger.jsonl fails"])
    {
        assert!(
            demo.text().contains(text),
            "{text:?} is not in:\n{}",
            demo.text()
        );
    }
    assert_eq!(fs::read_dir(gate.folder().join("tmp")).unwrap().count(), 0);
}

#[test]
fn approving_deletes_the_folder_and_the_audit_passes() {
    let gate = Gate::empty();
    let demo = demo(&gate);
    demo.send("a");
    ends_with(
        demo,
        &gate,
        &[
            "old-builds is gone",
            "approved_for_execution  console    you",
            r#"{"removed":4}"#,
        ],
    );
    assert!(!gate.home().exists());
}

#[test]
fn denying_keeps_the_folder_and_the_agent_gets_the_note() {
    let gate = Gate::empty();
    let demo = demo(&gate);
    demo.send("d");
    demo.wait_for("Deny with a note");
    demo.send("keep them");
    demo.wait_for("keep them");
    demo.send("\r");
    ends_with(
        demo,
        &gate,
        &["old-builds is still there", "note    keep them"],
    );
}

#[test]
fn an_interrupted_demo_cleans_up_and_the_users_own_daemon_never_hears_of_it() {
    let gate = Gate::start();
    let before = gate.ledger();
    let demo = demo(&gate);
    demo.signal(Signal::TERM);
    ends_with(demo, &gate, &["old-builds is still there", "cancelled"]);
    assert_eq!(gate.ledger(), before);
}

#[test]
fn it_says_what_it_lacks() {
    let gate = Gate::empty();
    run(gate.command("airlock-trusted").arg("demo"))
        .exits(1)
        .says("needs a terminal");

    let alone = gate.folder().join("airlock-trusted");
    run(gate
        .program("cp")
        .arg(binary("airlock-trusted"))
        .arg(&alone))
    .success();
    let mut command = gate.program(alone);
    command.arg("demo");
    let mut demo = Terminal::spawn(command, 200, 24);
    assert_eq!(demo.finish(), Some(1));
    assert!(demo.text().contains("airlock-mcp"), "{}", demo.text());
}
