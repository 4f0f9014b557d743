//! Tests pushes from a checkout that the daemon's user can't read, on this machine or behind SSH.

use airlock_tests::Machine;
use airlock_tests::github::{GitHub, git};

use super::users::{HOME, add_agents, forward_over_ssh};
use super::{approve, set_up, text};

/// Makes a private checkout with a commit of several parts.
const COMMIT: &str = r#"
    chmod 700 .; git init -q app; cd app
    head -c 2000000 /dev/urandom >large; git add large
    git -c user.name=Agent -c user.email=agent@example.com commit -qm Begin
    git rev-parse HEAD"#;

/// The user `owner` runs a daemon with the first configuration and this agent.
fn machine_with(github: &GitHub, user: &str, agent: &str) -> Machine {
    let proxy = github.serve_git();
    let mut machine = Machine::boot();
    machine.install_binaries();
    machine.add_users(&["owner", user]);
    set_up(&machine, github, "owner", "");
    add_agents(&machine, &[agent]);
    let use_proxy =
        format!(r#"sed -i '/^.github.env.$/a http_proxy = "{proxy}"' .airlock/config.toml"#);
    machine.sh("owner", &use_proxy).success();
    machine.start_beside_the_test("owner", "airlock-trusted serve", "ready");
    machine
}

#[track_caller]
fn assert_can_push(machine: &Machine, github: &GitHub, user: &str, environment: &str) {
    let sha = machine.sh(user, COMMIT).success().stdout.trim().to_owned();
    machine
        .sh("owner", &format!("ls /var/home/{user}/app"))
        .says("Permission denied");
    let airlock = |arguments: &str| {
        let script = format!("cd app; {environment} airlock {arguments} --json");
        machine.sh(user, &script).success().json()
    };

    let asked = airlock(&format!(
        "request github.push repo=acme/app branch=fix sha={sha} --reason Ready"
    ));
    let id = text(&asked, "id");
    approve(machine, "owner", &id);

    assert_eq!(airlock(&format!("wait {id}"))["verification"], "confirmed");
    assert_eq!(git(&github.git_dir(), &["rev-parse", "fix"]), sha);
}

#[test]
#[ignore = "needs root, gh and git"]
fn a_second_user_pushes_from_a_private_checkout() {
    let github = GitHub::start();
    let machine = machine_with(&github, "bot", "bot");

    let socket = format!("AIRLOCK_SOCKET={HOME}/agents/bot/requester.sock");
    assert_can_push(&machine, &github, "bot", &socket);
}

#[test]
#[ignore = "needs root, gh, git and OpenSSH"]
fn a_push_crosses_a_real_sshd() {
    let github = GitHub::start();
    let mut machine = machine_with(&github, "far", "owner");
    forward_over_ssh(&mut machine);

    assert_can_push(&machine, &github, "far", "");
}

#[test]
#[ignore = "needs root, gh and git"]
fn the_first_configuration_pushes() {
    let github = GitHub::start();
    let machine = machine_with(&github, "bot", "bot");

    let sha = machine
        .sh("owner", &COMMIT.replace("chmod 700 .;", ""))
        .success()
        .stdout;
    let ask = "airlock request github.push repo=acme/app branch=fix sha=$(git rev-parse HEAD) --reason Ready --json";
    let asked = machine
        .sh("owner", &format!("cd app; {ask}"))
        .success()
        .json();
    approve(&machine, "owner", &text(&asked, "id"));

    assert_eq!(git(&github.git_dir(), &["rev-parse", "fix"]), sha.trim());
}
