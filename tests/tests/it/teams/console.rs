//! Tests two reviewers' consoles on one request.

use airlock_tests::{Gate, Terminal};

use super::team;
use crate::console::ARMED;

fn console_of(gate: &Gate, name: &str) -> Terminal {
    let command = gate.review_command(&["console", "--reviewer", name]);
    Terminal::spawn(command, 100, 40)
}

#[test]
fn each_console_follows_the_others_vote_and_the_second_runs_it_once() {
    let gate = team();
    let [dana, erin, ivan] = ["dana", "erin", "ivan"].map(|name| console_of(&gate, name));
    gate.requester().ask_to_add("bob");
    erin.wait_for("a Add your approval");
    assert!(!ivan.wait_for("No role of yours").contains("d Deny"));

    dana.wait_for("a Add your approval");
    dana.send("a");
    dana.wait_for("Your approval is stored (1 of 2). It waits for erin or owner.");
    dana.wait_for("You have approved this.");
    assert_eq!(gate.gh.writes().len(), 0);

    assert!(erin.wait_for(ARMED).contains("1 of 2 by dana."));
    erin.send("a");
    erin.wait_for("Executed: ");
    dana.wait_for("Approved by dana, then by erin in the console");
    assert_eq!(gate.gh.writes().len(), 1);
}
