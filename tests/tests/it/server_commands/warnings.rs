//! Tests what the owner is told about a set-up that works, but most likely not as meant.

use std::fs;

use airlock_tests::{Gate, Terminal};
use serde_json::json;

use super::{ADD, SECRET, assert_harmless, config, install, put, server, usual_tools, with_notes};
use crate::doctors::assert_has_line;

#[test]
#[ignore = "needs bubblewrap"]
fn an_own_action_under_a_servers_name_is_warned_of_and_named_when_it_loses_its_grant() {
    let gate = with_notes();
    for name in ["count", "sort"] {
        let action = format!(
            "name = 'notes.{name}'\ndescription = 'Mine.'\n[run]\nexecutable = '/usr/bin/true'\nargv = []\n"
        );
        put(&gate, &format!(".airlock/actions/{name}.toml"), &action);
    }
    let granted = config(&gate).replace("\"notes.*\"", "\"notes.*\", \"notes.sort\"");
    gate.file(".airlock/config.toml", granted);
    for output in [
        gate.trusted(&["check"]),
        gate.trusted(&["doctor"]),
        gate.review(&["reload"]),
    ] {
        output
            .success()
            .says("Your action notes.count starts with the name of the server notes")
            .says("Give it another `name` in");
    }

    let removed = server(&gate, &["remove", "notes"], "")
        .success()
        .says("Agent default also loses your action notes.count");
    assert!(!removed.text().contains("notes.sort"));
    assert!(config(&gate).contains("notes.sort"));
    server(&gate, &ADD, "").exits(1).says("rename the action");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_that_downloads_is_warned_of_before_it_gets_the_secret() {
    let gate = Gate::start();
    install(&gate, &usual_tools());
    let folder = gate.folder().join("notes/bin");
    fs::copy(folder.join("server"), folder.join("uvx")).unwrap();
    let arguments = ADD.map(|word| word.replace("bin/server", "bin/uvx"));
    let arguments = arguments.each_ref().map(String::as_str);
    let warning = "`uvx` downloads the server afresh";

    let mut command = gate.command("airlock-trusted");
    command.arg("server").args(arguments);
    let mut terminal = Terminal::spawn(command, 120, 50);
    assert!(terminal.wait_for("Start it anyway?").contains(warning));
    terminal.send("\n");
    assert!(!terminal.wait_for("was not started").contains("Listening"));
    assert_eq!(terminal.finish(), Some(1));

    server(&gate, &arguments, "y\n").success().says(warning);
    assert_has_line(&gate.trusted(&["doctor"]), "warning", &[warning]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_secret_file_that_holds_more_than_the_value_is_warned_of() {
    let gate = Gate::start();
    install(&gate, &usual_tools());
    for (content, warning) in [
        (format!("{SECRET}\r\n"), None),
        (format!("TOKEN={SECRET}\n"), Some("the variable's name")),
        (
            format!("export TOKEN={SECRET}"),
            Some("the variable's name"),
        ),
        (format!("'{SECRET}'"), Some("a quote at each end")),
        (format!("{SECRET} \n"), Some("blank space")),
    ] {
        gate.file("token", content);
        let declined = server(&gate, &ADD, "n\n").exits(1);
        assert_harmless(&declined);
        match warning {
            Some(warning) => drop(declined.says(warning)),
            None => assert!(!declined.text().contains("Warning")),
        }
    }
    server(&gate, &ADD, "y\n").success();
    assert_has_line(&gate.trusted(&["doctor"]), "warning", &["blank space"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_pattern_written_by_hand_that_matches_no_tool_is_warned_of() {
    let gate = with_notes();
    let mistaken = config(&gate).replace("\"read_note\"", "\"notes.read_note\"");
    gate.file(".airlock/config.toml", mistaken);
    let warning = r#"matches "notes.read_note" in `read_only`"#;
    assert_has_line(&gate.trusted(&["doctor"]), "warning", &[warning]);
    server(&gate, &["trust", "notes"], "")
        .success()
        .says(warning);
}

#[test]
#[ignore = "needs bubblewrap"]
fn check_warns_of_a_server_whose_pin_is_gone() {
    let gate = with_notes();
    let warning = "The tools of server notes are not trusted yet";
    assert!(!gate.trusted(&["check"]).success().text().contains(warning));
    fs::remove_file(gate.home().join("servers/notes.json")).unwrap();
    gate.trusted(&["check"]).success().says(warning);
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_the_results_have_in_common_is_shown_once_and_a_log_without_its_padding() {
    let gate = Gate::start();
    let mut tools = usual_tools();
    for tool in &mut tools {
        tool["outputSchema"] = json!({"properties": {"text": {"description": "Plain text"}}});
    }
    tools[1]["outputSchema"]["properties"]["id"] = json!({"description": "The new note"});
    install(&gate, &tools);
    let added = server(&gate, &ADD, "y\n");
    fs::remove_file(gate.home().join("servers/notes.json")).unwrap();
    for output in [added, server(&gate, &["trust", "notes"], "y\n")] {
        let output = output
            .success()
            .says("In the results of read_note, write_note:\n  │ text: Plain text\n")
            .says("In the results of write_note:\n  │ id: The new note\n");
        assert_eq!(output.text().matches("Plain text").count(), 1);
    }

    let padded = ["add", "log", "--", "sh", "-c", "echo 'Ready   ' >&2"];
    server(&gate, &padded, "").exits(1).says("│ Ready\n");
}
