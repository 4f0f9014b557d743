//! Tests that no flag is dropped, and that bad input is refused before anything is asked.

use std::collections::BTreeSet;

use airlock_tests::github::GhVersion;
use airlock_tests::run;
use regex::Regex;

use super::Rig;

/// Each command, with the flags that the other tests show it to honour.
#[rustfmt::skip]
const HONOURED: [(&str, &str); 17] = [
    ("pr create", "assignee base body body-file draft dry-run fill fill-first fill-verbose head label reviewer title"),
    ("pr edit", "add-assignee add-label add-reviewer body body-file remove-assignee remove-label title"),
    ("pr comment", "body body-file"),
    ("pr review", "approve body body-file comment request-changes"),
    ("pr ready", ""),
    ("pr merge", "body body-file delete-branch match-head-commit merge rebase squash subject"),
    ("pr close", "comment delete-branch"),
    ("pr reopen", "comment"),
    ("issue create", "assignee body body-file label title"),
    ("issue edit", "add-assignee add-label body body-file remove-assignee remove-label title"),
    ("issue comment", "body body-file"),
    ("issue close", "comment reason"),
    ("issue reopen", "comment"),
    ("release create", "draft notes notes-file notes-from-tag prerelease target title verify-tag"),
    ("release upload", "clobber"),
    ("run rerun", "failed"),
    ("workflow run", "field json raw-field ref"),
];

/// Returns each flag's long name, its spellings, and whether it takes a value.
fn listed_flags(rig: &Rig, gh: GhVersion, command: &str) -> Vec<(String, Vec<String>, bool)> {
    let script = format!("'{}' {command} --help", gh.path().display());
    let help = run(&mut rig.shell(&script)).success().stdout;
    let (_, flags) = help.split_once("FLAGS\n").unwrap();
    let line = Regex::new(r"(?m)^ {2,6}(?:(-\w), )?--([\w-]+)( \S+)?  ").unwrap();
    let found = line.captures_iter(flags).map(|flag| {
        let mut spellings = vec![format!("--{}", &flag[2])];
        spellings.extend(flag.get(1).map(|short| short.as_str().to_owned()));
        (flag[2].to_owned(), spellings, flag.get(3).is_some())
    });
    found.filter(|(name, ..)| name != "help").collect()
}

#[test]
#[ignore = "needs gh"]
fn every_flag_in_the_help_of_either_gh_is_honoured_or_refused_by_name() {
    let rig = Rig::start();
    for (command, honoured) in HONOURED {
        let expected: BTreeSet<String> = honoured
            .split_whitespace()
            .chain(["repo"])
            .map(str::to_owned)
            .collect();
        let mut accepted = BTreeSet::new();
        let listed = GhVersion::both().map(|gh| listed_flags(&rig, gh, command));
        for (name, spellings, takes_value) in BTreeSet::from_iter(listed.concat()) {
            for spelling in spellings {
                // This is an unknown flag, unless the one before it takes it as a value.
                let script = format!("gh {command} {spelling} --no-such-flag --help");
                let takes_next = rig
                    .alone(&format!("PATH=~/shims; {script}"))
                    .stderr
                    .contains("not in PATH");
                assert_eq!(takes_next, takes_value, "{script}");

                let value = if takes_value { "x" } else { "" };
                let output = rig.alone(&format!(
                    "AIRLOCK_SOCKET=~/none gh {command} {spelling} {value}"
                ));
                assert!(!output.stderr.contains("has no flag"), "{}", output.stderr);
                if output.stderr.contains("can't be honoured") {
                    output.exits(1).says(&format!("--{name} ")).says(&spelling);
                } else {
                    accepted.insert(name.clone());
                }
            }
        }
        assert_eq!(accepted, expected, "{command}");
    }
}

#[test]
#[ignore = "needs gh"]
fn every_flag_of_gh_api_reaches_the_real_gh() {
    let rig = Rig::start();
    for (_, spellings, takes_value) in GhVersion::both()
        .map(|gh| listed_flags(&rig, gh, "api"))
        .concat()
    {
        for spelling in spellings {
            let value = if takes_value { "x" } else { "" };
            rig.assert_refused(
                &format!("PATH=~/shims; gh api user {spelling} {value} -X GET"),
                "not in PATH",
            );
        }
    }
}

