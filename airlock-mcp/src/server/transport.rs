//! Carries JSON-RPC over standard input and output.
//!
//! It replaces rmcp's own transport, which doesn't limit how deeply a message is nested.

use std::io::{self, Write};
use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::io::BufReader;
use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::CancellationToken;

use super::client_input::{self, Line};
use super::stdin::Stdin;

/// A pipe that has any room takes this many bytes at once.
const PIPE_BUF: usize = 4096;

pub struct Stdio {
    messages: mpsc::Receiver<ClientJsonRpcMessage>,
    /// This is held while a message is written.
    turn: Arc<Mutex<()>>,
}

impl Stdio {
    /// Starts reading. `ended` is cancelled when the input ends.
    pub fn open(ended: CancellationToken) -> Self {
        let (sender, messages) = mpsc::channel(1);
        let turn = Arc::new(Mutex::new(()));
        let readers_turn = turn.clone();
        tokio::spawn(async move {
            if let Err(error) = read_messages(&sender, readers_turn).await {
                tracing::debug!(%error, "stopped reading");
            }
            ended.cancel();
        });
        Self { messages, turn }
    }
}

async fn read_messages(
    sender: &mpsc::Sender<ClientJsonRpcMessage>,
    turn: Arc<Mutex<()>>,
) -> io::Result<()> {
    let mut input = BufReader::new(Stdin::new()?);
    while let Some(line) = client_input::read(&mut input).await? {
        match line {
            Line::Message(message) => sender
                .send(*message)
                .await
                .map_err(|_| io::ErrorKind::BrokenPipe)?,
            Line::Refused(error, id) => {
                tracing::debug!(reason = %error.message, "refused a line");
                write_message(ServerJsonRpcMessage::error(error, id), turn.clone()).await?;
            }
            Line::Ignored => {}
        }
    }
    Ok(())
}

async fn write_message(message: ServerJsonRpcMessage, turn: Arc<Mutex<()>>) -> io::Result<()> {
    let mut line = serde_json::to_vec(&message)?;
    line.push(b'\n');
    let turn = turn.lock_owned().await;
    if has_room_for(&line) {
        return write_line(&line);
    }
    // A blocking task always runs to its end, so a dropped future never leaves half a line.
    let writing = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        write_line(&line)
    });
    writing.await?
}

fn write_line(line: &[u8]) -> io::Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(line)?;
    output.flush()
}

/// Whether the output has room for this line now. Waking a thread to write it takes longer than the write.
fn has_room_for(line: &[u8]) -> bool {
    let output = io::stdout();
    let mut writable = [PollFd::new(&output, PollFlags::OUT)];
    line.len() <= PIPE_BUF && poll(&mut writable, Some(&Timespec::default())) == Ok(1)
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        write_message(message, self.turn.clone())
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
