//! Tests `gh release create` and `gh release upload`.

use std::fs;

use super::{APP, Rig};

fn with_built_files() -> Rig {
    let rig = Rig::start();
    fs::create_dir(rig.checkout().join("dist")).unwrap();
    for name in ["a.tgz", "b.tgz", "c#1.zip"] {
        rig.gate
            .file(&format!("app/dist/{name}"), format!("bytes of {name}"));
    }
    rig
}

fn assets(rig: &Rig) -> Vec<String> {
    let assets = rig.app(|repo| repo.assets.clone()).into_iter();
    assets
        .map(|asset| {
            format!(
                "{}: {}",
                asset.name,
                String::from_utf8(asset.content).unwrap()
            )
        })
        .collect()
}

#[test]
#[ignore = "needs gh"]
fn a_release_with_assets_is_drafted_filled_and_then_published() {
    let rig = with_built_files();

    let output = rig.assert_writes(
        "cd dist; gh release create v1 '*.tgz' -t One -n Notes -p --target fix",
        &[
            r#"POST releases {"body":"Notes","draft":true,"name":"One","prerelease":true,"tag_name":"v1","target_commitish":"fix"}"#,
            "POST releases/7002/assets",
            "POST releases/7002/assets",
            r#"PATCH releases/7002 {"draft":false}"#,
        ],
    );

    assert_eq!(output.stdout, format!("{APP}/releases/tag/v1\n"));
    assert_eq!(output.stderr.matches("awaits approval").count(), 2);
    assert_eq!(
        assets(&rig),
        ["a.tgz: bytes of a.tgz", "b.tgz: bytes of b.tgz"]
    );
}

#[test]
#[ignore = "needs gh"]
fn a_release_whose_every_step_is_approved_late_is_made_once() {
    let rig = with_built_files();
    let script = "gh release create v1 dist/a.tgz";
    for _ in 0..2 {
        rig.approve_all_late(&rig.alone(script).exits(1));
    }

    rig.alone(script).success().says("/releases/tag/v1");

    assert_eq!(rig.writes().len(), 3);
    rig.assert_refused(script, "already exists");
}

#[test]
#[ignore = "needs gh"]
fn a_tag_gives_its_notes_and_must_be_pushed_first() {
    let rig = Rig::start();
    rig.git("tag -m Subject -m Body v1");
    rig.assert_refused("gh release create v1", "git push origin v1");
    rig.assert_refused(
        "gh release create v2 --verify-tag",
        "The tag v2 is not in acme/app",
    );
    rig.app(|repo| repo.tags.insert("v1".into()));

    rig.assert_writes(
        "printf First | gh release new v1 --verify-tag --notes-from-tag -F -",
        &[r#"POST releases {"body":"First\nSubject\n\nBody","tag_name":"v1"}"#],
    );
}

#[test]
#[ignore = "needs gh"]
fn an_upload_finds_a_published_release_or_the_agents_own_draft_and_never_replaces() {
    let rig = with_built_files();
    rig.approving("gh release create v1 && gh release create v2 -d")
        .success();

    rig.assert_writes(
        "gh release upload v1 dist/a.tgz --clobber && gh release upload v2 'dist/c#1.zip'",
        &["POST releases/7002/assets", "POST releases/7003/assets"],
    );

    rig.assert_refused(
        "gh release upload v1 dist/b.tgz dist/a.tgz --clobber",
        "--clobber can't be honoured",
    );
    rig.assert_refused(
        "gh release upload v9 dist/a.tgz",
        "The release v9 of acme/app was not found",
    );
}

#[test]
#[ignore = "needs gh"]
fn a_file_that_cannot_be_uploaded_stops_the_release_before_it_is_drafted() {
    let rig = with_built_files();
    rig.gate.file("app/empty", "");
    for (files, text) in [
        ("dist/a.tgz missing", r#"No file matches "missing""#),
        ("dist", "not a plain file"),
        ("empty", "it is empty"),
        ("dist/a.tgz ./dist/a.tgz", "Two assets"),
        (
            "'dist/a.tgz#Linux build'",
            r##"The label "#Linux build" can't be honoured"##,
        ),
    ] {
        rig.assert_refused(&format!("gh release create v1 {files}"), text);
    }
}

#[test]
#[ignore = "needs gh"]
fn an_agent_with_a_workspace_names_its_files_from_the_current_folder() {
    let mut rig = with_built_files();
    let lines = format!(
        "actions = ['github.*']\nworkspace = '{}'",
        rig.checkout().display()
    );
    rig.gate.config.agent("default", &lines);
    rig.gate.reload();

    rig.approving("cd dist; gh release create v1 a.tgz")
        .success();

    assert_eq!(assets(&rig), ["a.tgz: bytes of a.tgz"]);
}
