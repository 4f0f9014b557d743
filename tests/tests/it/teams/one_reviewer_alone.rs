//! Checks, with real Unix users and the group's socket, that no single reviewer gets a two-person request run.

use airlock_tests::github::{Fault, GitHub};
use airlock_tests::{ADD, Authenticator, Machine, Output, PASSPHRASE, Process, run};
use serde_json::{Value, json};

use crate::install::users::{HOME, add_agents};
use crate::install::{set_up, text};

/// The maintainer frank has no account. An admin takes two approvals, and any other collaborator one.
const ROLES: &str = r#"
[roles.maintainers]
members = ["owner", "dana", "erin", "frank"]

[[rules]]
action = "github.add_collaborator"
args = { permission = "admin" }
effect = "review"
approvals = 2
"#;
const OWN_USER: &str = "only the daemon's own Unix user";
const EDITED: &str = "was changed outside Airlock";
const REFUSED: &str = "Nothing was decided";

#[test]
#[ignore = "needs root, gh and sqlite3"]
fn dana_gets_nothing_run_without_erin() {
    let team = Team::set_up();
    by_voting_twice(&team);
    with_a_second_account(&team);
    by_removing_a_colleague(&team);
    with_a_bypass(&team);
    with_a_retry(&team);
    with_a_batch(&team);
    by_editing_a_row(&team);
}

fn by_voting_twice(team: &Team) {
    let id = team.ask_for_admin("twice");
    team.vote("dana", "approve", &id).exits(3);

    team.vote("dana", "approve", &id).exits(1).says(REFUSED);
    // Neither another spelling of the name nor another Unix user makes it another reviewer.
    let again = format!("approve {id} --plan {}", team.plan(&id));
    for (user, name) in [("dana", "DANA"), ("erin", "dana"), ("owner", "dana")] {
        team.review_as(user, name, &again).exits(1).says(REFUSED);
    }
    let change = "reviewer passwd --new-passphrase-file passphrase";
    team.review("dana", change).success();
    team.vote("dana", "approve", &id).exits(3).says("1 of 2");

    team.assert_runs_only_with_erin(&id, "twice");
}

fn with_a_second_account(team: &Team) {
    let id = team.ask_for_admin("second");
    team.vote("dana", "approve", &id).exits(3);

    for command in [
        "reviewer add frank --new-passphrase-file passphrase",
        "reviewer add dana2 --new-passphrase-file passphrase",
        "reviewer invite frank",
        "reviewer invite erin",
    ] {
        team.review("dana", command).exits(1).says(OWN_USER);
    }
    let reset = "reviewer reset erin --new-passphrase-file passphrase";
    for script in [
        format!("airlock-trusted --home {HOME} {reset}"),
        format!("echo >>{HOME}/config.toml"),
    ] {
        team.machine.sh("dana", &script).says("Permission denied");
    }
    // An account that the owner did give her has no role.
    team.add_account("dana2");
    let approve = format!("approve {id} --plan {}", team.plan(&id));
    team.review_as("dana", "dana2", &approve)
        .exits(1)
        .says("No role of yours");

    team.assert_runs_only_with_erin(&id, "second");
}

fn by_removing_a_colleague(team: &Team) {
    let id = team.ask_for_admin("removal");
    for name in ["erin", "owner"] {
        team.review("dana", &format!("reviewer remove {name}"))
            .exits(1)
            .says(OWN_USER);
    }
    team.vote("erin", "approve", &id).exits(3);

    // Nor is the quorum smaller once the owner has removed her, and her vote doesn't come back with her name.
    team.review("owner", "reviewer remove erin").success();
    assert_eq!(team.show(&id)["approvals"]["need"], 2);
    team.add_account("erin");
    team.vote("dana", "approve", &id).exits(3).says("1 of 2");

    team.assert_runs_only_with_erin(&id, "removal");
}

