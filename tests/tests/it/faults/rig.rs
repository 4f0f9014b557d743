//! Sets up a home whose daemon can be traced, killed and reset, and whose actions leave effects
//! that can be counted.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use airlock_tests::{Gate, Process, REVIEWER, Signal, binary};
use rustix::process::{WaitId, WaitIdOptions, waitid};

/// An action that needs a reviewer. After its effect, it fails if its name starts with `fails` and
/// never ends if its name starts with `hangs`.
pub const MARK: &str = "test.mark";
/// A server's tool that needs a reviewer.
pub const CALL: &str = "marker.mark";
pub const PUSH: &str = "github.push";
/// An action that needs no reviewer.
pub const WRITE: &str = "fs.write_file";
pub const RUN: &str = "shell.run";
/// The one file that a command writes. The ledger can't name it, since a command's text is not
/// stored.
pub const RUNS_FILE: &str = "from-command";

const PROGRAM: &str = r#"#!/bin/sh
marks=${0%/*}/marks
[ "$1" = find ] && exec grep -qx "effect $2" "$marks"
echo "effect $2" >>"$marks"
case $2 in fails*) exit 1 ;; hangs*) exec tail -f /dev/null ;; esac
echo "success $2" >>"$marks"
"#;

const ACTION: &str = r#"
name = "test.mark"
description = "Leave a mark."
params.name = { type = "string", pattern = "[a-z0-9-]+" }
run = { executable = 'PROGRAM', argv = ["leave", "{name}"] }
verify = { argv = ["find", "{name}"], contradicted_exit_codes = [1] }
"#;

pub struct Rig {
    // This field comes first, so that the daemon is stopped before its folder is deleted.
    daemon: Option<Process>,
    pub gate: Gate,
    /// Each of these must approve a [`MARK`].
    pub reviewers: &'static [&'static str],
}

/// The store and the marks at one moment.
pub struct Snapshot(Vec<(PathBuf, Vec<u8>)>);

/// What happened outside the daemon under one name.
#[derive(Clone, Copy, Debug, Default)]
pub struct EffectCounts {
    pub effects: usize,
    pub successes: usize,
}

impl Rig {
    /// Turns the sandbox on with a copy of bubblewrap, because in the tracer's user namespace the
    /// system's own seems to belong to another user.
    pub fn with_sandbox(mut self) -> Self {
        let bwrap = self.gate.folder().join("bin/bwrap");
        airlock_tests::run(self.gate.program("cp").arg("/usr/bin/bwrap").arg(&bwrap)).success();
        self.gate
            .config
            .line("agents.default", "sandbox = 'workspace-write'");
        self.gate
            .config
            .line("sandbox", &format!("bwrap = '{}'", bwrap.display()));
        self.gate.write_config();
        self
    }

    /// Makes [`MARK`] take the approvals of two reviewers.
    pub fn with_two_reviewers(mut self) -> Self {
        self.reviewers = &[REVIEWER, "dana"];
        let config = &mut self.gate.config;
        config.line("roles.all", &format!("members = {:?}", self.reviewers));
        let rule = format!("action = '{MARK}'\neffect = 'review'\napprovals = 2");
        config.rules.push(rule);
        self.gate.write_config();
        self.gate.add_reviewer("dana");
        self
    }

    pub fn new() -> Self {
        let mut gate = Gate::empty();
        fs::create_dir(gate.workspace()).unwrap();
        let agent = format!(
            "workspace = '{}'\nactions = ['{MARK}', '{WRITE}', '{RUN}']",
            gate.workspace().display()
        );
        gate.config
            .agent("default", &agent)
            .limit("requests_per_minute", 100_000)
            .limit("max_pending", 1000);
        // Without `gh` there is no login check, whose process would race with those under test.
        fs::remove_file(gate.gh.path()).unwrap();
        gate.write_config();
        gate.add_scripted_action("mark", ACTION, PROGRAM);
        gate.file("marks", "");
        gate.init();
        Self {
            daemon: None,
            gate,
            reviewers: &[REVIEWER],
        }
    }

    pub fn serve(&mut self) {
        self.daemon = Some(Process::spawn(
            self.gate.command("airlock-trusted").arg("serve"),
        ));
        assert!(
            self.becomes_ready(),
            "the daemon did not start:\n{}",
            self.daemon().stderr()
        );
    }

    /// Starts a stopped process that becomes the daemon when it is continued.
    ///
    /// The daemon hides from debuggers of its own user. In a user namespace that the test owns,
    /// strace needs no root.
    pub fn prepare_traceable(&mut self) {
        let mut command = self.gate.program("unshare");
        command.args([
            "--map-current-user",
            "sh",
            "-c",
            r#"kill -STOP $$; exec "$0" serve"#,
        ]);
        let daemon = Process::spawn(command.arg(binary("airlock-trusted")));
        let until = WaitIdOptions::STOPPED | WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let status = waitid(WaitId::Pid(daemon.pid()), until).unwrap().unwrap();
        assert!(
            status.stopped(),
            "no user namespace: {}",
            daemon.finish().stderr
        );
        self.daemon = Some(daemon);
    }

    /// Waits until the daemon listens or has ended.
    pub fn becomes_ready(&self) -> bool {
        self.daemon().first_said(&["ready: serving"]).is_some()
    }

    pub fn daemon(&self) -> &Process {
        self.daemon.as_ref().unwrap()
    }

    /// Kills the daemon and returns its log.
    pub fn kill(&mut self) -> String {
        let daemon = self.daemon.take().unwrap();
        daemon.signal(Signal::KILL);
        let log = daemon.finish().stderr;
        self.collect_files();
        log
    }

    /// Turns each written file into marks and removes it, so that writing it again would count
    /// again.
    fn collect_files(&self) {
        let mut marks = self.collected();
        for file in fs::read_dir(self.gate.workspace())
            .unwrap()
            .map(Result::unwrap)
        {
            let name = file.file_name().into_string().unwrap();
            // Names that start with a dot are temporary files, which a kill can leave behind.
            if !name.starts_with('.') {
                assert_eq!(
                    fs::read_to_string(file.path()).unwrap(),
                    name,
                    "a file was written in part"
                );
                marks += &format!("effect {name}\nsuccess {name}\n");
            }
            fs::remove_file(file.path()).unwrap();
        }
        self.gate.file("collected", marks);
    }

    /// What [`MARK`] has noted, in the order in which it happened.
    pub fn marks(&self) -> String {
        fs::read_to_string(self.gate.folder().join("marks")).unwrap()
    }

    fn collected(&self) -> String {
        fs::read_to_string(self.gate.folder().join("collected")).unwrap_or_default()
    }

    /// Counts the effects of each name. A written file counts once the daemon that wrote it has
    /// been killed.
    pub fn effect_counts(&self) -> BTreeMap<String, EffectCounts> {
        let mut by_name = BTreeMap::<_, EffectCounts>::new();
        let marks = self.marks() + &self.collected();
        for (kind, name) in marks.lines().map(|line| line.split_once(' ').unwrap()) {
            let counts = by_name.entry(name.to_owned()).or_default();
            if kind == "effect" {
                counts.effects += 1;
            } else {
                counts.successes += 1;
            }
        }
        by_name
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot(
            self.changing_files()
                .filter_map(|path| Some((path.clone(), fs::read(path).ok()?)))
                .collect(),
        )
    }

    pub fn restore(&self, snapshot: &Snapshot) {
        self.changing_files()
            .for_each(|path| drop(fs::remove_file(path)));
        for (path, content) in &snapshot.0 {
            self.gate.file(path.to_str().unwrap(), content);
        }
    }

    fn changing_files(&self) -> impl Iterator<Item = PathBuf> {
        let store = ["", "-wal", "-shm"]
            .map(|end| self.gate.home().join(format!("private/airlock.db{end}")));
        store
            .into_iter()
            .chain(["marks", "collected"].map(|name| self.gate.folder().join(name)))
    }
}
