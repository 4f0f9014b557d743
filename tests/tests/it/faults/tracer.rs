//! Uses strace to make one chosen system call of the daemon fail, or to kill the daemon there.
//!
//! strace counts calls for each thread, and any thread may make a commit. So a run is divided into
//! stretches by certain calls, its landmarks. One strace stops the daemon at each landmark until
//! the right stretch is reached. A second strace, whose counts start there, injects the fault.
//!
//! Threads also wake each other with `write`. So a write to a new file in the home is found by
//! stopping the daemon when it has created that file, and tracing that file alone.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use airlock_tests::{DEADLINE, Process, Signal};
use rustix::process::{Pid, kill_process};

const SYNCS: [&str; 2] = ["fsync", "fdatasync"];
/// `openat2` separates a `write` in the workspace from writes to the log, and `socketpair`
/// separates a spawn from new threads.
const LANDMARKS: &str = "fsync,fdatasync,openat2,socketpair";
const WRITES: &str =
    "write,writev,pwrite64,pwritev,ftruncate,fallocate,?rename,?renameat,renameat2";
const SPAWNS: &str = "clone,clone3,?fork,?vfork";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The daemon is killed instead of making the call.
    Kill,
    /// The call does nothing and gives this error.
    Error(&'static str),
}

impl Fault {
    /// What strace is told to do.
    fn action(self) -> String {
        match self {
            Self::Kill => "signal=KILL".to_owned(),
            Self::Error(error) => format!("error={error}:signal=STOP"),
        }
    }

    /// What strace says once it has.
    fn proof(self) -> &'static str {
        match self {
            Self::Kill => "+++ killed by SIGKILL",
            Self::Error(_) => "(INJECTED)",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Write,
    Sync,
    Spawn,
}

/// One system call of a run, at which a fault can be injected.
#[derive(Clone, Debug)]
pub struct Point {
    pub kind: Kind,
    pub call: String,
    pub in_store: bool,
    landmarks_before: usize,
    /// The call's position among the calls of this name that its thread makes in this stretch, from
    /// 1.
    ordinal: usize,
    /// If it is the first write to a new file in the home, how many were created before that.
    new_files_before: Option<usize>,
}

enum Event {
    Line(String),
    Detached,
    StoryOver,
}

pub struct Tracer<'a> {
    pub daemon: &'a Process,
    strace: Option<Child>,
    events: (Sender<Event>, Receiver<Event>),
}

/// Tells the tracer that the clients have had all their answers.
pub struct StoryEnd(Sender<Event>);

impl StoryEnd {
    pub fn announce(self) {
        let _ = self.0.send(Event::StoryOver);
    }
}

impl<'a> Tracer<'a> {
    pub fn new(daemon: &'a Process) -> Self {
        Self {
            daemon,
            strace: None,
            events: channel(),
        }
    }

    pub fn story_end(&self) -> StoryEnd {
        StoryEnd(self.events.0.clone())
    }

    /// Lets a stopped process become the daemon, and stops it as it locks its home, before it opens
    /// the store.
    pub fn stop_at_start(&mut self) {
        self.attach(&["--trace=flock".into(), "--inject=flock:signal=STOP".into()]);
        self.daemon.signal(Signal::CONT);
        assert!(
            self.until_stopped().is_some(),
            "the daemon never locked its home"
        );
        self.detach();
    }

    /// Lists every file write, sync and spawn until the story is over.
    pub fn list_points(mut self, begin: impl FnOnce()) -> Vec<Point> {
        self.follow(&[format!("--trace={LANDMARKS},{WRITES},{SPAWNS},openat")]);
        begin();
        let mut lines = Vec::new();
        while let Event::Line(line) = self.next() {
            lines.push(line);
        }
        lines.extend(self.detach());

        let mut points = Vec::new();
        let mut landmarks_before = 0;
        let mut counts = HashMap::new();
        let mut unwritten = Vec::new();
        for call in lines.iter().filter_map(|line| Call::parse(line)) {
            unwritten.extend(call.new_file().map(Some));
            let ordinal = *counts
                .entry((call.thread, call.name))
                .and_modify(|count| *count += 1)
                .or_insert(1);
            if let Some(kind) = call.kind() {
                points.push(Point {
                    kind,
                    call: call.name.to_owned(),
                    in_store: call.is_in_store(),
                    landmarks_before,
                    ordinal,
                    new_files_before: unwritten.iter_mut().position(|file| {
                        file.take_if(|path| call.name == "write" && call.arguments.contains(*path))
                            .is_some()
                    }),
                });
            }
            if LANDMARKS.split(',').any(|landmark| landmark == call.name) {
                landmarks_before += 1;
                counts.clear();
            }
        }
        points
    }

