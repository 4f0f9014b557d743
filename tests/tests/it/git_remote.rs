//! Tests `git push` through `git-remote-airlock`, with the real git against the stand-in.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::Review;
use airlock_tests::github::{ENTERPRISE_HOST, GitHub, HOST, READ_TOKEN, git};
use airlock_tests::{Config, Gate, Output, Process, run};
use regex::Regex;
use serde_json::json;

/// An agent with the stand-ins and no `workspace`, in a clone of `acme/app` on the branch `fix`.
struct Agent {
    github: GitHub,
    gate: Gate,
    variables: BTreeMap<String, String>,
}

impl Agent {
    fn start() -> Self {
        Self::start_with(|_| {})
    }

    fn start_with(configure: impl FnOnce(&mut Config)) -> Self {
        let github = GitHub::start();
        let proxy = github.serve_git();
        let gate = Gate::start_with(|config| {
            github.configure(config);
            configure(config.line("github.env", &format!("http_proxy = '{proxy}'")));
        });
        let installed = gate.airlock(&["shims", "shims", "--json"]).success();
        let mut variables: BTreeMap<String, String> =
            serde_json::from_value(installed.json()).unwrap();
        variables.insert("all_proxy".into(), proxy);
        variables.insert("GIT_SSH_COMMAND".into(), "false".into());
        let agent = Self {
            github,
            gate,
            variables,
        };
        agent.gate.file(
            ".gitconfig",
            format!(
                "[credential]\nhelper = \"!echo username=agent; echo password={READ_TOKEN} #\"\n"
            ),
        );
        fs::create_dir(agent.folder()).unwrap();
        agent.git(&["clone", &agent.github.git_dir().to_string_lossy(), "."]);
        agent.commit("First");
        agent.git(&["push", "origin", "HEAD:main"]);
        agent.github.read_branches();
        agent.git(&[
            "remote",
            "set-url",
            "origin",
            &format!("http://{HOST}/acme/app.git"),
        ]);
        agent.git(&["switch", "-c", "fix"]);
        agent.commit("Fix");
        agent
    }

    /// Starts with `fix` on GitHub.
    fn with_pushed_branch() -> Self {
        let agent = Self::start();
        agent.push_approved("-u origin fix", 1);
        agent
    }

    fn folder(&self) -> PathBuf {
        self.gate.workspace()
    }

    #[track_caller]
    fn git(&self, words: &[&str]) -> String {
        git(&self.folder(), words)
    }

    fn head(&self) -> String {
        self.git(&["rev-parse", "HEAD"])
    }

    fn commit(&self, message: &str) {
        self.git(&["commit", "--allow-empty", "-m", message]);
    }

    fn amend(&self) {
        self.git(&[
            "commit",
            "--amend",
            "--allow-empty",
            "-m",
            &format!("Was {}", self.head()),
        ]);
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = self.gate.program("sh");
        command
            .args(["-c", script])
            .envs(&self.variables)
            .current_dir(self.folder());
        command
    }

    /// Pushes without waiting for a decision.
    fn push(&self, words: &str) -> Output {
        run(self
            .shell(&format!("git push {words}"))
            .env("AIRLOCK_WAIT_SECONDS", "0"))
    }

    #[track_caller]
    fn push_approved(&self, words: &str, count: usize) -> (Output, Vec<Review>) {
        self.run_approved(&format!("git push {words}"), count)
    }

    /// Approves this many requests, which must be one batch if there are several, while the script waits.
    #[track_caller]
    fn run_approved(&self, script: &str, count: usize) -> (Output, Vec<Review>) {
        let mut reviewer = self.gate.reviewer();
        // A command waits only while a reviewer is online.
        reviewer.wait_for("the overview", |_| Some(()));
        let pushing = Process::spawn(&mut self.shell(script));
        pushing.wait_for_stderr("a request", |said| {
            said.contains("awaits approval").then_some(())
        });
        let ids = self.pending();
        assert_eq!(ids.len(), count);
        reviewer.approve_together(&ids).unwrap();
        let reviews = reviewer.await_together(&ids);
        let output = pushing.finish().success();
        assert_eq!(output.stderr.matches("awaits approval").count(), 1);
        (output, reviews)
    }

    fn pending(&self) -> Vec<RequestId> {
        let requests = self.gate.requester().list().into_iter().rev();
        requests
            .filter(|request| request.state == State::Pending)
            .map(|request| request.id)
            .collect()
    }

