//! Tests `reviewer totp` and `bypass` on the command line.

use airlock_proto::request::State;
use airlock_tests::{ADD, Authenticator, Gate, Output, Process, Terminal, collaborator, run, scan};

/// Runs `reviewer totp` on pipes, and answers with a code for the address that it prints.
fn enrol(gate: &Gate, flags: &[&str], answer: impl FnOnce(&str) -> String) -> (String, Output) {
    let mut totp = Process::spawn(gate.review_command(&["reviewer", "totp"]).args(flags));
    let uri = totp.wait_for_stdout("the address", |text| {
        Some(text.split_once('\n')?.0.to_owned())
    });
    totp.write(answer(&uri));
    (uri, totp.finish())
}

fn grant(gate: &Gate, flags: &str) -> Output {
    run(gate
        .review_command(&["bypass", "grant"])
        .args(flags.split(' ')))
}

fn secret(uri: &str) -> &str {
    uri.split_once("secret=")
        .unwrap()
        .1
        .split('&')
        .next()
        .unwrap()
}

#[test]
fn a_factor_is_enrolled_replaced_and_removed_through_pipes_with_no_daemon() {
    let gate = Gate::empty();
    gate.init();
    enrol(&gate, &[], |uri| Authenticator::scan(uri).stale_code())
        .1
        .exits(1)
        .says("Nothing was enrolled");
    enrol(&gate, &[], |_| String::new())
        .1
        .exits(1)
        .says("ended before a code");

    let (uri, first) = enrol(&gate, &[], |uri| {
        format!("\u{feff}{}\r\n", Authenticator::scan(uri).code())
    });
    assert!(!first.success().says("█").stdout.contains('\x1b'));
    let next_code = |uri| {
        Authenticator::scan(uri).code_at(jiff::Timestamp::now().as_second().unsigned_abs() + 30)
    };
    gate.review(&["reviewer", "totp"]).exits(1).says("--code");
    let (new, second) = enrol(&gate, &["--code", &next_code(&uri)], |uri| {
        Authenticator::scan(uri).code()
    });
    second.success();

    gate.review(&["reviewer", "totp", "--remove"])
        .exits(1)
        .says("--code");
    gate.review(&["reviewer", "totp", "--remove", "--code", &next_code(&new)])
        .success();
    let kinds: Vec<_> = gate
        .ledger()
        .into_iter()
        .map(|entry| entry.kind)
        .filter(|kind| kind.starts_with("factor"))
        .collect();
    assert_eq!(
        kinds,
        [
            "factor_enrolled",
            "factor_used",
            "factor_enrolled",
            "factor_used",
            "factor_removed"
        ]
    );
}

#[test]
#[ignore = "needs oathtool"]
fn the_codes_of_oathtool_enrol_and_grant() {
    let gate = Gate::start();
    let oathtool = |uri: &str, when| {
        run(gate
            .program("oathtool")
            .args(["--totp", "--base32", secret(uri), "--now", when]))
        .success()
        .stdout
    };
    let (uri, enrolled) = enrol(&gate, &[], |uri| oathtool(uri, "now"));
    enrolled.success();

    let flags = format!("--agent default --action {ADD} --seconds 60 --uses 1 --code");
    grant(&gate, &format!("{flags} {}", oathtool(&uri, "120 seconds")))
        .exits(1)
        .says("Wrong code");
    grant(&gate, &format!("{flags} {}", oathtool(&uri, "30 seconds"))).success();
}