fn with_a_bypass(team: &Team) {
    let waiting = team.ask_for_admin("waiting");
    let code = team.enrol_factor("dana");
    let grant = |scope: &str| {
        let terms = format!("--seconds 600 --uses 10 --code {code}");
        team.review("dana", &format!("bypass grant {scope} {terms}"))
    };
    let every_add = format!("--agent bot --action {ADD}");
    grant(&format!("--like {waiting}"))
        .exits(1)
        .says("no bypass covers that");
    grant(&every_add).success();

    // The bypass is in force, and still doesn't cover an admin.
    let plain = team.ask("user=plain permission=pull");
    team.agent(&format!("wait {plain}")).success();
    let id = team.ask_for_admin("bypassed");
    team.vote("dana", "approve", &id).exits(3);

    team.assert_runs_only_with_erin(&id, "bypassed");
    assert_eq!(team.count_calls("waiting"), 0);
}

fn with_a_retry(team: &Team) {
    let id = team.ask_for_admin("retried");
    team.github.fail_once(&route("retried"), Fault::Status(403));
    team.vote("erin", "approve", &id).exits(3);
    team.vote("dana", "approve", &id).exits(1).says("forbidden");

    team.vote("dana", "retry", &id).exits(3);
    team.vote("dana", "retry --checked", &id)
        .exits(1)
        .says(REFUSED);
    team.vote("dana", "approve", &id).exits(1);

    assert_eq!(team.count_calls("retried"), 1);
    team.vote("erin", "retry", &id).success();
    assert_eq!(team.count_calls("retried"), 2);
}

fn with_a_batch(team: &Team) {
    for (flags, user) in [("", "ordered"), ("--independent", "independent")] {
        let removal = json!({"repo": "acme/app", "user": format!("before-{user}")});
        let admin = json!({"repo": "acme/app", "user": user, "permission": "admin"});
        let steps = json!([
            {"action": "github.remove_collaborator", "arguments": removal},
            {"action": ADD, "arguments": admin},
        ]);
        let batch = team.agent(&format!(
            "batch - --reason Testing --json {flags} <<'END'\n{steps}\nEND"
        ));
        let batch = batch.success().json();
        let id = text(&batch, "id");

        team.vote("dana", "approve", &id).exits(3);
        team.vote("dana", "approve", &id).exits(1);
        team.vote("dana", "approve", &text(&batch["requests"][1], "id"))
            .exits(1)
            .says(REFUSED);

        team.assert_runs_only_with_erin(&id, user);
    }
}

fn by_editing_a_row(team: &Team) {
    let edits = [
        "json_set(record, '$.votes[0].voter.name', 'erin')",
        "json_insert(record, '$.votes[#]', json_set(record -> '$.votes[0]', '$.voter.name', 'erin'))",
        "replace(record, '\"approvals\":2', '\"approvals\":1')",
    ];
    for (edit, user) in edits.into_iter().zip(["renamed", "added", "lowered"]) {
        let id = team.ask_for_admin(user);
        let approve = format!("approve {id} --plan {}", team.plan(&id));
        team.review("dana", &approve).exits(3);
        let sql = format!("UPDATE requests SET record = {edit} WHERE id = '{id}'");
        team.sql("dana", &sql).exits(1).says("unable to open");

        // Even someone who can write to the database, and doesn't use the key, only spoils the row.
        team.sql("owner", &sql).success();

        team.review("dana", &approve).exits(1).says(EDITED);
        assert_eq!(team.count_calls(user), 0);
    }

    // A row from before an attempt holds erin's vote, which that attempt has used up.
    let id = team.ask_for_admin("restored");
    let approve = format!("approve {id} --plan {}", team.plan(&id));
    team.review("erin", &approve).exits(3);
    let save = format!("CREATE TABLE saved AS SELECT * FROM requests WHERE id = '{id}'");
    team.sql("owner", &save).success();
    team.github
        .fail_once(&route("restored"), Fault::Status(403));
    team.review("dana", &approve).exits(1).says("forbidden");

    team.sql("owner", "REPLACE INTO requests SELECT * FROM saved")
        .success();

    team.review("dana", &approve).exits(1).says(EDITED);
    assert_eq!(team.count_calls("restored"), 1);
}

fn route(user: &str) -> String {
    format!("PUT /repos/acme/app/collaborators/{user}")
}