    fn on_github(&self, name: &str) -> String {
        git(
            &self.github.git_dir(),
            &[
                "for-each-ref",
                "--format=%(objectname)",
                &format!("refs/{name}"),
            ],
        )
    }

    /// Adds a commit that the agent doesn't have to `fix` on GitHub.
    fn colleague_pushes(&self) -> String {
        let theirs = self.github.git_dir();
        let commit = git(
            &theirs,
            &["commit-tree", "-p", "fix", "-m", "Theirs", "fix^{tree}"],
        );
        git(&theirs, &["update-ref", "refs/heads/fix", &commit]);
        self.github.read_branches();
        commit
    }

    #[track_caller]
    fn assert_refused(&self, words: &str, reason: &str) {
        let output = self.push(words).says(reason);
        assert_ne!(output.code, Some(0), "{words}");
        assert_eq!(self.pending(), [], "{words}");
    }
}

#[track_caller]
fn id_in(output: &Output) -> RequestId {
    let id = Regex::new("req_[0-9a-f]{16}").unwrap().find(&output.stderr);
    id.unwrap_or_else(|| panic!("no id in {}", output.text()))
        .as_str()
        .parse()
        .unwrap()
}

#[test]
#[ignore = "needs git and gh"]
fn a_push_waits_for_its_approval_and_sets_the_upstream() {
    let agent = Agent::start();

    let (output, reviews) = agent.push_approved("-u origin HEAD", 1);

    output.says("[new branch]");
    assert!(reviews[0].reason.as_ref().unwrap().contains("`git push`"));
    assert_eq!(agent.on_github("heads/fix"), agent.head());
    assert_eq!(agent.git(&["rev-parse", "@{upstream}"]), agent.head());
    agent.push("").success().says("Everything up-to-date");

    agent.commit("More");
    let (_, reviews) = agent.run_approved(
        "mkdir sub; cd sub; AIRLOCK_REASON='It is ready' git push",
        1,
    );
    assert_eq!(reviews[0].reason.as_deref(), Some("It is ready"));
    assert_eq!(agent.on_github("heads/fix"), agent.head());
}

#[test]
#[ignore = "needs git and gh"]
fn every_form_of_force_replaces_the_head_that_was_last_seen() {
    let agent = Agent::with_pushed_branch();
    for flag in [
        "--force-with-lease",
        "--force-with-lease=fix",
        "--force-with-lease=fix:OLD",
        "--force-with-lease --force-if-includes",
        "-f",
        "origin +fix",
    ] {
        let old = agent.head();
        agent.amend();
        agent.assert_refused("", "non-fast-forward");

        let (output, reviews) = agent.push_approved(&flag.replace("OLD", &old), 1);

        output.says("forced update");
        assert_eq!(reviews[0].arguments["replaces"], json!(old), "{flag}");
        assert_eq!(agent.on_github("heads/fix"), agent.head());
    }
    agent.commit("More");
    assert_eq!(
        agent.push_approved("-f", 1).1[0].arguments.get("replaces"),
        None
    );
}

#[test]
#[ignore = "needs git and gh"]
fn no_force_replaces_a_commit_that_the_agent_has_not_fetched() {
    let agent = Agent::with_pushed_branch();
    agent.amend();
    let waiting = id_in(&agent.push("--force-with-lease").exits(1));
    let theirs = agent.colleague_pushes();
    agent.gate.reviewer().execute(waiting);

    agent.assert_refused("", "fetch first");
    agent.assert_refused("--force-with-lease", "stale info");
    agent.assert_refused("--force-with-lease=fix:", "stale info");
    agent.assert_refused("-f --force-with-lease", "stale info");
    agent.assert_refused("-f", "last fetched");
    assert_eq!(agent.on_github("heads/fix"), theirs);

    run(&mut agent.shell("git fetch")).success();
    assert_eq!(
        agent.push_approved("-f", 1).1[0].arguments["replaces"],
        json!(theirs)
    );
}

