//! The trusted side of Airlock: it holds the key and the credentials.
//!
//! The library exists for the binary and its tests, and is not a stable interface.

pub mod actions;
mod admin;
pub mod cli;
pub mod config;
mod confine;
mod demo;
mod doctor;
pub mod exec;
pub mod gate;
pub mod home;
mod os;
pub mod policy;
pub mod review;
pub mod server;
pub mod store;
