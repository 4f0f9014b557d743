//! Implements `reviewer totp`, and asks for a code when another command needs one.

use std::io::{self, BufRead, IsTerminal, Read, Write, stdin, stdout};
use std::sync::atomic::{AtomicBool, Ordering};

use airlock_proto::reviewer::{Command, RejectionCode, Reply};
use airlock_proto::text::safe;
use airlock_review::client::{Client, ClientError};
use airlock_review::qr;
use crossterm::cursor::MoveTo;
use crossterm::execute;
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use super::{Result, say};

const TRIES: usize = 3;
const MAX_LINE_BYTES: u64 = 256;

static IS_SECRET_SHOWN: AtomicBool = AtomicBool::new(false);

pub fn enrol(client: &mut Client, current: Option<String>) -> Result {
    let Reply::Enrolment(enrolment) = call_with_code(client, current, |current_code| {
        Command::BeginEnrolment { current_code }
    })?
    else {
        return Err(ClientError::Garbled.into());
    };
    wipe_on_signal()?;
    let mut prompt = "Scan this with an authenticator app, then type its code: ";
    let mut tries_left = if stdin().is_terminal() { TRIES } else { 1 };
    loop {
        let code = if stdout().is_terminal() {
            ask_on_alternate_screen(&enrolment.uri, prompt)?
        } else {
            ask_in_plain_text(&enrolment.uri, prompt)?
        };
        tries_left -= 1;
        match client.call(Command::FinishEnrolment { code }) {
            Ok(_) => {
                return say(
                    "Your second factor is enrolled. That code is used up; the next one will work.",
                );
            }
            Err(ClientError::Rejected(rejection))
                if rejection.code == RejectionCode::NeedsCode && tries_left > 0 =>
            {
                prompt = "Wrong code. Check both clocks, and type the one shown now: ";
            }
            Err(error) => {
                return Err(
                    format!("{error} Nothing was enrolled: delete that entry from your app, and start again.").into()
                );
            }
        }
    }
}

pub fn remove(client: &mut Client, code: Option<String>) -> Result {
    let code = match code {
        Some(code) => code,
        None if stdin().is_terminal() => ask("Code: ")?,
        None => {
            return Err(
                "removing a second factor needs its current code. Pass it with --code.".into(),
            );
        }
    };
    client.call(Command::RemoveFactor { code })?;
    say("Your second factor was removed, and your bypasses ended with it.")
}

/// Sends a command. If the daemon needs a code and none was passed, this asks for one on the terminal.
pub fn call_with_code(
    client: &mut Client,
    mut code: Option<String>,
    command: impl Fn(Option<String>) -> Command,
) -> Result<Reply> {
    let was_passed = code.is_some();
    for _ in 0..TRIES {
        match client.call(command(code)) {
            Err(ClientError::Rejected(rejection))
                if rejection.code == RejectionCode::NeedsCode && !was_passed =>
            {
                if !stdin().is_terminal() {
                    return Err(format!("{rejection} Pass it with --code.").into());
                }
                code = Some(ask(&format!("{}\nCode: ", safe(&rejection.message)))?);
            }
            other => return Ok(other?),
        }
    }
    Ok(client.call(command(code))?)
}

fn ask_in_plain_text(uri: &str, prompt: &str) -> Result<String> {
    let rows = qr::rows(uri, usize::MAX, usize::MAX).unwrap_or_default();
    say(format!("{uri}\n{}", rows.join("\n")))?;
    ask(&format!("{prompt}\n"))
}

/// Shows the secret on the alternate screen, which has no scrollback, and asks for a code. The screen is wiped
/// before the code is sent, because agents are kept from capturing it only while the enrolment is open.
fn ask_on_alternate_screen(uri: &str, prompt: &str) -> Result<String> {
    let (columns, lines) = terminal::size()?;
    let columns = usize::from(columns).max(1);
    let free_lines = usize::from(lines).saturating_sub(uri.len().div_ceil(columns) + 1);
    let picture = match qr::rows(uri, columns, free_lines) {
        Some(rows) => qr::in_white_on_black(&rows),
        None => "This window is too small for the QR code. Enter the secret by hand, or start again in a larger one."
            .to_owned(),
    };
    IS_SECRET_SHOWN.store(true, Ordering::SeqCst);
    execute!(
        stdout(),
        EnterAlternateScreen,
        Clear(ClearType::All),
        MoveTo(0, 0)
    )?;
    let code = say(format!("{uri}\n{picture}")).and_then(|()| ask(prompt));
    wipe();
    code
}

fn wipe() {
    if IS_SECRET_SHOWN.swap(false, Ordering::SeqCst) {
        let _ = execute!(stdout(), Clear(ClearType::All), LeaveAlternateScreen);
    }
}

fn wipe_on_signal() -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    std::thread::spawn(move || {
        for signal in signals.forever() {
            wipe();
            if emulate_default_handler(signal).is_err() {
                break;
            }
        }
    });
    Ok(())
}

fn ask(prompt: &str) -> Result<String> {
    write!(io::stderr(), "{prompt}")?;
    let mut line = Vec::new();
    stdin()
        .lock()
        .take(MAX_LINE_BYTES)
        .read_until(b'\n', &mut line)?;
    if line.is_empty() {
        return Err(
            "standard input ended before a code came, and nothing changed. Run the command again."
                .into(),
        );
    }
    Ok(String::from_utf8_lossy(&line)
        .trim_start_matches('\u{feff}')
        .to_owned())
}
