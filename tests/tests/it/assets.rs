//! Tests `github.upload_asset` with the real `gh` against the stand-in.

use std::fs;
use std::path::Path;

use airlock_proto::cause::Cause;
use airlock_proto::message::ErrorCode::{IdempotencyConflict, InvalidArguments};
use airlock_proto::message::Refusal;
use airlock_proto::request::State::{Approved, Denied, Executed, Pending};
use airlock_proto::request::Verdict::{Confirmed, Unknown};
use airlock_proto::request::{RequestId, RequestView};
use airlock_proto::reviewer::{BypassScope, BypassTerms};
use airlock_tests::github::{Fault, GitHub};
use airlock_tests::{Config, Gate, run};
use serde_json::{Value, json};

use crate::bypasses::granted;
use crate::checks::refused;
use crate::github::{state_and_verdict, with_repo_and_reason};
use crate::github_actions::{DRAFT_RELEASE, add_sample_data};
use crate::push::{cached, wait_until_no_pins};

const UPLOAD: &str = "POST /repos/acme/app/releases/600/assets";
/// This is the published test vector for `abc`.
const SHA256_OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

/// Asks through `airlock` in this folder, since only a real client sends a file.
pub fn ask_to_upload(gate: &Gate, folder: &Path, arguments: Value) -> Result<RequestView, Refusal> {
    let mut command = gate.command("airlock");
    command
        .current_dir(folder)
        .args(["request", "--json", "github.upload_asset"]);
    for (name, value) in with_repo_and_reason(arguments).as_object().unwrap() {
        let text = value.as_str().map_or(value.to_string(), str::to_owned);
        command.arg(format!("{name}={text}"));
    }
    let answer = run(&mut command).json();
    match answer.get("error") {
        Some(refusal) => Err(serde_json::from_value(refusal.clone()).unwrap()),
        None => Ok(serde_json::from_value(answer).unwrap()),
    }
}

struct Release {
    github: GitHub,
    gate: Gate,
}

impl Release {
    /// Runs the test with an agent that has a workspace, and then with one that sends the file itself.
    fn both_ways(configure: impl Fn(&mut Config), test: impl Fn(Self)) {
        test(Self::start(true, |_, config| configure(config)));
        test(Self::start(false, |_, config| configure(config)));
    }

    fn start(has_workspace: bool, configure: impl Fn(&GitHub, &mut Config)) -> Self {
        let github = GitHub::start();
        add_sample_data(&github);
        let configure = |config: &mut Config| {
            github.configure(config);
            configure(&github, config);
        };
        let gate = if has_workspace {
            Gate::with_workspace("actions = ['github.*']", configure)
        } else {
            Gate::start_with(configure)
        };
        fs::create_dir_all(gate.workspace()).unwrap();
        Self { github, gate }
    }

    fn write(&self, content: impl AsRef<[u8]>) {
        fs::write(self.gate.workspace().join("app.bin"), content).unwrap();
    }

    fn try_upload(&self, more: Value) -> Result<RequestView, Refusal> {
        let mut arguments = json!({"release": DRAFT_RELEASE, "path": "app.bin"});
        arguments
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        ask_to_upload(&self.gate, &self.gate.workspace(), arguments)
    }

    #[track_caller]
    fn upload(&self, content: impl AsRef<[u8]>) -> RequestId {
        self.write(content);
        self.try_upload(json!({})).unwrap().id
    }

    fn contents(&self) -> Vec<Vec<u8>> {
        self.github.repo("acme/app", |repo| {
            repo.assets
                .iter()
                .map(|asset| asset.content.clone())
                .collect()
        })
    }
}

#[test]
#[ignore = "needs gh"]
fn what_was_shown_is_sent_after_the_file_has_changed_and_the_daemon_has_restarted() {
    Release::both_ways(
        |_| {},
        |mut release| {
            let id = release.upload("abc");
            assert!(!cached(&release.gate, "pins").is_empty());
            release.write("something else");
            release.gate.restart();

            let shown = release.gate.review(&["show", &id.to_string()]).success();
            shown.says("app.bin").says("3 bytes").says(SHA256_OF_ABC);
            let review = release.gate.reviewer().execute(id);

            assert_eq!(state_and_verdict(&review), (Executed, Some(Confirmed)));
            assert_eq!(release.contents(), [b"abc"]);
            assert_eq!(
                release.github.writes()[0].header("host"),
                Some("uploads.github.localhost")
            );
            assert!(
                json!(release.gate.entries(id))
                    .to_string()
                    .contains(SHA256_OF_ABC)
            );
            wait_until_no_pins(&release.gate);
        },
    );
}

#[test]
#[ignore = "needs gh"]
fn the_same_path_with_other_content_is_another_request() {
    Release::both_ways(
        |_| {},
        |release| {
            let first = release.upload("abc");
            assert_eq!(release.upload("abc"), first);
            let second = release.upload("abd");
            assert_ne!(second, first);

            let keyed = || release.try_upload(json!({"idempotency_key": "one"}));
            assert_eq!(keyed().unwrap().id, second);
            release.write("abe");
            refused(keyed(), IdempotencyConflict, "idempotency_key");

            let mut reviewer = release.gate.reviewer();
            reviewer.execute(first);
            assert_eq!(
                reviewer.execute(second).attempts[0].cause,
                Some(Cause::AlreadyExists)
            );
            assert_eq!(release.contents(), [b"abc"]);
            release.gate.requester().cancel(second);
            wait_until_no_pins(&release.gate);
        },
    );
}

