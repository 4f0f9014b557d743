//! Finds a secret's file that holds more than the secret. No warning repeats any of its content.

use std::path::PathBuf;

use airlock_daemon::home::{self, Others};

/// A file that can't be read gives no warning, since using it gives an error.
pub fn warning((variable, file): (&String, &PathBuf)) -> Option<String> {
    let content = home::read_trusted(file, Others::KeepOut).ok()?;
    let fault = fault(variable, content.trim_end_matches(['\r', '\n']))?;
    Some(format!(
        "{} {fault}, which becomes part of {variable}. Unless that is meant, keep only the value in the file.",
        file.display()
    ))
}

fn fault(variable: &str, value: &str) -> Option<&'static str> {
    let is_assignment = |line: &str| {
        let line = line.trim().trim_start_matches("export ");
        line.split_once(['=', ':']).is_some_and(|(name, rest)| {
            name.trim().eq_ignore_ascii_case(variable) && !rest.starts_with("//")
        })
    };
    let is_in = |quote: char| value.starts_with(quote) && value.ends_with(quote);
    if value.lines().any(is_assignment) {
        Some("has the variable's name before the value")
    } else if value.trim() != value {
        Some("starts or ends with blank space")
    } else if is_in('"') || is_in('\'') {
        Some("has a quote at each end")
    } else {
        None
    }
}
