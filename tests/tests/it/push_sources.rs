//! Tests the two ways in which a commit leaves an agent: from its own side, and from a workspace.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;
use std::thread;

use airlock_proto::message::{Answer, Ask, Call, ErrorCode, Reply};
use airlock_proto::source::GitQuery;
use airlock_proto::transfer::{Ending, Need, Part};
use airlock_tests::github::{GitHub, git};
use airlock_tests::{Config, DEADLINE, Gate, Generation, Output, Process, run};
use serde_json::{Value, json};

use crate::checks::refused;
use crate::push::{Project, noise};

/// An agent with no workspace and no bubblewrap, and its clone of `acme/app`.
pub struct OwnCheckout {
    pub github: GitHub,
    pub gate: Gate,
    pub path: PathBuf,
}

impl OwnCheckout {
    pub fn start(configure: impl FnOnce(&mut Config)) -> Self {
        Self::start_behind(|proxy| proxy, configure)
    }

    /// `route` is given the stand-in's address, and returns the one that the daemon's git uses.
    fn start_behind(
        route: impl FnOnce(String) -> String,
        configure: impl FnOnce(&mut Config),
    ) -> Self {
        let github = GitHub::start();
        let proxy = route(github.serve_git());
        let gate = Gate::start_with(|config| {
            github.configure(config);
            config.line("github.env", &format!("http_proxy = '{proxy}'"));
            configure(config.line("sandbox", "bwrap = '/usr/bin/no-bubblewrap'"));
        });
        let remote = github.git_dir();
        git(gate.folder(), &["clone", text(&remote), "app"]);
        let path = gate.folder().join("app");
        commit(&path, "src/lib", "Hello\n");
        git(&path, &["push", "origin", "HEAD:main"]);
        github.read_branches();
        Self { github, gate, path }
    }

