//! The trusted side of Airlock: it holds the key and the credentials.
//!
//! A request travels through the modules in this order: [`config`], [`listen`], [`registry`], [`gate`],
//! [`store`], [`exec`]. Reviewers come in through [`review`], and [`daemon`] ties it all together.
//!
//! The library exists for the binary and its tests, and is not a stable interface.

pub mod config;
pub mod daemon;
mod doctor;
pub mod exec;
pub mod gate;
pub mod home;
pub mod listen;
mod os;
pub mod registry;
pub mod review;
mod setup;
pub mod store;
