//! Tests how the desktop actions find their display and their programs.

use std::fs;

use airlock_tests::{Gate, REVIEWER, Signal, XServer, run};
use serde_json::{Value, json};

use super::{headless, make_fifo, on_display, read_fifo, script, server};

fn with_a_program() -> [(&'static str, Value); 4] {
    [
        ("clipboard.read", json!({})),
        ("clipboard.write", json!({"text": "a"})),
        ("screen.capture", json!({})),
        ("input.click", json!({"x": 1, "y": 1})),
    ]
}

#[test]
fn with_no_display_each_action_says_so() {
    let gate = headless(|config| _ = config.line("desktop.apps", "logo = ['/usr/bin/xlogo']"));
    let mut agent = gate.requester();
    let others = [
        ("app.open", json!({"name": "logo"})),
        ("system.open_url", json!({"url": "https://a.example"})),
    ];
    for (action, arguments) in with_a_program().into_iter().chain(others) {
        let result = agent.run(action, arguments);
        assert!(
            result["code"] == "no_display" && result["message"].to_string().contains("no display"),
            "{result}"
        );
    }
    assert_eq!(
        agent.run("app.list", json!({})),
        json!({"apps": [{"name": "logo", "running": false}]})
    );
}

#[test]
#[ignore = "needs Xvfb and the X11 programs"]
fn a_display_that_is_not_there_is_no_display() {
    let server = server();
    // This names a screen that the server lacks. A stopped server would not do, because another
    // test could take its display number.
    let gate = on_display(&server, |config| {
        _ = config.line("desktop.env", &format!("DISPLAY = '{}.7'", server.display))
    });
    for (action, arguments) in with_a_program() {
        let result = gate.requester().run(action, arguments);
        assert_eq!(result["code"], "no_display", "{action}: {result}");
    }
}

#[test]
#[ignore = "needs Xvfb and the X11 programs"]
fn a_program_that_is_missing_or_fails_is_named() {
    let server = server();
    let programs =
        "xclip = '/usr/bin/no-xclip'\nxdotool = '/usr/bin/false'\nmaim = '/usr/bin/true'";
    let gate = on_display(&server, |config| {
        _ = config.line("desktop.programs", programs)
    });
    let said = [
        ("spawn_failed", "needs xclip"),
        ("spawn_failed", "/usr/bin/no-xclip"),
        ("io_error", "no picture"),
        ("nonzero_exit", "/usr/bin/false"),
    ];
    for ((action, arguments), (code, text)) in with_a_program().into_iter().zip(said) {
        let result = gate.requester().run(action, arguments);
        assert!(
            result["code"] == code && result["message"].to_string().contains(text),
            "{result}"
        );
    }
}

/// Starts a daemon whose `xclip` holds `alive` open and then runs `hang`.
fn with_hanging_xclip(server: &XServer, hang: &str) -> Gate {
    let mut gate = on_display(server, |_| {});
    let xclip = script(&gate, "xclip", &format!("exec 3> ~/alive; {hang}"));
    gate.config
        .line("desktop.programs", &format!("xclip = '{xclip}'"));
    gate.reload();
    make_fifo(&gate, "alive");
    make_fifo(&gate, "started");
    gate
}

#[test]
#[ignore = "needs Xvfb and the X11 programs"]
fn what_a_hung_program_started_ends_with_its_request() {
    let server = server();
    let gate = with_hanging_xclip(&server, "xlogo & echo > ~/started; wait");
    let alive = airlock_tests::Process::spawn(gate.program("cat").arg("alive"));
    let mut agent = gate.requester();
    let id = agent.create("clipboard.read", json!({})).unwrap().id;
    read_fifo(&gate, "started");

    agent.cancel(id);

    alive.finish().success();
}

#[test]
#[ignore = "needs Xvfb and the X11 programs"]
fn a_program_that_hangs_ends_with_its_request_or_the_daemon() {
    let server = server();
    let gate = with_hanging_xclip(&server, "echo > ~/started; exec xlogo");
    for is_killed in [false, true] {
        let alive = airlock_tests::Process::spawn(gate.program("cat").arg("alive"));
        let mut agent = gate.requester();
        let id = agent.create("clipboard.read", json!({})).unwrap().id;
        read_fifo(&gate, "started");
        if is_killed {
            gate.daemon().signal(Signal::KILL);
        } else {
            agent.cancel(id);
            assert_eq!(
                Value::from(agent.wait_until_final(id).result)["code"],
                "DESKTOP_TOOL_CANCELLED"
            );
        }
        alive.finish().success();
    }
}

/// This test only reads the plans. Nothing here runs under Wayland.
#[test]
fn a_wayland_session_gets_the_wayland_programs() {
    let gate = headless(|config| {
        _ = config.line(
            "desktop.env",
            "WAYLAND_DISPLAY = 'absent'\nDISPLAY = 'absent'",
        )
    });
    for (words, program) in [
        (&["clipboard.read"][..], "/usr/bin/wl-paste"),
        (&["clipboard.write", "text=a"], "/usr/bin/wl-copy"),
        (&["screen.capture"], "/usr/bin/grim"),
        (&["input.click", "x=1", "y=2"], "/usr/bin/ydotool"),
    ] {
        gate.trusted(&[&["explain"], words].concat())
            .success()
            .says(program);
    }
}

#[test]
fn check_warns_of_a_missing_program_only_once_an_agent_needs_it() {
    let mut gate = Gate::empty();
    gate.config
        .line("desktop.programs", "maim = '/usr/bin/no-maim'")
        .agent("default", "actions = ['app.*']");
    gate.write_config();
    assert!(
        !gate
            .trusted(&["check"])
            .success()
            .stdout
            .contains("no-maim")
    );
    gate.config.agent("default", "actions = ['screen.*']");
    gate.write_config();
    gate.trusted(&["check"])
        .success()
        .says("/usr/bin/no-maim, which is not there");
}

#[test]
fn set_up_writes_down_the_programs_that_it_finds() {
    let gate = Gate::empty();
    let found = script(&gate, "bin/wl-copy", "");
    run(&mut gate.review_command(&["init", "--reviewer", REVIEWER])).success();
    let config = gate.read_config();
    assert!(
        config.contains(&format!("wl-copy = \"{found}\"")),
        "{config}"
    );
    assert!(
        !gate
            .trusted(&["check"])
            .success()
            .stdout
            .contains("clipboard")
    );
}

#[test]
fn a_workspace_may_hold_no_desktop_program_and_mistakes_name_their_line() {
    for (table, line, cause) in [
        (
            "desktop.programs",
            "grim = '~/workspace/grim'",
            "the agent could replace",
        ),
        (
            "desktop.apps",
            "editor = ['~/workspace/bin/editor']",
            "the agent could replace",
        ),
        (
            "desktop.env",
            "XAUTHORITY = 'WORKSPACE/cookie'",
            "must not reach",
        ),
        ("desktop.programs", "xsel = '/usr/bin/xsel'", "xclip"),
        ("desktop.apps", "editor = ['gedit']", "absolute path"),
        ("desktop.apps", "editor = '/usr/bin/gedit -w'", "as a list"),
        ("desktop.apps", "editor = []", "as a list"),
        ("web", "origin = 'box.example:8788'", "not an origin"),
        (
            "web",
            "origin = 'https://box.example/airlock'",
            "not an origin",
        ),
        ("web", "port = 0", "`port`"),
    ] {
        let mut gate = Gate::empty();
        let workspace = gate.workspace().display().to_string();
        fs::create_dir(&workspace).unwrap();
        gate.config
            .agent("default", "workspace = '~/workspace'")
            .line(table, &line.replace("WORKSPACE", &workspace));
        gate.write_config();
        gate.trusted(&["check"])
            .exits(1)
            .says(cause)
            .says(", line ");
    }
}
