//! Guesses which words of another server's command line or settings are secrets.

use std::path::Path;

/// A name that holds one of these anywhere names a secret.
const TELLING_PARTS: [&str; 8] = [
    "apikey",
    "authorization",
    "bearer",
    "cookie",
    "credential",
    "passw",
    "secret",
    "token",
];
/// These tell only as whole words, since `path` and `author` don't.
const TELLING_WORDS: [&str; 8] = [
    "auth",
    "dsn",
    "key",
    "pass",
    "passphrase",
    "pat",
    "pwd",
    "webhook",
];
/// A run of this many letters and digits is more likely a key than a word.
const KEY_LENGTH: usize = 20;

/// Whether a variable, a header or a flag has the name of a secret.
pub fn names_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    TELLING_PARTS.iter().any(|part| name.contains(part))
        || name
            .split(|c: char| !c.is_ascii_alphanumeric())
            .any(|word| TELLING_WORDS.contains(&word))
}

/// Whether a value holds a key, a login, or a secret's name with a value after it.
pub fn holds_secret(text: &str) -> bool {
    if text.starts_with('/') && Path::new(text).exists() {
        return false;
    }
    let has_login = text.split_once('@').is_some_and(|(before, _)| {
        let login = before.split_once("://").map_or(before, |(_, login)| login);
        login.contains(':') && !login.ends_with(':')
    });
    let is_named = |part: &str| {
        part.rsplit_once(['=', ':'])
            .is_some_and(|(name, _)| names_secret(name))
    };
    // A whole command line may be one word, as after `sh -c`.
    let is_flag = |word: &str| word.starts_with('-') && names_secret(word);
    has_login
        || text.to_ascii_lowercase().contains("bearer ")
        || text.split([' ', '&', '?', ';', ',']).any(is_named)
        || text.split_whitespace().rev().skip(1).any(is_flag)
        || holds_key(text)
        || text.split(['/', '=', ' ']).any(is_dashed_key)
}

/// Whether the text has a long run of letters and digits, with at least one digit in it.
pub fn holds_key(text: &str) -> bool {
    let is_key = |run: &str| run.len() >= KEY_LENGTH && run.contains(|c: char| c.is_ascii_digit());
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_key)
}

/// Recognises a UUID and its like, whose runs are too short to tell by themselves.
fn is_dashed_key(word: &str) -> bool {
    word.len() >= KEY_LENGTH
        && word.chars().filter(char::is_ascii_digit).count() >= KEY_LENGTH / 2
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

/// Returns a command without the words that seem to be secrets, and without the flags that they belong to.
pub fn without_secrets(command: &[String]) -> Vec<String> {
    let mut kept: Vec<String> = Vec::new();
    let mut flag: Option<&str> = None;
    let mut follows_secret_name = false;
    for word in command {
        let is_flag = word.starts_with('-');
        // In `-H X-Api-Key VALUE` the value follows its name, but in `docker run -e TOKEN acme/server` an image does.
        let is_named = follows_secret_name && !word.contains('/');
        let is_secret_value = !is_flag && (is_named || flag.is_some_and(names_secret));
        follows_secret_name =
            flag.is_some() && names_secret(word) && !word.contains(['/', '=', ':']);
        if is_secret_value || holds_secret(word) {
            if flag.is_some() && !is_flag {
                kept.pop();
            }
            flag = None;
        } else {
            kept.push(word.clone());
            flag = (is_flag && !word.contains('=')).then_some(word);
        }
    }
    kept
}
