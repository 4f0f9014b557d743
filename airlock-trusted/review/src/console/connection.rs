//! Keeps the console connected to the daemon, and pairs each answer with the reason for its call.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SendError, Sender};
use std::thread;
use std::time::Duration;

use airlock_proto::reviewer::{Answer, Command, RejectionCode, View};

use super::LoopEvent;
use super::state::{Input, Purpose};
use crate::client::{Calls, Client, ClientError, Credentials};

const FIRST_RETRY_DELAY: Duration = Duration::from_millis(100);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Connection {
    calls: Option<Calls>,
    purposes: HashMap<u64, Purpose>,
}

impl Connection {
    pub fn connected(&mut self, calls: Calls) -> Input {
        self.calls = Some(calls);
        Input::Connected
    }

    pub fn lost(&mut self) -> Input {
        *self = Self::default();
        Input::Lost
    }

    pub fn answered(&mut self, answer: Answer) -> Option<Input> {
        match answer {
            Answer::Changed => Some(Input::Changed),
            Answer::To { id, result } => Some(Input::Answer(self.purposes.remove(&id)?, result)),
        }
    }

    pub fn call(&mut self, purpose: Purpose, command: Command) {
        match self.calls.as_mut().map(|calls| calls.send(command)) {
            Some(Ok(id)) => {
                self.purposes.insert(id, purpose);
            }
            // Dropping this half ends the connection, which the listening thread then reports.
            _ => self.calls = None,
        }
    }
}

/// Starts a thread that forwards the daemon's answers to the event loop, and logs in again whenever
/// the connection ends.
pub fn listen(
    mut client: Client,
    socket: PathBuf,
    credentials: Credentials,
    events: Sender<LoopEvent>,
) {
    thread::spawn(move || -> Result<(), SendError<LoopEvent>> {
        loop {
            let (calls, mut answers) = client.split();
            events.send(LoopEvent::Connected(calls))?;
            while let Ok(answer) = answers.receive() {
                events.send(LoopEvent::Answer(answer))?;
            }
            events.send(LoopEvent::Lost)?;
            client = match log_in_again(&socket, &credentials) {
                Ok(client) => client,
                Err(error) => return events.send(LoopEvent::Stop(Err(io::Error::other(error)))),
            };
        }
    });
}

/// Keeps trying to log in until the daemon is back. It gives up on a rejected passphrase, because
/// repeating it would lock the reviewer out.
fn log_in_again(socket: &Path, credentials: &Credentials) -> Result<Client, ClientError> {
    let mut delay = FIRST_RETRY_DELAY;
    loop {
        thread::sleep(delay);
        match Client::log_in(socket, credentials, View::Console) {
            Err(
                ClientError::Down { .. }
                | ClientError::Barred(_)
                | ClientError::Lost(_)
                | ClientError::Silent,
            ) => {}
            Err(ClientError::Rejected(rejection))
                if rejection.code != RejectionCode::LoginFailed => {}
            result => return result,
        }
        delay = MAX_RETRY_DELAY.min(delay * 2);
    }
}
