//! Takes a picture of every page in a real browser, at phone and desktop size, light and dark.
//!
//! Run it with `cargo run -p airlock-tests --example page_pictures -- FOLDER`. It needs what the browser tests need.
//! The pictures in `docs/web/` are a selection of these.

use std::fs;
use std::path::{Path, PathBuf};

use airlock_proto::request::RequestId;
use airlock_tests::github::{Checks, Fault, GitHub, Issue, Pull, git};
use airlock_tests::{ADD, Browser, Engine, Gate, Site, free_port};
use serde_json::{Value, json};

const ARMED: &str = "document.querySelector('#execute[aria-disabled=false]')";
const REPORT: &str = "`app --config empty.toml` stops with a panic.\n\nTo reproduce it:\n1. Make an empty file.\n2. Pass it as --config.\n\nIt should use the defaults.";

struct Scene {
    folder: PathBuf,
    github: GitHub,
    site: Site,
    browser: Browser,
}

fn main() {
    let mut scene = Scene::start(std::env::args_os().nth(1).expect("name a folder").into());
    scene.browser.visit(&scene.site.origin());
    scene.take("login");
    scene.browser.submit_login(&mut scene.site);
    scene.take("empty");
    scene.show_reviews();
    scene.show_endings();

    scene.site.gate.stop();
    scene.browser.wait_for("No connection");
    scene.take("offline");
}

impl Scene {
    fn start(folder: PathBuf) -> Self {
        let github = GitHub::start();
        let proxy = github.serve_git();
        let port = free_port();
        let gate = Gate::with_workspace("actions = ['github.*']", |config| {
            github.configure(config);
            config.line("github.env", &format!("http_proxy = '{proxy}'"));
            config.line("web", &format!("port = {port}"));
        });
        Self {
            folder,
            github,
            site: Site::of(gate, port),
            browser: Browser::start(Engine::Chromium),
        }
    }

    fn take(&self, name: &str) {
        self.take_after(name, "null");
    }

    /// Runs the script at each size, since a place in the page differs between them.
    fn take_after(&self, name: &str, script: &str) {
        for (device, width, height) in [("desktop", 1100, 800), ("phone", 390, 844)] {
            self.browser.resize(width, height);
            self.browser.value(script);
            for scheme in ["dark", "light"] {
                self.browser.prefer(scheme);
                let file = self.folder.join(format!("{name}-{device}-{scheme}.webp"));
                fs::write(file, self.browser.picture()).unwrap();
            }
        }
    }

    fn ask(&self, action: &str, mut arguments: Value, reason: &str) -> RequestId {
        arguments["repo"] = json!("acme/app");
        arguments["reason"] = json!(reason);
        let mut agent = self.site.gate.requester();
        agent.create(action, arguments).unwrap().id
    }

    fn open(&self, id: impl std::fmt::Display) {
        self.browser.press("Queue");
        self.browser.click(&format!("#to-{id}"));
        self.browser.wait_until(
            "document.querySelector('article') && !document.querySelector('[data-wanted]')",
        );
    }

    fn read(&self) {
        self.browser.scroll_through_steps();
        self.browser.scroll_to_end();
        self.browser.wait_until(ARMED);
        self.browser.value("scrollTo(0, 0)");
    }

    /// Gives GitHub a report and a pull request. Returns the pull request's head.
    fn add_issues(&self) -> String {
        let head = "4f2a91c07be35d68a1c9e0f3b7d2648c5a19e7d0";
        self.github.repo("acme/app", |repo| {
            repo.branches.insert("timeouts".into(), head.into());
            let runs = vec![
                ("lint".into(), Some("success")),
                ("test".into(), Some("failure")),
            ];
            let checks = Checks {
                runs,
                ..Checks::default()
            };
            repo.checks.insert(head.into(), checks);
            repo.open(Issue {
                title: "The greeting is misspelt".into(),
                author: "dana".into(),
                ..Issue::default()
            });
            repo.open(Issue {
                title: "Give up on a slow server after 30 s".into(),
                author: "dana".into(),
                pull: Some(Pull {
                    head: "timeouts".into(),
                    base: "main".into(),
                    commits: 2,
                    changed_files: 3,
                    additions: 48,
                    deletions: 9,
                    ..Pull::default()
                }),
                ..Issue::default()
            });
        });
        head.to_owned()
    }

