//! Reads an exported ledger in batches of lines, and checks their signatures in parallel.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use airlock_proto::digest::Digest;
use airlock_proto::ledger::{Entry, Envelope, PublicKey, ReceiptError, parallel};
use airlock_proto::limits::{FRAME_BYTES, MIB};
use airlock_proto::text::excerpt;

/// This leaves room for the base64 form of an entry that is as large as a frame.
const MAX_LINE_BYTES: usize = 2 * FRAME_BYTES;

/// A line number, with either the verified entry or the reason why the line is bad.
pub type VerifiedLine = (u64, Result<(Entry, Digest), String>);

pub struct ExportReader {
    reader: BufReader<File>,
    line_number: u64,
    bytes_read: u64,
}

impl ExportReader {
    pub fn new(file: File) -> Self {
        Self {
            reader: BufReader::with_capacity(MIB / 8, file),
            line_number: 0,
            bytes_read: 0,
        }
    }

    pub fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    /// Returns the next non-blank lines in order, or `None` at the end of the file.
    pub fn next_batch(&mut self, key: &PublicKey) -> io::Result<Option<Vec<VerifiedLine>>> {
        let lines = self.read_batch()?;
        if lines.is_empty() {
            return Ok(None);
        }
        let verified =
            parallel::on_all_cores(&lines, |(number, line)| (*number, verify_line(line, key)));
        Ok(Some(verified))
    }

    fn read_batch(&mut self) -> io::Result<Vec<(u64, Vec<u8>)>> {
        let mut batch = Vec::new();
        let mut bytes = 0;
        while batch.len() < parallel::ENTRIES && bytes < parallel::BYTES {
            let mut line = Vec::new();
            let length = (&mut self.reader)
                .take(MAX_LINE_BYTES as u64 + 1)
                .read_until(b'\n', &mut line)?;
            if length == 0 {
                break;
            }
            self.line_number += 1;
            self.bytes_read += length as u64;
            if length > MAX_LINE_BYTES || !trim_line(&line).is_empty() {
                bytes += length;
                batch.push((self.line_number, line));
            }
        }
        Ok(batch)
    }
}

fn trim_line(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(line)
        .trim_ascii()
}

fn verify_line(line: &[u8], key: &PublicKey) -> Result<(Entry, Digest), String> {
    if line.len() > MAX_LINE_BYTES {
        return Err(format!(
            "it is over the limit of {} MiB for one line",
            MAX_LINE_BYTES / MIB
        ));
    }
    let envelope: Envelope = serde_json::from_slice(trim_line(line))
        .map_err(|error| explain_parse_error(trim_line(line), &error))?;
    envelope.open(key).map_err(|error| error.to_string())
}

fn explain_parse_error(line: &[u8], error: &serde_json::Error) -> String {
    let mut envelopes = serde_json::Deserializer::from_slice(line).into_iter::<Envelope>();
    let after_entry = match envelopes.next() {
        Some(Ok(_)) => line.get(envelopes.byte_offset()..),
        _ => None,
    };
    match (line, after_entry) {
        ([0xff, 0xfe, ..] | [0xfe, 0xff, ..], _) => {
            "it was saved as UTF-16, and an export is UTF-8".to_owned()
        }
        (_, Some([b'\r', ..])) => "its lines end in CR alone, and an export's end in LF".to_owned(),
        (_, Some(rest)) => format!(
            "{} was added after its entry",
            excerpt(&String::from_utf8_lossy(rest))
        ),
        _ if error.is_eof() => "the line is incomplete: it was cut off or reformatted".to_owned(),
        ([b'{', ..], _) => ReceiptError::Malformed.to_string(),
        _ => format!(
            "{}, but other text, such as a comment or a code fence",
            ReceiptError::Malformed
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_an_editor_added_is_named() {
        let envelope = r#"{"payload":"","payloadType":"","signatures":[{"keyid":"","sig":""}]}"#;
        for (line, expected) in [
            (format!("{envelope},"), r#""," was added"#),
            (format!("{envelope}\r{envelope}"), "CR alone"),
            ("```json".to_owned(), "code fence"),
        ] {
            let cause = explain_parse_error(
                line.as_bytes(),
                &serde_json::from_str::<Envelope>(&line).unwrap_err(),
            );
            assert!(cause.contains(expected), "{cause}");
        }
    }
}
