//! A listening Unix socket that cleans up after itself.

use std::fs;
use std::io;

use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::net::{UnixListener, UnixStream};
use tokio::task::AbortHandle;

use crate::home::{self, HomeError};
use crate::os;

/// The most that Linux takes.
const PATH_BYTES: usize = 107;

/// Dropping it stops the listening and removes the file.
pub struct SocketFile {
    path: PathBuf,
    accepting: AbortHandle,
}

impl SocketFile {
    /// Calls `welcome` with each connection and its peer's uid. The caller holds the home's lock, so a
    /// file that is already there was left by a daemon that died.
    pub(super) fn listen(
        path: &Path,
        mode: u32,
        welcome: impl Fn(UnixStream, u32) + Send + 'static,
    ) -> Result<Self, HomeError> {
        let listener = bind(path, mode).map_err(home::at(path))?;
        let accepting = tokio::spawn(async move {
            loop {
                match listener
                    .accept()
                    .await
                    .and_then(|(stream, _)| Ok((stream.peer_cred()?.uid(), stream)))
                {
                    Ok((uid, stream)) => welcome(stream, uid),
                    Err(error) => {
                        // Most likely out of descriptors, which trying again at once would not mend.
                        tracing::warn!("a connection could not be accepted: {error}");
                        tokio::time::sleep(Duration::from_millis(250)).await;
                    }
                }
                tokio::task::yield_now().await;
            }
        });
        Ok(Self {
            path: path.to_owned(),
            accepting: accepting.abort_handle(),
        })
    }
}

fn bind(path: &Path, mode: u32) -> io::Result<UnixListener> {
    if path.as_os_str().len() > PATH_BYTES {
        return Err(io::Error::other(format!(
            "a socket's path has at most {PATH_BYTES} bytes, so the home needs a shorter one"
        )));
    }
    let _ = fs::remove_file(path);
    let listener = UnixListener::bind(path)?;
    os::chmod_socket(path, mode)?;
    Ok(listener)
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        self.accepting.abort();
        let _ = fs::remove_file(&self.path);
    }
}
