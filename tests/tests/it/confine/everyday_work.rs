//! Checks that everyday work still succeeds under `confine`.

use std::fs;
use std::os::unix::fs::symlink;

use airlock_tests::{Gate, Process, Signal, Terminal, binary, run};

use super::{put, shell};

#[test]
#[ignore = "needs bubblewrap"]
fn the_exit_status_is_the_commands_and_a_failure_to_start_says_why() {
    let mut gate = Gate::start();
    assert_eq!(run(&mut shell(&gate, "exit 7")).exits(7).stderr, "");
    run(&mut shell(&gate, "kill -KILL $$")).exits(137);
    run(gate.confine().args(["--", "no-such-harness"]))
        .exits(1)
        .says("there is no program no-such-harness");
    gate.config.line("sandbox", "bwrap = '~/bwrap'");
    gate.write_config();
    run(&mut shell(&gate, "true"))
        .exits(1)
        .says("apt install bubblewrap");
}

#[test]
#[ignore = "needs bubblewrap"]
fn resizing_and_ctrl_c_reach_the_harness_and_do_not_end_it() {
    let gate = Gate::start();
    let script = "trap 'stty size </dev/tty' WINCH; trap 'echo interrupted' INT; echo ready
                  until [ \"$line\" = bye ]; do read line; done; exit 3";
    let mut terminal = Terminal::spawn(shell(&gate, script), 80, 24);
    terminal.wait_for("ready");
    terminal.resize(100, 30);
    terminal.send("\r");
    terminal.wait_for("30 100");
    terminal.send("\x03\r");
    terminal.wait_for("interrupted");
    terminal.send("bye\r");
    assert_eq!(terminal.finish(), Some(3));
}

#[test]
#[ignore = "needs bubblewrap"]
fn sigterm_lets_the_harness_finish_and_sigkill_leaves_nothing() {
    let gate = Gate::start();
    for (signal, code) in [(Signal::TERM, Some(5)), (Signal::KILL, None)] {
        let harness = Process::spawn(&mut shell(
            &gate,
            "trap 'exit 5' TERM; tail -f /dev/null & echo ready; wait",
        ));
        harness.wait_for_stdout("it to start", |text| text.contains("ready").then_some(()));
        harness.signal(signal);
        // This also waits until `tail` has closed the output.
        assert_eq!(harness.finish().code, code);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn airlock_finds_its_agent_with_only_home_and_path_and_after_a_restart() {
    let mut gate = Gate::start_with(|config| {
        config.agent("bot", "actions = ['github.comment']");
    });
    let script =
        r#"while read _; do env -i HOME="$HOME" PATH="$PATH" sh -lc 'airlock status --json'; done"#;
    let mut harness = Process::spawn(
        gate.confine()
            .args(["--agent", "bot", "--", "sh", "-c", script]),
    );
    for round in 0..2 {
        harness.write("\n");
        let status: serde_json::Value =
            harness.wait_for_stdout("a status", |text| text.lines().nth(round)?.parse().ok());
        assert_eq!(
            (status["agent"].as_str(), status["daemon"].as_str()),
            (Some("bot"), Some("up"))
        );
        gate.restart();
    }
    run(&mut shell(
        &gate,
        &format!("{} --version", binary("airlock-mcp").display()),
    ))
    .success();
}

#[test]
#[ignore = "needs bubblewrap"]
fn it_writes_to_the_workspace_new_state_and_what_the_owner_adds() {
    let gate = Gate::start_with(|config| {
        config.line("agents.default", "read = ['~/notes']\nwrite = ['~/cache']");
    });
    for file in ["notes/a", "cache/a", "more/a"] {
        put(&gate, file, "");
    }
    let script =
        "#!/bin/sh\nfor place in . ~/.claude ~/cache ~/more ~/notes ~; do echo x >$place/new; done
                  cat ~/notes/a && echo kept >~/.claude.json";
    put(&gate, "bin/claude", script);
    run(gate.confine().args(["--write", "../more", "--", "claude"])).success();
    let written = ["workspace", ".claude", "cache", "more", "notes", ""]
        .map(|place| gate.folder().join(place).join("new").exists());
    assert_eq!(written, [true, true, true, true, false, false]);
    assert_eq!(
        fs::read_to_string(gate.folder().join(".claude.json")).unwrap(),
        "kept\n"
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_harness_under_the_home_folder_brings_its_package_and_its_interpreter() {
    let gate = Gate::start();
    let link = |target: &str, at: &str| symlink(target, gate.folder().join(at)).unwrap();
    let home = gate.folder().display();
    put(&gate, "runtimes/v1/lib/standard", "library ");
    put(
        &gate,
        "runtimes/v1/bin/run",
        "#!/bin/sh\ncat ~/runtimes/v1/lib/standard; . \"$1\"",
    );
    put(&gate, "runtimes/private", "");
    link("v1", "runtimes/current");

    put(&gate, "npm/lib/node_modules/dependency/index", "from npm");
    let script = "#!/usr/bin/env run\ncat ~/npm/lib/node_modules/dependency/index";
    put(&gate, "npm/lib/node_modules/@scope/tool/cli", script);
    link("../npm/lib/node_modules/@scope/tool/cli", "bin/by-npm");

    put(&gate, "venv/pyvenv.cfg", "from a venv");
    put(
        &gate,
        "venv/bin/tool",
        &format!("#!{home}/venv/bin/python\ncat ~/venv/pyvenv.cfg; ! ls ~/runtimes/private"),
    );
    link("../../runtimes/current/bin/run", "venv/bin/python");
    link("../venv/bin/tool", "bin/by-pipx");

    let path = format!("{home}/bin:{home}/runtimes/current/bin:/usr/bin:/bin");
    run(gate.confine().env("PATH", &path).args(["--", "by-npm"]))
        .success()
        .says("library from npm");
    run(gate.confine().args(["--", "by-pipx"]))
        .success()
        .says("library from a venv");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_home_behind_a_link_and_a_resolv_conf_that_links_into_run_work() {
    let gate = Gate::start();
    fs::create_dir(gate.workspace()).unwrap();
    let elsewhere = tempfile::tempdir().unwrap();
    let home = elsewhere.path().join("home");
    symlink(gate.folder(), &home).unwrap();
    let mut machine = gate.program("bwrap");
    machine.args(
        "--dev-bind / / --tmpfs /etc --tmpfs /run --symlink ../run/resolve/stub /etc/resolv.conf"
            .split(' '),
    );
    machine.args([
        "--ro-bind",
        &gate.file("stub", "nameserver 127.0.0.53"),
        "/run/resolve/stub",
    ]);
    machine.arg(binary("airlock-trusted")).args([
        "confine",
        "--",
        "sh",
        "-c",
        "cat /etc/resolv.conf && airlock status",
    ]);
    run(machine.env("HOME", home).current_dir(gate.workspace()))
        .success()
        .says("nameserver 127.0.0.53");
}
