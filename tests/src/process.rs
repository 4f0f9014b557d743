//! Runs child processes, captures their output and kills them when their test ends.

use std::fmt;
use std::io::{self, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::thread;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use serde_json::Value;

use crate::watched::Watched;

/// Runs a command to its end, with nothing on its standard input.
#[track_caller]
pub fn run(command: &mut Command) -> Output {
    Process::spawn(command).finish()
}

#[derive(Clone, Debug)]
pub struct Output {
    /// The exit code, or `None` if a signal ended the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code,
            Some(code),
            "\nstdout: {}\nstderr: {}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    /// Asserts that one of the two streams holds this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.text().contains(text),
            "{text:?} is not in:\n{}",
            self.text()
        );
        self
    }

    /// Returns standard output followed by standard error.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error} in:\n{}", self.text()))
    }
}

/// Owns a child, so that it can be awaited with a deadline and is killed when dropped.
pub(crate) struct OwnedChild {
    child: Child,
    ended: Watched<bool>,
}

impl OwnedChild {
    pub fn new(child: Child) -> Self {
        let pid = Pid::from_child(&child);
        let ended = Watched::new(false);
        let flag = ended.clone();
        thread::spawn(move || {
            // The child is not reaped here, so its id can't pass to another process before the last
            // signal is sent.
            let _ = rustix::io::retry_on_intr(|| {
                waitid(
                    WaitId::Pid(pid),
                    WaitIdOptions::EXITED | WaitIdOptions::NOWAIT,
                )
            });
            flag.with(|ended| *ended = true);
        });
        Self { child, ended }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn wait(mut self) -> Option<i32> {
        self.ended
            .wait("the process to end", |ended| ended.then_some(()));
        self.child.wait().unwrap().code()
    }
}

impl Drop for OwnedChild {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Process {
    child: OwnedChild,
    stdin: Option<ChildStdin>,
    stdout: Watched<Stream>,
    stderr: Watched<Stream>,
}

impl Process {
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Self {
        Self::spawn_with_stderr(command, Stdio::piped())
    }

    /// Starts a command with this standard error, which is captured only if it is [`Stdio::piped`].
    #[track_caller]
    pub fn spawn_with_stderr(command: &mut Command, stderr: impl Into<Stdio>) -> Self {
        let spawned = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr)
            .spawn();
        let mut child = spawned
            .unwrap_or_else(|error| panic!("{:?} did not start: {error}", command.get_program()));
        let stdout = capture(child.stdout.take().unwrap());
        let stderr = match child.stderr.take() {
            Some(pipe) => capture(pipe),
            None => capture(io::empty()),
        };
        Self {
            stdin: child.stdin.take(),
            child: OwnedChild::new(child),
            stdout,
            stderr,
        }
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child.child)
    }

    pub fn resident_bytes(&self) -> usize {
        self.memory("VmRSS:")
    }

    pub fn peak_bytes(&self) -> usize {
        self.memory("VmHWM:")
    }

    fn memory(&self, field: &str) -> usize {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.pid().as_raw_pid())).unwrap();
        let kib = status
            .split_whitespace()
            .skip_while(|word| *word != field)
            .nth(1);
        kib.unwrap().parse::<usize>().unwrap() * 1024
    }

    pub fn signal(&self, signal: Signal) {
        self.child.signal(signal);
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.stdin
            .as_mut()
            .unwrap()
            .write_all(bytes.as_ref())
            .unwrap();
    }

    pub fn stdout(&self) -> String {
        self.stdout.with(|stream| stream.text())
    }

    pub fn stderr(&self) -> String {
        self.stderr.with(|stream| stream.text())
    }

    /// Waits until `found` returns a value for the standard output so far.
    #[track_caller]
    pub fn wait_for_stdout<R>(&self, what: &str, found: impl FnMut(&str) -> Option<R>) -> R {
        self.wait_for(&self.stdout, what, found)
    }

    #[track_caller]
    pub fn wait_for_stderr<R>(&self, what: &str, found: impl FnMut(&str) -> Option<R>) -> R {
        self.wait_for(&self.stderr, what, found)
    }

    /// Waits until standard error holds one of these texts, or is closed.
    #[track_caller]
    pub fn first_said<'a>(&self, texts: &[&'a str]) -> Option<&'a str> {
        self.stderr.wait(&texts.join(" or "), |stream| {
            let said = texts
                .iter()
                .copied()
                .find(|text| stream.text().contains(text));
            (said.is_some() || stream.closed).then_some(said)
        })
    }

    /// Closes standard input and waits for the process to exit.
    #[track_caller]
    pub fn finish(self) -> Output {
        drop(self.stdin);
        let whole = |stream: &mut Stream| stream.closed.then(|| stream.text());
        let stderr = self.stderr.wait("standard error to close", whole);
        let stdout = self.stdout.wait("standard output to close", whole);
        Output {
            code: self.child.wait(),
            stdout,
            stderr,
        }
    }

    #[track_caller]
    fn wait_for<R>(
        &self,
        stream: &Watched<Stream>,
        what: &str,
        mut found: impl FnMut(&str) -> Option<R>,
    ) -> R {
        match stream.wait(what, |stream| {
            found(&stream.text())
                .map(Some)
                .or(stream.closed.then_some(None))
        }) {
            Some(result) => result,
            None => panic!(
                "the process ended before {what}\nstdout: {}\nstderr: {}",
                self.stdout(),
                self.stderr()
            ),
        }
    }
}

#[derive(Default)]
struct Stream {
    bytes: Vec<u8>,
    closed: bool,
}

impl Stream {
    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}

fn capture(source: impl Read + Send + 'static) -> Watched<Stream> {
    let stream = Watched::<Stream>::default();
    let sink = stream.clone();
    thread::spawn(move || {
        read_chunks(source, |chunk| {
            sink.with(|stream| stream.bytes.extend(chunk))
        });
        sink.with(|stream| stream.closed = true);
    });
    stream
}

/// Reads until the end of input or an error, since a closed pty reports an error.
pub(crate) fn read_chunks(mut source: impl Read, mut take: impl FnMut(&[u8])) {
    let mut buffer = vec![0; 64 * 1024];
    loop {
        match source.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return,
            Ok(length) => take(&buffer[..length]),
        }
    }
}
