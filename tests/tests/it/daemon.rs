//! Tests how the daemon starts, reloads and stops, and how it copes with a full disk.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use airlock_proto::message::{Answer, ErrorCode, Event};
use airlock_proto::request::State;
use airlock_proto::reviewer::AttemptCode::Cancelled;
use airlock_proto::reviewer::AttemptStatus::Uncertain;
use airlock_proto::reviewer::{Command, RejectionCode};
use airlock_tests::{
    ADD, Gate, PASSPHRASE, Process, REVIEWER, Reviewer, Signal, Terminal, binary, collaborator, run,
};

use crate::checks::{attempts, refused, rejected};
use crate::doctors::assert_has_line;

#[test]
fn a_bare_first_run_sets_up_and_opens_the_console() {
    let gate = Gate::empty();
    let mut terminal = Terminal::spawn(gate.command("airlock-trusted"), 80, 24);

    terminal.type_secret(PASSPHRASE);
    terminal.type_secret(PASSPHRASE);
    terminal.wait_until("the console", |screen| {
        screen.alternate_screen() && screen.contents().contains("airlock")
    });

    gate.requester().ask_to_add("bob");
    terminal.wait_for("acme/app");
    terminal.send("q");
    assert_eq!(terminal.finish(), Some(0));
    assert!(!String::from_utf8_lossy(&terminal.bytes()).contains(PASSPHRASE));
    let config = fs::read_to_string(gate.home().join("config.toml")).unwrap();
    assert!(
        config.contains(gate.gh.path().to_str().unwrap()),
        "{config}"
    );
    for private in ["private", "private/signing.key", "private/airlock.db"] {
        assert_eq!(
            fs::metadata(gate.home().join(private))
                .unwrap()
                .permissions()
                .mode()
                & 0o077,
            0,
            "{private}"
        );
    }
}

#[test]
fn without_gh_the_daemon_takes_requests_and_says_what_is_missing() {
    let mut gate = Gate::empty();
    run(gate
        .review_command(&["init", "--reviewer", REVIEWER])
        .env("PATH", gate.folder()))
    .success();
    gate.config.gh = gate.folder().join("no-gh-here");
    gate.serve();

    gate.requester().ask_to_add("bob");

    let notice = gate.reviewer().wait_for("a notice", |overview| {
        overview.notices.into_iter().find(|n| n.blocking)
    });
    assert!(notice.headline.contains("gh"), "{notice:?}");
}

#[test]
fn a_second_daemon_on_one_home_refuses_to_start_and_disturbs_nothing() {
    let gate = Gate::start();
    let id = gate.requester().ask_to_add("bob");
    let hold = gate.gh.hold();
    gate.reviewer().approve(id);
    hold.wait_until_started();

    gate.trusted(&["serve"]).exits(1).says("already");

    hold.release();
    assert_eq!(gate.requester().wait_until_final(id).state, State::Executed);
}

#[test]
fn with_no_daemon_reviewer_commands_say_how_to_start_one_and_export_works() {
    let mut gate = Gate::start();
    let id = gate.requester().ask_to_add("bob");
    gate.stop();

    gate.review(&["list"])
        .exits(1)
        .says("airlock-trusted serve");
    assert_eq!(gate.entries(id).len(), 1);
}

#[test]
fn sigterm_ends_a_run_as_uncertain_and_leaves_no_process() {
    let mut gate = Gate::start();
    let id = gate.requester().ask_to_add("bob");
    let hold = gate.gh.hold_with_grandchild();
    gate.reviewer().approve(id);
    hold.wait_until_started();

    gate.stop();

    hold.wait_until_gone();
    gate.serve();
    assert_eq!(
        attempts(&gate.reviewer().open(id)),
        [(Uncertain, Some(Cancelled))]
    );
    assert_eq!(gate.gh.writes().len(), 1);
}

#[test]
fn sigterm_lets_a_run_that_is_nearly_done_finish() {
    let mut gate = Gate::start();
    let mut agent = gate.requester();
    let hold = gate.gh.hold();
    let id = agent.ask_to_add("bob");
    gate.reviewer().approve(id);
    hold.wait_until_started();

    gate.daemon().signal(Signal::TERM);
    assert!(
        agent.receive().is_none(),
        "a stop begins with hanging up on agents"
    );
    hold.release();

    gate.restart();
    assert_eq!(gate.requester().get(id).state, State::Executed);
}

