//! Gets passphrases from the terminal or a file, and logs in with them.

use std::fs::File;
use std::path::{Path, PathBuf};

use airlock_daemon::admin::PassphraseHash;
use airlock_daemon::config::SYSTEM_REVIEWER_SOCKET;
use airlock_daemon::home::{self, Home};
use airlock_proto::reviewer::{Passphrase, RejectionCode, View};
use airlock_review::client::{self, Client, ClientError, Credentials};
use zeroize::Zeroizing;

use super::Result;

const TRIES: usize = 3;
pub const PASSPHRASE_FLAG: &str = "--passphrase-file";
pub const NEW_PASSPHRASE_FLAG: &str = "--new-passphrase-file";

pub struct LoginOptions {
    pub home: Home,
    /// This is the socket to use when the daemon runs from another home.
    pub socket_override: Option<PathBuf>,
    pub reviewer: Option<String>,
    pub passphrase_file: Option<PathBuf>,
}

/// Returns the system daemon's socket, if there is one and this user has no home of their own.
pub fn system_socket(home: &Home) -> Option<PathBuf> {
    let socket = PathBuf::from(SYSTEM_REVIEWER_SOCKET);
    if !home.root().exists() && socket.exists() {
        Some(socket)
    } else {
        None
    }
}

impl LoginOptions {
    pub fn socket(&self) -> PathBuf {
        self.socket_override
            .clone()
            .unwrap_or_else(|| self.home.reviewer_socket())
    }

    /// Gives the home for a command that reads or changes it. A reviewer of the system service has none.
    pub fn own_home(&self) -> Result<&Home> {
        if self.socket_override.is_none() || self.socket_override != system_socket(&self.home) {
            return Ok(&self.home);
        }
        let advice = "this command needs the daemon's home, and you have none. For the system service, put \
                      `sudo -Hu airlock` before it. For a daemon of your own, run `airlock-trusted init` first.";
        Err(advice.into())
    }

    pub fn daemon_is_up(&self) -> bool {
        client::connect(&self.socket()).is_ok()
    }

    /// Asks for the passphrase only once it is clear that a daemon is there to check it.
    pub fn connect(&self, view: View) -> Result<(Client, Credentials)> {
        if let Err(error) = client::connect(&self.socket()) {
            if self.socket_override.is_none() {
                self.home.require_set_up()?;
            }
            return Err(error.into());
        }
        if let Some(file) = &self.passphrase_file {
            return Ok(self.connect_with(from_file(file)?, view)?);
        }
        for _ in 1..TRIES {
            match self.connect_with(ask("Passphrase: ", PASSPHRASE_FLAG)?, view) {
                Err(ClientError::Rejected(rejection))
                    if rejection.code == RejectionCode::LoginFailed =>
                {
                    eprintln!("{rejection}")
                }
                other => return Ok(other?),
            }
        }
        Ok(self.connect_with(ask("Passphrase: ", PASSPHRASE_FLAG)?, view)?)
    }

    /// Logs in with a passphrase that was typed a moment ago, if there is one.
    pub fn connect_or_ask(
        &self,
        known: Option<Passphrase>,
        view: View,
    ) -> Result<(Client, Credentials)> {
        match known {
            Some(passphrase) => Ok(self.connect_with(passphrase, view)?),
            None => self.connect(view),
        }
    }

    pub fn connect_with(
        &self,
        passphrase: Passphrase,
        view: View,
    ) -> std::result::Result<(Client, Credentials), ClientError> {
        let credentials = Credentials {
            reviewer: self.reviewer.clone(),
            passphrase,
        };
        let client = Client::log_in(&self.socket(), &credentials, view)?;
        // The name is kept, so that reconnecting still works after a second reviewer is added.
        let credentials = Credentials {
            reviewer: Some(client.reviewer.clone()),
            ..credentials
        };
        Ok((client, credentials))
    }
}

/// Reads a new passphrase from a file, or has it typed twice. `file_flag` is the flag that names that file.
pub fn new_passphrase(file: Option<&Path>, file_flag: &str, reviewer: &str) -> Result<Passphrase> {
    if let Some(file) = file {
        return from_file(file);
    }
    for _ in 0..TRIES {
        let passphrase = ask(&format!("New passphrase for {reviewer}: "), file_flag)?;
        match PassphraseHash::check_length(&passphrase) {
            Err(error) => eprintln!("{error}"),
            Ok(()) if ask("The same passphrase again: ", file_flag)? == passphrase => {
                return Ok(passphrase);
            }
            Ok(()) => eprintln!("Those two differ. Try again."),
        }
    }
    Err("no passphrase was set, and nothing changed. Run the command again.".into())
}

fn ask(prompt: &str, file_flag: &str) -> Result<Passphrase> {
    let typed = rpassword::prompt_password(prompt);
    Ok(Zeroizing::new(typed.map_err(|error| {
        format!("no passphrase could be read from a terminal ({error}). Pass {file_flag}.")
    })?))
}

fn from_file(path: &Path) -> Result<Passphrase> {
    let text = home::read_text(File::open(path).map_err(home::at(path))?, path)?;
    Ok(Zeroizing::new(
        text.lines().next().unwrap_or_default().to_owned(),
    ))
}
