//! Tests `airlock connect` without a harness; `hermes.rs` tests it with a real one.

use airlock_tests::{Gate, binary};
use serde_json::{Value, json};

#[test]
fn print_changes_nothing_and_ends_with_the_confine_command() {
    let gate = Gate::empty();
    for harness in ["hermes", "claude", "codex", "gemini"] {
        let printed = gate
            .airlock(&["connect", harness, "--print"])
            .success()
            .says(&format!("{harness} mcp add"));
        assert!(
            printed
                .stdout
                .ends_with(&format!("\nairlock-trusted confine -- {harness}\n")),
            "{}",
            printed.stdout
        );
        assert!(!gate.folder().join(format!(".{harness}")).exists());
    }
}

#[test]
fn the_snippet_names_the_program_and_an_unusual_socket() {
    let gate = Gate::empty();
    let printed = gate
        .airlock(&["connect", "Cursor", "--home", "it's \"here\""])
        .success()
        .stdout;
    let snippet: Value = printed.split("\n\n").nth(1).unwrap().parse().unwrap();
    let socket = gate
        .folder()
        .join("it's \"here\"/agents/default/requester.sock");
    assert_eq!(
        snippet["mcpServers"]["airlock"],
        json!({"command": binary("airlock-mcp"), "args": ["--socket", socket]})
    );
}

#[test]
fn a_harness_that_is_missing_is_named_and_gets_no_skill() {
    let gate = Gate::empty();
    let mut connect = gate.command("airlock");
    airlock_tests::run(
        connect
            .args(["connect", "codex"])
            .env("PATH", gate.folder()),
    )
    .exits(1)
    .says("codex can't be run");
    assert!(!gate.folder().join(".codex").exists());
}
