//! Builds the workspace's binaries, which Cargo does not do for another package's tests.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

static FOLDER: LazyLock<PathBuf> = LazyLock::new(build);

/// The path of `airlock`, `airlock-mcp` or `airlock-trusted`, built from the current source.
pub fn binary(name: &str) -> PathBuf {
    FOLDER.join(name)
}

fn build() -> PathBuf {
    // A test runs as TARGET/PROFILE/deps/NAME.
    let test = std::env::current_exe().unwrap();
    let folder = test.ancestors().nth(2).unwrap();
    let profile = folder.file_name().unwrap().to_str().unwrap();

    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    cargo.args([
        "build",
        "--workspace",
        "--bins",
        "--profile",
        if profile == "debug" { "dev" } else { profile },
    ]);
    cargo.arg("--target-dir").arg(folder.parent().unwrap());
    run_build(&mut cargo);
    folder.to_owned()
}

/// Runs a build, which may take longer than any deadline, and asserts that it succeeds.
#[track_caller]
pub fn run_build(command: &mut Command) {
    // Build scripts that watch these variables would see a change and rebuild.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

/// The path of a file that `.ci/run` installs under `target/`. Panics if it is missing.
pub fn installed(name: &str) -> PathBuf {
    let path = PathBuf::from(format!("{}/../target/{name}", env!("CARGO_MANIFEST_DIR")));
    path.canonicalize()
        .unwrap_or_else(|_| panic!("target/{name} is missing. Run .ci/run, which installs it."))
}
