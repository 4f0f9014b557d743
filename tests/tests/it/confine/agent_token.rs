//! Tests `airlock-trusted agent token`.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use airlock_proto::reviewer::{Call, Command};
use airlock_tests::github::{GitHub, READ_TOKEN, TOKEN};
use airlock_tests::{Gate, Output, Terminal, run};

use super::shell;

#[track_caller]
fn save(gate: &Gate, flags: &[&str], input: impl AsRef<[u8]>) -> Output {
    let input = gate.file("input", input);
    let mut command = gate.program("sh");
    command.args([
        "-c",
        r#"input=$1; shift; exec "$0" agent token "$@" <"$input""#,
    ]);
    run(command
        .arg(airlock_tests::binary("airlock-trusted"))
        .arg(input)
        .args(flags))
}

fn setting(gate: &Gate, agent: &str) -> String {
    let home = gate.home();
    format!(
        "github_read_token_file = \"{}/private/{agent}.read-token\"",
        home.display()
    )
}

#[test]
fn it_adds_one_line_to_the_first_configuration_and_saves_the_token_privately() {
    let gate = Gate::empty();
    gate.review(&["init", "--reviewer", "owner"]).success();
    let before = gate.read_config();
    for input in [READ_TOKEN.to_owned(), format!("\u{feff} {READ_TOKEN}\r\n")] {
        let output = save(&gate, &[], input).success().says("read-only access");
        assert!(!output.text().contains(READ_TOKEN));
        let actions = "actions = [\"github.*\"]\n";
        assert_eq!(
            gate.read_config(),
            before.replace(
                actions,
                &format!("{actions}{}\n", setting(&gate, "default"))
            )
        );
        let file = gate.home().join("private/default.read-token");
        assert_eq!(fs::read_to_string(&file).unwrap().trim(), READ_TOKEN);
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn it_keeps_a_files_comments_line_ends_and_link_however_the_agent_is_written() {
    let mut gate = Gate::start();
    gate.stop();
    let github = gate
        .read_config()
        .split("\n[agents")
        .next()
        .unwrap()
        .to_owned();
    fs::remove_file(gate.home().join("config.toml")).unwrap();
    symlink("../real.toml", gate.home().join("config.toml")).unwrap();
    let new = setting(&gate, "bot");
    for (before, after) in [
        (
            "[agents.bot] # mine\ngithub_read_token_file = '~/old'   # why\n".to_owned(),
            format!("[agents.bot] # mine\n{new}   # why\n"),
        ),
        (
            "[agents]\nbot.uids = [7]\n".to_owned(),
            format!("[agents]\nbot.uids = [7]\nbot.{new}\n"),
        ),
    ] {
        let as_on_windows = |agents| format!("\u{feff}{github}{agents}").replace('\n', "\r\n");
        let real = gate.file("real.toml", as_on_windows(before));
        save(&gate, &["--agent", "bot"], READ_TOKEN).success();
        assert_eq!(fs::read_to_string(real).unwrap(), as_on_windows(after));
    }
    gate.file("real.toml", format!("agents = {{ bot = {{}} }}\n{github}"));
    save(&gate, &[], READ_TOKEN).success();
    assert!(gate.read_config().contains(&new));
}

#[test]
#[ignore = "needs bubblewrap"]
fn typed_it_is_not_shown_and_a_daemon_behind_a_console_takes_it_up() {
    let gate = Gate::empty();
    gate.init();
    let console = Terminal::spawn(gate.review_command(&[]), 80, 24);
    console.wait_for("Queue");
    let mut command = gate.command("airlock-trusted");
    command.args(["agent", "token"]);
    let mut terminal = Terminal::spawn(command, 200, 24);
    terminal.wait_for("/settings/personal-access-tokens/new");
    terminal.wait_for("Token (not shown)");
    terminal.type_secret(READ_TOKEN);
    terminal.wait_for("The running daemon has taken the change up");
    assert_eq!(terminal.finish(), Some(0));
    assert!(!terminal.text().contains(READ_TOKEN));
    // The doctor knows the token only from the daemon's new `boundary.json`.
    run(&mut shell(
        &gate,
        "cat ~/.config/gh/hosts.yml && airlock doctor",
    ))
    .success()
    .says(READ_TOKEN);
}

#[test]
#[ignore = "needs gh"]
fn a_token_that_writes_or_is_no_token_changes_nothing_and_the_refusal_says_how_to_make_one() {
    let github = GitHub::start();
    let gate = Gate::start_with(|config| github.configure(config));
    let before = gate.read_config();
    let refuses = |input: &[u8], cause: &str| {
        save(&gate, &[], input)
            .exits(1)
            .says(cause)
            .says("/settings/personal-access-tokens/new");
        assert_eq!(gate.read_config(), before);
        assert!(!gate.home().join("private/default.read-token").exists());
    };
    refuses(TOKEN.as_bytes(), "the daemon's own token");
    refuses(b"gho_ofAnotherLogin", "can write");
    refuses(b"github_pat_cutOff", "does not accept");
    refuses(b"\r\n", "no token was given");
    refuses(b"GH_TOKEN=abc", "more than a token");
    refuses(&[b'a'; 100_000], "more than a token");
    refuses(b"\xff\xfeg\0h\0", "not UTF-8");
    github.log_in("ghp_theDaemonsNewOne");
    refuses(TOKEN.as_bytes(), "it has the scope");

    save(&gate, &["--agent", "nobody"], READ_TOKEN)
        .exits(1)
        .says("no agent");
    save(&gate, &[], READ_TOKEN).success().says("accepts it");
    assert!(github.writes().is_empty());
}

#[test]
fn only_the_owners_socket_takes_a_reload_without_a_login() {
    let gid = rustix::process::getegid().as_raw();
    let gate = Gate::start_with(|config| {
        config.line(
            "reviewers",
            &format!("group = '{gid}'\nsocket = '~/group.sock'"),
        );
    });
    let answer_at = |socket: PathBuf| {
        let mut stream = UnixStream::connect(socket).unwrap();
        let call = Call {
            id: 1,
            command: Command::Reload,
        };
        writeln!(stream, "{}", serde_json::to_string(&call).unwrap()).unwrap();
        io::read_to_string(stream).unwrap()
    };
    assert!(answer_at(gate.folder().join("group.sock")).contains("Log in first"));
    assert!(answer_at(gate.reviewer_socket()).contains("done"));
}
