//! Checks that the owner's git behaves under `confine` as it does outside, and that no token comes along.

use airlock_tests::github::HOST;
use airlock_tests::{Gate, run};

use super::{outside, put, shell, with_checkout};

fn add_settings(gate: &Gate, text: &str) {
    let before = std::fs::read_to_string(gate.folder().join(".gitconfig")).unwrap();
    put(gate, ".gitconfig", &format!("{before}{text}\n"));
}

#[test]
#[ignore = "needs bubblewrap and git"]
fn the_owners_ignore_file_applies_wherever_it_is_kept() {
    let ignores_env = |gate: &Gate, variables: &[(&str, String)]| {
        put(gate, "workspace/.env", "KEY=1");
        put(gate, "workspace/new", "");
        let mut command = shell(gate, "git add -A && git status --short");
        let output = run(command.envs(variables.to_vec())).success();
        assert_eq!(output.text().trim(), "A  new");
    };
    let gate = with_checkout();
    put(&gate, ".config/git/ignore", ".env\r\n");
    ignores_env(&gate, &[]);

    let gate = with_checkout();
    put(&gate, "dotfiles/config/git/ignore", ".env");
    outside(&gate, "ln -s dotfiles/config .config");
    ignores_env(&gate, &[]);

    let gate = with_checkout();
    put(&gate, "xdg/git/ignore", ".env");
    ignores_env(
        &gate,
        &[(
            "XDG_CONFIG_HOME",
            format!("{}/xdg", gate.folder().display()),
        )],
    );

    let gate = with_checkout();
    put(&gate, "my ignores", ".env");
    put(
        &gate,
        ".config/git/config",
        "\u{feff}[Core]\r\nExcludesFile = ~/my ignores\r\n",
    );
    ignores_env(&gate, &[]);
}

#[test]
#[ignore = "needs bubblewrap and git"]
fn everyday_settings_give_the_same_results_inside_and_outside() {
    let gate = with_checkout();
    put(&gate, ".config/git/attributes", "*.bin -text");
    put(
        &gate,
        "hooks/commit-msg",
        "#!/bin/sh\necho Checked-by: hook >>\"$1\"",
    );
    put(
        &gate,
        "git/more",
        "[pull]\nrebase\n[includeIf \"gitdir:**/job/\"]\npath = job",
    );
    put(&gate, "git/job", "[user]\nemail = ann@job.example");
    add_settings(
        &gate,
        "[include]\npath = git/more\n[core]\nautocrlf = input\nhooksPath = ~/hooks\n[init]\ndefaultBranch = trunk\n\
         [push]\nautoSetupRemote = true\ndefault = current\n[alias]\nlast = log -1 --format='%ae %B'",
    );
    let script = r#"for name in job hobby; do
        git init -q $name; cd $name
        printf 'a\r\n' | tee a.txt >a.bin; git add . 2>/dev/null; git commit -qm x
        git last; git ls-files --eol; git branch --show-current
        git config --type=bool pull.rebase; git config --get-regexp '^push\.'
        cd ..; rm -rf $name
    done"#;
    let expected = outside(&gate, &format!("cd workspace; {script}"));
    for part in [
        "ann@job.example",
        "ann@example.org",
        "Checked-by",
        "i/lf",
        "attr/-text",
        "trunk",
    ] {
        assert!(expected.contains(part), "{expected}");
    }
    let inside = run(&mut shell(&gate, script)).success();
    assert_eq!(inside.stdout, expected);
    assert_eq!(inside.stderr, "");
}

#[test]
#[ignore = "needs bubblewrap and git"]
fn no_token_crosses_and_the_owner_hears_which_settings_did_not() {
    let gate = with_checkout();
    add_settings(
        &gate,
        &format!(
            r#"[url "https://ann:hunter2@git.example/"]
            insteadOf = work:
            [url "https://hunter2@{HOST}/"]
            insteadOf = https://{HOST}/
            [url "git@{HOST}:"]
            insteadOf = gh:
            insteadOf = http://{HOST}/
            [url "https://mirror.example/?key=hunter2"]
            insteadOf = mirror:
            [http "https://hunter2@git.example"]
            sslVerify = false
            [http]
            proxy = http://ann:hunter2@proxy.example
            extraHeader = X-Key: hunter2
            [github]
            token = hunter2
            [alias]
            ship = !deploy --key hunter2
            up = push https://hunter2@git.example/app
            hdr = -c http.extraHeader=hunter2 fetch
            [filter "crypt"]
            clean = openssl enc -k hunter2
            [newtool]
            key = hunter2"#
        ),
    );
    let script = "git config -l; cat ~/.gitconfig; for url in work:a gh:acme/app; do git ls-remote --get-url $url; done";
    let output = run(&mut shell(&gate, script))
        .success()
        .says(&format!("https://git.example/a\nhttp://{HOST}/acme/app\n"))
        .says(
            "alias.hdr, alias.ship, alias.up, filter.*.clean, http.*.sslverify, http.extraheader, http.proxy, \
             newtool.key, url.*.insteadof.",
        );
    assert!(!output.text().contains("hunter2"), "{}", output.text());

    let script = "echo '*.key filter=crypt' >.gitattributes; echo plain >a.key; git add a.key";
    run(&mut shell(&gate, script))
        .exits(128)
        .says("filter 'crypt' failed");
}

#[test]
#[ignore = "needs bubblewrap, git and git-lfs"]
fn lfs_stores_a_pointer_and_a_commit_that_cannot_be_signed_is_announced() {
    let gate = with_checkout();
    outside(
        &gate,
        "git lfs install --skip-repo; git config --global commit.gpgsign true",
    );
    let script = "export GIT_CONFIG_NOSYSTEM=1; git lfs track '*.bin' && echo large >a.bin && git add -A && \
                  git commit -qm x && git cat-file -p HEAD:a.bin";
    run(&mut shell(&gate, script))
        .success()
        .says("oid sha256:")
        .says("not signed, although you set commit.gpgsign");
}

#[test]
#[ignore = "needs bubblewrap and git"]
fn settings_that_the_agent_can_write_show_nothing_and_broken_ones_are_reported() {
    let gate = with_checkout();
    put(&gate, "diary", "private");
    put(
        &gate,
        "workspace/gitconfig",
        "[core]\nexcludesFile = ~/diary",
    );
    put(&gate, "broken", "[oops");
    add_settings(
        &gate,
        "[include]\npath = workspace/gitconfig\npath = broken",
    );
    run(&mut shell(
        &gate,
        "git config core.excludesFile && ! cat ~/diary",
    ))
    .success()
    .says("git could not read");
}
