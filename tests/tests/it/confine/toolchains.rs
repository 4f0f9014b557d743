//! Checks that a version manager picks the same tool under `confine` as outside.

use airlock_tests::{Gate, installed, offline, run};

use super::{outside, put, shell};

fn tool(gate: &Gate, path: &str, says: &str) {
    put(gate, path, &format!("#!/bin/sh\necho {says}"));
}

/// Runs a program in `~/job/app`, outside and confined, and returns the warnings.
#[track_caller]
fn assert_runs(gate: &Gate, variables: &[(&str, &str)], program: &str, says: &str) -> String {
    let project = gate.folder().join("job/app");
    std::fs::create_dir_all(&project).unwrap();
    let home = gate.folder().to_str().unwrap();
    let mut plain = gate.program("sh");
    plain.args(["-c", program]);
    let [_, confined] = [plain, shell(gate, program)].map(|mut command| {
        for (name, value) in variables {
            command.env(name, value.replace('~', home));
        }
        let output = run(command.current_dir(&project)).success();
        assert_eq!(output.stdout.trim(), says, "{command:?}: {}", output.stderr);
        output.stderr
    });
    confined
}

#[test]
#[ignore = "needs bubblewrap and the mise that .ci/run installs"]
fn mises_shim_runs_the_same_version_and_its_variables_stay_outside() {
    offline(|| {
        let gate = Gate::start();
        let mise = installed("mise/bin/mise").display().to_string();
        for version in ["18.0.0", "20.0.0", "22.0.0"] {
            tool(
                &gate,
                &format!(".local/share/mise/installs/node/{version}/bin/node"),
                version,
            );
        }
        put(
            &gate,
            ".config/mise/config.toml",
            "[tools]\nnode = '18.0.0'\n[env]\nKEY = 'hunter2'",
        );
        outside(&gate, &format!("'{mise}' reshim"));
        let path = ("PATH", "~/.local/share/mise/shims:/usr/bin:/bin");
        let warnings = assert_runs(&gate, &[path], "node", "18.0.0");
        assert!(warnings.contains("[env]"), "{warnings}");
        run(&mut shell(&gate, "grep -r hunter2 ~/.config")).exits(1);

        put(&gate, "job/.tool-versions", "node 20.0.0");
        assert_runs(&gate, &[path], "node", "20.0.0");
        put(
            &gate,
            "job/app/mise.toml",
            "[tools]\nnode = '22.0.0'\n[env]\nMODE = 'test'",
        );
        outside(&gate, &format!("cd job/app; '{mise}' trust"));
        assert_runs(&gate, &[path], "node", "22.0.0");
        assert_runs(
            &gate,
            &[path, ("MISE_NODE_VERSION", "18.0.0")],
            "node",
            "18.0.0",
        );

        outside(
            &gate,
            &format!("mv .local/share data; cd job/app; XDG_DATA_HOME=~/data '{mise}' reshim"),
        );
        let moved = [
            ("PATH", "~/data/mise/shims:/usr/bin:/bin"),
            ("XDG_DATA_HOME", "~/data"),
        ];
        assert_runs(&gate, &moved, "node", "22.0.0");
    });
}

#[test]
#[ignore = "needs bubblewrap and rbenv"]
fn rbenvs_shim_follows_a_file_above_the_project_and_the_shells_choice() {
    let gate = Gate::start();
    for version in ["3.1.0", "3.2.0", "3.3.0"] {
        tool(
            &gate,
            &format!(".rbenv/versions/{version}/bin/ruby"),
            version,
        );
    }
    outside(&gate, "rbenv rehash; rbenv global 3.1.0");
    let path = ("PATH", "~/.rbenv/shims:/usr/bin:/bin");
    assert_eq!(assert_runs(&gate, &[path], "ruby", "3.1.0"), "");
    put(&gate, "job/.ruby-version", "3.2.0");
    assert_runs(&gate, &[path], "ruby", "3.2.0");
    assert_runs(&gate, &[path, ("RBENV_VERSION", "3.3.0")], "ruby", "3.3.0");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_folder_of_path_that_links_into_a_toolchain_works_and_one_that_is_left_out_is_named() {
    let gate = Gate::start();
    tool(
        &gate,
        ".local/share/fnm/node-versions/v20/installation/bin/node",
        "v20",
    );
    outside(
        &gate,
        "mkdir shells; ln -s ~/.local/share/fnm/node-versions/v20/installation shells/1",
    );
    assert_eq!(
        assert_runs(
            &gate,
            &[("PATH", "~/shells/1/bin:/usr/bin:/bin")],
            "node",
            "v20"
        ),
        ""
    );

    tool(&gate, "conda/bin/python3", "conda");
    put(&gate, ".npmrc", "registry=https://mirror.example");
    let folder = gate.folder().join("conda/bin").display().to_string();
    run(shell(&gate, "true").env("PATH", format!("{folder}:/usr/bin:/bin")))
        .success()
        .says(&format!("Some programs of {folder} are missing inside"))
        .says("such as python3")
        .says("/.npmrc. Add any that holds none with --read");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_version_file_above_the_workspace_that_is_a_link_is_not_followed() {
    let gate = Gate::start();
    put(&gate, "diary", "private");
    outside(&gate, "mkdir -p job/app; ln -s ~/diary job/.nvmrc");
    run(shell(&gate, "cat ../.nvmrc || cat ~/diary").current_dir(gate.folder().join("job/app")))
        .exits(1)
        .says("because it is a link");
}
