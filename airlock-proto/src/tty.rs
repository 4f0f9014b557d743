//! Defines the limits and the receipt of version 1 of the guarded TTY extension, which runs one
//! short command in a terminal.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::named_enum;
use crate::request::RequestId;

pub const ACTION: &str = "tty.exec";
pub const CAPABILITY: &str = "kandev.guarded-tty-exec";
pub const VERSION: u32 = 1;

const MAX_ARGUMENTS: usize = 64;
const MAX_ARGUMENT_BYTES: usize = 4096;
const MAX_ARGV_BYTES: usize = 8192;
pub const OUTPUT_BYTES: usize = 65_536;
pub const TIMEOUT_SECONDS: u32 = 10;

/// A program and its arguments, which have been checked against the limits.
#[derive(Serialize)]
pub struct Argv(Vec<String>);

impl TryFrom<Vec<String>> for Argv {
    /// The error completes a sentence that starts with "`argv`".
    type Error = String;

    fn try_from(items: Vec<String>) -> Result<Self, String> {
        if !(1..=MAX_ARGUMENTS).contains(&items.len()) {
            return Err(format!("must hold 1 to {MAX_ARGUMENTS} items"));
        }
        for (item, n) in items.iter().zip(1..) {
            let problem = if item.is_empty() {
                "is empty".to_owned()
            } else if item.contains('\0') {
                "holds a NUL character".to_owned()
            } else if item.len() > MAX_ARGUMENT_BYTES {
                format!("is over the limit of {MAX_ARGUMENT_BYTES} bytes")
            } else if n == 1 && item.starts_with('-') {
                "must be a program, not an option".to_owned()
            } else {
                continue;
            };
            return Err(format!("item {n} {problem}"));
        }
        if items.iter().map(String::len).sum::<usize>() > MAX_ARGV_BYTES {
            return Err(format!(
                "is over the limit of {MAX_ARGV_BYTES} bytes in all"
            ));
        }
        Ok(Self(items))
    }
}

named_enum! {
    Outcome { Completed = "completed", Failed = "failed", Denied = "denied" }
}

named_enum! {
    DenialCode {
        Cancelled = "cancelled",
        Timeout = "timeout",
        OutputOverflow = "output_overflow",
        InvalidOutput = "invalid_output",
        StaleSession = "stale_session",
        /// The executor, a rule or the sandbox refused.
        AppServerError = "app_server_error",
    }
}

/// The result of one call: either the command was denied, or it was started.
pub enum Run {
    Denied(DenialCode),
    Started {
        cwd: String,
        output: String,
        exit: Result<i32, DenialCode>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Receipt {
    capability: String,
    version: u32,
    session_id: String,
    method: String,
    requested_tty: bool,
    dispatched_tty: bool,
    process_id: Option<RequestId>,
    cwd: Option<String>,
    outcome: Outcome,
    denial_code: Option<DenialCode>,
    stdout: String,
    stderr: String,
    stdout_bytes: usize,
    stderr_bytes: usize,
    output_bytes: usize,
    exit_code: Option<i32>,
    started_at: Timestamp,
    completed_at: Timestamp,
}

impl Run {
    /// Builds the receipt for a call that ends now. The request's id is used as the process id.
    pub fn receipt(
        self,
        session_id: &str,
        request: Option<RequestId>,
        started_at: Timestamp,
    ) -> Receipt {
        let outcome = match &self {
            Self::Denied(_) => Outcome::Denied,
            Self::Started { exit: Ok(_), .. } => Outcome::Completed,
            Self::Started { exit: Err(_), .. } => Outcome::Failed,
        };
        let (cwd, stdout, exit) = match self {
            Self::Denied(code) => (None, String::new(), Err(code)),
            Self::Started { cwd, output, exit } => (Some(cwd), output, exit),
        };
        let has_started = cwd.is_some();
        Receipt {
            capability: CAPABILITY.to_owned(),
            version: VERSION,
            session_id: session_id.to_owned(),
            method: "command/exec".to_owned(),
            requested_tty: true,
            dispatched_tty: has_started,
            process_id: if has_started { request } else { None },
            cwd,
            outcome,
            denial_code: exit.err(),
            stdout_bytes: stdout.len(),
            stderr_bytes: 0,
            output_bytes: stdout.len(),
            stdout,
            stderr: String::new(),
            exit_code: exit.ok(),
            started_at,
            completed_at: Timestamp::now().max(started_at),
        }
    }
}
