//! The console: a live, full-screen view of the reviewer API.
//!
//! `state` turns inputs into effects and touches nothing, `draw` turns the state into a screen, and the
//! loop here joins the two to the terminal and the daemon.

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
    /// The reviewer socket, for reconnecting.
    pub socket: PathBuf,
    pub credentials: Credentials,
    pub home: PathBuf,
    /// Whether quitting also stops the daemon.
    pub owns_daemon: bool,
    /// The console closes by itself when this returns.
    pub until: Option<Box<dyn FnOnce() + Send>>,
}

/// What the threads that wait on the terminal, on signals and on the daemon tell the loop.
enum Wake {
    /// Stamped when it was read, so that a busy loop can't make an early key look late.
    Terminal(crossterm::event::Event, Instant),
    Connected(Calls),
    Answer(Answer),
    Lost,
    Stop(io::Result<()>),
}

/// How long a frame is held back for an answer that is on its way, so that panes don't flash empty.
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
    let mut painter =
        Painter::new(std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()));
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
            let hold = hold_until.saturating_duration_since(Instant::now());
            next = wakes
                .recv_timeout(if console.is_loading() {
                    hold
                } else {
                    Duration::ZERO
                })
                .ok();
        }
        // Only with every waiting key read can a press be known to have come alone.
        if !carry_out(
            console.update(Input::Tick, Instant::now()),
            screen,
            &mut link,
        )? {
            return Ok(());
        }
        let viewport =
            screen.draw(|frame| painter.draw(frame, &console, Instant::now(), Timestamp::now()))?;
        carry_out(
            console.update(Input::Drawn(viewport), Instant::now()),
            screen,
            &mut link,
        )?;
    }
}

/// Gives whether to go on.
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
    let home = (!is_default).then(|| format!("--home {}", shell_word(&options.home)));
    let command = |name| {
        std::iter::once(shell_word(&exe.with_file_name(name)))
            .chain(home.clone())
            .collect()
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