    fn show_reviews(&self) {
        let browser = &self.browser;
        let fix = commit_a_fix(&self.site.gate.workspace(), &self.github);
        let head = self.add_issues();
        let merge = json!({"number": 2, "sha": head, "method": "squash"});
        let merge = self.ask("github.merge_pull_request", merge, "Dana asked for it.");
        let issue = json!({"title": "A crash on an empty configuration", "body": REPORT});
        let issue = self.ask("github.create_issue", issue, "I hit this while testing.");
        let push = json!({"branch": "empty-config", "sha": fix});
        let push = self.ask("github.push", push, "This fixes the crash.");
        let steps = [
            (
                "github.add_labels",
                json!({"repo": "acme/app", "number": 1, "labels": ["fixed"]}),
            ),
            (
                "github.comment",
                json!({"repo": "acme/app", "number": 1, "body": "This is fixed in 1.4.1. Thank you!"}),
            ),
            (
                "github.update_issue",
                json!({"repo": "acme/app", "number": 1, "state": "closed"}),
            ),
        ];
        let options = json!({"reason": "The fix is released."});
        let batch = self.site.gate.requester().create_batch(&steps, options);
        let batch = batch.unwrap();

        browser.wait_for("Batch of 3 steps");
        browser.click(&format!("#{merge} .mark input"));
        browser.click(&format!("#{issue} .mark input"));
        self.take("queue");
        browser.press("Review 2 marked");
        browser.wait_for("Checks");
        self.take("marked");
        self.open(merge);
        self.read();
        self.take("merge");
        browser.press("Deny");
        self.take("deny");
        browser.press("Deny");
        browser.press("Next request");
        browser.wait_for("To reproduce it");
        self.read();
        self.take("issue");
        browser.press("Raw command");
        self.take_after("raw", "scrollTo(0, 9999)");
        browser.press("Approve and execute");
        browser.wait_for("The verifier saw it");
        self.take("executed");

        self.open(push);
        self.read();
        self.take("push");
        browser.press("Open all");
        self.take_after(
            "diff",
            "document.querySelectorAll('.file')[2].scrollIntoView()",
        );
        self.open(batch.id);
        browser.click(&format!("#step-{} .chosen", batch.requests[2].id));
        self.read();
        self.take("batch");
        browser.press("Approve 2 of 3");
        browser.wait_for("Executed 2 of 2 requests");
        self.take("batch-stopped");
    }

    fn show_endings(&self) {
        let browser = &self.browser;
        let bob = json!({"user": "bob", "permission": "pull"});
        let bob = self.ask(ADD, bob, "Bob reviews the guide.");
        self.open(bob);
        browser.press("Let more like this run");
        browser.wait_for("Narrowest");
        self.take("offers");
        browser.press("Grant bypass");
        browser.wait_for("In force");
        browser.wait_for("Action and agent");
        self.take("bypasses");
        browser.press("Revoke");

        let route = "PUT /repos/acme/app/collaborators/bob";
        self.github.fail_once(route, Fault::Status(403));
        self.site.gate.reviewer().execute(bob);
        self.open(bob);
        self.read();
        self.take("attention");
        let text_size = "document.documentElement.style.fontSize";
        self.take_after("large-text", &format!("{text_size} = '200%'"));
        self.take_after("large-text-end", "scrollTo(0, 99999)");
        browser.value(&format!("{text_size} = ''"));
        browser.press("History");
        browser.wait_for("Denied by");
        self.take("history");
    }
}

/// Gives the repository a small program, and commits a change to it that is not pushed.
fn commit_a_fix(workspace: &Path, github: &GitHub) -> String {
    let commit = |message: &str, files: &[(&str, &str)]| {
        for (path, text) in files {
            let file = workspace.join(path);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        git(workspace, &["add", "--all"]);
        git(workspace, &["commit", "-m", message]);
    };
    let load = "use std::fs;\n\npub fn load(path: &Path) -> Config {\n    let text = fs::read_to_string(path)?;\n    let first = text.lines().next().unwrap();\n    check_version(first);\n    parse(&text)\n}\n";
    let fixed = load.replace(
        "let first = text.lines().next().unwrap();",
        "let Some(first) = text.lines().next() else {\n        return Config::default();\n    };",
    );
    let test = |name| {
        format!(
            "#[test]\nfn {name}_gives_the_defaults() {{\n    let file = sample(\"{name}\");\n    assert_eq!(load(&file), Config::default());\n}}\n\n"
        )
    };
    let tests = ["empty", "blank", "comments", "newline", "bom"]
        .map(test)
        .concat();

    git(
        workspace,
        &["clone", &github.git_dir().to_string_lossy(), "."],
    );
    commit(
        "Start",
        &[
            ("src/config.rs", load),
            ("NEWS.md", "# News\n"),
            ("notes.txt", "Crash?\n"),
        ],
    );
    git(workspace, &["push", "origin", "HEAD:main"]);
    github.read_branches();
    git(workspace, &["rm", "notes.txt"]);
    let news = "# News\n\nAn empty configuration gives the defaults.\n";
    commit(
        "Use the defaults for an empty configuration",
        &[
            ("src/config.rs", &fixed),
            ("NEWS.md", news),
            ("tests/config.rs", &tests),
        ],
    );
    git(workspace, &["rev-parse", "HEAD"])
}
