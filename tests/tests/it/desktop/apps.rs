//! Tests `app.open`, `app.close` and `app.list`.

use airlock_proto::message::ErrorCode;
use airlock_tests::{Process, XServer, run};
use serde_json::json;

use super::{headless, make_fifo, on_display, read_fifo, server};
use crate::checks::refused;

const LOGO: &str = r#"logo = ["/usr/bin/xlogo", "-title", "ours"]"#;

fn await_window(server: &XServer, title: &str) {
    run(server
        .program("xdotool")
        .args(["search", "--sync", "--name", title]))
    .success();
}

fn windows(server: &XServer, title: &str) -> usize {
    run(server.program("xdotool").args(["search", "--name", title]))
        .stdout
        .lines()
        .count()
}

#[test]
#[ignore = "needs Xvfb and the X11 programs"]
fn an_application_opens_once_and_only_airlocks_own_is_closed() {
    let server = server();
    let gate = on_display(&server, |config| _ = config.line("desktop.apps", LOGO));
    let mut agent = gate.requester();
    let logo = json!({"name": "logo"});
    let _users_own = Process::spawn(server.program("xlogo").args(["-title", "theirs"]));
    await_window(&server, "theirs");
    assert_eq!(agent.run("app.close", logo.clone())["code"], "not_found");

    assert_eq!(agent.run("app.open", json!({"name": " Logo "})), json!({}));
    await_window(&server, "ours");
    assert_eq!(
        agent.run("app.open", logo.clone()),
        json!({"already_running": true})
    );
    assert_eq!(
        gate.requester().run("app.list", json!({})),
        json!({"apps": [{"name": "logo", "running": true}]})
    );

    assert_eq!(agent.run("app.close", logo), json!({}));
    assert_eq!(
        agent.run("app.list", json!({})),
        json!({"apps": [{"name": "logo", "running": false}]})
    );
    assert_eq!(
        (windows(&server, "ours"), windows(&server, "theirs")),
        (0, 1)
    );
}

#[test]
#[ignore = "needs Xvfb and the X11 programs"]
fn an_application_outlives_its_launcher_and_the_daemon() {
    let server = server();
    let launcher = r#"logo = ["/bin/sh", "-c", "xlogo -title ours &"]"#;
    let mut gate = on_display(&server, |config| _ = config.line("desktop.apps", launcher));
    let mut agent = gate.requester();
    let logo = json!({"name": "logo"});
    agent.run("app.open", logo.clone());
    await_window(&server, "ours");
    assert_eq!(agent.run("app.close", logo.clone()), json!({}));
    assert_eq!(windows(&server, "ours"), 0);

    agent.run("app.open", logo.clone());
    await_window(&server, "ours");
    gate.restart();

    assert_eq!(gate.requester().run("app.close", logo)["code"], "not_found");
    assert_eq!(windows(&server, "ours"), 1);
}

#[test]
#[ignore = "needs Xvfb and the X11 programs"]
fn one_that_fails_to_start_or_will_not_close_is_no_success() {
    let server = server();
    let gate = on_display(&server, |config| {
        config.line(
            "desktop.apps",
            r#"missing = ["/usr/bin/no-such-application"]"#,
        );
        config.line("desktop.apps", r#"broken = ["/usr/bin/false"]"#);
        config.line(
            "desktop.apps",
            r#"stubborn = ["/bin/sh", "-c", "trap '' TERM; exec xlogo -title ours"]"#,
        );
    });
    let mut agent = gate.requester();
    assert_eq!(
        agent.run("app.open", json!({"name": "missing"}))["code"],
        "spawn_failed"
    );
    assert_eq!(
        agent.run("app.open", json!({"name": "broken"}))["code"],
        "nonzero_exit"
    );

    agent.run("app.open", json!({"name": "stubborn"}));
    await_window(&server, "ours");
    assert_eq!(
        agent.run("app.close", json!({"name": "stubborn"}))["code"],
        "timeout"
    );
    assert_eq!(windows(&server, "ours"), 1);
}

#[test]
#[ignore = "needs Xvfb and the X11 programs"]
fn an_application_gets_the_session_and_nothing_else_of_the_daemons() {
    let server = server();
    let gate = on_display(&server, |config| {
        config.line(
            "desktop.apps",
            r#"env = ["/bin/sh", "-c", "env -u PWD | sort > ~/said"]"#,
        );
        config.line("desktop.env", "GTK_THEME = 'dark'");
    });
    make_fifo(&gate, "said");
    gate.requester().run("app.open", json!({"name": "env"}));
    let display = &server.display;
    let home = gate.folder().display();
    let expected = format!(
        "DISPLAY={display}\nGTK_THEME=dark\nHOME={home}\nPATH=/usr/local/bin:/usr/bin:/bin:/snap/bin\n"
    );
    assert_eq!(read_fifo(&gate, "said"), expected);
}

#[test]
fn only_a_listed_name_is_taken() {
    let gate = headless(|config| _ = config.line("desktop.apps", LOGO));
    for (action, name) in [
        ("app.open", "/usr/bin/xlogo"),
        ("app.open", "logo -help"),
        ("app.close", "1"),
    ] {
        refused(
            gate.requester().create(action, json!({"name": name})),
            ErrorCode::InvalidArguments,
            "(logo)",
        );
    }
}
