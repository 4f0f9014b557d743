//! Keeps the console connected to the daemon, and pairs each answer with the reason for its call.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SendError, Sender};
use std::thread;
use std::time::Duration;

use super::Wake;
use super::state::{Input, Purpose};
use crate::review::client::{Calls, Client, ClientError, Credentials};
use airlock_proto::reviewer::{Answer, Command, RejectionCode, View};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Link {
    calls: Option<Calls>,
    purposes: HashMap<u64, Purpose>,
}

impl Link {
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
pub fn listen(mut client: Client, socket: PathBuf, credentials: Credentials, wake: Sender<Wake>) {
    thread::spawn(move || -> Result<(), SendError<Wake>> {
        loop {
            let (calls, mut answers) = client.split();
            wake.send(Wake::Connected(calls))?;
            while let Ok(answer) = answers.receive() {
                wake.send(Wake::Answer(answer))?;
            }
            wake.send(Wake::Lost)?;
            client = match log_in_again(&socket, &credentials) {
                Ok(client) => client,
                Err(error) => return wake.send(Wake::Stop(Err(io::Error::other(error)))),
            };
        }
    });
}

/// Keeps trying to log in until the daemon is back. It gives up on a rejected passphrase, because
/// repeating it would lock the reviewer out.
fn log_in_again(socket: &Path, credentials: &Credentials) -> Result<Client, ClientError> {
    let mut pause = FIRST_PAUSE;
    loop {
        thread::sleep(pause);
        match Client::log_in(socket, credentials, View::Console) {
            Err(ClientError::Down { .. } | ClientError::Barred(_) | ClientError::Lost(_)) => {}
            Err(ClientError::Rejected(rejection))
                if rejection.code != RejectionCode::LoginFailed => {}
            settled => return settled,
        }
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
