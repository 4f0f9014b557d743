//! Says why a stand-in's command ended without a request to follow.

use std::process::ExitCode;

use crate::cli::output::{print_notice, refusal_for_shell};
use crate::link::LinkError;

pub struct NotDone(String);

impl From<String> for NotDone {
    fn from(message: String) -> Self {
        Self(message)
    }
}

impl From<&str> for NotDone {
    fn from(message: &str) -> Self {
        Self(message.to_owned())
    }
}

impl From<LinkError> for NotDone {
    fn from(error: LinkError) -> Self {
        Self(refusal_for_shell(&error.to_string()))
    }
}

impl NotDone {
    /// Prints the message to standard error, and returns the status to exit with.
    pub fn report(&self) -> ExitCode {
        self.0.lines().for_each(print_notice);
        ExitCode::FAILURE
    }
}
