//! Tests what each command sends to GitHub, and what it prints.

use airlock_tests::github::GhVersion;

use super::{APP, Rig};
use crate::github_actions::SHA;

/// Each row has a script, the writes that it causes, and the address that it prints below the
/// repository's. Every row starts from the sample data.
type Row = (&'static str, &'static [&'static str], &'static str);

fn check(rig: &Rig, rows: &[Row]) {
    for (script, writes, address) in rows {
        rig.reset_github();
        let writes: Vec<String> = writes
            .iter()
            .map(|write| write.replace("SHA", SHA))
            .collect();
        let writes: Vec<&str> = writes.iter().map(String::as_str).collect();
        let output = rig.assert_writes(&script.replace("SHA", SHA), &writes);
        let expected: String = address
            .split_whitespace()
            .map(|path| format!("{APP}/{path}\n"))
            .collect();
        assert_eq!(output.stdout, expected, "{script}");
    }
}

#[rustfmt::skip]
#[test]
#[ignore = "needs gh"]
fn pull_request_commands_become_requests() {
    check(&Rig::start_with(GhVersion::Newest), &[
        ("gh pr create -t T -b B -H feature",
         &[r#"POST pulls {"base":"main","body":"B","head":"feature","title":"T"}"#], "pull/5"),
        ("gh pr new -dtT --body= --head=acme:feature -Bmain -l 'a,b c' -l d -a @me -r carol,acme/core",
         &[r#"POST pulls {"base":"main","draft":true,"head":"acme:feature","title":"T"}"#,
           r#"POST issues/5/labels {"labels":["a","b c","d"]}"#,
           r#"PATCH issues/5 {"assignees":["owner"]}"#,
           r#"POST pulls/5/requested_reviewers {"reviewers":["carol"],"team_reviewers":["core"]}"#], "pull/5"),
        ("gh pr edit 2 -t New -b Text --add-label x --remove-label needs/triage,absent --add-reviewer dave",
         &[r#"PATCH issues/2 {"body":"Text","title":"New"}"#,
           r#"POST issues/2/labels {"labels":["x"]}"#,
           "DELETE issues/2/labels/needs%2Ftriage",
           r#"POST pulls/2/requested_reviewers {"reviewers":["dave"]}"#], "pull/2"),
        ("gh pr comment fix -b Hi", &[r#"POST issues/2/comments {"body":"Hi"}"#], "pull/2#issuecomment-7002"),
        ("gh pr review 2 -a", &[r#"POST pulls/2/reviews {"commit_id":"SHA","event":"APPROVE"}"#], ""),
        ("gh pr review 2 -rb No", &[r#"POST pulls/2/reviews {"body":"No","commit_id":"SHA","event":"REQUEST_CHANGES"}"#], ""),
        ("gh pr review 2 --comment -b Hm", &[r#"POST pulls/2/reviews {"body":"Hm","commit_id":"SHA","event":"COMMENT"}"#], ""),
        ("gh pr ready 3", &["POST /graphql"], ""),
        ("gh pr ready 2", &[], ""),
        ("gh pr merge 2 -sd -t S -b M",
         &[r#"PUT pulls/2/merge {"commit_message":"M","commit_title":"S","merge_method":"squash","sha":"SHA"}"#,
           "DELETE git/refs/heads/fix"], ""),
        ("gh pr merge 2 -r --match-head-commit SHA && gh pr merge 2 -m",
         &[r#"PUT pulls/2/merge {"merge_method":"rebase","sha":"SHA"}"#], ""),
        ("gh pr close 2 -c Bye -d",
         &[r#"POST issues/2/comments {"body":"Bye"}"#, r#"PATCH issues/2 {"state":"closed"}"#, "DELETE git/refs/heads/fix"], ""),
        ("gh pr close fix && gh pr reopen fix",
         &[r#"PATCH issues/2 {"state":"closed"}"#, r#"PATCH issues/2 {"state":"open"}"#], ""),
    ]);
}

#[rustfmt::skip]
#[test]
#[ignore = "needs gh"]
fn issue_and_workflow_commands_become_requests() {
    check(&Rig::start(), &[
        (r#"gh issue new -t T -b B -l '"a,b",c' -a Bob"#,
         &[r#"POST issues {"body":"B","labels":["a,b","c"],"title":"T"}"#, r#"PATCH issues/5 {"assignees":["bob"]}"#], "issues/5"),
        ("gh issue edit 1 1 --add-label x", &[r#"POST issues/1/labels {"labels":["x"]}"#], "issues/1 issues/1"),
        ("gh issue edit 1 --add-assignee bob,carol && gh issue edit 1 --add-assignee @me --remove-assignee BOB",
         &[r#"PATCH issues/1 {"assignees":["bob","carol"]}"#, r#"PATCH issues/1 {"assignees":["carol","owner"]}"#], "issues/1 issues/1"),
        ("gh issue close 1 -r 'not planned' -c Sorry && gh issue close 1 -c Again && gh issue reopen 1 -c Back",
         &[r#"POST issues/1/comments {"body":"Sorry"}"#, r#"PATCH issues/1 {"state":"closed","state_reason":"not_planned"}"#,
           r#"POST issues/1/comments {"body":"Back"}"#, r#"PATCH issues/1 {"state":"open"}"#], ""),
        ("gh run rerun 7001", &["POST actions/runs/7001/rerun {}"], ""),
        ("gh run rerun --failed http://github.localhost/acme/app/actions/runs/7001/job/9",
         &["POST actions/runs/7001/rerun-failed-jobs {}"], ""),
        ("printf x > f; gh workflow run ci.yml -f a=@f -F b=@f -f c=1,2=3",
         &[r#"POST actions/workflows/ci.yml/dispatches {"inputs":{"a":"@f","b":"x","c":"1,2=3"},"ref":"main","return_run_details":true}"#], "actions/runs/7002"),
        (r#"echo '{"a":"b","n":1}' | gh workflow run 'the CI workflow' --json -r fix"#,
         &[r#"POST actions/workflows/ci.yml/dispatches {"inputs":{"a":"b","n":"1"},"ref":"fix","return_run_details":true}"#], "actions/runs/7002"),
        ("gh workflow run 1",
         &[r#"POST actions/workflows/ci.yml/dispatches {"ref":"main","return_run_details":true}"#], "actions/runs/7002"),
    ]);
}

#[test]
#[ignore = "needs gh"]
fn every_way_to_write_a_command_makes_the_same_request() {
    let rig = Rig::start();
    rig.gate.file("windows.md", "\u{feff}-a\r\nb");
    let first = super::id_in(&rig.alone("gh issue comment 1 --body $'-a\\nb'").stderr);
    for script in [
        "gh issue comment '#1' --body=$'-a\\nb'",
        "gh issue comment -b$'-a\\nb' 1",
        "gh issue comment -b=$'-a\\nb' -- 1",
        "gh issue comment 1 -b other -b $'-a\\nb'",
        "gh issue comment 1 -F ../windows.md",
        "gh issue comment 1 --body-file - < ../windows.md",
        "cd ..; gh -R acme/app issue comment 1 -F windows.md",
        "cd ..; gh issue --repo=ACME/App comment 1 -F windows.md",
        "cd ..; gh issue comment 1 -F windows.md -Rgithub.localhost/acme/app",
        "cd ..; gh issue comment 1 -F windows.md -R git@github.localhost:acme/app.git",
        "cd ..; GH_REPO=https://github.localhost/acme/app/ gh issue comment 1 -F windows.md",
        "cd ..; GH_REPO=acme/other gh issue comment 1 -F windows.md -R acme/app",
        "cd ..; gh issue comment 'https://GitHub.localhost/acme/app/issues/1#issuecomment-9' -F windows.md",
    ] {
        let output = rig.alone(script);
        assert!(
            output.stderr.contains(&format!("{first} is pending")),
            "{script}\n{output:?}"
        );
    }
}

#[test]
#[ignore = "needs gh"]
fn a_dry_run_lists_the_steps_and_asks_for_none() {
    let rig = Rig::start();

    rig.alone("gh pr create -t T -H feature -l bug --dry-run")
        .success()
        .says(r#"github.create_pull_request {"base":"main","head":"feature""#)
        .says("github.add_labels");

    assert!(rig.gate.requester().list().is_empty());
}
