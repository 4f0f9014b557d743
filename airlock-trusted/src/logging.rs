//! Writes the daemon's log on a thread of its own, so that a reader who has stopped can't freeze the daemon.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, Thread};
use std::time::Duration;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

/// Lines beyond this many waiting ones are dropped.
const MAX_WAITING_LINES: usize = 1024;
/// How long lines gather after one was written. Waking the thread for each would slow every call of a burst.
const GATHERING_TIME: Duration = Duration::from_millis(20);
/// How long the program waits at its end for the last lines to be written.
const FLUSH_TIME: Duration = Duration::from_secs(1);

enum Message {
    Line(Vec<u8>),
    /// The thread answers when it has written all that came before.
    Flush(SyncSender<()>),
}

/// Dropping this waits a moment for the lines that are not written yet.
pub struct Log {
    sender: Arc<LineSender>,
    writer: Thread,
}

struct LineSender {
    messages: SyncSender<Message>,
    dropped: Arc<AtomicU64>,
}

/// Starts logging to `out`, at the level that `AIRLOCK_LOG` names.
pub fn start(out: impl Write + Send + 'static) -> io::Result<Log> {
    let (messages, waiting) = mpsc::sync_channel(MAX_WAITING_LINES);
    let dropped = Arc::new(AtomicU64::new(0));
    let sender = Arc::new(LineSender {
        messages,
        dropped: dropped.clone(),
    });
    let writing = thread::Builder::new()
        .name("log".to_owned())
        .spawn(move || write_lines(waiting, &dropped, out))?;
    let level = std::env::var("AIRLOCK_LOG")
        .ok()
        .and_then(|level| level.parse().ok())
        .unwrap_or(LevelFilter::INFO);
    tracing_subscriber::fmt()
        .with_writer(sender.clone())
        .with_max_level(level)
        .with_target(false)
        .log_internal_errors(false)
        .finish()
        // rmcp logs what a server sends, and that must be kept nowhere.
        .with(
            Targets::new()
                .with_default(level)
                .with_target("rmcp", LevelFilter::OFF),
        )
        .init();
    Ok(Log {
        sender,
        writer: writing.thread().clone(),
    })
}

fn write_lines(waiting: Receiver<Message>, dropped: &AtomicU64, mut out: impl Write) {
    while let Ok(first) = waiting.recv() {
        for message in std::iter::once(first).chain(waiting.try_iter()) {
            match message {
                Message::Line(line) => _ = out.write_all(&line),
                Message::Flush(done) => _ = done.send(()),
            }
            report_dropped(dropped, &mut out);
        }
        thread::park_timeout(GATHERING_TIME);
    }
}

fn report_dropped(dropped: &AtomicU64, out: &mut impl Write) {
    let count = dropped.swap(0, Ordering::Relaxed);
    if count > 0 {
        let _ = writeln!(
            out,
            "{count} log lines were dropped, because the log was not being read"
        );
    }
}

/// The formatter writes each line with one call.
impl Write for &LineSender {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self
            .messages
            .try_send(Message::Line(line.to_owned()))
            .is_err()
        {
            self.dropped.fetch_add(1, Ordering::Relaxed);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        let (done, flushed) = mpsc::sync_channel(1);
        if self.sender.messages.try_send(Message::Flush(done)).is_ok() {
            self.writer.unpark();
            let _ = flushed.recv_timeout(FLUSH_TIME);
        }
    }
}