    /// Injects the fault, and returns whether strace reported it at this call. Either way, tracing
    /// then stops.
    pub fn inject(mut self, point: &Point, fault: Fault, begin: impl FnOnce()) -> bool {
        if let Some(files_before) = point.new_files_before {
            return self.inject_into_new_file(files_before, fault, begin);
        }
        let Point { call, ordinal, .. } = point;
        let mut begin = Some(begin);
        if point.landmarks_before > 0 {
            self.follow(&[
                format!("--trace={LANDMARKS}"),
                format!("--inject={LANDMARKS}:signal=STOP"),
            ]);
            begin.take().unwrap()();
            for passed in 1..=point.landmarks_before {
                if self.until_stopped().is_none() {
                    return false;
                }
                if passed < point.landmarks_before {
                    self.daemon.signal(Signal::CONT);
                }
            }
            self.detach();
        }
        let action = fault.action();
        self.follow(&[
            format!("--trace={LANDMARKS},{call}"),
            format!("--inject={LANDMARKS}:signal=STOP"),
            format!("--inject={call}:{action}:when={ordinal}"),
        ]);
        if let Some(begin) = begin {
            begin();
        }

        let mut lines = Vec::new();
        self.read_until_stopped(&mut lines);
        lines.extend(self.detach());
        let mut counts = HashMap::new();
        let mut calls = lines
            .iter()
            .filter_map(|line| Call::parse(line))
            .filter(|made| made.name == call);
        let struck = calls.find(|made| {
            *counts
                .entry(made.thread)
                .and_modify(|n| *n += 1)
                .or_insert(1)
                == *ordinal
        });

        let is_right_call = struck.is_some_and(|made| {
            made.kind() == Some(point.kind) && made.is_in_store() == point.in_store
        });
        let injections = lines
            .iter()
            .filter(|line| line.contains("(INJECTED)"))
            .count();
        is_right_call && injections <= 1 && lines.iter().any(|line| line.contains(fault.proof()))
    }

    fn inject_into_new_file(
        mut self,
        files_before: usize,
        fault: Fault,
        begin: impl FnOnce(),
    ) -> bool {
        self.follow(&[
            "--trace=openat".into(),
            "--inject=openat:signal=STOP".into(),
        ]);
        begin();
        let mut lines = Vec::new();
        let path = loop {
            if self.read_until_stopped(&mut lines).is_none() {
                return false;
            }
            let mut created = lines
                .iter()
                .filter_map(|line| Call::parse(line)?.new_file());
            match created.nth(files_before) {
                Some(path) => break path.to_owned(),
                None => self.daemon.signal(Signal::CONT),
            }
        };
        self.detach();
        self.follow(&[
            format!("--trace-path={path}"),
            "--trace=write".into(),
            format!("--inject=write:{}:when=1", fault.action()),
        ]);
        lines.clear();
        self.read_until_stopped(&mut lines);
        lines.extend(self.detach());
        lines.iter().any(|line| line.contains(fault.proof()))
    }

    /// Traces the daemon's threads, but not the programs that it starts, and lets it go on if it
    /// was stopped.
    fn follow(&mut self, options: &[String]) {
        self.attach(&[options, &["--detach-on=execve".into()]].concat());
        self.daemon.signal(Signal::CONT);
    }

    fn attach(&mut self, options: &[String]) {
        let mut command = Command::new("strace");
        command
            .args(["-f", "-y", "-s0", "-p", &self.daemon.pid().to_string()])
            .args(options)
            .stderr(Stdio::piped());
        let strace = self
            .strace
            .insert(command.spawn().expect("strace is installed"));
        let mut lines = BufReader::new(strace.stderr.take().unwrap())
            .lines()
            .map(Result::unwrap);
        let first = lines.next().unwrap_or_default();
        assert!(
            first.contains(" attached"),
            "strace can't trace the daemon: {first}"
        );
        let events = self.events.0.clone();
        thread::spawn(move || {
            lines
                .map(Event::Line)
                .chain([Event::Detached])
                .try_for_each(|event| events.send(event))
        });
    }

