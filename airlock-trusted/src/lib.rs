//! The trusted side of Airlock: it holds the key and the credentials.
//!
//! The library exists for the binary and its tests, and is not a stable interface.

pub mod actions;
pub mod admin;
mod auth;
pub mod cli;
pub mod config;
mod confine;
mod demo;
mod doctor;
pub mod exec;
mod gate;
pub mod home;
mod logging;
pub mod model;
pub mod os;
mod page_backend;
pub mod policy;
pub mod review;
pub mod server;
mod store;
#[cfg(test)]
mod tests;
