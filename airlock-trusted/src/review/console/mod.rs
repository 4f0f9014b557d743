//! Runs the console, a live full-screen view in which a reviewer decides requests.
//!
//! `state` turns inputs into effects and does no I/O. `draw` turns the state into a screen. The
//! event loop in this file connects both to the terminal and the daemon.

mod draw;
mod link;
mod state;
mod terminal;
#[cfg(test)]
mod tests;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use airlock_proto::text::safe;
use jiff::Timestamp;

use super::client::{Calls, Client, Credentials};
use airlock_proto::reviewer::Answer;
use draw::Painter;
pub use draw::wrap::words as wrap_words;
use link::Link;
use state::{Console, Effect, Input, Setup};
use terminal::Screen;

pub struct Options {
    /// The console reconnects to this socket if the connection is lost.
    pub socket: PathBuf,
    pub credentials: Credentials,
    pub home: PathBuf,
    /// Whether quitting also stops the daemon.
    pub owns_daemon: bool,
    /// The console closes by itself when this returns.
    pub until: Option<Box<dyn FnOnce() + Send>>,
}

/// A message to the event loop from a thread that waits on the terminal, on signals or on the
/// daemon.
enum Wake {
    /// The time is taken when the event is read, so that a busy loop can't make an early key press
    /// look late.
    Terminal(crossterm::event::Event, Instant),
    Connected(Calls),
    Answer(Answer),
    Lost,
    Stop(io::Result<()>),
}

/// How long drawing waits for an expected answer, so that panes don't flash empty.
const FRAME_HOLD: Duration = Duration::from_millis(40);

/// Takes over the terminal until the reviewer quits, the terminal closes or a signal says to stop.
pub fn run(client: Client, options: Options) -> io::Result<()> {
    let console = Console::new(setup(&client, &options)?);
    let (wake, wakes) = mpsc::channel();
    let mut screen = Screen::take_over(&wake)?;
    if let Some(until) = options.until {
        let wake = wake.clone();
        std::thread::spawn(move || {
            until();
            wake.send(Wake::Stop(Ok(())))
        });
    }
    link::listen(client, options.socket, options.credentials, wake);
    match serve(console, &mut screen, &wakes) {
        Err(_) if terminal::is_closed() => Ok(()),
        ended => ended,
    }
}

fn serve(mut console: Console, screen: &mut Screen, wakes: &Receiver<Wake>) -> io::Result<()> {
    let use_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let mut painter = Painter::new(use_colour);
    let mut link = Link::default();
    loop {
        let mut next = match console.next_wake(Instant::now(), Timestamp::now()) {
            Some(wait) => wakes.recv_timeout(wait).ok(),
            None => wakes.recv().ok(),
        };
        let hold_until = Instant::now() + FRAME_HOLD;
        while let Some(wake) = next {
            let (input, at) = match wake {
                Wake::Terminal(event, at) => (Some(Input::Terminal(event)), at),
                Wake::Connected(calls) => (Some(link.connected(calls)), Instant::now()),
                Wake::Answer(answer) => (link.answered(answer), Instant::now()),
                Wake::Lost => (Some(link.lost()), Instant::now()),
                Wake::Stop(ended) => return ended,
            };
            if let Some(input) = input
                && !carry_out(console.update(input, at), screen, &mut link)?
            {
                return Ok(());
            }
            let wait = if console.is_loading() {
                hold_until.saturating_duration_since(Instant::now())
            } else {
                Duration::ZERO
            };
            next = wakes.recv_timeout(wait).ok();
        }
        // The tick comes after all waiting input has been read. Only then is it certain that a key
        // was pressed on its own.
        let effects = console.update(Input::Tick, Instant::now());
        if !carry_out(effects, screen, &mut link)? {
            return Ok(());
        }
        let viewport =
            screen.draw(|frame| painter.draw(frame, &console, Instant::now(), Timestamp::now()))?;
        let effects = console.update(Input::Drawn(viewport), Instant::now());
        carry_out(effects, screen, &mut link)?;
    }
}

/// Performs the effects that the state asked for. Returns `false` if the console should quit.
fn carry_out(effects: Vec<Effect>, screen: &mut Screen, link: &mut Link) -> io::Result<bool> {
    for effect in effects {
        match effect {
            Effect::Call(purpose, command) => link.call(purpose, command),
            Effect::Bell => screen.bell()?,
            Effect::Repaint => screen.clear()?,
            Effect::Quit => return Ok(false),
        }
    }
    Ok(true)
}

fn setup(client: &Client, options: &Options) -> io::Result<Setup> {
    let exe = std::env::current_exe()?;
    let is_default = airlock_proto::home::usual().as_ref() == Some(&options.home);
    let command = |name| {
        let mut words = vec![shell_word(&exe.with_file_name(name))];
        if !is_default {
            words.push(format!("--home {}", shell_word(&options.home)));
        }
        words
    };
    Ok(Setup {
        reviewer: safe(&client.reviewer),
        mcp_command: command("airlock-mcp"),
        requester_command: command("airlock"),
        owns_daemon: options.owns_daemon,
    })
}

fn shell_word(path: &Path) -> String {
    shlex::try_quote(&safe(&path.to_string_lossy()))
        .unwrap_or_default()
        .into_owned()
}