    #[track_caller]
    fn approve_and_expect(&self, request: &Value, branch: &str, commit: &str) {
        self.gate.approve(request["id"].as_str().unwrap()).success();
        assert_eq!(git(&self.github.git_dir(), &["rev-parse", branch]), commit);
    }
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

pub fn commit(checkout: &Path, file: &str, content: impl AsRef<[u8]>) -> String {
    let path = checkout.join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
    git(checkout, &["add", file]);
    git(checkout, &["commit", "-m", &format!("Change {file}")]);
    git(checkout, &["rev-parse", "HEAD"])
}

fn push_command(gate: &Gate, folder: &Path, branch: &str, sha: &str) -> Command {
    let mut command = gate.command("airlock");
    command
        .current_dir(folder)
        .args(["request", "github.push", "--reason", "Ready", "--json"])
        .args(["repo=acme/app", &format!("branch={branch}")])
        .arg(format!("sha={sha}"));
    command
}

#[track_caller]
pub fn push_from(gate: &Gate, folder: &Path, branch: &str, sha: &str) -> Output {
    run(&mut push_command(gate, folder, branch, sha))
}

pub fn push_arguments(branch: &str, sha: &str) -> Value {
    json!({"repo": "acme/app", "branch": branch, "sha": sha, "reason": "Ready"})
}

#[test]
#[ignore = "needs gh and git"]
fn without_a_workspace_every_kind_of_checkout_pushes() {
    let own = OwnCheckout::start(|_| {});
    let folder = own.gate.folder();
    commit(&own.path, "second", "So that a shallow clone lacks one\n");
    git(&own.path, &["push", "origin", "HEAD:main"]);
    let url = format!("file://{}", own.github.git_dir().display());
    git(&own.path, &["worktree", "add", "../linked"]);
    git(folder, &["clone", "--reference", "app", &url, "borrowing"]);
    git(folder, &["clone", "--depth=1", &url, "shallow"]);
    git(folder, &["clone", &url, "a b'é"]);

    for (branch, checkout) in [
        ("top", "app"),
        ("subfolder", "app/src"),
        ("linked", "linked"),
        ("borrowing", "borrowing"),
        ("shallow", "shallow"),
        ("odd", "a b'é"),
    ] {
        let checkout = folder.join(checkout);
        let sha = commit(&checkout, branch, branch);
        let asked = push_from(&own.gate, &checkout, branch, &sha[..9]);
        own.approve_and_expect(&asked.success().json(), branch, &sha);
    }
}

#[test]
#[ignore = "needs gh and git"]
fn an_mcp_server_that_runs_elsewhere_pushes_many_parts_from_an_absolute_path() {
    let own = OwnCheckout::start(|_| {});
    let sha = commit(&own.path, "large", noise(3_000_000));
    let mut agent = own.gate.mcp(Generation::Handshake);
    let mut arguments = push_arguments("fix", &sha);

    let refusal = agent.call("github_push", arguments.clone()).unwrap_err();
    assert!(refusal.to_string().contains("absolute path"), "{refusal}");
    arguments["Path"] = json!(own.path);
    let asked = agent.call("github_push", arguments).unwrap();

    fs::remove_dir_all(&own.path).unwrap();
    own.approve_and_expect(&asked, "fix", &sha);
}

#[test]
#[ignore = "needs gh and git"]
fn what_the_agents_side_cannot_send_is_refused_with_the_cause() {
    let own = OwnCheckout::start(|config| _ = config.limit("max_push_mib", 1));
    let good = commit(&own.path, "a", "one\n");
    let large = commit(&own.path, "large", noise(3_000_000));
    let push = |sha: &str| push_command(&own.gate, &own.path, "fix", sha);
    git(&own.path, &["clone", ".", "../gone"]);
    git(
        &own.path,
        &["-C", "../gone", "worktree", "add", "../orphan"],
    );
    fs::remove_dir_all(own.gate.folder().join("gone")).unwrap();

    run(&mut push(&large)).exits(1).says("1 MiB");
    run(&mut push(&"0".repeat(40))).exits(1).says("no commit");
    for (path, cause) in [
        ("path=missing", "no such folder"),
        ("path=..", "no git repository"),
        ("path=../orphan", "linked worktree"),
    ] {
        run(push(&good).arg(path)).exits(1).says(cause);
    }
    run(push(&good).env("PATH", "/no/such/folder"))
        .exits(1)
        .says("git could not be started");
    assert!(own.gate.requester().list().is_empty());
}

#[test]
#[ignore = "needs gh and git"]
fn nothing_in_a_checkout_runs_or_applies_on_the_agents_side() {
    let own = OwnCheckout::start(|_| {});
    let sha = commit(&own.path, "a", "true\n");
    let decoy = commit(&own.path, "a", "decoy\n");
    let incomplete = commit(&own.path, "b", "Only a promisor has this\n");
    let blob = git(&own.path, &["rev-parse", "HEAD:b"]);
    let objects = own.path.join(".git/objects");
    fs::remove_file(objects.join(&blob[..2]).join(&blob[2..])).unwrap();
    git(&own.path, &["replace", &sha, &decoy]);
    own.gate.file("app/.git/info/grafts", format!("{sha}\n"));
    let remote = own.github.git_dir();
    let alternates = format!("{}/objects\n", remote.display());
    own.gate
        .file("app/.git/objects/info/alternates", alternates);

    let mark = own.gate.folder().join("ran");
    let script = format!("#!/bin/sh\n: >{}\nexit 1\n", mark.display());
    let source = own.gate.file("trap", script);
    let hooks = [
        "pre-push",
        "pre-auto-gc",
        "reference-transaction",
        "post-index-change",
    ];
    let places = hooks.map(|hook| format!(".git/hooks/{hook}"));
    for place in places.iter().map(String::as_str).chain(["git"]) {
        let mut install = Command::new("install");
        run(install.arg("-D").arg(&source).arg(own.path.join(place))).success();
    }
    let trap = own.path.join("git");
    git(&own.path, &["config", "remote.origin.promisor", "true"]);
    for key in [
        "alias.pack-objects",
        "core.alternateRefsCommand",
        "core.askPass",
        "core.fsmonitor",
        "core.pager",
        "core.sshCommand",
        "credential.helper",
        "diff.external",
        "gpg.program",
        "pager.rev-list",
        "remote.origin.uploadpack",
        "uploadpack.packObjectsHook",
    ] {
        git(&own.path, &["config", key, text(&trap)]);
    }
    let push = |sha: &str| {
        let mut command = push_command(&own.gate, &own.path, "fix", sha);
        run(command
            .env("PATH", ".:/usr/bin:/bin")
            .env("GIT_DIR", &remote))
    };

    push(&incomplete).exits(1).says("damaged");
    push(&"1".repeat(40)).exits(1).says("no commit");
    let asked = push(&sha[..8]).success().json();

    own.approve_and_expect(&asked, "fix", &sha);
    assert_eq!(git(&remote, &["show", "fix:a"]), "true");
    assert!(!mark.exists());
    let mut plain = own.gate.program("git");
    run(plain.current_dir(&own.path).args(["cat-file", "-p", &blob]));
    assert!(mark.exists(), "the trap works on plain git");
}

#[test]
#[ignore = "needs gh and git"]
fn a_call_that_offers_nothing_is_refused_and_is_sent_no_need() {
    let own = OwnCheckout::start(|_| {});
    let sha = commit(&own.path, "a", "one\n");
    let mut arguments = push_arguments("fix", &sha);
    arguments["path"] = json!(own.path);

    let asked = own.gate.requester().create("github.push", arguments);

    refused(asked, ErrorCode::InvalidArguments, "update it");
}

#[test]
#[ignore = "needs git"]
fn a_daemon_gets_nothing_but_what_the_open_call_offers() {
    let gate = Gate::start();
    let secret = gate.file("secret", "Not for the daemon");
    let socket = gate.folder().join("mock.sock");
    fs::copy(gate.key_file(), gate.folder().join("key.pub")).unwrap();
    let listener = UnixListener::bind(&socket).unwrap();
    // Returns the parts that a mock daemon gets for this need before it refuses the call.
    let parts_for = |action: &str, need: Need, is_answered: bool| {
        let mut command = gate.command("airlock");
        command.env("AIRLOCK_SOCKET", &socket);
        let client = Process::spawn(command.args(["request", action, &format!("path={secret}")]));
        let (stream, _) = listener.accept().unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        let mut calls = BufReader::new(&stream)
            .lines()
            .map_while(Result::ok)
            .map(|line| serde_json::from_str::<Call>(&line).unwrap());
        let id = calls.next().unwrap().id;
        let send = |answer: Answer| writeln!(&stream, "{}", json!(answer)).unwrap();
        send(Answer::Need {
            step: None,
            id: id + 1,
            transfer: 1,
            need: Need::File,
        });
        send(Answer::Need {
            step: None,
            id,
            transfer: 2,
            need,
        });
        let mut sent: Vec<Call> = calls.by_ref().take(is_answered.into()).collect();
        let refusal = ErrorCode::Unavailable.because("Enough");
        send(Answer::Refusal {
            id: Some(id),
            refusal,
        });
        client.finish().exits(1).says("Enough");
        sent.extend(calls);
        sent
    };

    assert!(parts_for("fs.read_file", Need::File, false).is_empty());
    for (action, need) in [
        ("github.push", Need::File),
        ("github.upload_asset", Need::Git(GitQuery::TrackedHeads)),
    ] {
        let sent = parts_for(action, need, true);
        let [
            Call {
                ask: Ask::Supply { transfer: 2, part },
                ..
            },
        ] = &sent[..]
        else {
            panic!("{sent:?}")
        };
        assert!(
            matches!(part, Part::End(Ending::Unreadable { .. })),
            "{part:?}"
        );
    }
    let offered = json!(parts_for("github.upload_asset", Need::File, true));
    assert_eq!(
        offered[0]["ask"]["supply"]["part"]["bytes"],
        "Tm90IGZvciB0aGUgZGFlbW9u"
    );
}

/// Relays connections to the stand-in, once the returned sender has been dropped.
fn held_relay(proxy: &str) -> (String, mpsc::Sender<()>) {
    let target = proxy.strip_prefix("http://").unwrap().to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let (hold, released) = mpsc::channel();
    thread::spawn(move || {
        let _ = released.recv();
        for near in listener.incoming().flatten() {
            let far = TcpStream::connect(&target).unwrap();
            let back = (far.try_clone().unwrap(), near.try_clone().unwrap());
            for (mut from, mut to) in [(near, far), back] {
                thread::spawn(move || {
                    let _ = io::copy(&mut from, &mut to);
                    to.shutdown(Shutdown::Write)
                });
            }
        }
    });
    (address, hold)
}

#[test]
#[ignore = "needs gh and git"]
fn a_slow_first_fetch_reports_progress_to_a_client_that_asks_for_it() {
    let mut hold = None;
    let route = |proxy: String| {
        let (address, sender) = held_relay(&proxy);
        hold = Some(sender);
        address
    };
    let own = OwnCheckout::start_behind(route, |_| {});
    let sha = commit(&own.path, "a", "one\n");
    let calls = Generation::BOTH.map(|generation| {
        let mut agent = own.gate.mcp(generation);
        let mut arguments = push_arguments(&format!("{generation:?}"), &sha);
        arguments["path"] = json!(own.path);
        arguments["wait_seconds"] = json!(50);
        let meta = json!({"progressToken": "slow"});
        let params = json!({"name": "github_push", "arguments": arguments, "_meta": meta});
        let call = agent.send("tools/call", params);
        (agent, call)
    });
    let progress_with = |agent: &airlock_tests::Mcp, words: &str| {
        let found = agent.message(words, |message| {
            message["method"] == "notifications/progress"
                && message["params"]["message"]
                    .as_str()
                    .unwrap()
                    .contains(words)
        });
        assert_eq!(found["params"]["progressToken"], "slow");
        found["params"]["progress"].as_f64().unwrap()
    };

    let earlier = calls
        .each_ref()
        .map(|(agent, _)| progress_with(agent, "GitHub"));
    drop(hold);

    for ((agent, _), earlier) in calls.iter().zip(earlier) {
        assert!(progress_with(agent, "req_") > earlier);
    }
    for request in own.gate.requester().list() {
        own.gate.approve(request.id).success();
    }
    for (agent, call) in calls {
        assert_eq!(agent.result(call)["structuredContent"]["state"], "executed");
    }
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn the_time_that_a_push_took_to_prepare_comes_off_its_wait() {
    let project = Project::start(|_| {});
    let mut arguments = push_arguments("fix", &project.commit("a", "one\n"));
    arguments["wait_seconds"] = json!(50);

    let reply = project.gate.requester().call(Ask::Create {
        action: "github.push".to_owned(),
        arguments: arguments.as_object().unwrap().clone(),
    });

    let Ok(Reply::Created { wait_seconds, .. }) = reply else {
        panic!("{reply:?}")
    };
    assert!((1..50).contains(&wait_seconds), "{wait_seconds}");
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_workspace_whose_objects_are_outside_it_needs_sandbox_read() {
    let mut project = Project::start(|_| {});
    let folder = project.gate.folder().to_owned();
    let url = format!("file://{}", project.github.git_dir().display());
    git(&folder, &["clone", &url, "outside"]);
    let outside = folder.join("outside");
    git(&outside, &["worktree", "add", "../workspace/linked"]);
    project.git(&["clone", "--reference", text(&outside), &url, "borrowing"]);
    let pushes =
        [("linked", "linked worktree"), ("borrowing", "--reference")].map(|(name, cause)| {
            let sha = commit(&project.gate.workspace().join(name), name, name);
            (json!({"branch": name, "sha": sha, "path": name}), cause)
        });

    for (arguments, cause) in &pushes {
        let asked = project.try_push(arguments.clone());
        let message = refused(asked, ErrorCode::InvalidArguments, cause);
        assert!(message.contains("`sandbox_read`"), "{message}");
    }

    let agent = format!(
        "actions = ['github.*']\nworkspace = '{}'\nsandbox_read = ['{}']",
        project.gate.workspace().display(),
        outside.display()
    );
    project.gate.config.agent("default", &agent);
    project.gate.reload();
    for (arguments, _) in pushes {
        project.try_push(arguments).unwrap();
    }
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn with_a_workspace_a_push_from_another_checkout_is_refused() {
    let project = Project::start(|_| {});
    let gate = &project.gate;
    let workspace = gate.workspace();
    project.commit("src/a", "The workspace's own\n");
    project.git(&["clone", ".", "../other"]);
    project.git(&["worktree", "add", "nested"]);
    let other = gate.folder().join("other");
    let nested = workspace.join("nested");
    let sha = commit(&other, "b", "Only here\n");
    let push = |from: &Path, sha: &str, path: &Path| {
        run(push_command(gate, from, "fix", sha).arg(format!("path={}", path.display())))
    };

    for sha in [sha.as_str(), "HEAD", "main"] {
        push_from(gate, &other, "fix", sha)
            .exits(1)
            .says("from there alone");
    }
    push(&other, "HEAD", Path::new("."))
        .exits(1)
        .says("from there alone");
    push(&other, &sha, &other)
        .exits(1)
        .says("outside the workspace")
        .says("other");
    push_from(gate, &nested, "fix", "HEAD")
        .exits(1)
        .says("absolute `path`");
    assert!(gate.requester().list().is_empty());

    push(&other, "HEAD", &workspace).success();
    push(&nested, "HEAD", &nested).success();
    push_from(gate, &workspace.join("src"), "fix", "HEAD").success();
    push_from(gate, gate.folder(), "fix", "HEAD").success();
}
