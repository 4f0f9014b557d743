//! Reads the file that holds the daemon's public key.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use airlock_proto::ledger::PublicKey;

/// A key in PEM form is far smaller.
const MAX_BYTES: u64 = 4096;

pub fn read(path: &Path) -> io::Result<String> {
    let mut pem = Vec::with_capacity(MAX_BYTES as usize);
    File::open(path)?.take(MAX_BYTES).read_to_end(&mut pem)?;
    Ok(String::from_utf8_lossy(&pem).into_owned())
}

pub fn parse(pem: &str) -> io::Result<PublicKey> {
    // A key that was pasted may be indented, or have spaces at the ends of its lines.
    let lines: Vec<&str> = pem.lines().map(str::trim).collect();
    PublicKey::from_pem(&lines.join("\n")).map_err(io::Error::other)
}
