//! The formats that are stored or digested, and the values that the gate and the executor hand each other.
//!
//! A stored type is never sent to a view, so a view can gain a field without changing a row or a digest.
//! A field that is added to a stored type needs `#[serde(default)]`, so that older rows still parse.

mod account;
mod actor;
mod answer;
mod attempt;
mod boot_time;
mod decision;
mod finding;
mod lapse;
mod output;
mod plan;
mod prepared;
mod request;
mod secrets;
mod shown;
mod step;
mod vote;

pub use self::account::{Account, AccountRow, EnrolledPasskey, Factor};
pub use self::actor::{Actor, Automatic};
pub use self::answer::{Answer, Room};
pub use self::attempt::{Attempt, AttemptDetails, LocalEnd, Outcome, OutputDigest};
pub use self::boot_time::BootTime;
pub use self::decision::Decision;
pub use self::finding::Finding;
pub use self::lapse::Lapse;
pub use self::output::Output;
pub use self::plan::{
    CommandSpec, OutputFormat, Plan, Precondition, SANDBOX_HOME, SYSTEM_PATH, ServerSandbox,
    StackProbes, ToolCall,
};
pub use self::prepared::{
    BranchLeft, ChangeLine, CopiedFile, NodeId, Pinned, Prepared, PushChanges,
};
pub use self::request::{Arguments, Facts, OwnerMarks, RequestRow};
pub use self::secrets::Secrets;
pub use self::shown::Shown;
pub use self::step::StepOf;
pub use self::vote::{Requirement, VoidCause, Vote, Voter};
