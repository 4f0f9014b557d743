//! Takes what a source gives, up to a limit, and names the ways in which that can fail.

use std::io::{self, Write};

use airlock_proto::message::Refusal;

pub enum Failure {
    TooLarge,
    WriteFailed(io::Error),
    /// This holds the start of what git printed on standard error.
    GitFailed(String),
    NoFolder,
    /// The file can't be opened or read. This says why, and what to do.
    Unreadable(String),
    Refused(Refusal),
}

pub struct BoundedWriter<W> {
    writer: W,
    bytes_left: u64,
}

impl<W: Write> BoundedWriter<W> {
    pub fn new(writer: W, max_bytes: u64) -> Self {
        Self {
            writer,
            bytes_left: max_bytes,
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        let left = self.bytes_left.checked_sub(bytes.len() as u64);
        self.bytes_left = left.ok_or(Failure::TooLarge)?;
        self.writer.write_all(bytes).map_err(Failure::WriteFailed)
    }

    pub fn into_inner(self) -> W {
        self.writer
    }
}
