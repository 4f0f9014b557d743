//! Picks the words of a server's command that can be printed.
//!
//! A password can look like any other word, so only those that are known to be something else are kept.

use std::path::Path;

use crate::downloaders;

pub const PLACEHOLDER: &str = "ARGUMENT";

/// Keeps the program, the names of flags, paths that exist and the package that is downloaded.
/// `command` is what is left of `written` without its secrets, so a word may have moved to another's place.
pub fn printable(command: &[String], written: &[String]) -> Vec<String> {
    let words: Vec<&str> = command.iter().map(String::as_str).collect();
    let program_words = downloaders::words_at_start(&words);
    let package = program_words.and_then(|start| {
        (start..words.len()).find(|index| !matches!(words[*index], "-y" | "--yes" | "--from"))
    });
    let print = |(index, word): (usize, &str)| {
        let names_program =
            index < program_words.unwrap_or(1) || Some(index) == package && !word.starts_with('-');
        if is_path(word) {
            word.to_owned()
        } else if names_program && written.starts_with(&command[..=index]) {
            // Some settings hold a whole command line in one word.
            match word.split_once(char::is_whitespace) {
                Some((first, _)) => format!("{first} {PLACEHOLDER}"),
                None => word.to_owned(),
            }
        } else {
            match word.split_once('=') {
                Some((flag, value)) if is_flag(flag) && is_path(value) => word.to_owned(),
                Some((flag, _)) if is_flag(flag) => format!("{flag}={PLACEHOLDER}"),
                None if is_flag(word) => word.to_owned(),
                _ => PLACEHOLDER.to_owned(),
            }
        }
    };
    words.iter().copied().enumerate().map(print).collect()
}

fn is_path(word: &str) -> bool {
    word.contains('/') && Path::new(word).exists()
}

/// A short flag has one letter, since its value may be joined to it, as in `-pPASSWORD`.
fn is_flag(word: &str) -> bool {
    match word.strip_prefix("--") {
        Some(name) => name.chars().all(|c| c.is_ascii_lowercase() || c == '-'),
        None => word.starts_with('-') && word.len() == 2,
    }
}
