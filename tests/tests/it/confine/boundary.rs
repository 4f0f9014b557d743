//! Tests what a confined program can't reach.

use std::fs;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::{SocketAddr, UnixListener};

use airlock_tests::{Gate, Terminal, binary, offline, run};

use super::{put, shell};

#[test]
#[ignore = "needs bubblewrap"]
fn of_the_home_folder_only_the_workspace_and_the_agents_folder_are_there() {
    let gate = Gate::start_with(|config| {
        config.agent("other", "");
    });
    put(&gate, ".ssh/id_ed25519", "secret");
    put(&gate, ".cargo/credentials.toml", "secret");
    put(&gate, ".cargo/bin/cargo", "");
    let found = run(&mut shell(&gate, "cd && find . ! -type d | LC_ALL=C sort"))
        .success()
        .stdout;
    let agent = ["boundary.json", "catalog.json", "key.pub", "requester.sock"]
        .map(|name| format!("./.airlock/agents/default/{name}\n"));
    assert_eq!(
        found,
        agent.concat() + "./.cargo/bin/cargo\n./.config/git/config\n./.gitconfig\n./.profile\n"
    );
    for path in ["~/.airlock/agents/default/key.pub", "~/.cargo/bin/cargo"] {
        run(&mut shell(&gate, &format!("touch {path}")))
            .exits(1)
            .says("Read-only");
    }
    run(&mut shell(
        &gate,
        &format!("ls /proc/{}", gate.daemon().pid().as_raw_pid()),
    ))
    .exits(2);
}

#[test]
#[ignore = "needs bubblewrap"]
fn only_listed_variables_get_in_and_none_is_on_a_command_line() {
    let gate = Gate::start_with(|config| {
        config.line("agents.default", "pass_env = ['MINE']");
    });
    let variables = [
        "MINE",
        "OPENAI_API_KEY",
        "GEMINI_API_KEY",
        "GH_TOKEN",
        "SSH_AUTH_SOCK",
        "DISPLAY",
    ];
    let inside = |script: &str| {
        let mut command = gate.confine();
        command.envs(variables.map(|name| (name, format!("value-of-{name}"))));
        run(command.args(["--harness", "codex", "--", "sh", "-c", script]))
            .success()
            .stdout
    };
    assert_eq!(
        inside("env | grep value-of | sort"),
        "MINE=value-of-MINE\nOPENAI_API_KEY=value-of-OPENAI_API_KEY\n"
    );
    let first_process = inside("cat /proc/1/cmdline /proc/1/environ");
    assert!(
        first_process.contains("bwrap") && !first_process.contains("value-of"),
        "{first_process}"
    );
}

#[test]
#[ignore = "needs bubblewrap, Python and Linux 6.12"]
fn an_abstract_socket_outside_cannot_be_reached() {
    let gate = Gate::start();
    let name = gate.folder().to_str().unwrap();
    let _listener =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
    let connect = format!("import socket; socket.socket(socket.AF_UNIX).connect('\\0{name}')");
    run(gate.program("python3").args(["-c", &connect])).success();
    run(gate.confine().args(["--", "python3", "-c", &connect]))
        .exits(1)
        .says("PermissionError");
}

#[test]
#[ignore = "needs bubblewrap"]
fn without_landlock_it_refuses_while_an_x_server_listens() {
    offline(|| {
        let gate = Gate::start();
        // This seccomp filter answers `landlock_create_ruleset` with ENOSYS, as an older kernel
        // does.
        let steps: [(u16, u8, u32); 4] = [
            (0x20, 0, 0),
            (0x15, 1, 444),
            (0x06, 0, 0x0005_0026),
            (0x06, 0, 0x7fff_0000),
        ];
        let steps = steps.map(|(code, skip, k)| {
            [&code.to_ne_bytes()[..], &[0, skip], &k.to_ne_bytes()].concat()
        });
        gate.file("filter", steps.concat());
        fs::create_dir(gate.workspace()).unwrap();
        let script = r#"exec bwrap --dev-bind / / --chdir "$HOME/workspace" --seccomp 3 "$0" confine -- true 3<filter"#;
        let confine = || {
            run(gate
                .program("sh")
                .args(["-c", script])
                .arg(binary("airlock-trusted")))
        };

        confine().success();
        let _server =
            UnixListener::bind_addr(&SocketAddr::from_abstract_name("/tmp/.X11-unix/X0").unwrap())
                .unwrap();
        confine().exits(1).says("an X server listens");
        run(&mut shell(&gate, "true")).success();
    });
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn it_cannot_type_into_its_terminal() {
    let gate = Gate::start();
    let script = "import fcntl, termios\nfor request in termios.TIOCSTI, termios.TIOCLINUX:\n  \
                  try: fcntl.ioctl(0, request, b'x')\n  except PermissionError: print('refused')";
    let mut command = gate.confine();
    command.args(["--", "python3", "-c", script]);
    let mut terminal = Terminal::spawn(command, 80, 24);
    assert_eq!(
        (terminal.finish(), terminal.text().trim()),
        (Some(0), "refused\nrefused")
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_folder_that_leads_to_a_credential_is_refused() {
    let gate = Gate::start();
    put(&gate, ".ssh/id_ed25519", "secret");
    run(shell(&gate, "true").current_dir(gate.folder()))
        .exits(1)
        .says("the workspace is the current folder");
    for (flag, folder, cause) in [
        ("--read", "../.airlock/private", "overlaps"),
        ("--read", "../.airlock/private/signing.key", "is a secret"),
        ("--read", "../gh-config", "overlaps"),
        ("--read", "../.ssh", "would open"),
        ("--write", "../bin", "could replace"),
        ("--write", "../bin/gh", "a program that Airlock runs"),
        (
            "--write",
            binary("airlock-trusted").to_str().unwrap(),
            "holds airlock-trusted",
        ),
        ("--write", "../missing", "Create it first"),
    ] {
        run(gate.confine().args([flag, folder, "--", "true"]))
            .exits(1)
            .says(cause);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_the_agent_wrote_does_not_widen_the_next_run() {
    let gate = Gate::start();
    let private = put(&gate, "private/tool", "#!/bin/sh\necho leaked");
    put(
        &gate,
        "workspace/harness",
        &format!("#!{}\n", private.display()),
    );
    symlink(private.parent().unwrap(), gate.workspace().join("vendor")).unwrap();
    for program in ["./harness", "./vendor/tool"] {
        run(gate.confine().args(["--", program])).exits(127);
    }
    run(gate.confine().args(["--read", "vendor", "--", "true"]))
        .exits(1)
        .says("a link that the agent can change");
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs bubblewrap and python3"]
fn nor_can_it_type_by_the_x32_numbers_of_ioctl() {
    let gate = Gate::start();
    let script = "import ctypes, errno, termios\nfor call in 16, 514:\n  \
                  ctypes.CDLL(None, use_errno=True).syscall(0x40000000 | call, 0, termios.TIOCSTI, b'x')\n  \
                  print(errno.errorcode[ctypes.get_errno()])";
    assert_eq!(
        run(gate.confine().args(["--", "python3", "-c", script]))
            .success()
            .stdout,
        "EPERM\nEPERM\n"
    );
}
