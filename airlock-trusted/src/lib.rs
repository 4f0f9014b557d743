//! The `airlock-trusted` program, which joins the daemon to the views.
//!
//! The library exists for the binary and its man pages, and is not a stable interface.

pub mod cli;
mod confine;
mod demo;
mod doctor;
mod logging;
mod page_backend;
