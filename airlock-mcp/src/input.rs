//! Reads a file that a command names, or standard input for `-`.

use std::fs::File;
use std::io::{self, Read};

use airlock_proto::limits::MIB;
use airlock_proto::text::quoted;

pub fn bytes(path: &str, max_bytes: usize) -> Result<Vec<u8>, String> {
    let mut content = Vec::new();
    let limit = max_bytes as u64 + 1;
    let read = if path == "-" {
        io::stdin().take(limit).read_to_end(&mut content)
    } else {
        File::open(path).and_then(|file| file.take(limit).read_to_end(&mut content))
    };
    read.map_err(|error| format!("{} can't be read: {error}.", name(path)))?;
    if content.len() > max_bytes {
        let most = max_bytes / MIB;
        return Err(format!("{} is over {most} MiB. Shorten it.", name(path)));
    }
    Ok(content)
}

/// Takes out the byte order mark and the line ends that an editor on Windows leaves.
pub fn decode(content: Vec<u8>, path: &str) -> Result<String, String> {
    let text = String::from_utf8(content)
        .map_err(|_| format!("{} is not UTF-8 text. Save it as that.", name(path)))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

pub fn name(path: &str) -> String {
    if path == "-" {
        "Standard input".to_owned()
    } else {
        quoted(path)
    }
}
