//! Drives Airlock's real binaries from outside. Start at [`Gate`].
//!
//! Nothing here sleeps: each wait ends on an event, or panics at [`DEADLINE`] with what it saw.

mod authenticator;
mod binaries;
mod browser;
mod camera;
mod config;
mod gate;
pub mod github;
mod hermes;
mod machine;
mod mcp;
mod model;
mod nginx;
mod offline;
mod page;
mod postgres;
mod process;
mod receiver;
mod relay;
mod requester;
mod reviewer;
mod scripted_gh;
mod soft_passkey;
mod terminal;
mod watched;
mod x11;

pub use rustix::process::Signal;

pub use authenticator::Authenticator;
pub use binaries::{binary, installed, run_build};
pub use browser::{Browser, Engine, Phone, TIME_ZONE};
pub use camera::scan;
pub use config::Config;
pub use gate::{Gate, PASSPHRASE, REVIEWER};
pub use hermes::Hermes;
pub use machine::Machine;
pub use mcp::{Generation, Mcp};
pub use model::ScriptedModel;
pub use nginx::Nginx;
pub use offline::offline;
pub use page::{Http, Response, Site, free_port};
pub use postgres::Postgres;
pub use process::{Output, Process, run};
pub use receiver::Receiver;
pub use relay::Relay;
pub use requester::{ADD, REMOVE, Requester, batch_of, collaborator};
pub use reviewer::Reviewer;
pub use scripted_gh::{GhCall, Hold, ScriptedGh};
pub use soft_passkey::{Flaw, SoftPasskey};
pub use terminal::Terminal;
pub use watched::DEADLINE;
pub use x11::XServer;
