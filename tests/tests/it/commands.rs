//! Tests `shell.run` and `shell.which`, and the review of a command.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use airlock_proto::message::ErrorCode::{InvalidArguments, LimitReached};
use airlock_proto::request::State;
use airlock_tests::{Config, DEADLINE, Gate, Requester};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{CWD, Mode, OFlags, mkfifoat};
use serde_json::{Value, json};

use crate::checks::{chmod, files_holding, refused};
use crate::local_files::put;

pub const GRANT: &str = "actions = ['shell.*', 'tty.exec']";

pub fn with_commands(configure: impl FnOnce(&mut Config)) -> Gate {
    Gate::with_workspace(GRANT, configure)
}

#[track_caller]
pub fn sh(agent: &mut Requester, command: &str) -> Value {
    agent.run("shell.run", json!({"command": command}))
}

/// Watches a background process that ignores SIGTERM, through a FIFO that it holds open for as long
/// as it lives.
pub struct BackgroundProcess(File);

impl BackgroundProcess {
    const START: &str =
        "exec 3>alive; trap '' HUP TERM; setsid sleep 600 >/dev/null 2>&1 & echo >&3";

    pub fn watch(gate: &Gate) -> Self {
        let path = gate.workspace().join("alive");
        let _ = fs::remove_file(&path);
        mkfifoat(CWD, &path, Mode::RWXU).unwrap();
        Self(
            rustix::fs::open(&path, OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())
                .unwrap()
                .into(),
        )
    }

    /// Returns a command that starts such a process and then runs `rest`.
    pub fn start_then(rest: &str) -> String {
        format!("{}; {rest}", Self::START)
    }

    #[track_caller]
    pub fn await_start(&mut self) {
        assert_eq!(self.read(), 1);
    }

    #[track_caller]
    pub fn await_death(mut self) {
        while self.read() > 0 {}
    }

    #[track_caller]
    fn read(&mut self) -> usize {
        let deadline = DEADLINE.try_into().unwrap();
        let ready = rustix::io::retry_on_intr(|| {
            poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&deadline))
        });
        assert_eq!(
            ready,
            Ok(1),
            "the background process did not start, or did not die"
        );
        self.0.read(&mut [0]).unwrap()
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_shell_command_gives_its_streams_and_exit_code_and_has_no_terminal() {
    let gate = with_commands(|_| {});
    let mut agent = gate.requester();

    let here = format!("{}\n", gate.workspace().display());
    let result = sh(&mut agent, "pwd; cat; test -t 1 || echo piped >&2");
    assert_eq!(
        result,
        json!({"exit_code": 0, "stdout": here, "stderr": "piped\n", "truncated": false})
    );
    for (command, code) in [
        ("exit 1", 1),
        ("no-such-program", 127),
        ("kill -9 $$", 137),
        ("echo >/dev/tty", 2),
    ] {
        let result = sh(&mut agent, command);
        assert_eq!(
            (&result["code"], &result["exit_code"]),
            (&json!("nonzero_exit"), &json!(code)),
            "{result}"
        );
    }
    assert_eq!(sh(&mut agent, r"printf 'a\377b'")["stdout"], "a\u{fffd}b");
}

