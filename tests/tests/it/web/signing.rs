//! Tests approvals and bypasses in a real browser that was logged in with a passkey.

use airlock_proto::ledger::Source;
use airlock_proto::request::State;
use airlock_tests::{Gate, PASSPHRASE, Phone, REVIEWER, Site, Terminal, free_port, scan};

use super::{APPROVE, approvals, assert_untouched, bypasses_in_force, phone_of, read_to_end};

#[test]
#[ignore = "needs chromium, chromedriver and zbarimg"]
fn after_one_command_a_phone_scans_its_code_and_approves() {
    let gate = Gate::empty();
    let mut enable = gate.command("airlock-trusted");
    enable.args(["web", "enable", "--port", &free_port().to_string()]);
    let mut terminal = Terminal::spawn(enable, 100, 50);
    for question in ["New passphrase", "again"] {
        terminal.wait_for(question);
        terminal.type_secret(PASSPHRASE);
    }
    terminal.wait_for("Waiting for the passkey");

    let phone = Phone::start();
    let fingerprint = phone.enrol(&scan(&terminal.screen(), true));
    terminal.wait_for(&fingerprint);
    phone.press("Go to the queue");
    let mut agent = gate.requester();
    let id = agent.ask_to_add("bob");
    phone.click(&format!("#to-{id}"));
    read_to_end(&phone);
    phone.press(APPROVE);

    assert_eq!(agent.wait_until_final(id).state, State::Executed);
    assert_eq!(approvals(&gate, id), [Source::Web]);
    assert_eq!(gate.entries_of_kind("assertion").len(), 1);
    // One touch made the passkey and logged in, and one approved.
    assert_eq!(phone.touches(), 2);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_cancelled_touch_decides_nothing_and_an_unread_plan_asks_for_none() {
    let site = Site::start();
    let phone = phone_of(&site.gate, REVIEWER);
    let mut agent = site.gate.requester();
    let ids = ["ann", "bob", "cy", "dee"].map(|user| agent.ask_to_add(user));
    phone.wait_for_in("#count", "4");
    phone.press("Mark all");
    phone.press("Review 4 marked");
    phone.wait_for("Scroll to the end");
    phone.click("#execute");
    read_to_end(&phone);
    assert_eq!(phone.touches(), 1);

    phone.set_unlocking(false);
    phone.press("Approve 4");
    phone.wait_for("Your passkey did not sign, so nothing was decided.");
    for id in ids {
        assert_untouched(&site.gate, id);
    }

    phone.set_unlocking(true);
    phone.press("Approve 4");
    phone.wait_for("Of 4: 4 executed.");
    assert_eq!(site.gate.gh.writes().len(), 4);
    assert_eq!(site.gate.entries_of_kind("assertion").len(), 1);
    assert_eq!(phone.touches(), 2);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_passkey_is_the_second_factor_of_a_bypass_whichever_way_one_logged_in() {
    let mut site = Site::start();
    let phone = phone_of(&site.gate, REVIEWER);
    let mut agent = site.gate.requester();
    let form = format!(
        "{}/bypasses?like={}",
        site.origin(),
        agent.ask_to_add("bob")
    );
    phone.visit(&form);
    phone.set_unlocking(false);
    phone.press("Grant bypass");
    phone.wait_for("Your passkey did not confirm this, so nothing was changed.");
    assert!(!phone.text().contains("authenticator app"));
    assert_eq!(bypasses_in_force(&site.gate), 0);

    phone.set_unlocking(true);
    phone.press("Grant bypass");
    phone.wait_for("Granted.");
    let id = agent.ask_to_add("carol");
    assert_eq!(agent.wait_until_final(id).state, State::Executed);
    assert_eq!(phone.touches(), 2);

    phone.press("Queue");
    phone.press("Revoke");
    phone.wait_for("Connected as");
    phone.press("Log out");
    phone.visit(&form);
    phone.submit_login(&mut site);
    phone.press("Grant with a passkey");
    phone.wait_for("Granted.");
    assert_eq!((phone.touches(), bypasses_in_force(&site.gate)), (3, 1));
}
