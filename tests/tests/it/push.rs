//! Tests `github.push` with the real git and gh against the stand-in.

use std::fs;
use std::path::{Path, PathBuf};

use airlock_proto::message::ErrorCode::{InvalidArguments, Unavailable};
use airlock_proto::message::Refusal;
use airlock_proto::request::{RequestId, RequestView, State, Verdict};
use airlock_proto::reviewer::{BypassScope, BypassTerms};
use airlock_tests::github::{GitHub, TOKEN, git};
use airlock_tests::{Config, DEADLINE, Gate, Output};
use serde_json::{Value, json};

use crate::bypasses::granted;
use crate::checks::{chmod, files_holding, refused};
use crate::github::{state_and_verdict, with_repo_and_reason};

/// A workspace that is a clone of `acme/app`, whose `main` has one commit.
pub struct Project {
    pub github: GitHub,
    pub gate: Gate,
    /// The address of the proxy through which git reaches the stand-in.
    pub proxy: String,
}

impl Project {
    pub fn start(configure: impl FnOnce(&mut Config)) -> Self {
        let github = GitHub::start();
        let proxy = github.serve_git();
        let gate = Gate::with_workspace("actions = ['github.*']", |config| {
            github.configure(config);
            configure(config.line("github.env", &format!("http_proxy = '{proxy}'")));
        });
        let project = Self {
            github,
            gate,
            proxy,
        };
        project.git(&["clone", &project.github.git_dir().to_string_lossy(), "."]);
        project.commit("README", "Hello\n");
        project.git(&["push", "origin", "HEAD:main"]);
        project.github.read_branches();
        project
    }

    #[track_caller]
    pub fn git(&self, words: &[&str]) -> String {
        git(&self.gate.workspace(), words)
    }

