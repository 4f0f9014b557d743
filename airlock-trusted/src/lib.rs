//! Joins the daemon to the reviewer's views, which makes the `airlock-trusted` program.
//!
//! The library exists for the binary and its man pages, and is not a stable interface.

pub mod cli;
mod confine;
mod demo;
mod doctor;
mod downloaders;
mod log_file;
mod logging;
mod page_backend;
mod secret_files;
mod secret_words;