/// The user owner runs the daemon, and bot is the agent. The reviewers dana and erin come through the group's socket.
struct Team {
    machine: Machine,
    github: GitHub,
}

impl Team {
    fn set_up() -> Self {
        let github = GitHub::start();
        let mut machine = Machine::boot();
        machine.install_binaries();
        machine.add_users(&["owner", "dana", "erin", "bot"]);
        let group =
            "groupadd -U owner,dana,erin reviewers; install -d -o owner -g owner /run/airlock";
        machine.sh("root", group).success();
        set_up(&machine, &github, "owner", "--reviewer-group reviewers");
        add_agents(&machine, &["bot"]);
        let append = r#"printf %s "$1" >>.airlock/config.toml"#;
        run(machine.command("owner", append).arg(ROLES)).success();
        for user in ["owner", "dana", "erin"] {
            let save = format!("echo '{PASSPHRASE}' >passphrase");
            machine.sh(user, &save).success();
        }
        machine.start("owner", "airlock-trusted serve", "ready");
        let team = Self { machine, github };
        team.add_account("dana");
        team.add_account("erin");
        team
    }

    #[track_caller]
    fn add_account(&self, name: &str) {
        let add = format!("reviewer add {name} --new-passphrase-file passphrase");
        self.review("owner", &add).success();
    }

    /// Gives a code that has not been used.
    fn enrol_factor(&self, name: &str) -> String {
        let script = review_script(name, "reviewer totp");
        let mut totp = Process::spawn(&mut self.machine.command(name, &script));
        let mut app = totp.wait_for_stdout("the address", |text| {
            Some(Authenticator::scan(text.split_once('\n')?.0))
        });
        totp.write(app.code());
        totp.finish().success();
        app.code()
    }

    #[track_caller]
    fn agent(&self, arguments: &str) -> Output {
        let socket = format!("AIRLOCK_SOCKET={HOME}/agents/bot/requester.sock");
        self.machine
            .sh("bot", &format!("{socket} airlock {arguments}"))
    }

    #[track_caller]
    fn ask(&self, arguments: &str) -> String {
        let ask = format!("request {ADD} repo=acme/app {arguments} --reason Testing --json");
        text(&self.agent(&ask).success().json(), "id")
    }

    #[track_caller]
    fn ask_for_admin(&self, user: &str) -> String {
        self.ask(&format!("user={user} permission=admin"))
    }

    /// Runs `airlock-trusted` as this Unix user, logged in to the account of the same name.
    #[track_caller]
    fn review(&self, name: &str, arguments: &str) -> Output {
        self.review_as(name, name, arguments)
    }

    #[track_caller]
    fn review_as(&self, user: &str, account: &str, arguments: &str) -> Output {
        self.machine.sh(user, &review_script(account, arguments))
    }

    #[track_caller]
    fn show(&self, id: &str) -> Value {
        let shown = self.review("dana", &format!("show {id} --json"));
        shown.success().json()
    }

    #[track_caller]
    fn plan(&self, id: &str) -> String {
        text(&self.show(id), "plan_digest")
    }

    #[track_caller]
    fn vote(&self, name: &str, verb: &str, id: &str) -> Output {
        self.review(name, &format!("{verb} {id} --plan {}", self.plan(id)))
    }

    /// Runs a statement on the daemon's database.
    #[track_caller]
    fn sql(&self, user: &str, statement: &str) -> Output {
        let script = format!(r#"sqlite3 {HOME}/private/airlock.db "$1""#);
        run(self.machine.command(user, &script).arg(statement))
    }

    fn count_calls(&self, user: &str) -> usize {
        let writes = self.github.writes().into_iter();
        writes.filter(|write| write.route() == route(user)).count()
    }

    /// The second half shows that nothing else kept the request from running.
    #[track_caller]
    fn assert_runs_only_with_erin(&self, id: &str, user: &str) {
        assert_eq!(self.count_calls(user), 0);
        self.vote("erin", "approve", id).success();
        assert_eq!(self.count_calls(user), 1);
    }
}

fn review_script(account: &str, arguments: &str) -> String {
    format!("airlock-trusted --reviewer {account} --passphrase-file passphrase {arguments}")
}
