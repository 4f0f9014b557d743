//! What both sides of the gate agree on: requester messages, bounded types, digests and the ledger.
//!
//! Nothing here stores, signs or spawns, so all of it is safe to hand to an agent.

pub mod catalog;
pub mod checkup;
pub mod digest;
pub mod frame;
pub mod harness;
pub mod home;
pub mod ledger;
pub mod lenient;
pub mod limits;
pub mod local;
pub mod message;
pub mod progress;
pub mod request;
pub mod reviewer;
pub mod table;
pub mod text;
pub mod tty;
