//! Runs the console, a live full-screen view in which a reviewer decides requests.
//!
//! `state` turns inputs into effects and does no I/O. `draw` turns the state into a screen. The
//! event loop in this file connects both to the terminal and the daemon.

mod connection;
mod draw;
mod state;
mod terminal;
#[cfg(test)]
mod tests;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use airlock_proto::reviewer::Answer;
use airlock_proto::text::safe;
use jiff::{Timestamp, ZonedDateTime};

use super::client::{Calls, Client, Credentials};
use connection::Connection;
use draw::Renderer;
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
enum LoopEvent {
    /// The time is taken when the event is read, so that a busy loop can't make an early key press
    /// look late.
    Terminal(crossterm::event::Event, Instant),
    Connected(Calls),
    Answer(Answer),
    Lost,
    Stop(io::Result<()>),
}

/// How long drawing waits for an expected answer, so that panes don't flash empty.
const MAX_FRAME_DELAY: Duration = Duration::from_millis(40);

/// Takes over the terminal until the reviewer quits, the terminal closes or a signal says to stop.
pub fn run(client: Client, options: Options) -> io::Result<()> {
    let console = Console::new(setup(&client, &options)?);
    let (sender, events) = mpsc::channel();
    let mut screen = Screen::take_over(&sender)?;
    if let Some(until) = options.until {
        let sender = sender.clone();
        std::thread::spawn(move || {
            until();
            sender.send(LoopEvent::Stop(Ok(())))
        });
    }
    connection::listen(client, options.socket, options.credentials, sender);
    match event_loop(console, &mut screen, &events) {
        Err(_) if terminal::is_closed() => Ok(()),
        ended => ended,
    }
}

fn event_loop(
    mut console: Console,
    screen: &mut Screen,
    events: &Receiver<LoopEvent>,
) -> io::Result<()> {
    let use_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let mut renderer = Renderer::new(use_colour);
    let mut connection = Connection::default();
    loop {
        let mut next = match console.next_wake(Instant::now(), Timestamp::now()) {
            Some(wait) => events.recv_timeout(wait).ok(),
            None => events.recv().ok(),
        };
        let draw_by = Instant::now() + MAX_FRAME_DELAY;
        while let Some(event) = next {
            let (input, at) = match event {
                LoopEvent::Terminal(event, at) => (Some(Input::Terminal(event)), at),
                LoopEvent::Connected(calls) => (Some(connection.connected(calls)), Instant::now()),
                LoopEvent::Answer(answer) => (connection.answered(answer), Instant::now()),
                LoopEvent::Lost => (Some(connection.lost()), Instant::now()),
                LoopEvent::Stop(ended) => return ended,
            };
            if let Some(input) = input
                && !run_effects(console.update(input, at), screen, &mut connection)?
            {
                return Ok(());
            }
            let wait = if console.is_loading() {
                draw_by.saturating_duration_since(Instant::now())
            } else {
                Duration::ZERO
            };
            next = events.recv_timeout(wait).ok();
        }
        // The tick comes after all waiting input has been read. Only then is it certain that a key
        // was pressed on its own.
        let effects = console.update(Input::Tick, Instant::now());
        if !run_effects(effects, screen, &mut connection)? {
            return Ok(());
        }
        let viewport = screen
            .draw(|frame| renderer.draw(frame, &console, Instant::now(), &ZonedDateTime::now()))?;
        let effects = console.update(Input::Drawn(viewport), Instant::now());
        run_effects(effects, screen, &mut connection)?;
    }
}

/// Performs the effects that the state asked for. Returns `false` if the console should quit.
fn run_effects(
    effects: Vec<Effect>,
    screen: &mut Screen,
    connection: &mut Connection,
) -> io::Result<bool> {
    for effect in effects {
        match effect {
            Effect::Call(purpose, command) => connection.call(purpose, command),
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
