//! Tells whether a setting's text looks as if it held a secret. This is a second guard, behind the lists of safe
//! settings.

use crate::secret_words::holds_key;

const TELLING_WORDS: [&str; 5] = ["authorization", "bearer", "password", "secret", "token"];

pub fn may_hold_secret(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let has_login_or_query = |word: &str| {
        word.split_once("://")
            .is_some_and(|(_, address)| address.trim_start_matches("git@").contains(['@', '?']))
    };
    TELLING_WORDS.iter().any(|word| lower.contains(word))
        || text.split_whitespace().any(has_login_or_query)
        || holds_key(text)
}
