//! Connects a view to the daemon's reviewer socket.

use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use airlock_proto::reviewer::{
    Answer, Call, Command, Overview, Passphrase, Rejection, Reply, Review, View,
};
use interprocess::TryClone;
use interprocess::local_socket::traits::Stream as _;
use interprocess::local_socket::{GenericFilePath, ToFsName};
use interprocess::os::unix::uds_local_socket::Stream;
use zeroize::Zeroizing;

/// After this long without a word the daemon is asked for a sign of life, and it has as long again to give one.
const QUIET_TIME: Duration = Duration::from_secs(8);

#[derive(Clone)]
pub struct Credentials {
    /// The name can be left out when there is only one reviewer.
    pub reviewer: Option<String>,
    pub passphrase: Passphrase,
}

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("no daemon answers at {} ({cause}). Start one with `airlock-trusted serve`.", socket.display())]
    Down { socket: PathBuf, cause: io::Error },
    #[error("this user may not open {}. Join the reviewers' group and log in again, or be the daemon's user.", .0.display())]
    Barred(PathBuf),
    #[error(
        "the connection to the daemon was lost ({0}). Once it runs again, `airlock-trusted list` shows what was decided."
    )]
    Lost(#[from] io::Error),
    #[error(
        "the daemon has not answered for {} s. It may be suspended, as by Ctrl-Z or SIGSTOP, or be waiting for its disk. Continue it with `fg` or `kill -CONT`. It may then still carry out this command; `airlock-trusted list` shows what was decided.",
        2 * QUIET_TIME.as_secs()
    )]
    Silent,
    #[error("the daemon's answer can't be read. If Airlock was upgraded, restart the daemon.")]
    Garbled,
    #[error(transparent)]
    Rejected(#[from] Rejection),
}

/// A logged-in connection that makes one call at a time.
pub struct Client {
    pub reviewer: String,
    calls: Calls,
    answers: Answers,
}

/// The sending half of a connection. Dropping it ends the connection.
pub struct Calls {
    stream: Stream,
    last_id: u64,
}

/// The receiving half of a connection.
pub struct Answers {
    stream: BufReader<Stream>,
    /// What has arrived of the next message.
    line: Vec<u8>,
}

impl Client {
    pub fn log_in(
        socket: &Path,
        credentials: &Credentials,
        view: View,
    ) -> Result<Self, ClientError> {
        let mut client = Self::before_login(socket)?;
        let Credentials {
            reviewer,
            passphrase,
        } = credentials.clone();
        match client.call(Command::Login {
            reviewer,
            passphrase,
            view,
        })? {
            Reply::LoggedIn { reviewer } => Ok(Self { reviewer, ..client }),
            _ => Err(ClientError::Garbled),
        }
    }

    /// Has the daemon read its configuration again. Its own user needs no login for that.
    pub fn reload_as_owner(socket: &Path) -> Result<(), ClientError> {
        Self::before_login(socket)?.call(Command::Reload).map(drop)
    }

    fn before_login(socket: &Path) -> Result<Self, ClientError> {
        let stream = connect(socket)?;
        let answers = Answers {
            stream: BufReader::new(stream.try_clone()?),
            line: Vec::new(),
        };
        Ok(Self {
            reviewer: String::new(),
            calls: Calls { stream, last_id: 0 },
            answers,
        })
    }

    pub fn call(&mut self, command: Command) -> Result<Reply, ClientError> {
        let sent = self.calls.send(command)?;
        loop {
            self.await_sign_of_life()?;
            if let Answer::To { id, result } = self.answers.receive()?
                && id == sent
            {
                return Ok(result?);
            }
        }
    }

    /// A call may rightly take minutes, but the daemon answers other calls meanwhile.
    fn await_sign_of_life(&mut self) -> Result<(), ClientError> {
        if self.answers.arrives_within(QUIET_TIME)? {
            return Ok(());
        }
        self.calls.send(Command::Overview)?;
        if self.answers.arrives_within(QUIET_TIME)? {
            return Ok(());
        }
        Err(ClientError::Silent)
    }

    /// Makes a call whose reply is a review.
    pub fn review(&mut self, command: Command) -> Result<Review, ClientError> {
        match self.call(command)? {
            Reply::Review(review) => Ok(*review),
            _ => Err(ClientError::Garbled),
        }
    }

    pub fn overview(&mut self) -> Result<Overview, ClientError> {
        match self.call(Command::Overview)? {
            Reply::Overview(overview) => Ok(*overview),
            _ => Err(ClientError::Garbled),
        }
    }

    /// Splits the connection, for a view that listens on one thread and calls from another.
    pub fn split(self) -> (Calls, Answers) {
        (self.calls, self.answers)
    }
}

/// Connects without logging in. Callers also use this to find out whether a daemon is running.
pub fn connect(socket: &Path) -> Result<Stream, ClientError> {
    open_socket(socket).map_err(|cause| match cause.kind() {
        io::ErrorKind::PermissionDenied => ClientError::Barred(socket.to_owned()),
        _ => ClientError::Down {
            socket: socket.to_owned(),
            cause,
        },
    })
}

fn open_socket(socket: &Path) -> io::Result<Stream> {
    // `interprocess` reports an overlong path in terms of C structs, so the standard library checks
    // the path first.
    SocketAddr::from_pathname(socket)?;
    Stream::connect(socket.to_fs_name::<GenericFilePath>()?)
}

impl Calls {
    /// Sends a command, and returns the id that its answer will carry.
    pub fn send(&mut self, command: Command) -> Result<u64, ClientError> {
        self.last_id += 1;
        let call = Call {
            id: self.last_id,
            command,
        };
        let mut line = Zeroizing::new(serde_json::to_vec(&call).map_err(io::Error::from)?);
        line.push(b'\n');
        self.stream.write_all(&line)?;
        Ok(self.last_id)
    }
}

impl Drop for Calls {
    fn drop(&mut self) {
        // Closing this half alone would leave `Answers` blocked in a read on its copy of the socket.
        let _ = self.stream.inner().shutdown(Shutdown::Both);
    }
}

impl Answers {
    /// Waits for the next message from the daemon.
    pub fn receive(&mut self) -> Result<Answer, ClientError> {
        self.finish_line()?;
        serde_json::from_slice(&std::mem::take(&mut self.line)).map_err(|_| ClientError::Garbled)
    }

    /// Whether a whole message is ready for [`Self::receive`] before the daemon has been quiet for this long.
    fn arrives_within(&mut self, time: Duration) -> io::Result<bool> {
        self.stream.get_ref().inner().set_read_timeout(Some(time))?;
        let finished = self.finish_line();
        self.stream.get_ref().inner().set_read_timeout(None)?;
        match finished {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(false),
            finished => finished.map(|()| true),
        }
    }

    fn finish_line(&mut self) -> io::Result<()> {
        if !self.line.ends_with(b"\n") {
            self.stream.read_until(b'\n', &mut self.line)?;
        }
        if !self.line.ends_with(b"\n") {
            return Err(io::Error::other("the daemon closed it"));
        }
        Ok(())
    }
}
