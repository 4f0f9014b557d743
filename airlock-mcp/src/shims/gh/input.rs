//! Reads the text that a command takes from a flag, a file or standard input.

use airlock_proto::limits::CONTENT_BYTES;

use super::Result;
use super::flags::Parsed;
use crate::input;

/// Reads a file, or standard input for `-`.
pub fn bytes(path: &str) -> Result<Vec<u8>> {
    Ok(input::bytes(path, CONTENT_BYTES)?)
}

pub fn text(path: &str) -> Result<String> {
    Ok(input::decode(bytes(path)?, path)?)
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