#[test]
#[ignore = "needs git and gh"]
fn several_refs_and_tags_are_asked_for_together_and_a_branch_can_be_deleted() {
    let agent = Agent::start();
    agent.git(&["tag", "-a", "v1", "-m", "One"]);
    agent.git(&["tag", "light"]);

    agent.push_approved("--follow-tags origin fix 'fix:refs/heads/é\"#x'", 3);
    agent.push_approved("--tags", 1);

    assert_eq!(agent.on_github("tags/v1"), agent.git(&["rev-parse", "v1"]));
    assert_eq!(agent.on_github("tags/light"), agent.head());
    agent.amend();
    agent.push_approved("--force-with-lease origin 'fix:é\"#x'", 1);
    assert_eq!(agent.on_github("heads/é\"#x"), agent.head());

    agent
        .push_approved("origin --delete fix", 1)
        .0
        .says("[deleted]");
    assert!(
        !agent
            .github
            .repo("acme/app", |repo| repo.branches.contains_key("fix"))
    );
    assert_eq!(agent.git(&["branch", "-r", "--list", "origin/fix"]), "");
}

#[test]
#[ignore = "needs git and gh"]
fn what_cannot_be_honoured_is_refused_by_name_and_a_dry_run_asks_nothing() {
    let agent = Agent::with_pushed_branch();
    agent.git(&["tag", "v1"]);
    agent.push_approved("origin v1", 1);
    agent.commit("More");
    agent.git(&["tag", "-f", "v1"]);
    for (words, reason) in [
        ("--atomic origin fix", "--atomic"),
        ("--signed", "--signed"),
        ("-o ci.skip", "--push-option"),
        ("--mirror", "--mirror"),
        ("-4", "--ipv4"),
        ("origin fix HEAD:refs/notes/x", "only branches and tags"),
        ("origin v1", "already exists"),
        ("-f origin v1", "never moves a tag"),
        ("origin --delete v1", "never deletes a tag"),
        ("origin HEAD:refs/tags/v2", "`git tag`"),
        (
            "--force-with-lease origin --delete fix",
            "--force-with-lease",
        ),
    ] {
        agent.assert_refused(words, reason);
    }

    agent
        .push("--dry-run")
        .success()
        .says("would ask for github.push");
    assert_eq!(agent.pending(), []);
    assert_ne!(agent.git(&["rev-parse", "origin/fix"]), agent.head());
    agent.git(&["config", "remote.origin.mirror", "true"]);
    agent.assert_refused("origin", "--mirror");
}

#[test]
#[ignore = "needs git and gh"]
fn the_same_push_ends_well_after_a_late_approval_whether_or_not_github_can_be_read() {
    for can_read in [true, false] {
        let agent = Agent::start();
        if !can_read {
            agent.gate.file(".gitconfig", "");
        }
        for words in [
            "-u origin fix",
            "--force-with-lease",
            "-f",
            "origin --delete fix",
        ] {
            agent.amend();
            let id = id_in(
                &agent
                    .push(words)
                    .exits(1)
                    .says("is pending")
                    .says("airlock wait"),
            );
            assert_eq!(id_in(&agent.push(words).exits(1)), id);
            agent.gate.reviewer().execute(id);

            agent.push(words).success();

            assert_eq!(agent.pending(), [], "{words}");
            let tracked = agent.git(&[
                "for-each-ref",
                "--format=%(objectname)",
                "refs/remotes/origin/fix",
            ]);
            assert_eq!(tracked, agent.on_github("heads/fix"), "{words}");
        }
        assert_eq!(agent.on_github("heads/fix"), "");
    }
}

#[test]
#[ignore = "needs git and gh"]
fn a_reviewer_may_leave_a_ref_out_and_the_next_push_takes_up_the_rest() {
    let agent = Agent::start();
    let words = "origin fix:refs/heads/a fix:refs/heads/b fix:refs/heads/c";
    agent.push(words).exits(1).says("`airlock wait bat_");
    let ids = agent.pending();
    let mut reviewer = agent.gate.reviewer();
    reviewer.execute(ids[1]);

    agent.push(words).exits(1);
    assert_eq!(agent.pending(), [ids[0], ids[2]]);

    reviewer.deny(ids[0], "Not a");
    reviewer.execute(ids[2]);
    agent.push(words).exits(1).says("Not a");
    assert_eq!(agent.gate.requester().list().len(), 3);
    assert_eq!(agent.on_github("heads/a"), "");
    assert_eq!(agent.git(&["rev-parse", "origin/c"]), agent.head());
}

