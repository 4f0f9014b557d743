//! Tests which objects a push may rely on, and how the daemon talks to the provider before a request is made.

use std::{fs, thread};

use airlock_proto::cause::Cause;
use airlock_proto::message::ErrorCode::{InvalidArguments, Unavailable};
use airlock_proto::message::{Answer, Ask, Refusal};
use airlock_proto::source::GitQuery;
use airlock_proto::transfer::{Chunk, Ending, Need, Part};
use airlock_tests::github::git;
use serde_json::json;

use crate::checks::refused;
use crate::github::with_repo_and_reason;
use crate::push::{Project, noise};

/// Returns a commit on top of `HEAD` whose tree has one folder, with a mode that old programs wrote.
fn commit_with_padded_mode(project: &Project, folder: &str) -> (String, String) {
    let inner = project.git(&["rev-parse", "HEAD^{tree}"]);
    let mut tree = format!("040000 {folder}\0").into_bytes();
    tree.extend(
        (0..40)
            .step_by(2)
            .map(|at| u8::from_str_radix(&inner[at..at + 2], 16).unwrap()),
    );
    fs::write(project.gate.folder().join("tree"), tree).unwrap();
    let tree = project.git(&["hash-object", "-w", "-t", "tree", "--literally", "../tree"]);
    (
        project.git(&["commit-tree", &tree, "-p", "HEAD", "-m", "Old"]),
        tree,
    )
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_flaw_that_github_has_is_accepted_and_a_new_one_is_refused_by_its_id() {
    let project = Project::start(|_| {});
    let (old, old_tree) = commit_with_padded_mode(&project, "old");
    project.git(&["reset", "--soft", &old]);
    project.commit("a", "one\n");
    project.push_directly("HEAD:main");
    project.git(&["remote", "remove", "origin"]);

    project.execute(project.ask("fix", &project.commit("b", "two\n")));
    // This commit brings the old tree back, so its pack holds it.
    let restored = project.git(&["commit-tree", &old_tree, "-p", "HEAD", "-m", "Restore"]);
    project.execute(project.ask("fix", &restored));

    let (new, new_tree) = commit_with_padded_mode(&project, "new");
    let asked = project.try_push(json!({"branch": "other", "sha": new}));
    let flaw = format!("{new_tree} (zeroPaddedFilemode)");
    refused(asked, InvalidArguments, &flaw);
}

/// What an agent without a workspace says about its checkout, which need not be true.
struct Claim<'a> {
    commit: &'a str,
    holds: &'a [&'a str],
    /// The objects of its pack.
    sends: &'a [&'a str],
}

impl Claim<'_> {
    /// Returns what the daemon asked it to leave out, and whether a request was made.
    fn push(&self, project: &Project) -> (Vec<String>, Result<(), Refusal>) {
        project.gate.file("objects", lines(self.sends));
        let pack = "alias.pack=!git pack-objects -q --stdout <../objects >../pack";
        project.git(&["-c", pack, "pack"]);
        let mut agent = project.gate.requester_of("other");
        let arguments = with_repo_and_reason(json!({"branch": "fix", "sha": self.commit}));
        agent.send(Ask::CreateWithSource {
            action: "github.push".to_owned(),
            arguments: arguments.as_object().unwrap().clone(),
            working_checkout: None,
        });
        let mut omitted = Vec::new();
        loop {
            let (transfer, query) = match agent.receive().unwrap() {
                Answer::Need {
                    transfer,
                    need: Need::Git(query),
                    ..
                } => (transfer, query),
                Answer::Reply { id: 1, .. } => return (omitted, Ok(())),
                Answer::Refusal { refusal, .. } => return (omitted, Err(refusal)),
                _ => continue,
            };
            let bytes = match query {
                GitQuery::Lookup(_) => format!("{} commit 1\n", self.commit).into_bytes(),
                GitQuery::Pack { omit, .. } => {
                    omitted = omit.iter().map(ToString::to_string).collect();
                    fs::read(project.gate.folder().join("pack")).unwrap()
                }
                _ => lines(self.holds).into_bytes(),
            };
            let stderr = String::new();
            for part in [
                Part::Bytes(Chunk(bytes)),
                Part::End(Ending::Complete { stderr }),
            ] {
                agent.send(Ask::Supply { transfer, part });
            }
        }
    }
}

