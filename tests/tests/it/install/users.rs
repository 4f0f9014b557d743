//! Tests agents that are other Unix users, on this machine or behind SSH.

use airlock_tests::github::GitHub;
use airlock_tests::{Gate, Machine, run};

use super::{ASK, approve, assert_done_once, review, set_up, text};

pub const HOME: &str = "/var/home/owner/.airlock";

/// The user `owner` runs the daemon. Each agent has the name of the user who may connect as it.
fn machine_with(github: &GitHub, users: &[&str], agents: &[&str]) -> Machine {
    let mut machine = Machine::boot();
    machine.install_binaries();
    machine.add_users(users);
    set_up(&machine, github, "owner", "");
    add_agents(&machine, agents);
    machine.start("owner", "airlock-trusted serve", "ready");
    machine
}

pub fn add_agents(machine: &Machine, agents: &[&str]) {
    let add = r#"for name; do printf '[agents.%s]\nactions = ["github.*"]\nuids = [%s]\n' $name $(id -u $name); done"#;
    run(machine
        .command("owner", &format!("{add} >>.airlock/config.toml"))
        .args(agents))
    .success();
}

/// Starts sshd, and forwards the socket of the agent `owner` to the user `far`.
pub fn forward_over_ssh(machine: &mut Machine) {
    machine
        .sh(
            "owner",
            "mkdir .ssh; ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519",
        )
        .success();
    let sshd = r#"
        mkdir /run/sshd; ssh-keygen -q -t ed25519 -N '' -f /run/host_key
        install -m 644 /var/home/owner/.ssh/id_ed25519.pub /run/keys
        echo "127.0.0.1 $(cat /run/host_key.pub)" >/var/home/owner/.ssh/known_hosts
        /usr/sbin/sshd -De -f /dev/null -h /run/host_key -o ListenAddress=127.0.0.1 -o AuthorizedKeysFile=/run/keys"#;
    machine.start("root", sshd, "Server listening");
    let forward = r#"
        cd .airlock/agents/owner
        ssh far@127.0.0.1 mkdir -p .airlock/agents/default
        tar -c key.pub catalog.json boundary.json | ssh far@127.0.0.1 tar -xC .airlock/agents/default
        ssh -o ExitOnForwardFailure=yes -R /var/home/far/.airlock/agents/default/requester.sock:$PWD/requester.sock \
            far@127.0.0.1 'echo forwarding >&2; cat'"#;
    machine.start("owner", forward, "forwarding");
}

#[test]
#[ignore = "needs root and gh"]
fn an_agent_s_user_can_request_and_observe_and_nothing_else() {
    let github = GitHub::start();
    let machine = machine_with(
        &github,
        &["owner", "bot", "rival", "stranger"],
        &["bot", "rival"],
    );
    let through = |user: &str, agent: &str, script: &str| {
        machine.sh(
            user,
            &format!("export AIRLOCK_SOCKET={HOME}/agents/{agent}/requester.sock; {script}"),
        )
    };
    let id = text(&through("bot", "bot", ASK).success().json(), "id");
    through("bot", "bot", "airlock status").success().says(&id);
    through("bot", "bot", "airlock doctor")
        .success()
        .says("The boundary holds");

    for script in [
        "cat private/signing.key",
        "cat private/airlock.db",
        "cat ../.config/gh/hosts.yml",
        "echo >>config.toml",
        "touch actions/own.toml",
        "rm -f agents/bot/key.pub",
        "airlock-trusted --home . export",
        "airlock-trusted --home . backup ~/saved",
        "airlock-trusted --home . reviewer reset owner",
    ] {
        let refused = machine
            .sh("bot", &format!("cd {HOME}; {script}"))
            .says("Permission denied");
        assert_ne!(refused.code, Some(0), "{script}");
    }
    // Knowing the passphrase does not help.
    review(
        &machine,
        "bot",
        &format!("--reviewer-socket {HOME}/private/reviewer.sock deny {id}"),
    )
    .exits(1)
    .says("may not open");

    for user in ["stranger", "rival"] {
        through(user, "bot", "airlock status")
            .exits(1)
            .says("may not connect as agent bot");
    }
    assert!(
        !through("rival", "rival", "airlock status")
            .success()
            .text()
            .contains(&id)
    );
    for verb in ["status", "cancel", "receipts"] {
        through("rival", "rival", &format!("airlock {verb} {id} --json"))
            .exits(1)
            .says("unknown_request");
    }

    assert_eq!(github.writes().len(), 0);
    approve(&machine, "owner", &id);
    assert_done_once(
        &github,
        through("bot", "bot", &format!("airlock wait {id} --json")),
    );
}

#[test]
#[ignore = "needs root, gh and OpenSSH"]
fn a_request_crosses_a_real_sshd() {
    let github = GitHub::start();
    let mut machine = machine_with(&github, &["owner", "far"], &["owner"]);
    forward_over_ssh(&mut machine);

    // The remote user can reach the daemon only through the tunnel.
    machine
        .sh(
            "far",
            &format!("airlock status --socket {HOME}/agents/owner/requester.sock"),
        )
        .exits(1)
        .says("may not connect");
    machine.sh("far", "airlock doctor").success();
    let id = text(&machine.sh("far", ASK).success().json(), "id");
    approve(&machine, "owner", &id);
    assert_done_once(
        &github,
        machine.sh("far", &format!("airlock wait {id} --json")),
    );
}

#[test]
fn the_group_s_socket_takes_logins_and_replaces_nothing_of_another_s() {
    let gid = rustix::process::getegid().as_raw();
    let with_socket = |group: &str, socket: &str| {
        let mut gate = Gate::empty();
        let socket = gate.folder().join(socket);
        gate.config.line(
            "reviewers",
            &format!("group = '{group}'\nsocket = '{}'", socket.display()),
        );
        gate.init();
        (gate, socket.into_os_string().into_string().unwrap())
    };
    let (mut gate, socket) = with_socket(&gid.to_string(), "group.sock");
    gate.serve();
    gate.kill();
    gate.serve();
    let id = gate.requester().ask_to_add("bob").to_string();
    Gate::empty()
        .review(&["list", "--reviewer-socket", &socket])
        .success()
        .says(&id);

    with_socket(&gid.to_string(), &socket)
        .0
        .trusted(&["serve"])
        .exits(1)
        .says("is in use");
    with_socket(&gid.to_string(), "passphrase")
        .0
        .trusted(&["serve"])
        .exits(1)
        .says("not a socket");
    with_socket("no such group", "group.sock")
        .0
        .trusted(&["serve"])
        .exits(1)
        .says("there is no group");
    Gate::empty()
        .review(&["init", "--reviewer-group", "no such group"])
        .exits(1)
        .says("there is no group");
}
