//! The only code in Airlock that can sign, store or run an action. It is not a stable interface.
//!
//! Each folder uses only those before it in this list, and `exec` never uses `gate`:
//! `os`, `home`, `config`, `model`, `actions`, `policy`, `store`, `auth`, `gate`, `exec`, `server`, `admin`.
//!
//! The store, with the key, and the gate are private. A view gets a [`server::ReviewerSession`] and nothing else.
//!
//! ```compile_fail,E0603
//! use airlock_daemon::store::Store;
//! ```
//!
//! ```compile_fail,E0603
//! use airlock_daemon::gate::Gate;
//! ```

pub mod actions;
pub mod admin;
mod auth;
pub mod config;
pub mod exec;
mod gate;
pub mod home;
pub mod model;
pub mod os;
pub mod policy;
pub mod server;
mod store;
#[cfg(test)]
mod tests;
