//! Runs a test where there is no network but its own loopback.

use std::process::Command;

const MARK: &str = "AIRLOCK_TEST_IS_OFFLINE";

/// Starts the calling test again in a network namespace, and runs `test` there. Make it the test's
/// whole body.
pub fn offline(test: impl FnOnce()) {
    if std::env::var_os(MARK).is_some() {
        return test();
    }
    // The binaries are built first, because Cargo may need the network.
    crate::binary("airlock");
    let name = std::thread::current().name().unwrap().to_owned();
    let mut command = Command::new("bwrap");
    command
        .args(["--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"])
        .arg(std::env::current_exe().unwrap());
    let output = command
        .args(["--exact", &name, "--include-ignored"])
        .env(MARK, "1")
        .output()
        .expect("this test needs bwrap");
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(
        output.status.success() && said.contains(" 1 passed;"),
        "{said}"
    );
}

#[track_caller]
pub(crate) fn assert_offline() {
    assert!(
        std::env::var_os(MARK).is_some(),
        "a real harness must run inside `offline`"
    );
}