    /// Stops strace and returns the rest of its output. A stopped daemon stays stopped.
    fn detach(&mut self) -> Vec<String> {
        let Some(mut strace) = self.strace.take() else {
            return Vec::new();
        };
        kill_process(Pid::from_child(&strace), Signal::TERM).unwrap();
        let mut lines = Vec::new();
        loop {
            match self.next() {
                Event::Line(line) => lines.push(line),
                Event::StoryOver => {}
                Event::Detached => break,
            }
        }
        strace.wait().unwrap();
        lines
    }

    fn until_stopped(&mut self) -> Option<()> {
        self.read_until_stopped(&mut Vec::new())
    }

    /// Reads strace's output until the daemon stops. Returns `None` if the daemon or the story
    /// ended instead.
    fn read_until_stopped(&mut self, lines: &mut Vec<String>) -> Option<()> {
        let mut signalled = None;
        let main_thread = self.daemon.pid().to_string();
        loop {
            let line = match self.next() {
                Event::Line(line) => line,
                Event::StoryOver => return None,
                Event::Detached => {
                    self.strace.take()?.wait().unwrap();
                    return None;
                }
            };
            lines.push(line.clone());
            // strace names no thread until it has noticed a second, which may be between these two
            // lines.
            let (thread, said) = split_thread(&line);
            match (
                if thread.is_empty() {
                    &main_thread
                } else {
                    thread.trim()
                },
                said,
            ) {
                (thread, said) if said.starts_with("--- SIGSTOP") => {
                    signalled = Some(thread.to_owned())
                }
                (thread, "--- stopped by SIGSTOP ---") if signalled.as_deref() == Some(thread) => {
                    return Some(());
                }
                _ => {}
            }
        }
    }

    fn next(&self) -> Event {
        self.events
            .1
            .recv_timeout(DEADLINE)
            .expect("strace or the story to go on")
    }
}

impl Drop for Tracer<'_> {
    fn drop(&mut self) {
        self.detach();
        self.daemon.signal(Signal::CONT);
    }
}

/// The start of a call, from a line such as `[pid 7] fsync(9</home/airlock.db-wal>) = 0`.
struct Call<'a> {
    thread: &'a str,
    name: &'a str,
    arguments: &'a str,
}

impl<'a> Call<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (thread, said) = split_thread(line);
        let (name, arguments) = said.split_once('(')?;
        name.chars()
            .all(|c| c.is_ascii_alphanumeric())
            .then_some(Self {
                thread,
                name,
                arguments,
            })
    }

    /// Returns `None` for a write to a pipe or a socket, a new thread, and the other landmarks.
    fn kind(&self) -> Option<Kind> {
        let is_among = |names: &str| {
            names
                .split(',')
                .any(|name| name.trim_start_matches('?') == self.name)
        };
        let on_file = self.name.starts_with("rename") || self.arguments.contains("</");
        match self.name {
            name if SYNCS.contains(&name) => Some(Kind::Sync),
            _ if is_among(WRITES) && on_file => Some(Kind::Write),
            _ if is_among(SPAWNS) && !self.arguments.contains("CLONE_THREAD") => Some(Kind::Spawn),
            _ => None,
        }
    }

    /// The path of the file that this creates in the home's private folder, apart from the store's.
    fn new_file(&self) -> Option<&'a str> {
        let path = self.arguments.split('"').nth(1)?;
        let creates = self.name == "openat" && self.arguments.contains("O_CREAT");
        (creates && path.contains("/private/") && !self.is_in_store()).then_some(path)
    }

    fn is_in_store(&self) -> bool {
        self.arguments.contains("/airlock.db")
    }
}

fn split_thread(line: &str) -> (&str, &str) {
    line.strip_prefix("[pid ")
        .and_then(|rest| rest.split_once("] "))
        .unwrap_or(("", line))
}