#[test]
#[ignore = "needs zbarimg"]
fn a_terminal_shows_a_code_that_scans_allows_another_try_and_is_wiped() {
    let gate = Gate::start();
    let mut command = gate.review_command(&["reviewer", "totp"]);
    command.env("NO_COLOR", "1");
    let mut terminal = Terminal::spawn(command, 80, 24);
    let shown = terminal.wait_for("type its code");
    let uri = scan(&terminal.screen(), true);
    assert!(shown.starts_with(&uri), "{shown}");
    let mut app = Authenticator::scan(&uri);

    terminal.send(&format!("{}\r", app.stale_code()));
    terminal.wait_for("Wrong code");
    assert_eq!(scan(&terminal.screen(), false), uri);
    terminal.send(&format!("{}\r", app.code()));

    assert_eq!(terminal.finish(), Some(0));
    assert!(
        terminal
            .text()
            .starts_with("Your second factor is enrolled"),
        "{}",
        terminal.text()
    );
}

#[test]
fn an_interrupted_enrolment_gives_the_screen_back() {
    let gate = Gate::start();
    let mut terminal = Terminal::spawn(gate.review_command(&["reviewer", "totp"]), 80, 24);
    terminal.wait_for("type its code");
    terminal.send("\x03");

    assert_eq!(terminal.finish(), None);
    assert!(!terminal.screen().alternate_screen() && !terminal.text().contains("otpauth"));
}

#[test]
fn a_bypass_is_granted_shown_wherever_a_reviewer_looks_and_revoked() {
    let gate = Gate::start();
    let flags = format!("--agent default --action {ADD} --arg repo=acme/* --uses 3 --seconds");
    grant(&gate, &format!("{flags} 600"))
        .exits(1)
        .says("reviewer totp");
    let code = Authenticator::enrol(&mut gate.reviewer()).code();
    grant(&gate, &format!("{flags} 600"))
        .exits(1)
        .says("--code");
    grant(&gate, &format!("{flags} 601 --code {code}"))
        .exits(1)
        .says("1 to 600");

    grant(&gate, &format!("{flags} 600 --code {code}"))
        .success()
        .says(r#"repo="acme/*""#);
    let mut agent = gate.requester();
    let request = agent.create(ADD, collaborator("bob")).unwrap().id;
    assert_eq!(agent.wait_until_final(request).state, State::Executed);

    let listed = gate.review(&["bypass", "list", "--json"]).success().json();
    let request = request.to_string();
    let id = listed[0]["id"].as_str().unwrap();
    for look in [
        &["list"][..],
        &["list", "--all"],
        &["show", &request],
        &["bypass", "list"],
    ] {
        assert!(
            gate.review(look)
                .success()
                .says(id)
                .stdout
                .contains("2 uses left")
        );
    }
    for look in [&["list", "--json"][..], &["show", &request, "--json"]] {
        let output = gate.review(look).success();
        assert!(output.stderr.contains("2 uses left") && !output.json().is_null());
    }
    gate.review(&["bypass", "revoke", id]).success();
    gate.review(&["bypass", "revoke", id])
        .exits(1)
        .says("is in force");
    assert_eq!(
        agent.create(ADD, collaborator("eve")).unwrap().state,
        State::Pending
    );
}

#[test]
fn like_says_when_it_is_of_little_use_and_a_terminal_is_asked_for_the_code() {
    let gate = Gate::start();
    let mut app = Authenticator::enrol(&mut gate.reviewer());
    let id = gate.requester().ask_to_add("bob").to_string();
    grant(
        &gate,
        &format!("--like {id} --agent default --seconds 60 --uses 1"),
    )
    .exits(2);

    let command = gate.review_command(&[
        "bypass",
        "grant",
        "--like",
        &id,
        "--seconds",
        "60",
        "--uses",
        "1",
    ]);
    let mut terminal = Terminal::spawn(command, 200, 24);
    let screen = terminal.wait_for("Code:");
    assert!(
        screen.contains("of little use") && screen.contains("--arg repo=acme/app"),
        "{screen}"
    );
    terminal.send(&format!("{}\r", app.code()));

    terminal.wait_for(r#"exactly permission="push" repo="acme/app" user="bob""#);
    assert_eq!(terminal.finish(), Some(0));
    assert_eq!(gate.show(&id)["state"], "pending");
}
