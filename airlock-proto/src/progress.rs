//! Draws a progress bar on standard error during a long export or audit, if that is a terminal.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

const WIDTH: usize = 30;
const REDRAW_INTERVAL: Duration = Duration::from_millis(200);
const CLEAR_LINE: &str = "\r\x1b[K";
/// Turns line wrapping off, because a line that wrapped in a narrow terminal could not be cleared.
const NO_WRAP: &str = "\x1b[?7l";
const WRAP: &str = "\x1b[?7h";

pub struct Progress {
    /// This is zero for a pipe, whose length is not known.
    total: u64,
    last_drawn_at: Instant,
    drawn: bool,
}

impl Progress {
    pub fn new(total: u64) -> Self {
        Self {
            total,
            last_drawn_at: Instant::now(),
            drawn: false,
        }
    }

    pub fn show(&mut self, done: u64, entries: u64) {
        if self.last_drawn_at.elapsed() < REDRAW_INTERVAL || !io::stderr().is_terminal() {
            return;
        }
        let bar = match (done.min(self.total) * 100).checked_div(self.total) {
            Some(percent) => {
                let filled = "#".repeat(percent as usize * WIDTH / 100);
                format!("[{filled:WIDTH$}] {percent:>3}%  ")
            }
            None => String::new(),
        };
        let line = format!("{CLEAR_LINE}{NO_WRAP}{bar}{entries} entries checked{WRAP}");
        // The line is written in one call, so that Ctrl-C can't leave wrapping turned off.
        let _ = io::stderr().write_all(line.as_bytes());
        self.last_drawn_at = Instant::now();
        self.drawn = true;
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.drawn {
            let _ = io::stderr().write_all(CLEAR_LINE.as_bytes());
        }
    }
}
