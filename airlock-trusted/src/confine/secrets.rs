//! Tells whether a setting's text looks as if it held a secret. This is a second guard, behind the lists of safe
//! settings.

const TELLING_WORDS: [&str; 5] = ["authorization", "bearer", "password", "secret", "token"];
/// A run of this many letters and digits is more likely a key than a word.
const KEY_LENGTH: usize = 20;

pub fn may_hold_secret(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let has_login_or_query = |word: &str| {
        word.split_once("://")
            .is_some_and(|(_, address)| address.trim_start_matches("git@").contains(['@', '?']))
    };
    let is_key = |run: &str| run.len() >= KEY_LENGTH && run.contains(|c: char| c.is_ascii_digit());
    TELLING_WORDS.iter().any(|word| lower.contains(word))
        || text.split_whitespace().any(has_login_or_query)
        || text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_key)
}
