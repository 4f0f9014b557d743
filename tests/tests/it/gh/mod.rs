//! Tests the `gh` stand-in, with the real `gh` behind it and on the daemon's side.

mod batches;
mod checkout;
mod commands;
mod flags;
mod reads;
mod releases;
mod waiting;

use std::cell::RefCell;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use airlock_proto::request::{RequestId, State};
use airlock_tests::github::{GhVersion, GitHub, HOST, READ_TOKEN, Repo, git};
use airlock_tests::{Gate, Output, Reviewer, binary};

use crate::github_actions::add_sample_data;

const APP: &str = "http://github.localhost/acme/app";

/// An agent with a read-only token, in a checkout of `acme/app`.
struct Rig {
    github: GitHub,
    gate: Gate,
    reviewer: RefCell<Reviewer>,
    /// Both `gh` and git send everything here, so that neither reaches for another host.
    proxy: String,
    real_gh: GhVersion,
}

impl Rig {
    fn start() -> Self {
        Self::start_with(GhVersion::Debian)
    }

    fn start_with(real_gh: GhVersion) -> Self {
        let github = GitHub::start();
        let proxy = github.serve_git();
        let gate = Gate::start_with(|config| {
            github.configure(config);
            config.line("github.env", &format!("http_proxy = '{proxy}'"));
        });
        for folder in ["shims", "app", "agent-gh"] {
            fs::create_dir(gate.folder().join(folder)).unwrap();
        }
        symlink(binary("airlock"), gate.folder().join("shims/gh")).unwrap();
        gate.file("agent-gh/config.yml", "version: \"1\"\n");
        let reviewer = RefCell::new(gate.reviewer());
        let rig = Self {
            github,
            gate,
            reviewer,
            proxy,
            real_gh,
        };
        rig.set_token(Some(READ_TOKEN));
        rig.git("init");
        rig.git("commit --allow-empty -m First");
        rig.git(&format!("remote add origin {APP}.git"));
        rig.reset_github();
        rig
    }

    /// Leaves `acme/app` with the sample data alone.
    fn reset_github(&self) {
        self.app(|repo| *repo = Repo::default());
        add_sample_data(&self.github);
    }

    fn app<R>(&self, change: impl FnOnce(&mut Repo) -> R) -> R {
        self.github.repo("acme/app", change)
    }

    fn set_token(&self, token: Option<&str>) {
        let login = token.map(|token| format!("{HOST}:\n  user: owner\n  oauth_token: {token}\n"));
        self.gate
            .file("agent-gh/hosts.yml", login.unwrap_or_default());
    }

    /// Lets git read the repository with no login, as it can a public one.
    fn open_to_git(&self) {
        let folder = self.github.git_dir();
        let settings = format!("[url \"{}\"]\ninsteadOf = {APP}.git\n", folder.display());
        self.gate.file(".gitconfig", settings);
    }

    fn checkout(&self) -> PathBuf {
        self.gate.folder().join("app")
    }

    #[track_caller]
    fn git(&self, words: &str) -> String {
        git(&self.checkout(), &words.split(' ').collect::<Vec<_>>())
    }

    /// Puts `HEAD` on a branch of GitHub's, without moving a tracking branch.
    fn push(&self, branch: &str) {
        let folder = self.github.git_dir();
        self.git(&format!(
            "push -f {} HEAD:refs/heads/{branch}",
            folder.display()
        ));
        self.github.read_branches();
    }

    fn shell(&self, script: &str) -> Command {
        let folder = self.gate.folder();
        let search_path = [
            folder.join("shims"),
            self.real_gh.path().with_file_name(""),
            binary("airlock").with_file_name(""),
            "/usr/bin".into(),
            "/bin".into(),
        ];
        let mut shell = self.gate.program("/bin/bash");
        shell
            .args(["--norc", "-c", script])
            .current_dir(self.checkout())
            .env("PATH", std::env::join_paths(search_path).unwrap())
            .env("GH_CONFIG_DIR", folder.join("agent-gh"))
            .env("GH_NO_UPDATE_NOTIFIER", "1")
            .env("GH_TELEMETRY", "0")
            .env("http_proxy", &self.proxy)
            .env("https_proxy", &self.proxy);
        shell
    }

    /// Runs a script while no reviewer is online.
    #[track_caller]
    fn alone(&self, script: &str) -> Output {
        airlock_tests::run(&mut self.shell(script))
    }

