//! Runs a program on a pty, and keeps the screen that a person would see.

use std::fmt;
use std::io::Write;
use std::process::Command;
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use pty_process::Size;
use pty_process::blocking::Pty;
use rustix::process::Signal;
use rustix::termios::{LocalModes, tcgetattr};

use crate::process::{OwnedChild, read_chunks};
use crate::watched::{DEADLINE, Watched};

pub struct Terminal {
    child: Option<OwnedChild>,
    pty: Arc<Pty>,
    display: Watched<Display>,
    /// Where in the output the last answered prompt ends.
    answered: usize,
}

struct Display {
    parser: vt100::Parser,
    bytes: Vec<u8>,
    closed: bool,
}

impl fmt::Debug for Display {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.parser.screen().contents())
    }
}

impl Terminal {
    pub fn spawn(mut command: Command, columns: u16, rows: u16) -> Self {
        let (pty, pts) = pty_process::blocking::open().unwrap();
        pty.resize(Size::new(rows, columns)).unwrap();
        command.env("TERM", "xterm-256color");
        let child = OwnedChild::new(
            pty_process::blocking::Command::from(command)
                .spawn(pts)
                .unwrap(),
        );

        let parser = vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0);
        let pty = Arc::new(pty);
        let display = Watched::new(Display {
            parser,
            bytes: Vec::new(),
            closed: false,
        });
        let source = Arc::clone(&pty);
        let sink = display.clone();
        thread::spawn(move || {
            read_chunks(&*source, |chunk| {
                sink.with(|display| {
                    display.parser.process(chunk);
                    display.bytes.extend(chunk);
                })
            });
            sink.with(|display| display.closed = true);
        });
        Self {
            child: Some(child),
            pty,
            display,
            answered: 0,
        }
    }

    /// Types these keys. Enter is `\r`.
    pub fn send(&self, keys: &str) {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for a new prompt that hides what is typed, and answers it.
    #[track_caller]
    pub fn type_secret(&mut self, secret: &str) {
        let answered = self.answered;
        self.answered = self.display.wait("a prompt", |display| {
            display.bytes[answered..]
                .ends_with(b": ")
                .then_some(display.bytes.len())
        });
        // Echo is turned off just after the prompt is written, and there is no event to wait for.
        let start = Instant::now();
        while tcgetattr(&*self.pty)
            .unwrap()
            .local_modes
            .contains(LocalModes::ECHO)
        {
            assert!(
                start.elapsed() < DEADLINE,
                "the prompt shows what is typed:\n{}",
                self.text()
            );
            thread::yield_now();
        }
        self.send(&format!("{secret}\r"));
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.display.with(|display| {
            display
                .parser
                .screen_mut()
                .set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
            self.pty.resize(Size::new(rows, columns)).unwrap();
        });
    }

    pub fn signal(&self, signal: Signal) {
        self.child.as_ref().unwrap().signal(signal);
    }

    pub fn screen(&self) -> vt100::Screen {
        self.display.with(|display| display.parser.screen().clone())
    }

    pub fn text(&self) -> String {
        self.screen().contents()
    }

    /// All that the program has written, escape sequences and bells included.
    pub fn bytes(&self) -> Vec<u8> {
        self.display.with(|display| display.bytes.clone())
    }

    /// Waits until the screen holds this text, and returns the whole screen.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait_until(&format!("{text:?}"), |screen| {
            screen.contents().contains(text)
        })
        .contents()
    }

    #[track_caller]
    pub fn wait_until(
        &self,
        what: &str,
        mut holds: impl FnMut(&vt100::Screen) -> bool,
    ) -> vt100::Screen {
        let found = self.display.wait(what, |display| {
            let screen = display.parser.screen();
            holds(screen)
                .then(|| Some(screen.clone()))
                .or(display.closed.then_some(None))
        });
        found.unwrap_or_else(|| panic!("the program ended before {what}:\n{}", self.text()))
    }

    /// Waits for the program to exit, and returns its exit code.
    #[track_caller]
    pub fn finish(&mut self) -> Option<i32> {
        self.display
            .wait("the program to end", |display| display.closed.then_some(()));
        self.child.take().unwrap().wait()
    }
}
