//! The views of the reviewer API. They draw and pass on; every decision is the gate's.

pub mod api;
pub mod cli;
pub mod client;
pub mod console;
pub mod layout;
mod qr;
pub mod web;
