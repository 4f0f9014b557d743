//! Tests Airlock as people install it, with real Unix users on each side.

mod cargo;
mod deb;
mod pushing;
pub mod users;
mod usual_work;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use airlock_tests::github::GitHub;
use airlock_tests::{Gate, Machine, Output, PASSPHRASE, run};
use serde_json::Value;

const ASK: &str =
    "airlock request github.add_collaborator repo=acme/app user=bob --reason Testing --json";

fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Gives a user a `gh` login at the stand-in, and runs `init` for them with these extra flags.
pub fn set_up(machine: &Machine, github: &GitHub, user: &str, flags: &str) {
    let mut gate = Gate::empty();
    github.configure(&mut gate.config);
    let settings = &gate.config.gh_config_dir;
    // The stand-in's socket is in this folder too.
    for path in fs::read_dir(settings)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([settings.clone()])
    {
        fs::set_permissions(path, fs::Permissions::from_mode(0o777)).unwrap();
    }
    let log_in =
        r#"chmod 711 .; mkdir -p -m 700 .config/gh; install -m 600 -t .config/gh "$1"/*.yml"#;
    run(machine.command(user, log_in).arg(settings)).success();
    review(machine, user, &format!("init --reviewer owner {flags}")).success();
}

#[track_caller]
fn review(machine: &Machine, user: &str, arguments: &str) -> Output {
    machine.sh(
        user,
        &format!("echo '{PASSPHRASE}' | airlock-trusted --passphrase-file /dev/fd/0 {arguments}"),
    )
}

#[track_caller]
fn approve(machine: &Machine, user: &str, id: &str) {
    let shown = review(machine, user, &format!("show {id} --json"))
        .success()
        .json();
    review(
        machine,
        user,
        &format!("approve {id} --plan {}", text(&shown, "plan_digest")),
    )
    .success();
}

pub fn text(object: &Value, field: &str) -> String {
    object[field].as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_done_once(github: &GitHub, waited: Output) {
    let request = waited.success().json();
    assert_eq!(
        [text(&request, "state"), text(&request, "verification")],
        ["executed", "confirmed"]
    );
    let writes: Vec<_> = github.writes().iter().map(|write| write.route()).collect();
    assert_eq!(writes, ["PUT /repos/acme/app/collaborators/bob"]);
}
