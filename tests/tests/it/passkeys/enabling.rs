//! Tests `web enable`.

use std::net::{Ipv4Addr, TcpListener};

use airlock_proto::request::State;
use airlock_tests::{Gate, Http, PASSPHRASE, SoftPasskey, Terminal, free_port, scan};
use serde_json::json;

use super::{Phone, challenge, secret_in};
use crate::doctors::assert_has_line;

#[track_caller]
fn enrol_at(port: u16, origin: &str, shown: &str) -> Phone {
    let browser = Http::to(port).with("origin", origin);
    Phone::enrol(&browser, &secret_in(shown), SoftPasskey::new(origin))
}

#[test]
fn one_command_leads_from_a_first_run_to_an_approval_on_the_page() {
    let gate = Gate::empty();
    let port = free_port();
    let origin = format!("http://localhost:{port}");
    let mut command = gate.command("airlock-trusted");
    command.args(["web", "enable", "--origin", &origin]);
    let mut terminal = Terminal::spawn(command, 80, 24);
    terminal.wait_for("New passphrase");
    terminal.type_secret(PASSPHRASE);
    terminal.wait_for("again");
    terminal.type_secret(PASSPHRASE);
    let shown = terminal.wait_for("Waiting for the passkey");
    assert!(shown.contains("a phone can't"), "{shown}");

    let phone = enrol_at(port, &origin, &shown);

    terminal.wait_for(&phone.fingerprint());
    terminal.wait_for("Press Enter");
    terminal.send("\r");
    let id = gate.requester().ask_to_add("bob");
    terminal.wait_for("bob");
    let mut approval = phone.page.read(id);
    let prompt = phone
        .page
        .post("challenge", json!({"requests": [approval["approve"]]}));
    approval["approve"]["assertion"] = json!(phone.key.sign(&challenge(prompt)));
    phone.page.post("command", approval).is(200);
    assert_eq!(gate.requester().wait_until_final(id).state, State::Executed);
}

#[test]
#[ignore = "needs zbarimg"]
fn a_camera_reads_the_address_off_a_small_terminal() {
    let gate = Gate::start();
    let port = free_port();
    let origin = "https://box.example.ts.net";
    let arguments = [
        "web",
        "enable",
        "--origin",
        origin,
        "--port",
        &port.to_string(),
    ];
    let mut terminal = Terminal::spawn(gate.review_command(&arguments), 80, 24);
    terminal.wait_for("Waiting for the passkey");

    for is_dark in [true, false] {
        let address = scan(&terminal.screen(), is_dark);
        assert!(address.starts_with(origin), "{address}");
    }
    let phone = enrol_at(port, origin, &scan(&terminal.screen(), true));

    terminal.wait_for(&phone.fingerprint());
    assert_eq!(terminal.finish(), Some(0));
}

#[test]
fn a_running_daemon_takes_up_a_pasted_origin_and_the_file_keeps_its_comments() {
    let gate = Gate::start();
    let before = format!("# First.\n{}\n# Last.\n", gate.read_config()).replace('\n', "\r\n");
    gate.file(".airlock/config.toml", &before);
    let port = free_port();
    let enable = |origin| {
        gate.review(&[
            "web",
            "enable",
            "--port",
            &port.to_string(),
            "--origin",
            origin,
        ])
    };
    let origin = "https://box.example.ts.net";

    let output = enable(" HTTPS://Box.Example.ts.net:443/ ").success();

    let output = output.says(&format!("tailscale serve --bg {port}"));
    let added = format!("\r\n[web]\r\nport = {port}\r\norigin = \"{origin}\"\r\n");
    assert_eq!(gate.read_config(), before + &added);
    assert!(enrol_at(port, origin, &output.text()).is_logged_in());
    enable("https://new.example")
        .success()
        .says("will stop working");
}

