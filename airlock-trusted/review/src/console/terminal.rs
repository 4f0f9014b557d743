//! Puts the terminal in full-screen mode, reads its input, and restores it however the console
//! ends.

use std::io::{self, IsTerminal, Write, stdin, stdout};
use std::mem::ManuallyDrop;
use std::sync::mpsc::Sender;
use std::thread;
use std::time::Instant;

use crossterm::cursor::Show;
use crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste};
use crossterm::execute;
use crossterm::style::force_color_output;
use crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use ratatui::backend::CrosstermBackend;
use ratatui::{DefaultTerminal, Frame, Terminal};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::termios::{QueueSelector, tcflush};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::LoopEvent;

/// The terminal in full-screen mode, which is restored on drop. Ratatui's own `Drop` is skipped,
/// because it panics on a closed terminal.
pub struct Screen(ManuallyDrop<DefaultTerminal>);

impl Screen {
    pub fn take_over(events: &Sender<LoopEvent>) -> io::Result<Self> {
        stop_on_signal(events.clone())?;
        stop_on_hangup(events.clone());
        stop_on_panic(events.clone());
        let screen = Self(ManuallyDrop::new(Terminal::new(CrosstermBackend::new(
            stdout(),
        ))?));
        // The renderer handles NO_COLOR itself, and a QR code must always be black and white.
        force_color_output(true);
        enable_raw_mode()?;
        // Keys typed before the console appeared were not meant for it, so they are discarded.
        tcflush(stdin(), QueueSelector::IFlush)?;
        execute!(stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
        read_keys(events.clone());
        Ok(screen)
    }

    /// Draws a frame, and returns the closure's result once the frame has been written to the
    /// terminal.
    pub fn draw<T>(
        &mut self,
        render: impl FnOnce(&mut Frame) -> Option<T>,
    ) -> io::Result<Option<T>> {
        let mut rendered = None;
        self.0.draw(|frame| rendered = render(frame))?;
        Ok(rendered)
    }

    /// Makes the next frame start from a blank screen.
    pub fn clear(&mut self) -> io::Result<()> {
        let size = self.0.size()?;
        self.0.resize(size.into())
    }

    pub fn bell(&mut self) -> io::Result<()> {
        self.0.backend_mut().write_all(b"\x07")
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // The panic hook has already restored the terminal. Doing it again would move the cursor
        // back over the panic message.
        if !thread::panicking() {
            restore();
        }
    }
}

pub fn is_closed() -> bool {
    !stdout().is_terminal()
}

/// Restores the terminal. Errors are ignored, because they mean that the terminal is gone.
fn restore() {
    let _ = disable_raw_mode();
    let _ = execute!(stdout(), DisableBracketedPaste, LeaveAlternateScreen, Show);
}

fn read_keys(events: Sender<LoopEvent>) {
    thread::spawn(move || {
        loop {
            match event::read() {
                Ok(event) => events.send(LoopEvent::Terminal(event, Instant::now()))?,
                Err(error) => return events.send(LoopEvent::Stop(Err(error))),
            }
        }
    });
}

fn stop_on_signal(events: Sender<LoopEvent>) -> io::Result<()> {
    let mut signals = Signals::new([SIGTERM, SIGHUP, SIGINT])?;
    thread::spawn(move || {
        signals
            .forever()
            .try_for_each(|_| events.send(LoopEvent::Stop(Ok(()))))
    });
    Ok(())
}

/// Stops the console when the terminal closes. This polls, because a closed terminal sends no
/// signal to a process outside its session.
fn stop_on_hangup(events: Sender<LoopEvent>) {
    thread::spawn(move || {
        while poll(&mut [PollFd::new(&stdin(), PollFlags::empty())], None)
            == Err(rustix::io::Errno::INTR)
        {}
        // Crossterm would spin on a closed terminal. It blocks instead if stdin is replaced by a
        // pipe that nobody writes to.
        if let Ok((silent, writer)) = io::pipe() {
            let _ = rustix::stdio::dup2_stdin(silent);
            std::mem::forget(writer);
        }
        events.send(LoopEvent::Stop(Ok(())))
    });
}

/// A panic on any thread ends the console, so that its message can be read.
fn stop_on_panic(events: Sender<LoopEvent>) {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore();
        report(panic);
        let _ = events.send(LoopEvent::Stop(Err(io::Error::other(
            "Airlock hit a bug. Start it again to go on.",
        ))));
    }));
}
