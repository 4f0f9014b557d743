//! `cargo install`, from a git address and from the packaged crates.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use airlock_tests::github::GitHub;
use airlock_tests::{Gate, Generation, Mcp, REVIEWER, binary, collaborator, run, run_build};

use super::{assert_done_once, checkout, text};

fn target() -> PathBuf {
    binary("airlock").ancestors().nth(2).unwrap().to_owned()
}

/// It reuses the compiled dependencies, and leaves alone the binaries that other tests are running.
fn cargo(scratch: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .current_dir(scratch)
        .env("CARGO_BUILD_BUILD_DIR", target())
        .env("CARGO_TARGET_DIR", scratch.join("target"));
    cargo
}

/// With the binaries that were installed under the gate's folder.
fn run_the_main_job(mut gate: Gate) {
    let github = GitHub::start();
    github.configure(&mut gate.config);
    gate.write_config();
    let installed = |gate: &Gate, name: &str| gate.program(gate.folder().join("bin").join(name));
    let review = |gate: &Gate, arguments: &[&str]| {
        run(installed(gate, "airlock-trusted")
            .args(arguments)
            .arg("--passphrase-file")
            .arg(gate.passphrase_file()))
        .success()
    };
    review(&gate, &["init", "--reviewer", REVIEWER]);
    gate.serve_with(installed(&gate, "airlock-trusted").arg("serve"));

    let mut mcp = Mcp::start(&mut installed(&gate, "airlock-mcp"), Generation::Stateless);
    let id = text(
        &mcp.call("github_add_collaborator", collaborator("bob"))
            .unwrap(),
        "id",
    );
    let plan = text(
        &review(&gate, &["show", &id, "--json"]).json(),
        "plan_digest",
    );
    review(&gate, &["approve", &id, "--plan", &plan]);
    assert_done_once(
        &github,
        run(installed(&gate, "airlock").args(["wait", &id, "--json"])),
    );
}

#[test]
#[ignore = "needs gh, git and the crate registry, and builds for minutes"]
fn from_a_git_address() {
    let gate = Gate::empty();
    // At a fixed place, so that Cargo keeps one copy of it however often this runs.
    let repository = target().join("install.git");
    run_build(
        Command::new("git")
            .args(["init", "--quiet", "--bare"])
            .arg(&repository),
    );
    for arguments in [
        "add --all",
        "-c user.name=test -c user.email=test@localhost commit --allow-empty -m Snapshot",
    ] {
        let mut git = gate.program("git");
        run_build(
            git.current_dir(checkout())
                .env("GIT_DIR", &repository)
                .env("GIT_WORK_TREE", ".")
                .args(arguments.split(' ')),
        );
    }
    let address = format!("file://{}", repository.display());
    let install = [
        "install",
        "--locked",
        "--git",
        &address,
        "airlock-mcp",
        "airlock-trusted",
        "--debug",
        "--root",
        ".",
    ];
    run_build(cargo(gate.folder()).args(install));
    run_the_main_job(gate);
}

#[test]
#[ignore = "needs gh and the crate registry, and builds for minutes"]
fn from_the_packaged_crates() {
    let gate = Gate::empty();
    let package = [
        "package",
        "--workspace",
        "--locked",
        "--allow-dirty",
        "--no-verify",
    ];
    run_build(cargo(gate.folder()).current_dir(checkout()).args(package));
    let crates = ["proto", "daemon", "review", "mcp", "trusted"]
        .map(|name| format!("airlock-{name}-{}", env!("CARGO_PKG_VERSION")));
    for name in &crates {
        run_build(
            gate.program("tar")
                .args(["-xmzf", &format!("target/package/{name}.crate")]),
        );
    }
    // The patch stands for a registry that has the libraries. The lock and the profiles spare a rebuild.
    let manifest = fs::read_to_string(checkout().join("Cargo.toml")).unwrap();
    let profiles = &manifest[manifest.find("[profile.dev]").unwrap()..];
    let [proto, daemon, review, ..] = &crates;
    let patch = format!(
        "[patch.crates-io]\nairlock-proto.path = '{proto}'\nairlock-daemon.path = '{daemon}'\nairlock-review.path = '{review}'"
    );
    gate.file(
        "Cargo.toml",
        format!("[workspace]\nresolver = '3'\nmembers = {crates:?}\n{patch}\n{profiles}"),
    );
    gate.file(
        "Cargo.lock",
        fs::read(checkout().join("Cargo.lock")).unwrap(),
    );
    run_build(cargo(gate.folder()).args(["update", "--workspace"]));
    for name in &crates[3..] {
        run_build(cargo(gate.folder()).args([
            "install", "--locked", "--debug", "--root", ".", "--path", name,
        ]));
    }
    run_the_main_job(gate);
}