    pub fn commit(&self, path: &str, content: impl AsRef<[u8]>) -> String {
        let file = self.gate.workspace().join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
        self.git(&["add", "--all"]);
        self.git(&["commit", "-m", &format!("Change {path}")]);
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn try_push(&self, arguments: Value) -> Result<RequestView, Refusal> {
        self.gate
            .requester()
            .create("github.push", with_repo_and_reason(arguments))
    }

    pub fn try_tag(&self, tag: &str) -> Result<RequestView, Refusal> {
        let arguments = with_repo_and_reason(json!({"tag": tag}));
        self.gate.requester().create("github.push_tag", arguments)
    }

    #[track_caller]
    pub fn ask(&self, branch: &str, sha: &str) -> RequestId {
        self.try_push(json!({"branch": branch, "sha": sha}))
            .unwrap()
            .id
    }

    #[track_caller]
    pub fn execute(&self, id: RequestId) {
        assert_eq!(
            state_and_verdict(&self.gate.reviewer().execute(id)).0,
            State::Executed
        );
    }

    /// Pushes as a colleague would, without Airlock.
    pub fn push_directly(&self, refspec: &str) {
        self.git(&["push", "--force", "origin", refspec]);
        self.github.read_branches();
    }

    /// Returns what `airlock-trusted show` prints.
    #[track_caller]
    pub fn shown(&self, id: RequestId) -> Output {
        self.gate.review(&["show", &id.to_string()]).success()
    }

    /// Lists the stand-in's refs, except `main`.
    pub fn refs(&self) -> String {
        let all = git(
            &self.github.git_dir(),
            &["for-each-ref", "--format=%(refname) %(objectname)"],
        );
        all.lines()
            .filter(|line| !line.starts_with("refs/heads/main "))
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub fn cached(&self, kind: &str) -> Vec<PathBuf> {
        cached(&self.gate, kind)
    }

    #[track_caller]
    pub fn wait_until_no_pins(&self) {
        wait_until_no_pins(&self.gate);
    }
}

/// Lists the `pins` or the `mirrors` that the daemon keeps for the agent.
pub fn cached(gate: &Gate, kind: &str) -> Vec<PathBuf> {
    let folder = gate.home().join("private/git/default").join(kind);
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .collect()
}

/// This has to wait, because the daemon removes pins on a separate thread.
#[track_caller]
pub fn wait_until_no_pins(gate: &Gate) {
    let began = std::time::Instant::now();
    let mut agent = gate.requester();
    while let [pin, ..] = &cached(gate, "pins")[..] {
        assert!(began.elapsed() < DEADLINE, "still pinned: {pin:?}");
        agent.status();
    }
}

pub fn noise(bytes: usize) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    std::io::Read::read_exact(&mut fs::File::open("/dev/urandom").unwrap(), &mut noise).unwrap();
    noise
}

pub fn pack_bytes(pin: &Path) -> u64 {
    fs::read_dir(pin.join("objects/pack"))
        .unwrap()
        .map(|file| file.unwrap().metadata().unwrap().len())
        .sum()
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn that_one_commit_goes_to_that_one_branch_whatever_becomes_of_the_workspace_or_the_daemon() {
    let mut project = Project::start(|_| {});
    let branch = "fix/#41-{é}%";
    let commit = project.commit("a", "one\n");
    project.git(&["tag", "-a", "v1", "-m", "Version 1"]);
    let id = project.ask(branch, &commit[..8].to_uppercase());
    project.git(&["commit", "--amend", "-m", "Something else"]);
    fs::remove_dir_all(project.gate.workspace().join(".git")).unwrap();
    project.gate.restart();
    assert_eq!(project.refs(), "");

    project.execute(id);

    assert_eq!(project.refs(), format!("refs/heads/{branch} {commit}"));
    assert_eq!(
        project.gate.requester().wait_until_final(id).verification,
        Some(Verdict::Confirmed)
    );
    project.wait_until_no_pins();
    assert!(
        files_holding(&project.gate.home(), TOKEN).is_empty()
            && !project.gate.log().contains(TOKEN)
    );
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn nothing_in_the_agents_repository_runs_or_applies_outside_the_sandbox() {
    let project = Project::start(|_| {});
    let commit = project.commit("a", "true\n");
    let mark = project.gate.folder().join("ran");
    let decoy = project.commit("a", "decoy\n");
    project.git(&["replace", &commit, &decoy]);
    let script = project.gate.file(
        "workspace/.git/hooks/pre-push",
        format!("#!/bin/sh\ntouch {}\n", mark.display()),
    );
    chmod(&script, 0o755);
    let elsewhere = project.gate.folder().join("elsewhere.git");
    project.git(&["init", "--bare", &elsewhere.to_string_lossy()]);
    for key in [
        "core.sshCommand",
        "credential.helper",
        "core.fsmonitor",
        "core.pager",
        "diff.external",
    ] {
        project.git(&["config", key, &script]);
    }
    project.git(&[
        "config",
        &format!("url.{}.insteadOf", elsewhere.display()),
        "http://github.localhost/acme/app.git",
    ]);

    let id = project.ask("fix", &commit);
    let diff = project.gate.reviewer().open(id).changes.unwrap().diff;
    project.execute(id);

    assert!(diff.contains("+true") && !diff.contains("decoy"), "{diff}");
    assert_eq!(project.refs(), format!("refs/heads/fix {commit}"));
    assert!(!mark.exists() && git(&elsewhere, &["for-each-ref"]).is_empty());
    project.git(&[
        "push",
        "http://github.localhost/acme/app.git",
        "HEAD:refs/heads/trap",
    ]);
    assert!(
        mark.exists() && !git(&elsewhere, &["for-each-ref"]).is_empty(),
        "the traps work on plain git"
    );
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn objects_that_are_borrowed_from_outside_the_workspace_are_not_found() {
    let project = Project::start(|_| {});
    let private = project.gate.folder().join("private-project");
    fs::create_dir(&private).unwrap();
    git(&private, &["init"]);
    git(
        &private,
        &["commit", "--allow-empty", "-m", "Not the agent's"],
    );
    project.gate.file(
        "workspace/.git/objects/info/alternates",
        format!("{}/.git/objects\n", private.display()),
    );
    let commit = git(&private, &["rev-parse", "HEAD"]);
    assert_eq!(project.git(&["cat-file", "-t", &commit]), "commit");

    refused(
        project.try_push(json!({"branch": "fix", "sha": commit})),
        InvalidArguments,
        "no commit",
    );
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn bad_input_is_refused_and_leaves_nothing() {
    let project = Project::start(|config| _ = config.limit("max_push_mib", 1));
    let good = project.commit("src/a", "one\n");
    let tree = project.git(&["rev-parse", "HEAD^{tree}"]);
    let large = project.commit("large", noise(1100 * 1024));
    project.git(&["reset", "--hard", &good]);
    let damaged = project.commit("b", "two\n");
    let blob = project.git(&["rev-parse", "HEAD:b"]);
    fs::remove_file(project.gate.workspace().join(format!(
        ".git/objects/{}/{}",
        &blob[..2],
        &blob[2..]
    )))
    .unwrap();
    project.gate.file(
        "malformed",
        format!("tree {tree}\nauthor nobody\ncommitter nobody\n\nNo address\n"),
    );
    let malformed = project.git(&[
        "hash-object",
        "-w",
        "-t",
        "commit",
        "--literally",
        "../malformed",
    ]);
    // Among this many objects, two ids are almost certain to start alike.
    let many = (0..2000).map(|n| {
        format!("commit refs/heads/many\ncommitter A <a@example.com> {n} +0000\ndata 0\n")
    });
    project.gate.file("many", many.collect::<String>());
    project.git(&["-c", "alias.many=!git fast-import --quiet <../many", "many"]);
    let mut starts: Vec<String> = project
        .git(&["rev-list", "many"])
        .lines()
        .map(|id| id[..4].to_owned())
        .collect();
    starts.sort();
    let ambiguous = starts.windows(2).find(|pair| pair[0] == pair[1]).unwrap()[0].clone();
    project.git(&["init", "--object-format=sha256", "newer"]);
    project.git(&["-C", "newer", "commit", "--allow-empty", "-m", "Begin"]);
    let longer = project.git(&["-C", "newer", "rev-parse", "--short=10", "HEAD"]);

    for (arguments, cause) in [
        (
            json!({"branch": "fix", "sha": longer, "path": "newer"}),
            "SHA-256",
        ),
        (json!({"branch": "fix", "sha": "0".repeat(40)}), "no commit"),
        (json!({"branch": "fix", "sha": tree}), "no commit"),
        (json!({"branch": "fix", "sha": "HEAD~1"}), "rev-parse"),
        (json!({"branch": "fix", "sha": ambiguous}), "ambiguous"),
        (
            json!({"branch": "fix", "sha": good, "path": "src"}),
            "no git repository",
        ),
        (
            json!({"branch": "fix", "sha": good, "path": "missing"}),
            "no git repository",
        ),
        (
            json!({"branch": "fix", "sha": good, "path": "../elsewhere"}),
            "workspace",
        ),
        (json!({"branch": "a..b", "sha": good}), "git lets no name"),
        (json!({"branch": "fix", "sha": large}), "1 MiB"),
        (json!({"branch": "fix", "sha": damaged}), "damaged"),
        (json!({"branch": "fix", "sha": malformed}), &malformed),
    ] {
        refused(project.try_push(arguments), InvalidArguments, cause);
    }

    assert_eq!(project.refs(), "");
    assert!(project.cached("pins").is_empty() && project.gate.requester().list().is_empty());
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_remote_that_cannot_be_read_is_unavailable() {
    let project = Project::start(|_| {});
    let commit = project.commit("a", "one\n");

    refused(
        project.try_push(json!({"repo": "acme/none", "branch": "fix", "sha": commit})),
        Unavailable,
        "acme/none",
    );
    project.github.log_in("gho_revoked");
    refused(
        project.try_push(json!({"branch": "fix", "sha": commit})),
        Unavailable,
        "could not read",
    );

    assert!(project.cached("pins").is_empty() && project.cached("mirrors").is_empty());
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_second_push_copies_only_what_is_new_and_a_denied_one_is_removed() {
    let project = Project::start(|_| {});
    let first = project.ask("fix", &project.commit("large", noise(500_000)));
    assert!(pack_bytes(&project.cached("pins")[0]) > 500_000);
    project.execute(first);
    project.wait_until_no_pins();

    let second = project.ask("fix", &project.commit("small", "one\n"));

    assert!(pack_bytes(&project.cached("pins")[0]) < 5_000);
    project.gate.reviewer().deny(second, "No");
    project.wait_until_no_pins();
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn it_is_never_forced() {
    let project = Project::start(|_| {});
    let start = project.git(&["rev-parse", "HEAD"]);
    let ours = project.commit("a", "ours\n");
    let id = project.ask("fix", &ours);
    project.git(&["reset", "--hard", &start]);
    let theirs = project.commit("a", "theirs\n");
    project.git(&["push", "origin", "HEAD:refs/heads/fix"]);
    project.github.read_branches();

    assert_eq!(
        state_and_verdict(&project.gate.reviewer().execute(id)).0,
        State::Approved
    );

    assert_eq!(project.refs(), format!("refs/heads/fix {theirs}"));
    let behind = project.try_push(json!({"branch": "fix", "sha": start}));
    assert!(
        !format!("{behind:?}").contains(&theirs[..7]),
        "what the daemon read is not the agent's to see"
    );
    refused(behind, InvalidArguments, "never forces");
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_shallow_clone_in_a_folder_pushes_and_so_does_a_first_commit_to_an_empty_repository() {
    let project = Project::start(|_| {});
    project.commit("a", "one\n");
    project.git(&["push", "origin", "HEAD:main"]);
    project.git(&[
        "clone",
        "--depth=1",
        &format!("file://{}", project.github.git_dir().display()),
        "shallow",
    ]);
    let shallow = project.gate.workspace().join("shallow");
    git(&shallow, &["commit", "--allow-empty", "-m", "On top"]);
    let sha = git(&shallow, &["rev-parse", "HEAD"]);
    project.execute(
        project
            .try_push(json!({"branch": "main", "sha": sha, "path": shallow}))
            .unwrap()
            .id,
    );
    assert_eq!(git(&project.github.git_dir(), &["rev-parse", "main"]), sha);

    git(
        &project.github.git_dir(),
        &["update-ref", "-d", "refs/heads/main"],
    );
    let id = project.ask("main", &project.git(&["rev-parse", "HEAD"]));
    assert_eq!(
        project
            .gate
            .reviewer()
            .open(id)
            .changes
            .unwrap()
            .commits
            .len(),
        2
    );
    project.execute(id);
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_rule_lets_a_branch_go_unasked_unless_any_commit_touches_a_workflow() {
    let project =
        Project::start(|config| _ = config.rule("allow", "github.push", "branch = 'agent/*'"));
    let mut agent = project.gate.requester();
    let plain = project.commit("a", "one\n");
    assert_eq!(
        agent.wait_until_final(project.ask("agent/a", &plain)).state,
        State::Executed
    );
    assert_eq!(agent.get(project.ask("main", &plain)).state, State::Pending);

    let added = project.commit(".github/workflows/ci.yml", "on: push\n");
    project.git(&["revert", "--no-edit", "HEAD"]);
    for sha in [added, project.git(&["rev-parse", "HEAD"])] {
        let review = project.gate.reviewer().open(project.ask("agent/a", &sha));
        assert!(
            review.request.state == State::Pending
                && review.warnings[0].contains(".github/workflows/")
        );
    }
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_missing_object_runs_no_program_that_the_checkout_names() {
    let project = Project::start(|_| {});
    let commit = project.commit("a", "one\n");
    let blob = project.git(&["rev-parse", "HEAD:a"]);
    fs::remove_file(project.gate.workspace().join(format!(
        ".git/objects/{}/{}",
        &blob[..2],
        &blob[2..]
    )))
    .unwrap();
    project.git(&["config", "remote.origin.promisor", "true"]);
    project.git(&[
        "config",
        "remote.origin.uploadpack",
        "echo it-ran >&2; false",
    ]);

    let refusal = project.try_push(json!({"branch": "fix", "sha": commit}));

    assert!(!format!("{refusal:?}").contains("it-ran"), "{refusal:?}");
    refused(refusal, InvalidArguments, "damaged");
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_bypass_like_a_push_is_bound_to_the_whole_id_of_its_commit() {
    let project = Project::start(|_| {});
    let commit = project.commit("a", "one\n");
    let mut agent = project.gate.requester();
    let id = project.ask("fix", "HEAD");
    granted(
        &project.gate,
        BypassTerms {
            scope: BypassScope::Like(id),
            seconds: 600,
            uses: 1,
        },
    );
    agent.cancel(id);

    project.commit("a", "two\n");
    assert_eq!(agent.get(project.ask("fix", "HEAD")).state, State::Pending);
    assert_eq!(
        agent.wait_until_final(project.ask("fix", &commit)).state,
        State::Executed
    );
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_repository_has_one_mirror_and_old_mirrors_and_leftovers_go() {
    let project = Project::start(|_| {});
    let commit = project.commit("a", "one\n");
    let id = project.ask("fix", &commit);
    let [lender] = project.cached("mirrors").try_into().unwrap();
    let leftover = lender.join("objects/pack/tmp_pack_cut");
    fs::write(&leftover, "PACK").unwrap();
    for day in 1..=10 {
        let idle = lender.with_file_name(format!("idle{day}"));
        fs::create_dir(&idle).unwrap();
        fs::write(idle.join("packed-refs"), "").unwrap();
        let fetched = std::time::UNIX_EPOCH + std::time::Duration::from_secs(day * 86_400);
        fs::File::create(idle.join("config"))
            .unwrap()
            .set_modified(fetched)
            .unwrap();
    }
    std::os::unix::fs::symlink("acme", project.github.git_dir().join("../../ACME")).unwrap();

    project
        .try_push(json!({"repo": "ACME/app", "branch": "other", "sha": commit}))
        .unwrap();

    let kept = project.cached("mirrors");
    assert!(
        kept.len() == 9 && kept.contains(&lender) && !leftover.exists(),
        "{kept:?}"
    );
    assert!(
        !kept
            .iter()
            .any(|mirror| mirror.ends_with("idle1") || mirror.ends_with("idle2")),
        "{kept:?}"
    );
    project.execute(id);
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_commit_whose_history_is_nowhere_is_refused() {
    let project = Project::start(|_| {});
    project.commit("a", "never pushed\n");
    let sha = project.commit("b", "on top of it\n");
    project.git(&[
        "clone",
        "--depth=1",
        &format!("file://{}", project.gate.workspace().display()),
        "shallow",
    ]);

    let asked = project.try_push(json!({"branch": "fix", "sha": sha, "path": "shallow"}));

    refused(asked, InvalidArguments, "whole history");
}