#[test]
fn a_reload_that_takes_an_action_away_tells_the_agent_and_blocks_its_pending_request() {
    let mut gate = Gate::start();
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    let id = agent.ask_to_add("bob");
    let binding = reviewer.read(id);

    gate.config
        .agent("default", r#"actions = ["github.remove_collaborator"]"#);
    gate.reload();

    assert!(matches!(
        agent.receive(),
        Some(Answer::Event(Event::CatalogChanged))
    ));
    refused(
        agent.create(ADD, collaborator("carol")),
        ErrorCode::NotPermitted,
        ADD,
    );
    reviewer.call(Command::approve(id, binding)).unwrap_err();
    assert_eq!(gate.gh.writes().len(), 0);
}

#[test]
fn a_reload_that_fails_on_its_second_agent_changes_nothing() {
    // A file is in the way of the second agent's folder, or a folder is in the way of its socket.
    for obstacle in ["agents/second", "agents/second/requester.sock/file"] {
        let mut gate = Gate::start();
        let catalog_file = gate.socket("default").with_file_name("catalog.json");
        let catalog = fs::read_to_string(&catalog_file).unwrap();
        let obstacle = gate.home().join(obstacle);
        fs::create_dir_all(obstacle.parent().unwrap()).unwrap();
        fs::write(obstacle, "").unwrap();

        gate.config
            .agent("default", "actions = ['github.comment']")
            .agent("second", "actions = ['github.*']");
        gate.write_config();
        gate.review(&["reload"]).exits(1).says("agents/second");

        let is_unchanged = fs::read_to_string(&catalog_file).unwrap() == catalog;
        assert!(is_unchanged, "the first agent got the rejected catalog");
        gate.requester().ask_to_add("bob");
    }
}

#[test]
fn a_reload_brings_back_a_socket_that_was_deleted() {
    let gate = Gate::start();
    let id = gate.requester().ask_to_add("bob");

    fs::remove_dir_all(gate.home().join("agents")).unwrap();
    gate.review(&["reload"]).success();

    assert!(gate.socket("default").exists(), "the socket is still gone");
    gate.approve(id).success();
    gate.airlock(&["wait", &id.to_string()])
        .success()
        .says("executed");
}

#[test]
fn the_doctor_warns_of_a_deleted_socket_until_a_reload() {
    let gate = Gate::start();

    fs::remove_dir_all(gate.home().join("agents")).unwrap();
    assert_has_line(&gate.trusted(&["doctor"]), "warning", &["socket", "reload"]);

    gate.review(&["reload"]).success();
    let report = gate.trusted(&["doctor"]).success().stdout;
    assert!(!report.contains("reload"), "{report}");
}

#[test]
fn a_log_that_nobody_reads_holds_up_neither_requests_nor_sigterm() {
    // Each request logs two lines, so a pipe of 64 KiB is full after about 250 of them.
    const REQUESTS: u32 = 1000;
    let mut gate = Gate::empty();
    gate.config.limit("requests_per_minute", 10 * REQUESTS);
    gate.init();
    let (log, log_writer) = io::pipe().unwrap();
    let daemon =
        Process::spawn_with_stderr(gate.command("airlock-trusted").arg("serve"), log_writer);
    // The pipe stays open to the end of the test, and nothing reads it after this line.
    let mut lines = BufReader::new(&log).lines();
    assert!(lines.any(|line| line.unwrap().contains("ready: serving")));

    let mut agent = gate.requester();
    for n in 0..REQUESTS {
        let id = agent.ask_to_add(&format!("user{n}"));
        agent.cancel(id);
    }
    gate.approve(agent.ask_to_add("bob")).success();

    daemon.signal(Signal::TERM);
    daemon.finish().success();
}

#[test]
fn a_bad_configuration_is_named_by_file_line_and_key_and_the_old_one_stays() {
    let mut gate = Gate::start();
    gate.file(".airlock/config.toml", "[github]\n\ntimeout_secs = 5\n");

    gate.hang_up("timeout_secs");

    gate.approve(gate.requester().ask_to_add("bob")).success();
    gate.stop();
    gate.trusted(&["serve"])
        .exits(1)
        .says("config.toml, line 3: ")
        .says("timeout_secs");
}

#[test]
#[ignore = "needs user namespaces, to mount a small tmpfs"]
fn a_full_disk_has_no_effect_and_work_goes_on_once_there_is_room() {
    let mut gate = Gate::empty();
    gate.init();
    let private = gate.home().join("private");
    let script = r#"cp -a "$1" saved && mount -t tmpfs -o size=2m,mode=700 small "$1" && cp -a saved/. "$1" && exec "$0" serve"#;
    gate.serve_with(
        gate.program("unshare")
            .args(["-Urm", "sh", "-c", script])
            .arg(binary("airlock-trusted"))
            .arg(&private),
    );
    let pid = gate.daemon().pid().as_raw_nonzero();
    let as_the_daemon_sees =
        |path: &Path| PathBuf::from(format!("/proc/{pid}/root{}", path.display()));
    let mut reviewer = Reviewer::log_in(
        &as_the_daemon_sees(&gate.reviewer_socket()),
        REVIEWER,
        PASSPHRASE,
    )
    .unwrap();
    let mut agent = gate.requester();
    let id = agent.ask_to_add("bob");
    let binding = reviewer.read(id);

    let filler = as_the_daemon_sees(&private.join("filler"));
    let filled = io::copy(
        &mut io::Read::take(io::repeat(1), 4 << 20),
        &mut File::create(&filler).unwrap(),
    );
    assert_eq!(filled.unwrap_err().kind(), ErrorKind::StorageFull);

    let message = rejected(
        reviewer.call(Command::approve(id, binding)),
        RejectionCode::Unavailable,
    );
    assert!(message.contains("full"), "{message}");
    refused(
        agent.create(ADD, collaborator("carol")),
        ErrorCode::Unavailable,
        "",
    );
    assert_eq!(
        (agent.get(id).state, gate.gh.writes().len()),
        (State::Pending, 0)
    );

    fs::remove_file(filler).unwrap();
    assert_eq!(reviewer.execute(id).request.state, State::Executed);
    agent.ask_to_add("carol");
    assert_eq!((agent.list().len(), gate.gh.writes().len()), (2, 1));
}
