//! Gives the owner's shell its prompt back when the harness stops itself, as some do on Ctrl-Z.
//!
//! The shell watches only this process, and only bubblewrap could wait for the harness. So its state is looked up.

use std::fs::{self, File};
use std::time::Duration;

use airlock_daemon::os;
use rustix::process::{Pid, Signal, getpgid, kill_current_process_group, kill_process_group};
use rustix::termios::{QueueSelector, tcflush, tcgetpgrp, tcsetpgrp};

pub const LOOK_EVERY: Duration = Duration::from_millis(200);

pub struct Job<'a> {
    terminal: &'a File,
    bwrap: Pid,
    harness: Option<Pid>,
}

impl<'a> Job<'a> {
    pub fn new(terminal: &'a File, bwrap: Pid) -> Self {
        Self {
            terminal,
            bwrap,
            harness: None,
        }
    }

    /// If the harness has stopped, this stops the whole job, and returns once the shell has continued it.
    pub fn stop_with_harness(&mut self) {
        self.harness = self.harness.or_else(|| find_harness(self.bwrap));
        let is_stopped =
            |harness: &Pid| status(*harness, "State:").is_some_and(|state| state.starts_with('T'));
        let Some(Ok(group)) = self.harness.filter(is_stopped).map(Some).map(getpgid) else {
            return;
        };
        // A harness that is itself a shell has a process group of its own.
        let had_terminal = tcgetpgrp(self.terminal) == Ok(group);
        if os::is_in_foreground(self.terminal) {
            discard_input(self.terminal);
        }
        // With no shell to continue the job, the kernel ignores this, and the harness goes on at once.
        let _ = kill_current_process_group(Signal::TSTP);
        if had_terminal && os::is_in_foreground(self.terminal) {
            let _ = tcsetpgrp(self.terminal, group);
        }
        let _ = kill_process_group(group, Signal::CONT);
    }
}

/// The harness may have made the terminal queue input, which must not reach the owner's shell.
pub fn discard_input(terminal: &File) {
    let _ = tcflush(terminal, QueueSelector::IFlush);
}

/// Lists the harness and any orphans of its own. They are bubblewrap's grandchildren, because the first process of
/// the pid namespace is between them.
pub fn processes_inside(bwrap: Pid) -> Vec<Pid> {
    os::children_of(bwrap).flat_map(os::children_of).collect()
}

/// The harness is the second process of the pid namespace.
fn find_harness(bwrap: Pid) -> Option<Pid> {
    let is_second =
        |process: &Pid| status(*process, "NSpid:").is_some_and(|pids| pids.ends_with("\t2"));
    processes_inside(bwrap).into_iter().find(is_second)
}

fn status(process: Pid, field: &str) -> Option<String> {
    let text = fs::read(format!("/proc/{}/status", process.as_raw_pid())).ok()?;
    String::from_utf8_lossy(&text)
        .lines()
        .find_map(|line| Some(line.strip_prefix(field)?.trim().to_owned()))
}
