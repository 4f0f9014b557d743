//! Injects faults into the life of a push: the arrival of its pack, the first fetch, the pin and the run.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

use airlock_daemon::os::children_of;
use airlock_proto::request::{RequestId, State};
use airlock_tests::DEADLINE;
use airlock_tests::github::{GitHub, git};

use super::clients::Observations;
use super::rig::Rig;
use super::short_sweep::{Scenario, ShortSweep};
use super::tracer::Kind;
use crate::push_sources::{commit, push_from};

const BRANCH: &str = "fix";

struct Push {
    github: GitHub,
    checkout: PathBuf,
    commit: String,
    /// How many requests the stand-in had got before the daemon started.
    earlier_requests: Mutex<usize>,
}

impl Push {
    /// What the branch points at, if it is there.
    fn pushed(&self) -> String {
        let branch = format!("refs/heads/{BRANCH}");
        git(
            &self.github.git_dir(),
            &["for-each-ref", "--format=%(objectname)", &branch],
        )
    }
}

impl Scenario for Push {
    fn reset(&self, rig: &Rig) {
        let _ = fs::remove_dir_all(rig.gate.home().join("private/git"));
        let _ = fs::remove_file(self.github.git_dir().join("refs/heads").join(BRANCH));
        self.github.read_branches();
        *self.earlier_requests.lock().unwrap() = self.github.requests().len();
    }

    /// The daemon checks `gh`'s login.
    fn await_quiet(&self, rig: &Rig) {
        let began = Instant::now();
        let earlier = *self.earlier_requests.lock().unwrap();
        let mut agent = rig.gate.requester();
        while self.github.requests().len() == earlier
            || children_of(rig.daemon().pid()).next().is_some()
        {
            assert!(began.elapsed() < DEADLINE, "the login was not checked");
            agent.status();
        }
    }

    fn ask(&self, rig: &Rig, observed: &Mutex<Observations>) -> Option<RequestId> {
        let asked = push_from(&rig.gate, &self.checkout, BRANCH, &self.commit);
        if asked.code != Some(0) {
            return None;
        }
        let id = asked.json()["id"].as_str().unwrap().parse().unwrap();
        observed.lock().unwrap().reported.push((id, State::Pending));
        Some(id)
    }

    /// A request that was approved is finished from its pin, no pin is left, and the mirror serves the next push.
    fn check(&self, rig: &mut Rig) {
        let ledger = rig.gate.ledger();
        let was_approved = ledger
            .iter()
            .any(|entry| entry.state() == Some(State::Approved));
        assert_eq!(self.pushed(), if was_approved { &self.commit } else { "" });

        rig.serve();
        let pins = fs::read_dir(rig.gate.home().join("private/git/default/pins"));
        assert_eq!(pins.into_iter().flatten().count(), 0, "a pin was left");
        push_from(&rig.gate, &self.checkout, "next", &self.commit).success();
        rig.kill();
    }
}

fn sweep() -> ShortSweep<Push> {
    let github = GitHub::start();
    let proxy = github.serve_git();
    let mut rig = Rig::new();
    let gate = &mut rig.gate;
    let remote = github.git_dir();
    git(gate.folder(), &["clone", remote.to_str().unwrap(), "app"]);
    let checkout = gate.folder().join("app");
    commit(&checkout, "README", "Hello\n");
    git(&checkout, &["push", "origin", "HEAD:main"]);
    let marks = gate.folder().join("marks");
    for (hook, mark) in [("pre-receive", "effect"), ("post-receive", "success")] {
        let script = format!(
            "#!/bin/sh\ncat >/dev/null\necho {mark} {BRANCH} >>'{}'\n",
            marks.display()
        );
        gate.script(remote.join("hooks").join(hook).to_str().unwrap(), &script);
    }

    github.configure(&mut gate.config);
    // In the tracer's user namespace the system's programs seem to belong to another user.
    let wrap = |name, program: &Path| {
        gate.script(
            name,
            &format!("#!/bin/sh\nexec '{}' \"$@\"\n", program.display()),
        )
    };
    let gh = wrap("real-gh", &gate.config.gh);
    let git = wrap("real-git", Path::new("/usr/bin/git"));
    gate.config.gh = gh.into();
    gate.config.github.push(format!("git = '{git}'"));
    gate.config
        .agent("default", "actions = ['github.push']")
        .line("github.env", &format!("http_proxy = '{proxy}'"));
    gate.write_config();
    let push = Push {
        commit: commit(&checkout, "a", "one\n"),
        checkout,
        github,
        earlier_requests: Mutex::default(),
    };
    ShortSweep::new(rig, push)
}

#[test]
#[ignore = "needs strace, gh and git"]
fn the_pin_is_synced_before_its_request_is_stored() {
    let points = sweep().points();

    let last = points.iter().take_while(|point| !point.in_store).last();

    assert_eq!(
        last.map(|point| point.kind),
        Some(Kind::Sync),
        "{points:#?}"
    );
}

#[test]
#[ignore = "needs strace, gh and git"]
fn survives_a_kill_at_each_step() {
    sweep().kill_at_each_step();
}

#[test]
#[ignore = "needs strace, gh and git"]
fn survives_a_failure_of_each_write() {
    sweep().fail_each_write();
}
