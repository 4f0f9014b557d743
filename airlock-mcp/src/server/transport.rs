//! Carries JSON-RPC over standard input and output.
//!
//! It replaces rmcp's own transport, which doesn't limit how deeply a message is nested.

use std::io::{self, Write};

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::client_input::{self, Line};

pub struct Stdio {
    messages: mpsc::Receiver<ClientJsonRpcMessage>,
}

impl Stdio {
    /// Starts reading. `ended` is cancelled when the input ends.
    pub fn open(ended: CancellationToken) -> Self {
        let (sender, messages) = mpsc::channel(1);
        // Reading gets its own thread, because a blocked read can't be cancelled and must not delay
        // the exit.
        std::thread::spawn(move || {
            if let Err(error) = read_messages(&sender) {
                tracing::debug!(%error, "stopped reading");
            }
            ended.cancel();
        });
        Self { messages }
    }
}

fn read_messages(sender: &mpsc::Sender<ClientJsonRpcMessage>) -> io::Result<()> {
    let mut input = io::stdin().lock();
    while let Some(line) = client_input::read(&mut input)? {
        match line {
            Line::Message(message) => sender
                .blocking_send(*message)
                .map_err(|_| io::ErrorKind::BrokenPipe)?,
            Line::Refused(error, id) => {
                tracing::debug!(reason = %error.message, "refused a line");
                write_message(&ServerJsonRpcMessage::error(error, id))?;
            }
            Line::Ignored => {}
        }
    }
    Ok(())
}

fn write_message(message: &ServerJsonRpcMessage) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    let mut output = io::stdout().lock();
    output.write_all(&line)?;
    output.flush()
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        // A blocking task always runs to its end, so a dropped future never leaves half a line.
        let written = tokio::task::spawn_blocking(move || write_message(&message));
        async { written.await? }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
