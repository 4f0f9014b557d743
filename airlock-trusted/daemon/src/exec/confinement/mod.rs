//! The sandbox that a confined harness and a server share: it has the network, but none of the owner's credentials.

mod installation;
mod mounts;
mod resolve;
pub mod restrictions;

pub use self::installation::{interpreter, is_executable, show_argument_file, show_installation};
pub use self::mounts::{Layout, Mounts};

/// The flags that bubblewrap is given first.
pub const NAMESPACES: [&str; 6] = [
    "--unshare-all",
    "--share-net",
    "--unshare-user",
    "--cap-drop",
    "ALL",
    "--die-with-parent",
];
/// Looking up a host needs these, and they are often links that lead out of `/etc`.
pub const NETWORK_FILES: [&str; 2] = ["/etc/resolv.conf", "/etc/hosts"];
