//! The views of the reviewer API. They draw and pass on; every decision is the gate's.

pub mod client;
pub mod console;
pub mod layout;
pub mod page;
pub mod qr;
