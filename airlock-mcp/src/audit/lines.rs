//! Reads an export a batch of lines at a time, and checks their signatures on every core.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use airlock_proto::digest::Digest;
use airlock_proto::ledger::{Entry, Envelope, PublicKey, ReceiptError, batch};
use airlock_proto::limits::{FRAME_BYTES, MIB};

/// Room for an entry as large as a frame, in base64.
const LINE_BYTES: usize = 2 * FRAME_BYTES;

/// A line's number, and its entry or what is wrong with it.
pub type Opened = (u64, Result<(Entry, Digest), String>);

pub struct Lines {
    reader: BufReader<File>,
    number: u64,
    bytes_read: u64,
}

impl Lines {
    pub fn new(file: File) -> Self {
        Self { reader: BufReader::with_capacity(MIB / 8, file), number: 0, bytes_read: 0 }
    }

    pub fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    /// The next lines that are not blank, in the file's order; `None` at its end.
    pub fn open_batch(&mut self, key: &PublicKey) -> io::Result<Option<Vec<Opened>>> {
        let batch = self.read_batch()?;
        Ok((!batch.is_empty()).then(|| batch::on_all_cores(&batch, |(number, line)| (*number, open(line, key)))))
    }

    fn read_batch(&mut self) -> io::Result<Vec<(u64, Vec<u8>)>> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < batch::ENTRIES && bytes < batch::BYTES {
            let mut line = Vec::new();
            let length = (&mut self.reader).take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
            if length == 0 {
                break;
            }
            self.number += 1;
            self.bytes_read += length as u64;
            if length > LINE_BYTES || !content(&line).is_empty() {
                bytes += length;
                batch.push((self.number, line));
            }
        }
        Ok(batch)
    }
}

fn content(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

fn open(line: &[u8], key: &PublicKey) -> Result<(Entry, Digest), String> {
    if line.len() > LINE_BYTES {
        return Err(format!("it is over the limit of {} MiB for one line", LINE_BYTES / MIB));
    }
    let envelope: Envelope = serde_json::from_slice(content(line)).map_err(|error| match line {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "it was saved as UTF-16, and an export is UTF-8".to_owned(),
        _ if error.is_eof() => "the line is incomplete: it was cut off or reformatted".to_owned(),
        _ => ReceiptError::Malformed.to_string(),
    })?;
    envelope.open(key).map_err(|error| error.to_string())
}