#[test]
#[ignore = "needs bubblewrap"]
fn each_stream_is_cut_at_64_kib_between_characters() {
    let gate = with_commands(|_| {});
    let mut agent = gate.requester();
    let full = "a".repeat(65_536);
    for (content, kept) in [
        (full.clone(), 65_536),
        (format!("{full}a"), 65_536),
        (format!("{}€", &full[1..]), 65_535),
    ] {
        put(&gate, "text", &content);
        let result = sh(&mut agent, "cat text; cat text >&2");

        assert!(result["stdout"] == full[..kept] && result["stderr"] == full[..kept]);
        let is_cut = kept < content.len();
        assert_eq!(
            (result["truncated"] == true, result["notice"].is_string()),
            (is_cut, is_cut)
        );
    }
    let result = sh(&mut agent, "head -c 20000000 /dev/zero; echo end >&2");
    assert!(result["stderr"] == "end\n" && result["truncated"] == true);
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_output_of_a_quick_exit_is_never_lost() {
    let gate = with_commands(|_| {});
    let mut agent = gate.requester();
    for _ in 0..200 {
        assert_eq!(sh(&mut agent, "printf x")["stdout"], "x");
        assert_eq!(
            agent.run("tty.exec", json!({"argv": ["printf", "x"]}))["stdout"],
            "x"
        );
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_a_command_leaves_behind_is_killed_and_not_waited_for() {
    let gate = with_commands(|_| {});
    let command = BackgroundProcess::start_then("sleep 600 &");
    for (action, arguments) in [
        ("shell.run", json!({"command": command})),
        ("tty.exec", json!({"argv": ["sh", "-c", command]})),
    ] {
        let background = BackgroundProcess::watch(&gate);
        assert_eq!(gate.requester().run(action, arguments)["exit_code"], 0);
        background.await_death();
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_timeout_kills_everything_and_keeps_the_output_so_far() {
    let gate = with_commands(|config| _ = config.line("sandbox", "timeout_seconds = 3"));
    let background = BackgroundProcess::watch(&gate);

    let result = sh(
        &mut gate.requester(),
        &BackgroundProcess::start_then("printf begun; sleep 600"),
    );

    assert_eq!(
        json!([result["code"], result["exit_code"], result["stdout"]]),
        json!(["timeout", null, "begun"])
    );
    background.await_death();
}

#[test]
#[ignore = "needs bubblewrap"]
fn nothing_outlives_its_request_its_session_or_the_daemon() {
    for end in ["cancel", "disconnect", "stop", "kill"] {
        let mut gate = with_commands(|config| _ = config.limit("max_running", 1));
        let mut agent = gate.requester();
        let mut background = BackgroundProcess::watch(&gate);
        let id = agent
            .create(
                "shell.run",
                json!({"command": BackgroundProcess::start_then("sleep 600")}),
            )
            .unwrap()
            .id;
        background.await_start();
        refused(
            agent.create("shell.run", json!({"command": "true"})),
            LimitReached,
            "1 commands",
        );

        match end {
            "cancel" => drop(agent.cancel(id)),
            "disconnect" => drop(agent),
            "stop" => gate.stop(),
            _ => gate.kill(),
        }

        background.await_death();
        if ["stop", "kill"].contains(&end) {
            gate.serve();
        }
        let request = gate.requester().wait_until_final(id);
        assert!(
            end != "kill" || request.next.contains("Airlock stopped while it ran"),
            "{}",
            request.next
        );
        assert_eq!(
            (request.state, &request.result.unwrap()["code"]),
            (State::Closed, &json!("DESKTOP_TOOL_CANCELLED"))
        );
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn which_finds_programs_as_the_sandbox_sees_them() {
    let tools = tempfile::tempdir().unwrap();
    let tool = tools.path().join("bin/my-tool");
    fs::create_dir(tools.path().join("bin")).unwrap();
    fs::write(&tool, "#!/bin/sh\necho mine").unwrap();
    chmod(&tool, 0o755);
    let gate = Gate::with_workspace(
        &format!("{GRANT}\nsandbox_read = ['{}']", tools.path().display()),
        |_| {},
    );
    let mut agent = gate.requester();

    for (name, path) in [
        (" my-tool ", json!(tool)),
        ("echo", json!("/usr/bin/echo")),
        ("$(echo sh)", Value::Null),
    ] {
        assert_eq!(
            agent.run("shell.which", json!({"name": name})),
            json!({"path": path})
        );
    }
    assert_eq!(sh(&mut agent, "my-tool")["stdout"], "mine\n");
    assert_eq!(
        sh(&mut agent, &format!("rm {}", tool.display()))["code"],
        "nonzero_exit"
    );
}

#[test]
fn a_workspace_whose_real_name_is_not_text_is_refused_in_words() {
    let mut gate = with_commands(|_| {});
    let real = gate.folder().join(OsStr::from_bytes(b"caf\xe9"));
    fs::rename(gate.workspace(), &real).unwrap();
    symlink(&real, gate.workspace()).unwrap();
    gate.stop();

    gate.trusted(&["serve"]).exits(1).says("not UTF-8");
}

#[test]
fn a_bad_command_makes_no_request() {
    let gate = with_commands(|_| {});
    let mut agent = gate.requester();
    for (action, arguments, names) in [
        ("shell.run", json!({"command": " "}), "blank"),
        ("shell.run", json!({"command": "a\0b"}), "NUL"),
        (
            "shell.run",
            json!({"command": "é".repeat(65_536)}),
            "131071 bytes",
        ),
        ("shell.run", json!({"command": "ls", "cwd": "/"}), "cwd"),
        ("shell.which", json!({"name": "../sh"}), "name alone"),
        ("tty.exec", json!({"argv": "ls -l"}), "must be a list"),
        ("tty.exec", json!({"argv": []}), "1 to 64"),
        ("tty.exec", json!({"argv": ["ls"], "env": {}}), "env"),
    ] {
        refused(agent.create(action, arguments), InvalidArguments, names);
    }
    assert!(agent.list().is_empty());
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_reviewed_command_does_not_run_if_a_file_that_it_names_has_changed() {
    let gate = with_commands(|config| {
        _ = config
            .rule("review", "shell.run", "")
            .rule("review", "tty.exec", "")
    });
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    put(&gate, "sub/deep/keep", "");
    symlink("sub/deep", gate.workspace().join("link")).unwrap();
    let shell = |command: &str| ("shell.run", json!({"command": command}));
    for ((action, arguments), script) in [
        (shell("true&&sh ./a.sh|cat"), "a.sh"),
        (shell("sh<'my script'"), "my script"),
        (shell(r#"sh -c "sh my\ script""#), "my script"),
        (
            shell(&format!("sh {}/a.sh", gate.workspace().display())),
            "a.sh",
        ),
        (shell("sh link/../b.sh"), "sub/b.sh"),
        (
            ("tty.exec", json!({"argv": ["sh", "my script"]})),
            "my script",
        ),
        (
            ("tty.exec", json!({"argv": ["sh", "-c", "F=a.sh; sh $F"]})),
            "a.sh",
        ),
    ] {
        for (meanwhile, field, expected) in [
            ("printf old", "stdout", "old"),
            ("printf new", "code", "target_changed"),
        ] {
            put(&gate, script, "printf old");
            let id = agent.create(action, arguments.clone()).unwrap().id;
            put(&gate, script, meanwhile);
            put(&gate, "unnamed", id.to_string());
            reviewer.approve(id);
            assert_eq!(
                Value::from(agent.wait_until_final(id).result)[field],
                expected,
                "{arguments}"
            );
        }
    }
    let id = agent
        .create("shell.run", json!({"command": "sh a.sh"}))
        .unwrap()
        .id;
    let shown = gate.review(&["show", &id.to_string()]).success();
    shown
        .says(r#""sh a.sh""#)
        .says(r#""a.sh": a file"#)
        .says("not covered")
        .says("read-only")
        .says("120 s");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_secret_in_a_command_or_its_output_is_in_no_file_of_the_home() {
    const SECRET: &str = "hunter2-is-the-password";
    let gate = with_commands(|config| _ = config.rule("review", "shell.run", "command = 'cat *'"));
    let mut agent = gate.requester();
    put(&gate, SECRET, SECRET);

    assert_eq!(
        sh(&mut agent, &format!("printf {SECRET} >&2; false"))["stderr"],
        SECRET
    );
    assert_eq!(
        agent.run("tty.exec", json!({"argv": ["cat", SECRET]}))["stdout"],
        SECRET
    );
    assert_eq!(
        agent.run("tty.exec", json!({"argv": SECRET}))["exit_code"],
        127
    );
    agent.run("shell.which", json!({"name": SECRET}));
    let reviewed = agent
        .create("shell.run", json!({"command": format!("cat {SECRET}")}))
        .unwrap()
        .id;
    gate.approve(reviewed).success();

    assert!(files_holding(&gate.home(), SECRET).is_empty());
    assert!(!(json!(gate.ledger()).to_string() + &gate.log()).contains(SECRET));
}

#[test]
#[ignore = "needs bubblewrap"]
fn output_past_the_limit_is_not_held() {
    const PRINTED: usize = 100_000_000;
    let gate = with_commands(|_| {});

    let result = sh(&mut gate.requester(), &format!("yes | head -c {PRINTED}"));

    assert_eq!(result["truncated"], true);
    assert!(
        gate.daemon().peak_bytes() < PRINTED,
        "{} bytes",
        gate.daemon().peak_bytes()
    );
}