#[rustfmt::skip]
#[test]
#[ignore = "needs gh"]
fn what_cannot_be_done_is_refused_with_its_cause_before_anything_is_asked() {
    let rig = Rig::start();
    rig.gate.file("app/latin1", b"caf\xe9");
    for (script, text) in [
        ("gh pr create -t T -H feature -m v1 --web", "--milestone (-m) can't be honoured"),
        ("gh pr create -t T -H feature -m v1 --web", "--web (-w) can't be honoured"),
        ("gh pr create -t T --newer", r#"no flag "--newer""#),
        ("gh pr create -dé", r#"no flag "-é""#),
        ("gh pr create -t", "--title needs a value"),
        ("gh pr create --draft=perhaps", "--draft can only be true or false"),
        ("gh pr create -t Two words", "too many arguments"),
        ("gh pr create -H feature", "Pass --title and --body, or --fill"),
        ("gh pr create --fill --fill-first", "only one of --fill and --fill-first"),
        ("gh pr create -t T -H fix", "already exists: http://github.localhost/acme/app/pull/2"),
        ("gh pr create -t T -H feature -r other/team", "doesn't belong to acme"),
        ("gh pr edit 2", "Say what to change"),
        ("gh pr edit 2 -t T -b ''", "An empty --body can't be honoured"),
        ("gh pr close 1", "Pull request acme/app#1 was not found"),
        ("gh pr close http://github.localhost/acme/app/issues/1", "must end in OWNER/NAME/pull/NUMBER"),
        ("gh pr comment nothing -b B", r#"from the branch "nothing" was not found"#),
        ("gh pr comment -R acme/app -b B", "name the pull request"),
        ("gh pr review 2", "Pass --approve"),
        ("gh pr review 2 -c", "--comment needs --body"),
        ("gh pr merge 2", "Pass --merge, --rebase or --squash"),
        ("gh pr merge 2 -sr", "only one of --rebase and --squash"),
        ("gh pr merge 3 -s", "is a draft"),
        ("gh pr merge 2 -s --match-head-commit 1234567", "The head of acme/app#2 is abcdef"),
        ("gh issue close", "An argument is missing"),
        ("gh issue close 99", "Issue acme/app#99 was not found"),
        ("gh issue close 1 --reason 'It is fixed'", "goes in AIRLOCK_REASON"),
        ("gh issue comment 1", "Pass the comment's text"),
        ("gh issue comment 1 -b B -F -", "only one of --body and --body-file"),
        ("gh issue comment 1 -F absent", r#""absent" can't be read"#),
        ("gh issue comment 1 -F latin1", "not UTF-8"),
        ("gh issue comment 1 -b \"$(cat latin1)\"", "not UTF-8"),
        ("yes | gh issue comment 1 -F -", "over 1 MiB"),
        ("gh issue create -t T -R app", "--repo and GH_REPO take OWNER/NAME"),
        ("gh issue create -t T -R enterprise.localhost/acme/app", "acts on github.localhost only"),
        ("GH_HOST=enterprise.localhost gh issue create -t T", "acts on github.localhost only"),
        ("gh issue close https://enterprise.localhost/acme/app/issues/1", "acts on github.localhost only"),
        ("cd ..; gh issue create -t T", "Pass --repo OWNER/NAME"),
        ("gh workflow run Deploy", "Pass its file's name"),
        ("gh workflow run ci.yml -f a", "takes NAME=VALUE"),
        ("echo '[]' | gh workflow run ci.yml --json", "needs a JSON object"),
        ("gh run rerun last", "by its id"),
        ("AIRLOCK_WAIT_SECONDS=long gh run rerun 7001", "AIRLOCK_WAIT_SECONDS must be a whole number"),
    ] {
        rig.assert_refused(script, text);
    }
}
