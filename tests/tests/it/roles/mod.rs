//! Tests roles, and rules that ask for several approvals, a role or a passkey.

mod batches;
mod configuration;
mod scope;
mod voiding;
mod votes;

use airlock_proto::ledger::Entry;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Command, Rejection, RejectionCode, Reply, Tally};
use airlock_tests::{Config, Gate, PASSPHRASE, Reviewer};

const EVERYONE: (&str, &str) = ("team", "members = ['owner', 'dana', 'erin']");
const WITHOUT_DANA: (&str, &str) = ("team", "members = ['owner', 'erin']");
const TWO: &str = "action = 'github.add_collaborator'\napprovals = 2";

/// A daemon whose reviewers are `owner`, `dana` and `erin`.
struct Team {
    gate: Gate,
    /// The configuration without roles and rules.
    base: Config,
}

impl Team {
    /// Each role is its name and its lines. Each rule is a review rule's other lines.
    fn start(roles: &[(&str, &str)], rules: &[&str]) -> Self {
        let mut gate = Gate::empty();
        std::fs::create_dir(gate.workspace()).unwrap();
        let workspace = gate.workspace().display().to_string();
        let agent = format!("workspace = '{workspace}'\nactions = ['github.*', 'fs.read_file']");
        gate.config.agent("default", &agent);
        gate.init();
        gate.serve_with_breakable_store();
        let mut owner = gate.reviewer();
        for name in ["dana", "erin"] {
            add_account(&mut owner, name);
        }
        let base = gate.config.clone();
        let mut team = Self { gate, base };
        team.configure(roles, rules);
        team
    }

    fn configure(&mut self, roles: &[(&str, &str)], rules: &[&str]) {
        self.gate.config = with_roles(&self.base, roles, rules);
        self.gate.reload();
    }

    fn log_in(&self, name: &str) -> Reviewer {
        self.gate.reviewer_named(name)
    }

    fn ask_to_add(&self, user: &str) -> RequestId {
        self.gate.requester().ask_to_add(user)
    }

    fn runs(&self) -> usize {
        self.gate.gh.writes().len()
    }

    fn entries(&self, kind: &str) -> Vec<Entry> {
        self.gate.entries_of_kind(kind)
    }

    /// The `cause` of each entry of this kind.
    fn causes(&self, kind: &str) -> serde_json::Value {
        let entries = self.entries(kind).into_iter();
        entries
            .map(|entry| entry.details["cause"].clone())
            .collect()
    }
}

fn with_roles(base: &Config, roles: &[(&str, &str)], rules: &[&str]) -> Config {
    let mut config = base.clone();
    for (name, lines) in roles {
        config.line(&format!("roles.{name}"), lines);
    }
    for rule in rules {
        config.rules.push(format!("effect = 'review'\n{rule}"));
    }
    config
}

fn add_account(by: &mut Reviewer, name: &str) {
    let add = Command::AddReviewer {
        name: name.to_owned(),
        passphrase: PASSPHRASE.to_owned().into(),
    };
    by.call(add).unwrap();
}

#[track_caller]
fn tally(reviewer: &mut Reviewer, id: RequestId) -> Tally {
    reviewer.open(id).request.approvals.unwrap()
}

#[track_caller]
fn assert_not_permitted(result: Result<Reply, Rejection>, why: &str) {
    let rejection = result.unwrap_err();
    assert_eq!(rejection.code, RejectionCode::NotPermitted, "{rejection}");
    assert!(rejection.message.contains(why), "{rejection}");
}
