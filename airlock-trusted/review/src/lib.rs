//! The reviewer's views. They draw what the daemon sends and pass commands back, and decide nothing themselves.
//!
//! This crate is not a stable interface.

pub mod client;
pub mod console;
pub mod layout;
pub mod page;
pub mod qr;
