//! A progress bar on a terminal's standard error, for an audit that takes a while.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

const WIDTH: usize = 30;
const REDRAW: Duration = Duration::from_millis(200);
const CLEAR_LINE: &str = "\r\x1b[K";

pub struct Progress {
    /// Zero for a pipe, whose length is not known.
    total_bytes: u64,
    last: Instant,
    drawn: bool,
}

impl Progress {
    pub fn new(total_bytes: u64) -> Self {
        Self { total_bytes, last: Instant::now(), drawn: false }
    }

    pub fn show(&mut self, bytes: u64, entries: u64) {
        if self.last.elapsed() < REDRAW || !io::stderr().is_terminal() {
            return;
        }
        let bar = (bytes.min(self.total_bytes) * 100).checked_div(self.total_bytes).map(|percent| {
            let done = "#".repeat(percent as usize * WIDTH / 100);
            format!("[{done:WIDTH$}] {percent:>3}%  ")
        });
        let _ = write!(io::stderr(), "{CLEAR_LINE}{}{entries} entries checked", bar.unwrap_or_default());
        (self.last, self.drawn) = (Instant::now(), true);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.drawn {
            let _ = io::stderr().write_all(CLEAR_LINE.as_bytes());
        }
    }
}
