//! Tests the release files, and the steps that `docs/install.md` gives for the `.deb`.

use std::env;
use std::process::Command;

use airlock_tests::github::GitHub;
use airlock_tests::{Machine, PASSPHRASE, Terminal, binary, run, run_build};

use super::{ASK, assert_done_once, checkout, review, set_up, text};

const AS_AGENT: &str = "export AIRLOCK_HOME=/var/lib/airlock/.airlock;";

#[test]
#[ignore = "needs root, gh, systemd, dpkg-dev and the cargo-deb that .ci/run installs"]
fn the_package_installs_and_a_member_of_the_group_approves_in_the_console() {
    let release = tempfile::tempdir().unwrap();
    let search_path = format!(
        "{}:{}",
        checkout().join("target/tools/bin").display(),
        env::var("PATH").unwrap()
    );
    let mut script = Command::new(checkout().join("packaging/release"));
    run_build(
        script
            .arg(release.path())
            .arg(binary("airlock").parent().unwrap())
            .env("PATH", search_path),
    );

    let github = GitHub::start();
    let mut machine = Machine::boot();
    let install = r#"
        cd "$1"; sha256sum --check SHA256SUMS
        mkdir /var/unpacked; tar -xzf *.tar.gz -C /var/unpacked --strip-components=1; /var/unpacked/bin/airlock --version
        rm -rf /etc/apparmor.d/abi/4.0 /usr/bin/aa-enabled
        dpkg --path-include='*' --install *.deb
        test ! -L /etc/apparmor.d/airlock-trusted
        mkdir -p /etc/apparmor.d/abi; touch /etc/apparmor.d/abi/4.0
        dpkg --path-include='*' --install *.deb
        grep userns /etc/apparmor.d/airlock-trusted"#;
    run(machine.command("root", install).arg(release.path())).success();
    machine
        .sh(
            "root",
            "gzip -dc /usr/share/man/man1/airlock-trusted-restore.1.gz",
        )
        .success()
        .says("replace");
    let complete = "bash -c '. /usr/share/bash-completion/completions/airlock; COMP_WORDS=(airlock doc) COMP_CWORD=1; \
                    _airlock airlock doc airlock; echo $COMPREPLY'";
    assert_eq!(machine.sh("root", complete).success().stdout, "doctor\n");
    for scope in ["system", "user"] {
        let verify = format!(
            "systemd-analyze verify --{scope} --recursive-errors=no --man=no /usr/lib/systemd/{scope}/airlock.service"
        );
        assert_eq!(
            machine
                .sh("root", &format!("XDG_RUNTIME_DIR=/run {verify}"))
                .success()
                .text(),
            ""
        );
    }

    machine.add_users(&["ann", "bot"]);
    machine
        .sh("root", "adduser ann airlock-reviewers")
        .success();
    set_up(
        &machine,
        &github,
        "airlock",
        "--reviewer-group airlock-reviewers",
    );
    machine
        .sh(
            "airlock",
            r#"sed -i "s/^# uids = .*/uids = [$(id -u bot)]/" .airlock/config.toml"#,
        )
        .success();
    // No systemd runs here, so the test does what the unit would make systemd do.
    machine
        .sh("root", "install -d -o airlock -g airlock /run/airlock")
        .success();
    machine.start(
        "airlock",
        "$(sed -n 's/^ExecStart=//p' /usr/lib/systemd/system/airlock.service)",
        "ready",
    );
    machine.sh("airlock", "airlock-trusted doctor").success();
    for command in ["doctor", "web enable"] {
        machine
            .sh("ann", &format!("airlock-trusted {command}"))
            .exits(1)
            .says("`sudo -Hu airlock`");
    }

    machine
        .sh("bot", &format!("{AS_AGENT} airlock doctor"))
        .success();
    machine
        .sh("ann", &format!("{AS_AGENT} airlock doctor"))
        .exits(1)
        .says("/run/airlock/reviewer.sock answers");
    let id = text(
        &machine
            .sh("bot", &format!("{AS_AGENT} {ASK}"))
            .success()
            .json(),
        "id",
    );
    review(&machine, "bot", "list")
        .exits(1)
        .says("Join the reviewers' group");
    review(&machine, "ann", "list").success().says(&id);
    machine
        .sh("ann", "cat /var/lib/airlock/.airlock/private/signing.key")
        .exits(1)
        .says("denied");
    machine
        .sh(
            "ann",
            "echo 'not the passphrase' | airlock-trusted list --passphrase-file /dev/fd/0",
        )
        .exits(1)
        .says("Wrong");

    let open =
        format!("echo '{PASSPHRASE}' >passphrase; airlock-trusted --passphrase-file passphrase");
    let console = Terminal::spawn(machine.command("ann", &open), 120, 50);
    console.wait_for("a Approve and execute");
    console.send("a");
    assert_done_once(
        &github,
        machine.sh("bot", &format!("{AS_AGENT} airlock wait {id} --json")),
    );
    console.wait_for("--home /var/lib/airlock/.airlock");
    console.send("q");

    machine
        .sh("root", "dpkg --purge airlock; test ! -e /usr/bin/airlock; test ! -L /etc/apparmor.d/airlock-trusted")
        .success()
        .says("/var/lib/airlock was kept");
}