fn lines(ids: &[&str]) -> String {
    ids.iter().map(|id| format!("{id}\n")).collect()
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn naming_an_object_neither_pushes_it_nor_shows_whether_the_mirror_has_it() {
    let project = Project::start(|config| _ = config.agent("other", "actions = ['github.*']"));
    let start = project.git(&["rev-parse", "HEAD"]);
    // Each commit has a tree and a file of its own. The first stays on GitHub and the second is dropped from it.
    let [private, dropped, unknown] = ["private", "dropped", "unknown"].map(|name| {
        project.git(&["switch", "--detach", &start]);
        project.commit("secret", name)
    });
    project.push_directly(&format!("{private}:refs/heads/private"));
    project.push_directly(&format!("{dropped}:refs/heads/dropped"));
    let honest = Claim {
        commit: &start,
        holds: &[&start],
        sends: &[],
    };
    honest.push(&project).1.unwrap();
    project.push_directly(":refs/heads/dropped");

    let mut refusals = Vec::new();
    for commit in [&dropped, &unknown] {
        let claim = Claim {
            commit,
            holds: &[commit, &start],
            sends: &[],
        };
        let (omitted, asked) = claim.push(&project);
        assert_eq!(omitted, std::slice::from_ref(&start));
        refusals.push(refused(asked, InvalidArguments, "whole history"));
    }
    for guessed in [&private, &dropped, &unknown] {
        let tree = project.git(&["rev-parse", &format!("{guessed}^{{tree}}")]);
        let commit = project.git(&["commit-tree", &tree, "-p", &start, "-m", "A guess"]);
        let claim = Claim {
            commit: &commit,
            holds: &[&commit, &start],
            sends: &[&commit, &tree],
        };
        refusals.push(refused(
            claim.push(&project).1,
            InvalidArguments,
            "whole history",
        ));
    }

    refusals.dedup();
    assert_eq!(refusals.len(), 1, "{refusals:?}");

    // A tree that no commit leads to names a guessed file.
    let commit = project.git(&[
        "commit-tree",
        &format!("{start}^{{tree}}"),
        "-p",
        &start,
        "-m",
        "Empty",
    ]);
    for guessed in [&private, &unknown] {
        let tree = project.git(&["rev-parse", &format!("{guessed}^{{tree}}")]);
        let claim = Claim {
            commit: &commit,
            holds: &[&commit, &start],
            sends: &[&commit, &tree],
        };
        refused(claim.push(&project).1, InvalidArguments, "don't belong");
    }
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_file_that_is_back_as_it_was_in_the_shared_history_need_not_be_sent() {
    let project = Project::start(|config| _ = config.agent("other", "actions = ['github.*']"));
    let tree = project.git(&["rev-parse", "HEAD^{tree}"]);
    let head = project.commit("README", "Changed\n");
    project.push_directly("HEAD:main");
    let commit = project.git(&["commit-tree", &tree, "-p", &head, "-m", "Revert"]);

    let claim = Claim {
        commit: &commit,
        holds: &[&commit, &head],
        sends: &[&commit],
    };

    claim.push(&project).1.unwrap();
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_later_push_asks_the_provider_once_and_fetches_nothing() {
    let project = Project::start(|_| {});
    project.execute(project.ask("fix", &project.commit("large", noise(10_000))));
    project.wait_until_no_pins();
    let earlier = project.github.requests().len();

    project.ask("fix", &project.commit("a", "one\n"));

    let requests = project.github.requests();
    let to_git = requests[earlier..]
        .iter()
        .filter(|request| request.path.contains(".git/"));
    let logged_in: Vec<_> = to_git.filter(|request| request.token().is_some()).collect();
    assert!(logged_in.len() == 1 && logged_in[0].path.ends_with("/info/refs"));
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_silent_connection_holds_up_no_other_repository() {
    let project = Project::start(|config| config.timeout_seconds = 600);
    let other = project.github.git_dir().with_file_name("other.git");
    git(
        &project.github.git_dir(),
        &["clone", "--bare", ".", &other.to_string_lossy()],
    );
    let commit = project.commit("a", "one\n");
    project.github.silence_git_once("app.git/git-upload-pack");
    let mut waiting = project.gate.requester();
    let arguments = with_repo_and_reason(json!({"branch": "fix", "sha": commit}));
    waiting.send(Ask::Create {
        action: "github.push".to_owned(),
        arguments: arguments.as_object().unwrap().clone(),
    });
    project.github.wait_until_git_is_silent();

    let asked = project.try_push(json!({"repo": "acme/other", "branch": "fix", "sha": commit}));

    project.execute(asked.unwrap().id);
    assert_eq!(git(&other, &["rev-parse", "fix"]), commit);
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_silent_listing_fetch_or_push_times_out() {
    let times_out = |path_end: &str| {
        let project = Project::start(|config| config.timeout_seconds = 5);
        let push = json!({"branch": "fix", "sha": project.commit("a", "one\n")});
        project.github.silence_git_once(path_end);
        if path_end == "git-receive-pack" {
            let id = project.try_push(push).unwrap().id;
            project.gate.reviewer().execute(id);
            assert_eq!(project.gate.requester().get(id).cause, Some(Cause::NoReply));
        } else {
            refused(
                project.try_push(push.clone()),
                Unavailable,
                "could not read",
            );
            project.execute(project.try_push(push).unwrap().id);
        }
    };
    thread::scope(|scope| {
        for path_end in ["info/refs", "git-upload-pack", "git-receive-pack"] {
            scope.spawn(move || times_out(path_end));
        }
    });
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn git_can_merge_the_packs_that_pushes_leave_in_the_mirror() {
    let project = Project::start(|_| {});
    project.execute(project.ask("fix", &project.commit("a", "one\n")));
    project.wait_until_no_pins();
    let [mirror] = project.cached("mirrors").try_into().unwrap();
    let packs = || {
        let files = fs::read_dir(mirror.join("objects/pack")).unwrap().flatten();
        files
            .filter(|file| file.path().extension().unwrap() == "pack")
            .count()
    };
    assert_eq!(packs(), 2);

    git(&mirror, &["repack", "-a", "-d"]);

    assert_eq!(packs(), 1);
}
