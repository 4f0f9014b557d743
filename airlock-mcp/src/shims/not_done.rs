//! Says why a stand-in's command is not done, and what to do next.

use std::process::ExitCode;

use airlock_proto::cause::{Cause, CauseKind};
use airlock_proto::request::RequestView;

use super::asker::WAIT_VARIABLE;
use crate::cli::output::{next_for_shell, print_notice};
use crate::link::LinkError;

pub enum NotDone {
    /// There is no request to follow.
    Message(String),
    /// A request was made, and is not known to have run.
    Request {
        request: Box<RequestView>,
        /// Whether the same command would find this request again, even after it has run.
        is_remembered: bool,
    },
}

impl From<String> for NotDone {
    fn from(message: String) -> Self {
        Self::Message(message)
    }
}

impl From<&str> for NotDone {
    fn from(message: &str) -> Self {
        Self::Message(message.to_owned())
    }
}

impl From<LinkError> for NotDone {
    fn from(error: LinkError) -> Self {
        Self::Message(error.to_string())
    }
}

impl NotDone {
    /// Whether there is a request that may still run.
    pub fn is_worth_waiting_for(&self) -> bool {
        matches!(self, Self::Request { request, .. } if may_still_run(request))
    }

    /// Prints the whole account to standard error, and returns the status to exit with.
    pub fn report(&self) -> ExitCode {
        match self {
            Self::Message(message) => message.lines().for_each(print_notice),
            Self::Request {
                request,
                is_remembered,
            } => report_request(request, *is_remembered),
        }
        ExitCode::FAILURE
    }
}

fn may_still_run(request: &RequestView) -> bool {
    let is_hopeless = request.cause.map(Cause::kind) == Some(CauseKind::NeedsAnotherRequest);
    !request.state.is_final() && !is_hopeless
}

fn report_request(request: &RequestView, is_remembered: bool) {
    print_notice(&format!(
        "{} is {}: {}",
        request.id, request.state, request.summary
    ));
    if let Some(cause) = request.cause {
        print_notice(&format!("cause: {cause}"));
    }
    if let Some(note) = &request.note {
        print_notice(&format!("the reviewer's note: {note}"));
    }
    print_notice(&next_for_shell(request));
    let is_worth_waiting_for = may_still_run(request);
    if is_worth_waiting_for && is_remembered {
        print_notice(&format!(
            "Running the same command again takes up this request, and makes no second one. {WAIT_VARIABLE}=600 makes it wait longer."
        ));
    } else if is_worth_waiting_for {
        print_notice(
            "Don't run this command again: no folder here could be written to, so it would not know that this request has run.",
        );
    }
}