#[test]
fn a_bad_origin_a_taken_port_or_a_wrong_passphrase_changes_nothing() {
    let mut gate = Gate::start();
    let before = gate.read_config();
    let taken = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let taken = taken.local_addr().unwrap().port().to_string();

    for (flag, value, cause) in [
        ("--origin", "box.example.ts.net", "not an origin"),
        ("--origin", "https://box.example/airlock", "with no path"),
        ("--origin", "https://192.0.2.7", "not to an IP address"),
        ("--origin", "http://box.example", "only over https"),
        ("--port", &taken, "config.toml is as it was"),
    ] {
        gate.review(&["web", "enable", flag, value])
            .exits(1)
            .says(cause);
        assert_eq!(gate.read_config(), before);
    }
    let overview = gate.reviewer().overview();
    assert!(!format!("{:?}", overview.notices).contains("has an error"));

    gate.stop();
    gate.file("passphrase", "not the passphrase");
    gate.review(&["web", "enable"])
        .exits(1)
        .says("Wrong reviewer name");
    assert_eq!(gate.read_config(), before);
}

#[test]
fn without_a_daemon_or_a_terminal_it_sets_everything_up_and_says_what_is_left() {
    let mut gate = Gate::empty();
    let port = free_port();

    let output = gate.review(&["web", "enable", "--port", &port.to_string()]);

    output
        .success()
        .says("Start `airlock-trusted serve` and run this command again");
    assert!(gate.read_config().starts_with("# Airlock's configuration."));
    gate.serve_as_configured(gate.command("airlock-trusted").arg("serve"));
    let shown = gate.review(&["web", "enable"]).success().text();
    assert!(enrol_at(port, &format!("http://localhost:{port}"), &shown).is_logged_in());
}

#[test]
fn the_doctor_points_to_it_when_a_rule_needs_a_passkey_and_the_page_is_off() {
    let gate = Gate::start_with(|config| {
        config.line("roles.all", "members = ['owner']");
        let rule = "action = 'github.*'\neffect = 'review'\npasskey = true";
        config.rules.push(rule.to_owned());
    });

    let output = gate.trusted(&["doctor"]);

    output.says("Nobody can meet the rules").says("web enable");
}

#[test]
fn a_member_whom_a_rule_asks_for_a_passkey_is_named_until_they_have_one() {
    let port = free_port();
    let gate = Gate::start_with(|config| {
        config.line("web", &format!("port = {port}"));
        config.line("roles.all", "members = ['Owner']");
        let rule = "action = 'github.*'\neffect = 'review'\npasskey = true";
        config.rules.push(rule.to_owned());
    });
    let notices = || format!("{:?}", gate.reviewer().overview().notices);
    let advice = "reviewer invite owner";
    let warning = ["owner has no passkey", advice];
    assert_has_line(&gate.trusted(&["doctor"]), "warning", &warning);
    assert!(notices().contains(advice));

    let shown = gate.review(&["web", "enable"]).success().text();
    enrol_at(port, &format!("http://localhost:{port}"), &shown);

    assert!(!gate.trusted(&["doctor"]).stdout.contains(advice));
    assert!(!notices().contains(advice));
    gate.trusted(&["reviewer", "list"])
        .says("owner (all) has a passphrase and a passkey.");
}

#[test]
fn a_new_address_is_confirmed_first_and_a_port_where_nothing_listens_is_pointed_out() {
    let gate = Gate::start();
    let port = free_port();
    let enabled = gate.review(&["web", "enable", "--port", &port.to_string()]);
    let shown = enabled.success().text();
    assert!(!shown.contains("tunnel"), "{shown}");
    let phone = enrol_at(port, &format!("http://localhost:{port}"), &shown);
    let before = gate.read_config();
    let other = free_port();
    let origin = format!("http://localhost:{other}");
    let answer = |keys| {
        let command = gate.review_command(&["web", "enable", "--origin", &origin]);
        let terminal = Terminal::spawn(command, 80, 24);
        let shown = terminal.wait_for("[y/N]");
        assert!(shown.contains("of owner will stop working"), "{shown}");
        assert_eq!(gate.read_config(), before);
        terminal.send(keys);
        terminal
    };

    assert_eq!(answer("\r").finish(), Some(1));
    assert_eq!(gate.read_config(), before);
    assert!(phone.is_logged_in());

    let shown = answer("y\r").wait_for("Waiting for the passkey");
    assert!(shown.contains("only behind a tunnel"), "{shown}");
    assert!(shown.contains(&format!("--port {other}")), "{shown}");
    assert!(gate.read_config().contains(&origin));
}
