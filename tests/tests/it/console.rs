//! Tests the console on a pty.

use airlock_proto::ledger::Source;
use airlock_proto::request::State;
use airlock_tests::github::Fault;
use airlock_tests::{ADD, Gate, Signal, Terminal, binary, collaborator};
use serde_json::json;

use crate::github::{ask, with_real_gh};

/// The footer shows this text, without brackets, once the approval key is accepted.
pub const ARMED: &str = "a Approve and execute";
const EMPTY: &str = "Nothing is waiting for you";

/// Opens a console that is tall enough to show every plan here without scrolling.
pub fn tall_console(gate: &Gate) -> Terminal {
    Terminal::spawn(gate.review_command(&["console"]), 100, 60)
}

#[test]
fn an_arrival_rings_and_one_key_runs_it_once() {
    let gate = Gate::start();
    let console = tall_console(&gate);
    let mut agent = gate.requester();
    console.wait_for(EMPTY);
    let id = agent.ask_to_add("bob");
    let screen = console.wait_for(ARMED);
    assert!(console.bytes().contains(&0x07));
    console.send("e");
    let raw = console.wait_for("Esc Back");
    console.send("e");
    console.wait_for(ARMED);
    console.send("a");
    console.wait_for("Executed: ");
    console.wait_for(EMPTY);

    assert_eq!(agent.get(id).state, State::Executed);
    let [call] = gate.gh.writes().try_into().unwrap();
    for (argument, number) in call.argv.iter().zip(1..) {
        assert!(
            raw.contains(&format!(" {number} \"{argument}\"")),
            "{argument} is not in:\n{raw}"
        );
    }
    let command: String = screen.split([' ', '\n', '↳', '"']).collect();
    assert!(
        command.contains(&call.argv.concat().replace(' ', "")),
        "{screen}"
    );
    assert!(raw.contains(&call.stdin), "{raw}");
    let approval = gate
        .entries(id)
        .into_iter()
        .find(|entry| entry.state() == Some(State::Approved));
    assert_eq!(approval.unwrap().source, Some(Source::Console));
}

#[test]
fn a_key_typed_ahead_or_pasted_approves_nothing() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let id = agent.ask_to_add("bob");
    let console = tall_console(&gate);
    console.send("a");
    console.wait_for(ARMED);
    console.send("\x1b[200~a\x1b[201~");
    console.wait_for("Pasted text does nothing");
    // The input is longer than one read of the terminal, and its last key shows when all of it was
    // read.
    console.send(&format!("{}\t", "and so on ".repeat(300)));
    console.wait_for("/ Search");
    assert_eq!(agent.get(id).state, State::Pending);
    assert!(gate.gh.writes().is_empty());
}

#[test]
fn a_key_just_before_an_arrival_approves_nothing() {
    let gate = Gate::start();
    let console = tall_console(&gate);
    let mut agent = gate.requester();
    console.wait_for(EMPTY);
    console.send("a");
    let id = agent.ask_to_add("bob");
    console.wait_for("Not approved");
    console.wait_for(ARMED);
    assert_eq!(agent.get(id).state, State::Pending);
}

#[test]
fn a_long_request_at_80_by_24_is_approved_only_once_its_end_was_shown() {
    let gate = Gate::start();
    let mut arguments = collaborator("bob");
    arguments["reason"] = json!(format!("\u{202e}\x1b[2J{}", "語x".repeat(490)));
    let mut agent = gate.requester();
    let id = agent.create(ADD, arguments).unwrap().id;
    let console = gate.console();
    let screen = console.wait_for("Space ↓");
    assert!(
        screen.contains(r"\u{202e}\u{001b}[2J") && !screen.contains("collaborators/bob"),
        "{screen}"
    );
    console.send("a");
    console.wait_for("the end of the plan has not been on screen");
    assert_eq!(agent.get(id).state, State::Pending);

    console.send("\x1b[F");
    assert!(console.wait_for(ARMED).contains("collaborators/bob"));
    console.resize(100, 60);
    console.wait_until("the whole reason", |screen| {
        screen.contents().matches('語').count() == 490
    });
    console.resize(30, 8);
    console.wait_for("Too small");
    console.resize(80, 24);
    console.wait_for(ARMED);
    console.send("a");
    assert_eq!(agent.wait_until_final(id).state, State::Executed);
}

