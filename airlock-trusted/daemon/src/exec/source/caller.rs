//! Reads from the connection that asked, whose other end runs git or reads the file with its own rights.

use std::io::Write;
use std::time::Duration;

use airlock_proto::limits::PROBE_TIME;
use airlock_proto::message::ErrorCode;
use airlock_proto::text::excerpt;
use airlock_proto::transfer::{Ending, Need, PARTS_IN_FLIGHT, Part, STALL_TIME};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::Transfers;
use super::output::{BoundedWriter, Failure};

/// A transfer ends just before its call does, so that the refusal can name it as the cause.
const SENDING_TIME: Duration = PROBE_TIME.saturating_sub(Duration::from_secs(1));

/// An open call that has offered to send what its `path` names.
#[derive(Clone)]
pub struct Caller {
    transfers: Transfers,
    call: u64,
    /// The step whose `path` is meant, if the call asks for a batch.
    step: Option<usize>,
    /// The checkout that the caller says it works in, if its `path` is not absolute.
    pub(super) working_checkout: Option<String>,
    deadline: Instant,
    /// Cancel this once the call has been answered, or its connection is gone.
    pub ended: CancellationToken,
}

impl Caller {
    pub fn new(
        transfers: &Transfers,
        call: u64,
        step: Option<usize>,
        working_checkout: Option<String>,
    ) -> Self {
        Self {
            transfers: transfers.clone(),
            call,
            step,
            working_checkout,
            deadline: Instant::now() + SENDING_TIME,
            ended: CancellationToken::new(),
        }
    }

    /// Returns the start of what git printed on standard error.
    pub(super) async fn receive(
        &self,
        need: Need,
        output: &mut BoundedWriter<impl Write>,
    ) -> Result<String, Failure> {
        if self.ended.is_cancelled() {
            return Err(gone());
        }
        let mut parts = self.transfers.begin(self.call, self.step, need);
        loop {
            let delivery = tokio::select! {
                biased;
                () = self.ended.cancelled() => return Err(gone()),
                () = sleep_until(self.deadline) => return Err(too_slow()),
                delivery = parts.recv() => delivery.ok_or_else(too_many_parts)?,
                () = sleep(STALL_TIME) => return Err(stalled()),
            };
            match &delivery.part {
                Part::Bytes(chunk) => output.write(&chunk.0)?,
                Part::End(ending) => return outcome(ending),
            }
        }
    }
}

fn outcome(ending: &Ending) -> Result<String, Failure> {
    Err(match ending {
        Ending::Complete { stderr } => return Ok(stderr.clone()),
        Ending::GitFailed { stderr } => Failure::GitFailed(stderr.clone()),
        Ending::NoFolder => Failure::NoFolder,
        Ending::NoGit => broke_off(
            "git could not be started where the agent runs. Install it there, in a folder of PATH",
        ),
        Ending::Unreadable { cause } => {
            Failure::Unreadable(format!("The cause is {}. Check `path`.", excerpt(cause)))
        }
    })
}

fn gone() -> Failure {
    broke_off("the sender went away. Ask again")
}

fn stalled() -> Failure {
    broke_off(&format!(
        "the sender stalled, and sent nothing for {} s. Ask again",
        STALL_TIME.as_secs()
    ))
}

fn too_slow() -> Failure {
    broke_off(&format!(
        "the call's {} s ran out while the agent's side was still sending. Ask again; if this repeats, send less at a time",
        PROBE_TIME.as_secs()
    ))
}

fn too_many_parts() -> Failure {
    Failure::Refused(ErrorCode::LimitReached.because(format!(
        "No request was made: the sender went over the limit of {PARTS_IN_FLIGHT} unanswered parts. Wait for their answers."
    )))
}

fn broke_off(cause: &str) -> Failure {
    Failure::Refused(ErrorCode::Unavailable.because(format!("No request was made: {cause}.")))
}