    /// Runs a script, and approves each request or batch that it waits for.
    fn approving(&self, script: &str) -> Output {
        self.deciding(script, |reviewer, ids| match ids {
            [id] => reviewer.approve(*id),
            _ => drop(reviewer.approve_together(ids).unwrap()),
        })
    }

    /// `decide` gets the one request that the script waits for, or the pending steps of its batch.
    fn deciding(
        &self,
        script: &str,
        mut decide: impl FnMut(&mut Reviewer, &[RequestId]),
    ) -> Output {
        let mut shell = self.shell(script);
        shell.env("AIRLOCK_WAIT_SECONDS", "60").stdin(Stdio::null());
        let mut child = shell
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stderr = Vec::new();
        for line in BufReader::new(child.stderr.take().unwrap()).lines() {
            let line = line.unwrap();
            if line.contains("awaits approval") || line.contains("is pending; waiting") {
                decide(&mut self.reviewer.borrow_mut(), &self.awaited_in(&line));
            }
            writeln!(stderr, "{line}").unwrap();
        }
        let output = child.wait_with_output().unwrap();
        Output {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(stderr).unwrap(),
        }
    }

    /// Returns the request that this text names, or the pending steps of the batch that it names.
    #[track_caller]
    fn awaited_in(&self, text: &str) -> Vec<RequestId> {
        let Some(start) = text.rfind("bat_") else {
            return vec![id_in(text)];
        };
        let id = text[start..start + 20].parse().unwrap();
        let steps = self.gate.requester().get_batch(id, 0).requests;
        let pending = steps.iter().filter(|step| step.state == State::Pending);
        pending.map(|step| step.id).collect()
    }

    /// Approves all that a command left waiting, and waits for the verdicts.
    #[track_caller]
    fn approve_all_late(&self, output: &Output) {
        let ids = self.awaited_in(&output.stderr);
        let mut reviewer = self.reviewer.borrow_mut();
        reviewer.approve_together(&ids).unwrap();
        reviewer.await_together(&ids);
    }

    /// Returns the state of each request, oldest first.
    fn states(&self) -> Vec<State> {
        let requests = self.gate.requester().list();
        requests.iter().rev().map(|request| request.state).collect()
    }

    /// Approves a request after its command has ended, and waits for its verdict.
    fn approve_late(&self, id: RequestId) {
        self.reviewer.borrow_mut().execute(id);
    }

    /// Returns each write as its method, its path below the repository, and its JSON body.
    fn writes(&self) -> Vec<String> {
        let shown = self.github.writes().into_iter().map(|write| {
            let path = write.path.rsplit("/repos/acme/app/").next().unwrap();
            let body = serde_json::from_slice::<serde_json::Value>(&write.body);
            let body = body.ok().filter(|_| !path.ends_with("graphql"));
            let body = body.map(|body| format!(" {body}")).unwrap_or_default();
            format!("{} {path}{body}", write.method)
        });
        shown.collect()
    }

    /// Runs a script that must succeed, and compares the writes that it causes.
    #[track_caller]
    fn assert_writes(&self, script: &str, expected: &[&str]) -> Output {
        let before = self.writes().len();
        let output = self.approving(script);
        assert_eq!(output.code, Some(0), "{script}\n{}", output.text());
        assert_eq!(
            self.writes()[before..],
            *expected,
            "{script}\n{}",
            output.text()
        );
        output
    }

    /// Runs a script that must fail with this text, before anything is asked.
    #[track_caller]
    fn assert_refused(&self, script: &str, text: &str) -> Output {
        let before = self.gate.requester().list().len();
        let output = self.alone(script);
        let is_refused = output.code == Some(1) && output.stdout.is_empty();
        assert!(
            is_refused && output.stderr.contains(text),
            "{script}\n{output:?}"
        );
        assert_eq!(self.gate.requester().list().len(), before, "{script}");
        assert_suggests_no_login(&output);
        output
    }
}

#[track_caller]
fn id_in(text: &str) -> RequestId {
    let start = text
        .rfind("req_")
        .unwrap_or_else(|| panic!("no id in {text}"));
    text[start..start + 20].parse().unwrap()
}

#[track_caller]
fn assert_suggests_no_login(output: &Output) {
    for advice in [
        "auth login",
        "auth refresh",
        "GH_TOKEN environment",
        "GH_TOKEN: ",
    ] {
        assert!(!output.text().contains(advice), "{}", output.text());
    }
}