#[test]
#[ignore = "needs git and gh"]
fn a_ref_that_a_rule_allows_is_pushed_while_the_others_wait_for_an_absent_reviewer() {
    let agent = Agent::start_with(|config| {
        config.rule("allow", "github.push", "branch = 'wip/*'");
        config.rule("deny", "github.push", "branch = 'release'");
    });
    agent.assert_refused("origin fix fix:refs/heads/release", "at step 2");

    let output = run(&mut agent.shell("git push origin fix fix:refs/heads/wip/x"));

    output.exits(1).says("is pending").says("[new branch]");
    assert_eq!(agent.on_github("heads/wip/x"), agent.head());
}

#[test]
#[ignore = "needs git and gh"]
fn a_denial_and_a_rejection_fail_the_push_with_the_note_or_the_cause() {
    let agent = Agent::start_with(|config| {
        config.rule("allow", "github.push", "branch = 'agent/*'");
    });
    let id = id_in(&agent.push("origin fix").exits(1));
    agent.gate.reviewer().deny(id, "Add a test first");

    let output = run(&mut agent.shell("git push origin fix fix:agent/x")).exits(1);

    output
        .says("is denied")
        .says("Add a test first")
        .says("[new branch]");
    assert_eq!(agent.git(&["branch", "-r", "--list", "origin/fix"]), "");
    agent
        .github
        .reject_pushes("GH006: Protected branch update failed");
    run(&mut agent.shell("git push origin fix:agent/y"))
        .exits(1)
        .says("cause: protected");
}

#[test]
#[ignore = "needs git and gh"]
fn every_kind_of_address_and_checkout_asks_and_another_host_is_refused() {
    let agent = Agent::start();
    let mut reviewer = agent.gate.reviewer();
    for (index, address) in [
        "git@HOST:acme/app.git",
        "ssh://git@HOST/acme/app",
        "https://HOST/Acme/App/",
        "airlock::acme/app",
    ]
    .iter()
    .enumerate()
    {
        let words = format!("{} fix:refs/heads/b{index}", address.replace("HOST", HOST));
        reviewer.execute(id_in(&agent.push(&words).exits(1)));
        assert_eq!(agent.on_github(&format!("heads/b{index}")), agent.head());
    }
    agent.git(&["worktree", "add", "../linked"]);
    agent.run_approved("cd ../linked; git push origin linked", 1);
    agent.run_approved("cd /; git --git-dir ~/workspace/.git push origin fix", 1);

    agent.assert_refused(
        "airlock::http://other.localhost/acme/app fix",
        "this Airlock works on github.localhost",
    );
    agent.git(&["init", "--bare", "../local.git"]);
    agent.push("../local.git fix").success();
}

#[test]
#[ignore = "needs git and gh"]
fn stand_ins_that_were_installed_for_one_host_push_nothing_to_another() {
    let mut agent = Agent::start();
    let config = agent.gate.config.to_toml().replace(HOST, ENTERPRISE_HOST);
    agent.gate.file(".airlock/config.toml", config);
    agent.gate.hang_up("reloaded the configuration");
    agent.assert_refused("origin fix", "this Airlock works on enterprise.localhost");

    let installed = agent.gate.airlock(&["shims", "shims", "--json"]).success();
    agent
        .variables
        .extend(serde_json::from_value::<BTreeMap<String, String>>(installed.json()).unwrap());
    let dry_run = format!("--dry-run git@{ENTERPRISE_HOST}:acme/app.git fix");
    agent
        .push(&dry_run)
        .success()
        .says("would ask for github.push");
}

#[test]
#[ignore = "needs git and gh"]
fn a_push_fails_with_the_cause_while_the_daemon_is_down() {
    let mut agent = Agent::start();
    agent.gate.stop();

    let output = agent.push("origin fix").says("daemon");

    assert_ne!(output.code, Some(0));
    assert_eq!(agent.on_github("heads/fix"), "");
}

#[test]
#[ignore = "needs gh, git and git-lfs"]
fn a_checkout_with_lfs_pushes_its_pointers_and_hears_that_the_files_stay_behind() {
    let agent = Agent::start();
    let script =
        "git lfs install --local && git lfs track '*.bin' && echo large >a.bin && git add -A";
    run(&mut agent.shell(script)).success();
    agent.commit("Add a large file");

    let (output, _) = agent.push_approved("origin fix", 1);

    output.says("Airlock does not send the files");
    assert_eq!(agent.on_github("heads/fix"), agent.head());
}
