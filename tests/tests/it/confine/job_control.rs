//! Tests a harness that stops itself, under a real shell with job control.

use airlock_tests::{Gate, Terminal, binary};

use super::{put, shell};

#[test]
#[ignore = "needs bubblewrap and bash"]
fn a_harness_that_stops_gives_the_prompt_back_and_fg_continues_it() {
    let gate = Gate::start();
    let confine = format!(
        "{} confine -- ./harness",
        binary("airlock-trusted").display()
    );
    put(&gate, "bin/direct", &format!("#!/bin/sh\nexec {confine}"));
    put(
        &gate,
        "bin/wrapped",
        &format!("#!/bin/sh\n{confine}\nexit $?"),
    );
    for start in ["direct", "wrapped"] {
        for stop in [
            "kill -TSTP $$",
            "kill -STOP $$",
            "kill -TSTP 0",
            "echo press; read _",
        ] {
            let script = format!("#!/bin/sh\n{stop}\nread line; echo \"got $line\"; exit 3");
            put(&gate, "workspace/harness", &script);
            let mut bash = gate.program("bash");
            bash.args(["--norc", "-i"]).env("PS1", "[$?]> ");
            bash.current_dir(gate.workspace());
            let terminal = Terminal::spawn(bash, 100, 24);
            terminal.wait_for("[0]>");
            terminal.send(&format!("{start}\r"));
            let is_typed = stop.contains("press");
            if is_typed {
                terminal.wait_for("press");
                terminal.send("\x1a");
            }
            terminal.wait_for("[148]>");
            terminal.send("echo back$((1 + 1)); fg\r");
            terminal.wait_for("back2");
            terminal.send(if is_typed { "\rhello\r" } else { "hello\r" });
            terminal.wait_for("got hello");
            terminal.wait_for("[3]>");
        }
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn with_no_shell_to_continue_it_the_harness_goes_on() {
    let gate = Gate::start();
    let mut terminal = Terminal::spawn(shell(&gate, "kill -STOP $$; exit 3"), 80, 24);
    assert_eq!(terminal.finish(), Some(3));
}

#[test]
#[ignore = "needs bubblewrap and bash"]
fn a_harness_with_a_process_group_of_its_own_gets_the_terminal_back() {
    let gate = Gate::start();
    put(&gate, "workspace/rc", "PS1='inner> '");
    let mut bash = gate.program("bash");
    bash.args(["--norc", "-i"]).env("PS1", "[$?]> ");
    bash.current_dir(gate.workspace());
    let terminal = Terminal::spawn(bash, 200, 24);
    let program = binary("airlock-trusted");
    terminal.send(&format!(
        "{} confine -- bash --rcfile rc -i\r",
        program.display()
    ));
    terminal.wait_for("inner>");
    terminal.send("suspend; read line; echo \"got $line\"\r");
    terminal.wait_for("[148]>");
    // The outer shell may still have the terminal in raw mode, where a carriage return ends no line.
    terminal.send("fg\rhello\n");
    terminal.wait_for("got hello");
}
