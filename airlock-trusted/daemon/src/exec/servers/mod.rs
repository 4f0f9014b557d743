//! Runs other MCP servers under the supervisor, and sends them calls. Nothing that a server prints is logged.

mod code_writers;
mod connection;
mod error;
mod pool;
mod process;
pub(super) mod supervised;
mod transport;

use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use self::connection::Connection;
pub use self::error::ServerError;
pub use self::pool::Pool;
use self::process::Launch;
use crate::actions::Registry;
use crate::actions::servers::{Server, Tool};
use crate::model::Plan;

/// How much of the end of a server's standard error is kept.
const STDERR_BYTES: usize = 8 * 1024;

pub struct Listing {
    pub tools: Result<Vec<Tool>, ServerError>,
    /// The end of its standard error, without the secrets. It is the server's own text, and is not escaped.
    pub stderr: String,
}

/// Starts a server as the daemon would, lists its tools and stops it. This is for the owner's commands.
pub async fn list_tools(registry: &Registry, server: &Server) -> Listing {
    let prepared =
        Launch::of(&server.name, Plan::clone(&server.launch), registry).and_then(|launch| {
            let (writer, reader) = pipe::pipe()?;
            Ok((launch, writer.into_blocking_fd()?, reader))
        });
    let (launch, stderr, reader) = match prepared {
        Ok(prepared) => prepared,
        Err(error) => {
            return Listing {
                tools: Err(error),
                stderr: String::new(),
            };
        }
    };
    let secrets = launch.secrets();
    let list = async move {
        let started = async {
            Connection::open(&launch, registry, Some(&stderr))
                .await?
                .list_tools()
                .await
        };
        tokio::time::timeout(launch.timeout(), started)
            .await
            .unwrap_or(Err(ServerError::TimedOut))
    };
    // The pipe ends once the server and its supervisor are gone.
    let limit =
        Duration::from_secs(server.launch.command.timeout_seconds.into()) + process::GRACE * 3;
    let mut printed = Vec::new();
    let (tools, _) = tokio::join!(
        list,
        tokio::time::timeout(limit, keep_end(reader, &mut printed))
    );
    // The cut comes after the secrets are out, so that it can't leave half of one.
    let printed = secrets.remove_from(&String::from_utf8_lossy(&printed));
    let start = printed.ceil_char_boundary(printed.len().saturating_sub(STDERR_BYTES));
    Listing {
        tools,
        stderr: printed[start..].to_owned(),
    }
}

async fn keep_end(mut reader: pipe::Receiver, kept: &mut Vec<u8>) {
    let mut chunk = vec![0; STDERR_BYTES];
    while let Ok(length @ 1..) = reader.read(&mut chunk).await {
        kept.extend_from_slice(&chunk[..length]);
        kept.drain(..kept.len().saturating_sub(8 * STDERR_BYTES));
    }
}
