//! Tells which mutant is on. It is compiled only into the scratch copy, where the runner fills in the folder.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

const FOLDER: &str = "@FOLDER@";

// A file, because the tests and the daemon clear the environment of what they start.
static CHOSEN: LazyLock<Option<usize>> =
    LazyLock::new(|| std::fs::read_to_string(format!("{FOLDER}/chosen")).ok()?.parse().ok());

/// With none chosen, it leaves an empty file for each mutant that could have been reached.
pub fn is_on(mutant: usize, reached: &AtomicBool) -> bool {
    if CHOSEN.is_none() && !reached.swap(true, Ordering::Relaxed) {
        let _ = std::fs::File::create(format!("{FOLDER}/{mutant}"));
    }
    *CHOSEN == Some(mutant)
}
