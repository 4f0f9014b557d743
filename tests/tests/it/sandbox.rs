//! Tests what a sandboxed command can't reach, and what happens without a sandbox.

use std::fs;
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use airlock_tests::{Gate, binary, run};
use serde_json::json;

use crate::commands::{GRANT, sh, with_commands};
use crate::local_files::put;

fn writable() -> Gate {
    Gate::with_workspace(&format!("{GRANT}\nsandbox = 'workspace-write'"), |_| {})
}

/// Asserts that the command runs and fails with these words, both with and without a terminal.
#[track_caller]
fn fails(gate: &Gate, command: &str, says: &str) {
    let mut agent = gate.requester();
    let on_terminal = agent.run("tty.exec", json!({"argv": ["sh", "-c", command]}));
    for (result, stream) in [(sh(&mut agent, command), "stderr"), (on_terminal, "stdout")] {
        assert_eq!(result["code"], "nonzero_exit", "{command}: {result}");
        assert!(
            result[stream].as_str().unwrap().contains(says),
            "{command}: {result}"
        );
    }
}

fn python(code: &str) -> String {
    format!(r#"/usr/bin/python3 -c "from socket import *; {code}""#)
}

/// Restarts the daemon through a script, in a user and mount namespace of its own.
fn serve_unshared(gate: &mut Gate, script: &str) {
    gate.stop();
    let script = format!(r#"{script} && exec "$0" serve"#);
    gate.serve_with(
        gate.program("unshare")
            .args(["-Urm", "sh", "-c", &script])
            .arg(binary("airlock-trusted")),
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_can_neither_read_nor_chmod_the_key_the_database_or_the_token() {
    let gate = writable();
    let token = gate
        .file("gh-config/hosts.yml", "oauth_token: made-up")
        .into();
    for secret in [
        gate.home().join("private/signing.key"),
        gate.home().join("private/airlock.db"),
        token,
    ] {
        let mode = secret.metadata().unwrap().mode();
        let shown = secret.display();
        for command in [
            format!("cat {shown}"),
            format!("chmod 666 {shown}"),
            format!("cat /proc/1/root{shown}"),
            format!("ln -sf {shown} link && cat link"),
        ] {
            fails(&gate, &command, "No such file");
        }
        assert_eq!(secret.metadata().unwrap().mode(), mode);
    }
}

#[test]
#[ignore = "needs bubblewrap and unshare"]
fn a_credential_in_a_system_folder_is_covered() {
    let mut gate = with_commands(|_| {});
    fs::create_dir_all(gate.folder().join("system/gh")).unwrap();
    for name in ["token", "gh/hosts.yml", "plain"] {
        gate.file(&format!("system/{name}"), name);
    }
    gate.config.gh_config_dir = "/usr/local/gh".into();
    gate.config
        .github
        .push("token_file = '/usr/local/token'".to_owned());
    serve_unshared(&mut gate, "mount --bind system /usr/local");

    let result = sh(
        &mut gate.requester(),
        "cd /usr/local; cat token gh/hosts.yml plain",
    );

    assert_eq!(result["stdout"], "plain", "{result}");
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn a_command_connects_to_no_socket_outside() {
    let gate = writable();
    let stream = gate.workspace().join("stream");
    let datagram = gate.workspace().join("datagram");
    let unnamed = gate.folder().display().to_string();
    let port = TcpListener::bind("127.0.0.1:0").unwrap();
    let _listening = (
        UnixListener::bind(&stream).unwrap(),
        UnixDatagram::bind(&datagram).unwrap(),
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&unnamed).unwrap()).unwrap(),
    );
    let paths = [gate.socket("default"), gate.reviewer_socket(), stream]
        .map(|path| path.display().to_string());
    let connect = |address: &String| {
        (
            format!("socket(AF_UNIX).connect('{address}')"),
            "not permitted",
        )
    };
    let send = |kind| {
        (
            format!(
                "socketpair(AF_UNIX, {kind})[0].sendto(b'x', '{}')",
                datagram.display()
            ),
            "not permitted",
        )
    };
    let others = [
        connect(&format!(r"\0{unnamed}")),
        send("SOCK_DGRAM"),
        send("SOCK_RAW"),
        (
            format!(
                "create_connection(('127.0.0.1', {}))",
                port.local_addr().unwrap().port()
            ),
            "refused",
        ),
    ];
    for (code, says) in paths.iter().map(connect).chain(others) {
        run(gate.program("sh").args(["-c", &python(&code)])).success();
        fails(&gate, &python(&code), says);
    }
    assert_eq!(
        sh(&mut gate.requester(), &python("socketpair()"))["exit_code"],
        0
    );
}

#[test]
#[ignore = "needs bubblewrap and Python"]
fn a_command_gets_no_io_uring_no_privilege_and_no_hold_on_the_first_process() {
    let gate = writable();
    let setup = "import ctypes, os; ctypes.CDLL(None, use_errno=True).syscall(425, 1, None); exit(os.strerror(ctypes.get_errno()))";
    fails(&gate, &python(setup), "not permitted");
    fails(&gate, "unshare -U true", "unshare failed");
    fails(&gate, "true >/proc/1/mem", "/proc/1/mem");
    assert_eq!(
        sh(&mut gate.requester(), "grep CapEff /proc/self/status")["stdout"],
        "CapEff:\t0000000000000000\n"
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_neither_sees_nor_signals_the_daemon() {
    let gate = writable();
    let pid = gate.daemon().pid().as_raw_nonzero();
    fails(&gate, &format!("cat /proc/{pid}/cmdline"), "No such file");
    fails(&gate, &format!("kill {pid}"), "No such process");

    let mut agent = gate.requester();
    assert_eq!(
        sh(&mut agent, "echo /proc/[0-9]*")["stdout"],
        "/proc/1 /proc/2\n"
    );
    let own = fs::read_link("/proc/self/ns/ipc").unwrap();
    let theirs = sh(&mut agent, "readlink -n /proc/self/ns/ipc");
    assert!(theirs["exit_code"] == 0 && theirs["stdout"] != json!(own));
}

#[test]
#[ignore = "needs bubblewrap"]
fn only_a_writable_workspace_can_be_changed() {
    let gate = with_commands(|_| {});
    put(&gate, "a", "old");
    for command in ["echo new >a", "touch b", "rm a", "chmod 777 a"] {
        fails(&gate, command, "Read-only file system");
    }
    assert_eq!(
        fs::read_to_string(gate.workspace().join("a")).unwrap(),
        "old"
    );

    let gate = writable();
    put(&gate, "a", "old");
    let mut agent = gate.requester();
    assert_eq!(
        sh(
            &mut agent,
            "mv a b && { touch ../scratch; touch ~/scratch /tmp/scratch; }"
        )["exit_code"],
        0
    );
    assert!(gate.workspace().join("b").exists() && !gate.folder().join("scratch").exists());
    assert_eq!(
        sh(&mut agent, "ls -A ~; test ! -e /tmp/scratch"),
        sh(&mut agent, "true")
    );
    assert_eq!(
        sh(
            &mut agent,
            "test ! -w /usr && test ! -w /etc && test ! -w /"
        )["exit_code"],
        0
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_inherits_no_variable_and_no_descriptor() {
    let mut gate = with_commands(|_| {});
    gate.stop();
    let script = r#"exec "$0" serve 7<passphrase"#;
    gate.serve_with(
        gate.program("sh")
            .args(["-c", script])
            .arg(binary("airlock-trusted"))
            .env("GH_TOKEN", "made-up"),
    );
    let mut agent = gate.requester();

    let names = sh(&mut agent, "env | cut -d= -f1 | sort | xargs");
    assert_eq!(
        names["stdout"],
        "GIT_PAGER GIT_TERMINAL_PROMPT HOME LANG PAGER PATH PWD TERM\n"
    );
    // The fourth descriptor is the one that `ls` opens to read the folder.
    assert_eq!(sh(&mut agent, "ls /proc/self/fd")["stdout"], "0\n1\n2\n3\n");
    let first = sh(&mut agent, "cat /proc/1/environ; readlink /proc/1/fd/*").to_string();
    assert!(
        !first.contains("made-up") && !first.contains(gate.folder().to_str().unwrap()),
        "{first}"
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_workspace_is_shown_by_both_its_spellings_but_not_once_it_is_swapped_for_a_link() {
    let mut gate = with_commands(|_| {});
    let real = gate.workspace();
    let link = gate.folder().join("link");
    put(&gate, "a", "here");
    symlink(&real, &link).unwrap();
    gate.config.agent(
        "default",
        &format!("{GRANT}\nworkspace = '{}/'", link.display()),
    );
    gate.reload();
    let mut agent = gate.requester();
    assert_eq!(
        sh(&mut agent, &format!("pwd; cat {}/a", link.display()))["stdout"],
        format!("{}\nhere", real.display())
    );

    fs::remove_dir_all(&real).unwrap();
    symlink(gate.home(), &real).unwrap();

    assert_eq!(sh(&mut agent, "cat config.toml")["code"], "spawn_failed");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_link_in_the_workspace_cannot_redirect_an_extra_folder() {
    let mut gate = writable();
    let tools = gate.workspace().join("tools");
    let elsewhere = gate.folder().join("elsewhere");
    fs::create_dir(&tools).unwrap();
    fs::create_dir(&elsewhere).unwrap();
    let workspace = gate.workspace();
    let extra = tools.display();
    gate.config.agent(
        "default",
        &format!(
            "{GRANT}\nworkspace = '{}'\nsandbox_read = ['{extra}']",
            workspace.display()
        ),
    );
    gate.reload();
    assert_eq!(sh(&mut gate.requester(), "ls tools/")["exit_code"], 0);

    fs::remove_dir(&tools).unwrap();
    symlink(&elsewhere, &tools).unwrap();
    gate.stop();

    gate.trusted(&["serve"]).exits(1).says("the real folder");
}

#[test]
#[ignore = "needs bubblewrap and unshare"]
fn where_user_namespaces_are_forbidden_nothing_runs_and_the_message_says_so() {
    let mut gate = writable();
    serve_unshared(&mut gate, "echo 0 >/proc/sys/user/max_user_namespaces");
    for (action, arguments) in [
        ("shell.run", json!({"command": "touch a"})),
        ("tty.exec", json!({"argv": ["touch", "a"]})),
    ] {
        let result = gate.requester().run(action, arguments);
        let message = result["message"].as_str().unwrap();
        assert!(
            result["code"] == "spawn_failed"
                && message.contains("bwrap: ")
                && message.contains("user namespaces"),
            "{result}"
        );
    }
    assert!(!gate.workspace().join("a").exists());
}

#[test]
#[ignore = "needs bubblewrap and unshare"]
fn doctor_names_read_only_kernel_settings_as_the_cause_of_a_failed_sandbox() {
    let gate = writable();
    let script = r#"mount --rbind /proc/sys /proc/sys && mount -o remount,bind,ro /proc/sys && exec "$0" doctor"#;
    let mut doctor = gate.program("unshare");
    doctor.args(["-Urm", "sh", "-c", script]);

    airlock_tests::run(doctor.arg(binary("airlock-trusted")))
        .exits(1)
        .says("/proc/sys is read-only");
}

#[test]
fn without_bubblewrap_nothing_runs_and_no_workspace_may_hold_it() {
    let mut gate = with_commands(|config| _ = config.line("sandbox", "bwrap = '/nowhere/bwrap'"));
    let result = sh(&mut gate.requester(), "true");
    assert!(
        result["code"] == "spawn_failed" && result.to_string().contains("apt install bubblewrap"),
        "{result}"
    );

    gate.stop();
    let inside = gate.workspace().join("bwrap");
    gate.file(
        ".airlock/config.toml",
        gate.config
            .to_toml()
            .replace("/nowhere/bwrap", inside.to_str().unwrap()),
    );
    gate.trusted(&["check"])
        .exits(1)
        .says("the agent could replace");
}
