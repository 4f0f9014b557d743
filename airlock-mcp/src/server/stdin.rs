//! Reads standard input on the runtime's own thread. Tokio's reader uses a second thread, which a call has to wait
//! for and which delays the exit.

use std::io;
use std::os::fd::AsFd;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{read, retry_on_intr};
use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::unix::pipe;

/// The input stays in blocking mode, since other processes may share it. It is read only when it has something.
pub struct Stdin {
    /// This only says when to look, which works for a socket or a terminal too. A file can't be watched.
    watched: Option<pipe::Receiver>,
}

impl Stdin {
    pub fn new() -> io::Result<Self> {
        let copy = io::stdin().as_fd().try_clone_to_owned()?;
        let watched = match pipe::Receiver::from_owned_fd_unchecked(copy) {
            Ok(watched) => Some(watched),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => None,
            Err(error) => return Err(error),
        };
        Ok(Self { watched })
    }
}

impl AsyncRead for Stdin {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        while let Some(watched) = &self.watched {
            ready!(watched.poll_read_ready(context))?;
            match watched.try_io(require_input) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Err(error) => return Poll::Ready(Err(error)),
                Ok(()) => break,
            }
        }
        let unfilled = buffer.initialize_unfilled();
        let length = retry_on_intr(|| read(io::stdin(), &mut *unfilled))?;
        buffer.advance(length);
        Poll::Ready(Ok(()))
    }
}

/// Fails if a read would block. It would not at the end of the input.
fn require_input() -> io::Result<()> {
    let input = io::stdin();
    let mut readable = [PollFd::new(&input, PollFlags::IN)];
    match retry_on_intr(|| poll(&mut readable, Some(&Timespec::default())))? {
        0 => Err(io::ErrorKind::WouldBlock.into()),
        _ => Ok(()),
    }
}
