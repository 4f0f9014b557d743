//! Tests the desktop actions, against a real X server wherever one is needed.

mod apps;
mod browser;
mod clipboard;
mod screen;
mod setup;

use airlock_tests::{Config, Gate, XServer};

const GRANTS: &str =
    r#"actions = ["github.*", "app.*", "clipboard.*", "system.*", "screen.*", "input.*"]"#;

/// Starts a daemon with no display.
fn headless(configure: impl FnOnce(&mut Config)) -> Gate {
    Gate::start_with(|config| configure(config.agent("default", GRANTS)))
}

/// Starts a daemon on this server's display.
fn on_display(server: &XServer, configure: impl FnOnce(&mut Config)) -> Gate {
    let mut gate = Gate::empty();
    configure(gate.config.agent("default", GRANTS));
    gate.init();
    let mut serve = gate.command("airlock-trusted");
    gate.serve_with(
        serve
            .arg("serve")
            .env("DISPLAY", &server.display)
            .env("GH_TOKEN", "the-daemons-own"),
    );
    gate
}

fn server() -> XServer {
    XServer::start(640, 480)
}

/// Writes a shell script in the scratch folder, and returns its path.
fn script(gate: &Gate, name: &str, body: &str) -> String {
    // Another process copies the script, because a file that this process had open for writing may
    // be "busy" when it is run.
    let source = gate.file(&format!("{name}.txt"), format!("#!/bin/sh\n{body}\n"));
    airlock_tests::run(gate.program("install").args([&source, name])).success();
    gate.folder().join(name).display().to_string()
}

/// Waits until a FIFO in the scratch folder has been written to and closed, and returns the text.
fn read_fifo(gate: &Gate, fifo: &str) -> String {
    airlock_tests::run(gate.program("cat").arg(fifo))
        .success()
        .stdout
}

fn make_fifo(gate: &Gate, name: &str) {
    airlock_tests::run(gate.program("mkfifo").arg(name)).success();
}
