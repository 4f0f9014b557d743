//! Tests the second factor and bypasses in the console, on a pty.

use airlock_proto::ledger::Source;
use airlock_proto::request::State;
use airlock_tests::{ADD, Authenticator, Gate, Terminal, collaborator, scan};

use crate::console::ARMED;

/// Waits until a QR code has its two rows of margin both above and below.
fn whole_code(console: &Terminal) -> vt100::Screen {
    let margin = "█".repeat(29);
    console.wait_until("a QR code", |screen| {
        screen
            .contents()
            .lines()
            .filter(|line| line.starts_with(&margin))
            .count()
            == 4
    })
}

#[test]
#[ignore = "needs zbarimg"]
fn a_reviewer_enrols_grants_and_revokes_at_80_by_24_without_colour() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let asked = agent.ask_to_add("ann");
    let mut command = gate.review_command(&["console"]);
    command.env("NO_COLOR", "1");
    let console = Terminal::spawn(command, 80, 24);
    console.wait_for("Agent says");
    console.send("t");
    let screen = whole_code(&console);
    let uri = scan(&screen, true);
    assert_eq!(scan(&screen, false), uri);
    console.send(&format!("{}\r", Authenticator::scan(&uri).code()));
    console.wait_until("the request", |screen| {
        screen.contents().contains("is enrolled") && screen.contents().contains("Agent says")
    });
    console.resize(100, 60);
    console.wait_for(ARMED);

    console.send("p");
    assert!(
        console
            .wait_for("Enter Grant")
            .contains(r#"repo "acme/app""#)
    );
    console.send("\r");
    console.wait_for("5 uses left");
    let unasked = agent.create(ADD, collaborator("bob")).unwrap().id;
    assert_eq!(agent.wait_until_final(unasked).state, State::Executed);
    console.wait_until("the countdown", |screen| {
        screen.contents().contains("Bypass 4m ") && screen.contents().contains("4 uses")
    });
    console.wait_for(ARMED);
    console.send("x");
    console.wait_until("no bypass", |screen| {
        !screen.contents().contains("uses left")
    });

    let next = agent.ask_to_add("cy");
    assert_eq!(
        [asked, next].map(|id| agent.get(id).state),
        [State::Pending; 2]
    );
    let ledger = gate
        .ledger()
        .into_iter()
        .filter(|entry| entry.kind.starts_with("bypass_"));
    assert_eq!(
        ledger.map(|entry| entry.source).collect::<Vec<_>>(),
        [Some(Source::Console); 2]
    );
}

#[test]
fn an_agent_that_can_click_or_paste_is_pointed_out() {
    let mut gate = Gate::start_with(|config| {
        config.agent("default", "actions = ['clipboard.*', 'input.click']");
    });
    let advice = gate.reviewer().wait_for("the notices", |overview| {
        Some(format!("{:?}", overview.notices))
    });
    assert!(
        advice.contains("default holds clipboard.write, default holds input.click"),
        "{advice}"
    );
    let console = gate.console();
    console.wait_for("An agent can click or paste as you");

    gate.config.agent("default", "actions = ['clipboard.read']");
    gate.reload();
    console.wait_until("the notice to go", |screen| {
        !screen.contents().contains("click or paste")
    });
}
