//! A listening Unix socket that removes its file when it is dropped.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use interprocess::local_socket::tokio::prelude::*;
use interprocess::local_socket::{GenericFilePath, ListenerOptions};
use interprocess::os::unix::uds_local_socket::tokio::Listener;
pub(super) use interprocess::os::unix::uds_local_socket::tokio::Stream;
use tokio::task::AbortHandle;

use crate::home::{self, HomeError};
use crate::os;

/// The longest path that Linux takes for a socket.
const PATH_BYTES: usize = 107;

/// A socket that has its file, but accepts nobody yet.
pub(super) struct BoundSocket {
    file: OwnFile,
    listener: Listener,
}

/// A socket that accepts connections until it is dropped.
pub(super) struct SocketFile {
    file: OwnFile,
    accepting: AbortHandle,
}

/// A file that is removed on drop, unless another has taken its place.
struct OwnFile {
    path: PathBuf,
    device_and_inode: (u64, u64),
}

impl BoundSocket {
    /// The caller holds the home's lock, so a file that is already there was left by a daemon that died.
    pub fn bind(path: &Path, mode: u32) -> Result<Self, HomeError> {
        Self::try_bind(path, mode).map_err(home::at(path))
    }

    fn try_bind(path: &Path, mode: u32) -> io::Result<Self> {
        if path.as_os_str().len() > PATH_BYTES {
            return Err(io::Error::other(format!(
                "a socket's path has at most {PATH_BYTES} bytes, so the home needs a shorter one"
            )));
        }
        let _ = fs::remove_file(path);
        let listener = ListenerOptions::new()
            .name(path.to_fs_name::<GenericFilePath>()?)
            .reclaim_name(false)
            .create_tokio_as()?;
        let file = OwnFile {
            path: path.to_owned(),
            device_and_inode: device_and_inode(path)?,
        };
        os::chmod_socket(path, mode)?;
        Ok(Self { file, listener })
    }

    /// Calls `on_connection` with each connection and its peer's uid.
    pub fn accept(self, on_connection: impl Fn(Stream, u32) + Send + 'static) -> SocketFile {
        let Self { file, listener } = self;
        let accepting = tokio::spawn(async move {
            loop {
                match accept_with_uid(&listener).await {
                    Ok((stream, uid)) => on_connection(stream, uid),
                    Err(error) => {
                        // The daemon is most likely out of descriptors, and trying again at once would not help.
                        tracing::warn!("a connection could not be accepted: {error}");
                        tokio::time::sleep(Duration::from_millis(250)).await;
                    }
                }
                tokio::task::yield_now().await;
            }
        });
        SocketFile {
            file,
            accepting: accepting.abort_handle(),
        }
    }
}

async fn accept_with_uid(listener: &Listener) -> io::Result<(Stream, u32)> {
    let stream = listener.accept().await?;
    let uid = stream
        .peer_creds()?
        .euid()
        .ok_or_else(|| io::Error::other("the peer's uid is not known"))?;
    Ok((stream, uid))
}

/// Whether some process listens at this path.
pub(super) fn is_answered(path: &Path) -> bool {
    use interprocess::local_socket::traits::Stream as _;
    path.to_fs_name::<GenericFilePath>()
        .and_then(interprocess::local_socket::Stream::connect)
        .is_ok()
}

impl SocketFile {
    /// Whether its file is still there, so that it can be reached.
    pub fn is_present(&self) -> bool {
        self.file.is_present()
    }
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

impl OwnFile {
    fn is_present(&self) -> bool {
        device_and_inode(&self.path).is_ok_and(|found| found == self.device_and_inode)
    }
}

impl Drop for OwnFile {
    fn drop(&mut self) {
        if self.is_present() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn device_and_inode(path: &Path) -> io::Result<(u64, u64)> {
    let metadata = path.symlink_metadata()?;
    Ok((metadata.dev(), metadata.ino()))
}
