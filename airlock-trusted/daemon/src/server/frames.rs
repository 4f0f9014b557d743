//! Reads and writes frames within limits on their size, their time and the memory that they hold.

use std::sync::Arc;

use airlock_proto::frame::{self, FrameError};
use airlock_proto::limits::{AGENT_BUFFER_BYTES, FRAME_TIME, MIB};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::bytes::{Bytes, BytesMut};
use tokio_util::codec::{AnyDelimiterCodec, Decoder};

use super::socket_file::Stream;

/// A frame this small is never refused for lack of memory, so that a refusal can always be sent.
const SMALL: usize = 4096;

pub(super) struct Frames {
    stream: Stream,
    lines: AnyDelimiterCodec,
    unfinished: BytesMut,
    /// When the frame that was begun must be complete.
    deadline: Option<Instant>,
    budget: Arc<Semaphore>,
    held: Option<OwnedSemaphorePermit>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Broken {
    #[error("the connection was closed")]
    Closed,
    /// The rest of the frame is being discarded, and the connection can go on.
    #[error("{}", FrameError::TooLong)]
    TooLong,
    #[error("a message that was begun did not end within the limit of {} s; connect again", FRAME_TIME.as_secs())]
    TooSlow,
    #[error("this agent is at its limit of {} MiB in transit; send and read messages one at a time", AGENT_BUFFER_BYTES / MIB)]
    OverBudget,
}

impl Frames {
    pub fn new(stream: Stream, budget: Arc<Semaphore>) -> Self {
        Self {
            stream,
            lines: frame::lines(),
            unfinished: BytesMut::new(),
            deadline: None,
            budget,
            held: None,
        }
    }

    /// Loses nothing if it is cancelled.
    pub async fn read(&mut self) -> Result<Bytes, Broken> {
        loop {
            if let Some(line) = self
                .lines
                .decode(&mut self.unfinished)
                .map_err(|_| Broken::TooLong)?
            {
                // The room that a large frame took is given back with it.
                if line.len() > SMALL {
                    self.unfinished = BytesMut::from(&self.unfinished[..]);
                }
                self.deadline = None;
                return Ok(line);
            }
            if self.unfinished.is_empty() {
                // This also holds after an over-long frame. Its rest is dropped as it comes, and needs no deadline.
                self.unfinished = BytesMut::new();
                self.deadline = None;
            }
            self.held = None;
            self.held = self.reserve(self.unfinished.len())?;
            if !self.unfinished.is_empty() {
                self.deadline
                    .get_or_insert_with(|| Instant::now() + FRAME_TIME);
            }
            self.unfinished.reserve(SMALL);
            let read = self.stream.read_buf(&mut self.unfinished);
            let read = match self.deadline {
                Some(deadline) if deadline <= Instant::now() => return Err(Broken::TooSlow),
                Some(deadline) => timeout_at(deadline, read)
                    .await
                    .map_err(|_| Broken::TooSlow)?,
                None => read.await,
            };
            if !read.is_ok_and(|bytes| bytes > 0) {
                return Err(Broken::Closed);
            }
        }
    }

    /// Gives up on a peer that doesn't read what it asked for.
    pub async fn write(&mut self, line: &[u8]) -> Result<(), Broken> {
        let _held = self.reserve(line.len())?;
        self.write_unbudgeted(line).await
    }

    /// Writes the short answer that replaces one that was over the budget.
    pub async fn write_unbudgeted(&mut self, line: &[u8]) -> Result<(), Broken> {
        timeout(FRAME_TIME, self.stream.write_all(line))
            .await
            .ok()
            .and_then(Result::ok)
            .ok_or(Broken::Closed)
    }

    fn reserve(&self, bytes: usize) -> Result<Option<OwnedSemaphorePermit>, Broken> {
        if bytes <= SMALL {
            return Ok(None);
        }
        let permits = u32::try_from(bytes)
            .ok()
            .and_then(|bytes| self.budget.clone().try_acquire_many_owned(bytes).ok());
        permits.map(Some).ok_or(Broken::OverBudget)
    }
}
