//! The sockets, and who is at the other end of each.

mod door;
mod frames;
mod http;
mod requester;
mod reviewer;
mod socket;

pub use door::{Door, publish};
pub use http::{Port, PortError, Visit};
pub use reviewer::{group_id, open_to_group, open_to_reviewers};
pub use socket::SocketFile;
