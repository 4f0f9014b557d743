//! Reads the text that a command takes from a flag, a file or standard input.

use std::fs::File;
use std::io::{self, Read};

use airlock_proto::limits::{CONTENT_BYTES, MIB};
use airlock_proto::text::quoted;

use super::Result;
use super::flags::Parsed;

/// Reads a file, or standard input for `-`.
pub fn bytes(path: &str) -> Result<Vec<u8>> {
    let mut content = Vec::new();
    let limit = CONTENT_BYTES as u64 + 1;
    let read = if path == "-" {
        io::stdin().take(limit).read_to_end(&mut content)
    } else {
        File::open(path).and_then(|file| file.take(limit).read_to_end(&mut content))
    };
    read.map_err(|error| format!("{} can't be read: {error}.", name(path)))?;
    if content.len() > CONTENT_BYTES {
        let most = CONTENT_BYTES / MIB;
        return Err(format!("{} is over {most} MiB. Shorten it.", name(path)).into());
    }
    Ok(content)
}

pub fn text(path: &str) -> Result<String> {
    decode(bytes(path)?, path)
}

/// Takes out the byte order mark and the line ends that an editor on Windows leaves.
pub fn decode(content: Vec<u8>, path: &str) -> Result<String> {
    let text = String::from_utf8(content)
        .map_err(|_| format!("{} is not UTF-8 text. Save it as that.", name(path)))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// Returns the text of a flag such as `--body`, or of the file that `--body-file` names.
pub fn flag_or_file(parsed: &Parsed, flag: &str) -> Result<Option<String>> {
    match (parsed.value(flag), parsed.filled(&format!("{flag}-file"))) {
        (Some(_), Some(_)) => Err(format!("Give only one of --{flag} and --{flag}-file.").into()),
        (None, Some(path)) => text(path).map(Some),
        (given, None) => Ok(given.map(str::to_owned)),
    }
}

/// The daemon takes empty text for a parameter that was left out, so it would be dropped.
pub fn refuse_empty(flag: &str, text: Option<&str>) -> Result<()> {
    if text == Some("") {
        return Err(format!(
            "An empty --{flag} can't be honoured: no action sends empty text. Give some text, or leave it out."
        )
        .into());
    }
    Ok(())
}

fn name(path: &str) -> String {
    if path == "-" {
        "Standard input".to_owned()
    } else {
        quoted(path)
    }
}
