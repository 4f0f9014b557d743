//! Tests roles and two-person approval as a team meets them, in the real binaries.

mod agent_side;
mod command_line;
mod console;
mod notifications;
mod one_reviewer_alone;
mod released_home;
mod set_up;

use airlock_tests::{ADD, Config, Gate, Output, run};

use crate::install::text;

/// Starts a daemon at which adding a collaborator takes two of the maintainers owner, dana and erin.
/// The role of ivan covers only issues.
fn team() -> Gate {
    team_with(|_| {})
}

fn team_with(configure: impl FnOnce(&mut Config)) -> Gate {
    let gate = Gate::start_with(|config| {
        add_roles(config);
        configure(config);
    });
    for name in ["dana", "erin", "ivan"] {
        gate.add_reviewer(name);
    }
    gate
}

fn add_roles(config: &mut Config) {
    config
        .line("roles.maintainers", "members = ['owner', 'dana', 'erin']")
        .line("roles.triage", "members = ['ivan']")
        .line("roles.triage", "actions = ['github.create_issue']");
    config.rules.push(format!(
        "action = '{ADD}'\neffect = 'review'\napprovals = 2"
    ));
}

/// Runs `airlock-trusted` as this reviewer, with the words of `arguments`.
#[track_caller]
fn review_as(gate: &Gate, name: &str, arguments: &str) -> Output {
    let mut command = gate.review_command(&["--reviewer", name]);
    run(command.args(arguments.split(' ')))
}

/// Runs `show`, then `approve` or `retry` with the digest that was shown.
#[track_caller]
fn vote(gate: &Gate, name: &str, verb: &str, id: impl ToString) -> Output {
    let id = id.to_string();
    let shown = review_as(gate, name, &format!("show {id} --json")).json();
    let plan = text(&shown, "plan_digest");
    review_as(gate, name, &format!("{verb} {id} --plan {plan}"))
}