#[test]
fn a_key_meant_for_a_withdrawn_request_runs_nothing() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let first = agent.ask_to_add("bob");
    let second = agent.ask_to_add("eve");
    let console = tall_console(&gate);
    console.wait_for(ARMED);
    agent.cancel(first);
    console.wait_for("No longer waiting: the agent withdrew");
    console.send("a");
    console.wait_for("Not approved: the agent withdrew");
    console.send("\r");
    console.wait_for("collaborators/eve");
    assert_eq!(agent.get(second).state, State::Pending);
    assert!(gate.gh.writes().is_empty());
}

#[test]
fn a_decision_made_elsewhere_is_told() {
    let gate = Gate::start();
    let id = gate.requester().ask_to_add("bob");
    let console = tall_console(&gate);
    console.wait_for(ARMED);
    gate.reviewer().execute(id);
    console.wait_for("already approved by owner");
}

#[test]
fn a_denial_reaches_the_agent_and_is_lifted_from_the_history() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    agent.ask_to_add("eve");
    let id = agent.ask_to_add("bob");
    let console = tall_console(&gate);
    console.wait_for(ARMED);
    console.send("j");
    console.wait_for(&id.to_string());
    console.send("d");
    console.wait_for("Deny with a note");
    console.send("ask for pull\r");
    console.wait_for("Denied: ");
    assert_eq!(agent.get(id).note.as_deref(), Some("ask for pull"));
    assert_eq!(agent.ask_to_add("bob"), id);

    console.wait_for(ARMED);
    console.send("h");
    console.wait_for("l Lift denial");
    console.send("l");
    console.wait_for("The denial is lifted");
    assert_ne!(agent.ask_to_add("bob"), id);
    console.send("/");
    console.wait_for("Search: ");
    console.send("eve\r");
    console.wait_for("1 of 1 · matching");
}

#[test]
fn a_failed_attempt_is_retried_on_the_reviewers_word_and_then_closed() {
    let gate = Gate::start();
    gate.gh.fail(502);
    let mut agent = gate.requester();
    let id = agent.ask_to_add("bob");
    let console = tall_console(&gate);
    console.wait_for(ARMED);
    console.send("a");
    console.wait_for("Needs attention: in doubt: It may have taken effect.");
    console.wait_for("r Retry");
    console.send("r");
    console.wait_for("y I checked: retry");
    assert_eq!(gate.gh.writes().len(), 1);
    console.send("y");
    console.wait_for("r Retry");
    assert_eq!(gate.gh.writes().len(), 2);
    console.send("c");
    console.wait_for("Close with a note");
    console.send("\r");
    let request = agent.wait_until_final(id);
    assert_eq!(request.state, State::Closed);
    assert!(request.note.unwrap().contains("502"));
}

#[test]
#[ignore = "needs gh"]
fn the_verdict_follows_an_approval_and_v_gets_a_fresh_one_in_the_history() {
    let (github, gate) = with_real_gh();
    ask(&gate, "update_repo", json!({"archived": true}));
    let console = tall_console(&gate);
    console.wait_for(ARMED);
    console.send("a");
    console.wait_for("Executed: effect confirmed");
    console.send("h");
    console.wait_for("/ Search");
    console.wait_for("v Verify");
    github.repo("acme/app", |repo| repo.archived = false);
    console.send("v");
    console.wait_for("Effect confirmed then, and changed since");
    assert_eq!(github.writes().len(), 1);
}