#[test]
#[ignore = "needs gh"]
fn a_bypass_like_one_upload_covers_no_other_content() {
    let release = Release::start(true, |_, _| {});
    let id = release.upload("abc");
    granted(
        &release.gate,
        BypassTerms {
            scope: BypassScope::Like(id),
            seconds: 600,
            uses: 1,
        },
    );
    release.gate.requester().cancel(id);

    release.write("abd");
    assert_eq!(release.try_upload(json!({})).unwrap().state, Pending);
    release.write("abc");
    assert_ne!(release.try_upload(json!({})).unwrap().state, Pending);
}

#[test]
#[ignore = "needs gh"]
fn rules_see_the_name_that_was_left_out_and_none_for_releases_allows_an_upload() {
    let release = Release::start(true, |_, config| {
        config.rule("allow", "github.create_release", "repo = '*/*'");
        config.rule("deny", "github.upload_asset", "name = '*.bin'");
    });
    release.write("abc");
    assert_eq!(release.try_upload(json!({})).unwrap().state, Denied);
    assert_eq!(
        release
            .try_upload(json!({"name": "app.txt"}))
            .unwrap()
            .state,
        Pending
    );
}

#[test]
#[ignore = "needs gh"]
fn what_must_fail_is_refused_and_leaves_nothing() {
    Release::both_ways(
        |_| {},
        |release| {
            release.write("");
            refused(release.try_upload(json!({})), InvalidArguments, "empty");
            release.write("abd");
            fs::create_dir(release.gate.workspace().join("dist")).unwrap();
            for (arguments, words) in [
                (json!({"sha256": SHA256_OF_ABC}), "sha256"),
                (json!({"name": "a/b"}), "no folder"),
                (json!({"name": "a\nb"}), "no folder"),
                (json!({"name": "n".repeat(256)}), "at most 255"),
                (json!({"path": "."}), "one file"),
                (json!({"path": "dist"}), "dist"),
                (json!({"path": "missing"}), "missing"),
            ] {
                refused(release.try_upload(arguments), InvalidArguments, words);
            }
            wait_until_no_pins(&release.gate);
        },
    );
}

#[test]
#[ignore = "needs gh"]
fn open_uploads_share_the_size_limit() {
    Release::both_ways(
        |config| _ = config.limit("max_push_mib", 1),
        |release| {
            let first = release.upload(vec![1; 600_000]);
            release.write(vec![2; 600_000]);
            refused(release.try_upload(json!({})), InvalidArguments, "1 MiB");

            release.gate.requester().cancel(first);
            wait_until_no_pins(&release.gate);
            release.try_upload(json!({})).unwrap();
        },
    );
}

#[test]
#[ignore = "needs gh"]
fn a_name_stays_text_and_one_that_github_changes_is_still_confirmed() {
    let release = Release::start(true, |_, _| {});
    release.write("abc");
    let name = "{repo} :owner&label=x#é.bin";

    let review = release
        .gate
        .reviewer()
        .execute(release.try_upload(json!({"name": name})).unwrap().id);

    assert_eq!(
        release.github.writes()[0].query("name").as_deref(),
        Some(name)
    );
    assert_eq!(state_and_verdict(&review), (Executed, Some(Confirmed)));
    assert!(
        review
            .warnings
            .iter()
            .any(|warning| warning.contains("may change"))
    );
}

#[test]
#[ignore = "needs gh"]
fn a_redirect_sends_the_file_nowhere_else() {
    let release = Release::start(true, |_, _| {});
    let id = release.upload("abc");
    release.github.fail_once(
        UPLOAD,
        Fault::RedirectedTo("/repos/acme/other/releases/600/assets".into()),
    );

    let review = release.gate.reviewer().execute(id);

    assert_eq!(
        (review.request.state, review.attempts[0].cause),
        (Approved, Some(Cause::Moved))
    );
    assert_eq!(release.github.writes().len(), 1);
}

#[test]
#[ignore = "needs gh"]
fn an_asset_of_that_name_with_other_content_confirms_nothing() {
    let release = Release::start(true, |_, _| {});
    let lost = release.upload("abc");
    release.gate.reviewer().execute(release.upload("abd"));
    release.github.fail_once(UPLOAD, Fault::Status(502));

    assert_eq!(
        state_and_verdict(&release.gate.reviewer().execute(lost)),
        (Approved, Some(Unknown))
    );
}

#[test]
#[ignore = "needs gh"]
fn a_verifier_that_sees_no_drafts_does_not_contradict_an_upload_to_one() {
    let release = Release::start(true, |github, config| github.configure_verifier(config));

    let review = release.gate.reviewer().execute(release.upload("abc"));

    assert_eq!(state_and_verdict(&review), (Executed, Some(Unknown)));
}
