//! Tests `server add`, `list` and `remove`.

use std::fs;

use airlock_proto::request::State;
use airlock_tests::{Gate, Terminal};
use serde_json::json;

use super::{
    ADD, SECRET, assert_harmless, config, install, offer, server, tool, usual_tools, with_notes,
};

fn add_with(flags: &[&'static str]) -> Vec<&'static str> {
    [&ADD[..2], flags, &ADD[2..]].concat()
}

fn read_only_tools(gate: &Gate) -> Vec<String> {
    let listed = server(gate, &["list", "--json"], "").success().json();
    let tools = listed["servers"][0]["tools"].as_array().unwrap().iter();
    tools
        .filter(|tool| tool["read_only"] == true)
        .map(|tool| tool["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_tools_exact_name_selects_no_tool_that_differs_only_in_letter_case() {
    let gate = Gate::start();
    let tools = ["do_it", "Do_It", "Look"].map(|name| tool(name, "Does it.", false));
    install(&gate, &tools);
    let flags = [
        "--yes",
        "--rename=Do_It=other",
        "--read-only=do_it",
        "--read-only=look",
    ];
    let added = server(&gate, &add_with(&flags), "").success().text();
    assert_eq!(added.matches("run unasked: Look, do_it\n").count(), 2);
    assert_eq!(read_only_tools(&gate), ["Look", "do_it"]);
    let other = json!({"reason": "To try it"});
    let asked = gate.requester().create("notes.other", other).unwrap();
    assert_eq!(asked.state, State::Pending);

    server(&gate, &["remove", "notes"], "").success();
    server(&gate, &add_with(&["--yes", "--tool=do_it"]), "")
        .success()
        .says("Its 1 tool(s)");
    server(&gate, &["trust", "notes"], "")
        .success()
        .says("as you trusted them");
}

#[test]
#[ignore = "needs bubblewrap"]
fn one_command_on_a_terminal_gives_a_running_daemons_agent_the_tools() {
    let gate = Gate::start();
    install(&gate, &usual_tools());
    let mut command = gate.command("airlock-trusted");
    command.arg("server").args(ADD);
    let mut terminal = Terminal::spawn(command, 120, 50);
    let screen = terminal.wait_for("Trust these 2 tool(s), and let agent default ask for them?");
    assert!(
        screen.contains("write_note(title)\n  │ Writes a note.\n  │ title: Which note"),
        "{screen}"
    );
    terminal.send("y\n");
    assert!(
        terminal
            .wait_for("Let them run unasked?")
            .contains("only read: read_note\n")
    );
    terminal.send("Yes\n");
    assert!(
        terminal
            .wait_for("taken the change up")
            .contains("lets these run unasked: read_note\n")
    );
    assert_eq!(terminal.finish(), Some(0));

    let mut agent = gate.requester();
    let read = agent.run("notes.read_note", json!({"title": "a"}));
    assert_eq!(read["content"][0]["text"], "Done");
    let write = agent.create(
        "notes.write_note",
        json!({"title": "a", "reason": "To keep it"}),
    );
    assert_eq!(write.unwrap().state, State::Pending);
    server(&gate, &["list"], "")
        .success()
        .says("notes.read_note   runs unasked  for default")
        .says("notes.write_note  asks          for default")
        .says("as you trusted them; no server was started");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_hint_lets_a_tool_run_unasked_only_if_the_owner_accepts_it() {
    let gate = Gate::start();
    let mut tools = usual_tools();
    // As a pattern, this name would cover `write_note`.
    tools.push(tool("w*", "Seems to read.", true));
    install(&gate, &tools);
    for (flags, answers, expected) in [
        (&[][..], "y\n\n", &[][..]),
        (&["--yes"], "y\ny\n", &[]),
        (&[], "y\ny\n", &["read_note"]),
        (
            &["--yes", "--read-only", "*_note"],
            "",
            &["read_note", "write_note"],
        ),
    ] {
        let added = server(&gate, &add_with(flags), answers).success();
        assert_eq!(read_only_tools(&gate), expected, "{flags:?}");
        if !expected.is_empty() {
            added.says(&format!(
                "lets these run unasked: {}\n",
                expected.join(", ")
            ));
        }
        server(&gate, &["remove", "notes"], "").success();
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_name_that_matches_no_tool_gets_a_warning() {
    let gate = Gate::start();
    install(&gate, &usual_tools());
    let flags = [
        "--yes",
        "--read-only=notes_read_note",
        "--rename=raed_note=read",
    ];

    server(&gate, &add_with(&flags), "")
        .success()
        .says(r#""notes_read_note" in `read_only`"#)
        .says(r#""raed_note" in `rename`"#);
}

#[test]
#[ignore = "needs bubblewrap"]
fn nothing_is_saved_after_a_no_or_a_mistake_and_no_secret_is_repeated() {
    let gate = Gate::start();
    install(&gate, &usual_tools());
    let before = config(&gate);
    let typed_secret = format!("TOKEN={SECRET}");
    for (arguments, expected) in [
        (ADD.to_vec(), "were not trusted"),
        (add_with(&["--yes", "--agent", "bot"]), "there is no agent"),
        (
            add_with(&["--yes", "--tool", "read_note,write_note"]),
            "as the server writes it: read_note, write_note.",
        ),
        (add_with(&["--yes", "--read", ".airlock"]), "must not reach"),
        (
            vec!["add", "notes", "--env-file", &typed_secret, "--", "cat"],
            "no such file for TOKEN",
        ),
        (
            vec!["add", "notes", "--env-file", SECRET, "--", "cat"],
            "KEY=FILE",
        ),
        (vec!["add", "../notes", "--", "cat"], "can't name a server"),
        (
            vec!["add", "github", "--", "cat"],
            "nothing was saved: names that start with github",
        ),
        (
            vec!["add", "notes", "--", "no-such-server"],
            "there is no program",
        ),
        (
            vec!["add", "notes", "--", "sh", "-c", "echo No licence >&2"],
            "│ No licence",
        ),
        (vec!["trust", "notes"], "there is no server"),
        (vec!["remove", "notes"], "there is no server"),
    ] {
        assert_harmless(&server(&gate, &arguments, "").exits(1).says(expected));
        assert_eq!(config(&gate), before);
        assert!(!gate.home().join("servers/notes.json").exists());
    }

    offer(&gate, &[tool("a b", "", false), tool("a_b", "", false)]);
    server(&gate, &add_with(&["--yes"]), "")
        .exits(1)
        .says("--rename TOOL=NAME");
    server(&gate, &add_with(&["--yes", "--rename", "a b=other"]), "").success();
    server(&gate, &ADD, "").exits(1).says("already");
}

#[test]
#[ignore = "needs bubblewrap"]
fn all_that_a_server_says_is_shown_escaped() {
    let gate = Gate::start();
    let mut odd = tool("re\u{1b}[2Kad", "One\r\u{202e}\nTrusted the tools.", true);
    odd["inputSchema"]["properties"] = json!({"a\u{1b}b": {"description": "\u{1b}[8m"}});
    let unusable =
        json!({"name": "bad\u{1b}", "inputSchema": {"type": "object", "$ref": "#/\u{1b}"}});
    install(&gate, &[odd, unusable]);
    let added = server(&gate, &add_with(&["--yes", "--read-only", "*"]), "").success();
    assert_harmless(
        &added
            .says("\n  │ Trusted the tools.")
            .says("│ Listening with")
            .says("Left out: \"bad"),
    );
    assert_harmless(&server(&gate, &["list"], "").success());
    assert_harmless(&server(&gate, &["list", "--json"], "").success());
    assert_harmless(&gate.trusted(&["doctor"]).success());
    assert_harmless(
        &gate
            .trusted(&["doctor", "--json"])
            .success()
            .says("notes │ Listening with"),
    );

    gate.file(
        "notes/bin/server",
        "#!/bin/sh\nprintf 'No \\033[2Jlicence\\n' >&2\n",
    );
    assert_harmless(&gate.trusted(&["doctor"]).exits(1).says("notes │ No "));
}

#[test]
#[ignore = "needs bubblewrap"]
fn adding_and_removing_keep_the_comments_and_layout_of_the_configuration() {
    let gate = Gate::empty();
    gate.review(&["init", "--reviewer", "owner"]).success();
    install(&gate, &usual_tools());
    let first = config(&gate);
    let on_lines = "[\n  \"github.*\", # all of it\n]";
    for before in [
        first.clone(),
        first.replace('\n', "\r\n"),
        first.replace("[\"github.*\"]", on_lines),
    ] {
        gate.file(".airlock/config.toml", &before);
        server(&gate, &ADD, "y\n").success();
        let after = config(&gate).replace(", \"notes.*\"", "");
        let table = after.strip_prefix(&before).expect("the table comes last");
        assert!(table.trim_start().starts_with("[servers.notes]"), "{table}");
        server(&gate, &["remove", "notes"], "").success();
        assert_eq!(config(&gate), before);
    }

    let by_hand = "[agents.default]\nactions = [\n  'github.*', # hub\n  'notes.read_note',\n  'github.push',\n]\n\n\
        # Mine\n[servers.notes]\ncommand = [\n  '/bin/cat',\n]\n[servers.notes.env]\nA = 'b'\n\n# Limits\n[limits]\n";
    gate.file(".airlock/config.toml", by_hand);
    server(&gate, &["remove", "notes"], "").success();
    assert_eq!(
        config(&gate),
        "[agents.default]\nactions = [\n  'github.*', # hub\n  'github.push',\n]\n\n# Mine\n\n# Limits\n[limits]\n"
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn removing_takes_the_tools_from_a_running_daemon_but_not_from_under_a_rule() {
    let gate = with_notes();
    let added = config(&gate);
    gate.file(
        ".airlock/config.toml",
        format!("{added}[[rules]]\naction = 'notes.write_note'\neffect = 'deny'\n"),
    );
    server(&gate, &["remove", "notes"], "")
        .exits(1)
        .says("Remove the rules");
    assert_eq!(read_only_tools(&gate), ["read_note"]);

    gate.file(".airlock/config.toml", added);
    server(&gate, &["remove", "Notes"], "")
        .success()
        .says("taken the change up");
    assert!(
        gate.requester()
            .create("notes.read_note", json!({}))
            .is_err()
    );
    assert_eq!(
        fs::read_dir(gate.home().join("servers")).unwrap().count(),
        0
    );
    server(&gate, &["list"], "")
        .success()
        .says("There is no server");
}

#[test]
#[ignore = "needs bubblewrap"]
fn every_agent_that_would_hold_a_tool_is_named_before_the_question() {
    let mut gate = Gate::empty();
    gate.config.agent("default", "actions = ['github.*']");
    gate.config.agent("every", "actions = ['*']");
    gate.config.agent("maker", "actions = ['*.create_*']");
    gate.config.agent("other", "actions = ['github.*']");
    gate.init();
    install(
        &gate,
        &[tool("create_note", "", false), tool("erase", "", false)],
    );
    let holders =
        "its tools:\n  default: all of them\n  every: all of them\n  maker: create_note\n";
    server(&gate, &ADD, "n\n")
        .exits(1)
        .says(holders)
        .says("let agents default, every, maker ask");
    server(&gate, &add_with(&["--yes"]), "").success();

    offer(
        &gate,
        &[tool("create_all", "", false), tool("erase", "", false)],
    );
    server(&gate, &["trust", "notes"], "n\n")
        .exits(1)
        .says(&holders.replace("create_note", "create_all"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn servers_that_are_too_large_together_for_one_agent_are_refused() {
    let mut gate = Gate::start();
    let large = |number| {
        let mut tool = tool(&format!("tool{number}"), "", false);
        tool["inputSchema"]["properties"]["page"] = json!({"enum": Vec::from_iter(0..500)});
        tool
    };
    install(&gate, &Vec::from_iter((0..70).map(large)));
    server(&gate, &add_with(&["--yes"]), "").success();
    let add_more = |flags: &[&'static str]| {
        server(
            &gate,
            &[&["add", "more", "--yes"], flags, &ADD[2..]].concat(),
            "",
        )
    };
    let advice = "Narrow `tools` (`--tool` in `server add`) for some of these servers: more, notes";

    let before = config(&gate);
    let pin = gate.home().join("servers/more.json");
    add_more(&[]).exits(1).says(advice);
    assert_eq!((config(&gate), pin.exists()), (before, false));

    add_more(&["--tool", "tool1"]).success();
    let tools = gate.mcp(airlock_tests::Generation::Handshake).tools();
    assert!(tools.iter().any(|tool| tool["name"] == "more_tool1"));

    let narrow = fs::read(&pin).unwrap();
    let widened = config(&gate).replace("\"tool1\"", "\"*\"");
    fs::write(gate.home().join("config.toml"), widened).unwrap();
    server(&gate, &["trust", "more", "--yes"], "")
        .exits(1)
        .says(advice);
    assert_eq!(fs::read(&pin).unwrap(), narrow);

    gate.stop();
    let entries = gate.ledger().len();
    fs::copy(gate.home().join("servers/notes.json"), &pin).unwrap();
    gate.trusted(&["check"]).exits(1).says(advice);
    // A start that is refused must not have put the configuration in force.
    gate.trusted(&["serve"]).exits(1).says(advice);
    assert_eq!(gate.ledger().len(), entries);
}
