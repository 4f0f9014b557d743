//! This crate holds what both sides of the gate share: messages, limits, digests and the ledger's
//! format.
//!
//! Nothing here stores data, signs or starts a process, so it is safe to link into an agent's
//! programs.

pub mod batch;
mod canonical;
pub mod catalog;
pub mod cause;
pub mod checkup;
pub mod digest;
pub mod frame;
pub mod harness;
pub mod home;
mod id;
pub mod ledger;
pub mod lenient;
pub mod limits;
pub mod local;
pub mod message;
mod named_enum;
pub mod passkey;
pub mod progress;
pub mod request;
pub mod reviewer;
pub mod shims;
pub mod source;
pub mod table;
pub mod text;
pub mod transfer;
pub mod tty;