#[test]
#[ignore = "needs gh"]
fn a_retry_runs_unasked_if_the_effect_is_absent_and_not_at_all_if_it_is_there() {
    for (fault, said, writes) in [
        (Fault::Status(502), "Executed: effect confirmed", 2),
        (
            Fault::ResetAfterWrite,
            "since the verifier saw its effect",
            1,
        ),
    ] {
        let (github, gate) = with_real_gh();
        github.fail_once("PATCH /repos/acme/app", fault);
        github.fail_once("GET /repos/acme/app", Fault::Status(503));
        gate.reviewer()
            .execute(ask(&gate, "update_repo", json!({"archived": true})));
        let console = tall_console(&gate);
        console.wait_for("r Retry");
        console.send("r");
        console.wait_for(said);
        assert_eq!(github.writes().len(), writes);
    }
}

#[test]
fn it_carries_on_after_the_daemon_restarts() {
    let mut gate = Gate::start();
    let id = gate.requester().ask_to_add("bob");
    let console = tall_console(&gate);
    console.wait_for(ARMED);
    gate.kill();
    console.wait_for("Reconnecting");
    console.send("a");
    console.wait_for("Not approved: the daemon is not connected");
    gate.serve();
    console.wait_for(ARMED);
    console.send("a");
    assert_eq!(gate.requester().wait_until_final(id).state, State::Executed);
    assert_eq!(gate.gh.writes().len(), 1);
}

#[test]
fn the_terminal_is_given_back_as_it_was() {
    let gate = Gate::start();
    for signal in [None, Some(Signal::TERM), Some(Signal::HUP)] {
        // The inner shell writes down its process id and becomes the console.
        let script = r#"before=$(stty -g); sh -c 'echo $$ >pid; exec "$@"' sh "$@"
                        echo "exit $?"; [ "$(stty -g)" = "$before" ] && echo "same modes""#;
        let mut shell = gate.program("/bin/sh");
        shell
            .args(["-c", script, "sh"])
            .arg(binary("airlock-trusted"));
        shell
            .args(["console", "--passphrase-file"])
            .arg(gate.passphrase_file());
        let mut console = Terminal::spawn(shell, 80, 24);
        console.wait_for(EMPTY);
        assert!(console.screen().alternate_screen() && console.screen().bracketed_paste());
        let pid = std::fs::read_to_string(gate.folder().join("pid"))
            .unwrap()
            .trim()
            .parse()
            .unwrap();
        match signal {
            Some(signal) => {
                rustix::process::kill_process(rustix::process::Pid::from_raw(pid).unwrap(), signal)
                    .unwrap()
            }
            None => console.send("q"),
        }
        console.finish();
        let screen = console.screen();
        assert!(
            screen.contents().contains("exit 0\nsame modes"),
            "{signal:?}: {}",
            screen.contents()
        );
        assert!(!screen.alternate_screen() && !screen.bracketed_paste() && !screen.hide_cursor());
    }
}

#[test]
fn with_no_color_set_no_cell_has_a_colour() {
    let gate = Gate::start();
    gate.requester().ask_to_add("bob");
    let mut command = gate.review_command(&["console"]);
    command.env("NO_COLOR", "1");
    let has_colour = |console: Terminal| {
        console.wait_for(ARMED);
        let screen = console.screen();
        let mut cells = (0..60).flat_map(|row| (0..100).map(move |column| (row, column)));
        cells.any(|(row, column)| {
            screen.cell(row, column).unwrap().fgcolor() != vt100::Color::Default
        })
    };
    assert!(!has_colour(Terminal::spawn(command, 100, 60)));
    assert!(has_colour(tall_console(&gate)));
}

#[test]
fn a_plain_request_fits_80_by_24_and_outlasts_an_unmarked_paste() {
    let gate = Gate::start();
    let mut arguments = collaborator("bob");
    arguments["permission"] = json!("pull");
    gate.requester().create(ADD, arguments).unwrap();
    let console = gate.console();
    let screen = console.wait_for(ARMED);
    assert!(
        screen.contains("for at most") && !screen.contains("Space ↓"),
        "{screen}"
    );
    console.send("quick note");
    console.wait_for("as in a paste");
    console.send("\t");
    console.wait_for("/ Search");
}
