//! Compares a push through Airlock with a plain `git push` to the same stand-in, and measures the
//! memory that a large one takes.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Duration;

use airlock_proto::message::{Answer, Ask};
use airlock_proto::request::{RequestId, State};
use airlock_tests::github::{GitHub, HOST, git};
use airlock_tests::{Gate, Generation, Reviewer, run};
use serde_json::{Value, json};

use crate::footprint::status_kib;
use crate::timing::{compare, target, timed};

const HISTORY: usize = 5_000;
const LARGE_BYTES: u64 = 100_000_000;
const ALLOWED_MEGABYTES: f64 = 40.0;

/// An agent with no workspace, whose checkout has the history that the stand-in has.
struct Project {
    _github: GitHub,
    gate: Gate,
    proxy: String,
    checkout: PathBuf,
}

impl Project {
    fn start() -> Self {
        let github = GitHub::start();
        let proxy = github.serve_git();
        let gate = Gate::start_with(|config| {
            github.configure(config);
            config.line("github.env", &format!("http_proxy = '{proxy}'"));
            config.limit("requests_per_minute", 10_000);
        });
        let history: String = (0..HISTORY)
            .map(|n| {
                let file = format!(
                    "M 644 inline src/{}/{}\ndata <<END\n{n}\nEND\n",
                    n % 20,
                    n % 500
                );
                format!(
                    "commit refs/heads/main\ncommitter A <a@example.com> {n} +0000\ndata 0\n{file}"
                )
            })
            .collect();
        let import = format!(
            "alias.import=!git fast-import --quiet <{}",
            gate.file("history", history)
        );
        let remote = github.git_dir();
        git(&remote, &["-c", &import, "import"]);
        github.read_branches();
        git(gate.folder(), &["clone", remote.to_str().unwrap(), "app"]);
        Self {
            checkout: gate.folder().join("app"),
            _github: github,
            gate,
            proxy,
        }
    }

    /// Adds one commit to this branch, and returns its id.
    fn commit(&self, branch: &str) -> String {
        git(&self.checkout, &["switch", branch]);
        let parent = git(&self.checkout, &["rev-parse", "HEAD"]);
        fs::write(self.checkout.join(branch), parent).unwrap();
        git(&self.checkout, &["add", "--all"]);
        git(&self.checkout, &["commit", "-m", "Change a file"]);
        git(&self.checkout, &["rev-parse", "HEAD"])
    }

    fn arguments(&self, branch: &str) -> Value {
        let sha = self.commit(branch);
        json!({
            "repo": "acme/app", "branch": branch, "sha": sha, "path": self.checkout,
            "reason": "Ready", "wait_seconds": 0,
        })
    }

    /// Git gets its token from `gh`, as it does for an owner who has run `gh auth setup-git`.
    fn plain_push(&self) -> Duration {
        self.commit("plain");
        let gh = self.gate.config.gh.display();
        let helper = format!(
            "credential.helper=!echo username=x; echo password=$('{gh}' auth token --hostname {HOST}) #"
        );
        let mut push = self.gate.program("git");
        push.current_dir(&self.checkout)
            .env("http_proxy", &self.proxy)
            .env("GH_CONFIG_DIR", &self.gate.config.gh_config_dir)
            .args(["-c", &helper, "push", "--quiet"])
            .args([&format!("http://{HOST}/acme/app.git"), "plain"]);
        timed(|| drop(run(&mut push).success()))
    }
}

/// Returns once the request is executed, without waiting for the verifier.
fn approve(gate: &Gate, reviewer: &mut Reviewer, asked: &Value) {
    let id: RequestId = asked["id"].as_str().unwrap().parse().unwrap();
    let mut agent = gate.requester();
    let mut watcher = gate.requester();
    watcher.call(Ask::Watch).unwrap();
    reviewer.approve(id);
    while agent.get(id).state != State::Executed {
        assert!(matches!(watcher.receive(), Some(Answer::Event(_))));
    }
}

pub fn one_commit() {
    let project = Project::start();
    git(&project.checkout, &["branch", "plain"]);
    git(&project.checkout, &["branch", "asked"]);
    let through_airlock = || {
        let mut agent = project.gate.mcp(Generation::Handshake);
        let mut reviewer = project.gate.reviewer();
        let mut waiter = project.gate.requester();
        let project = &project;
        move || {
            let arguments = project.arguments("asked");
            let mut asked = Value::Null;
            let took = timed(|| {
                asked = agent.call("github_push", arguments).unwrap();
                approve(&project.gate, &mut reviewer, &asked);
            });
            // The verifier must not slow the next round.
            waiter.wait_until_final(asked["id"].as_str().unwrap().parse().unwrap());
            took
        }
    };

    // The plain push moves a branch at the stand-in, so the push that follows it must fetch first.
    let medians = compare(
        30,
        &mut [
            ("plain git push", &mut || project.plain_push()),
            ("after someone else's push", &mut through_airlock()),
            ("asked and approved", &mut through_airlock()),
        ],
    );
    target(medians[2], medians[0] * 3);
}

pub fn large_file() {
    let project = Project::start();
    git(&project.checkout, &["branch", "large"]);
    let mut noise = File::open("/dev/urandom").unwrap().take(LARGE_BYTES);
    let mut file = File::create(project.checkout.join("noise")).unwrap();
    io::copy(&mut noise, &mut file).unwrap();
    let arguments = project.arguments("large");
    let mut agent = project.gate.mcp(Generation::Handshake);
    let mut reviewer = project.gate.reviewer();
    let daemon = project.gate.daemon().pid().as_raw_pid();
    // A login's passphrase hash takes more memory than a push, so the peak starts anew here.
    fs::write(format!("/proc/{daemon}/clear_refs"), "5").unwrap();

    let mut asked = Value::Null;
    let asking = timed(|| asked = agent.call("github_push", arguments).unwrap());
    let approving = timed(|| approve(&project.gate, &mut reviewer, &asked));

    println!("  asked in {asking:.2?}, and pushed in {approving:.2?}");
    for (name, pid) in [
        ("serve", daemon),
        ("airlock-mcp", agent.process.pid().as_raw_pid()),
    ] {
        let peak = status_kib(pid, "VmHWM") as f64 * 1024e-6;
        let verdict = if peak < ALLOWED_MEGABYTES {
            "met"
        } else {
            "MISSED"
        };
        println!("  {name:32} {peak:>5.1} MB at most, of {ALLOWED_MEGABYTES} allowed: {verdict}");
    }
}
