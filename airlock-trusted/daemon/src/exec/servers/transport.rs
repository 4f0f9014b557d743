//! Carries rmcp's messages over a server's standard input and output, and bounds all that the server sends.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use airlock_proto::frame::{self, FrameError};
use airlock_proto::limits::MIB;
use futures_util::StreamExt;
use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, CustomRequest, CustomResult, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage, ServerRequest, ServerResult,
};
use rmcp::transport::Transport;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::process::ChildStdout;
use tokio::sync::Mutex;
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};
use tokio_util::sync::CancellationToken;

use super::ServerError;

/// A parsed value takes many times more memory than its text.
const MAX_VALUES: usize = 250_000;
const MAX_DEPTH: usize = 120;
/// How many other messages, and how many bytes of them, a server may send between two answers.
const FLOOD_MESSAGES: usize = 10_000;
const FLOOD_BYTES: usize = 32 * MIB;
/// How many requests a server may make between two answers. Each has a reply that it may never read.
const FLOOD_REQUESTS: usize = 100;
/// A request is a few hundred bytes once it has lost its parameters, unless its id or its method is absurd.
const REQUEST_BYTES: usize = 1024;

/// What the transport has seen, for those who send calls over it.
#[derive(Default)]
pub struct Observed {
    /// How often the server has said that its tools changed.
    pub list_changes: AtomicU64,
    /// How often it has asked for sampling, elicitation or roots.
    pub input_requests: AtomicU64,
    fault: OnceLock<ServerError>,
    /// This is cancelled when nothing more will be read.
    pub ended: CancellationToken,
}

impl Observed {
    /// Why the connection ended.
    pub fn fault(&self) -> ServerError {
        self.fault.get().cloned().unwrap_or(ServerError::Exited)
    }
}

#[derive(Clone, Copy)]
enum Awaited {
    /// rmcp needs this answer in its own types.
    Handshake,
    /// This one is passed on as it came, so that nothing is lost and one odd item spoils no other.
    Verbatim,
}

#[derive(Default)]
struct SinceAnswer {
    messages: usize,
    bytes: usize,
    requests: usize,
}

pub struct Pipes {
    input: Arc<Mutex<pipe::Sender>>,
    lines: FramedRead<ChildStdout, AnyDelimiterCodec>,
    awaited: HashMap<RequestId, Awaited>,
    since_answer: SinceAnswer,
    observed: Arc<Observed>,
}

impl Pipes {
    pub fn new(input: pipe::Sender, output: ChildStdout, observed: Arc<Observed>) -> Self {
        Self {
            input: Arc::new(Mutex::new(input)),
            lines: FramedRead::new(output, frame::lines()),
            awaited: HashMap::new(),
            since_answer: SinceAnswer::default(),
            observed,
        }
    }

    async fn next_message(&mut self) -> Result<ServerJsonRpcMessage, ServerError> {
        loop {
            // A server that never stops printing must not keep the thread.
            tokio::task::consume_budget().await;
            let line = match self.lines.next().await {
                Some(Ok(line)) => line,
                Some(Err(AnyDelimiterCodecError::MaxChunkLengthExceeded)) => {
                    return Err(ServerError::TooLarge);
                }
                Some(Err(AnyDelimiterCodecError::Io(_))) | None => return Err(ServerError::Exited),
            };
            if let Some(message) = self.read(line.trim_ascii())? {
                return Ok(message);
            }
            let since = &mut self.since_answer;
            since.messages += 1;
            since.bytes += line.len();
            if since.messages > FLOOD_MESSAGES || since.bytes > FLOOD_BYTES {
                return Err(ServerError::Flooded);
            }
        }
    }

    /// Gives `None` for a line that rmcp need not see.
    fn read(&mut self, line: &[u8]) -> Result<Option<ServerJsonRpcMessage>, ServerError> {
        if line.is_empty() {
            return Ok(None);
        }
        frame::check_shape_within(line, MAX_DEPTH, MAX_VALUES)
            .map_err(|_: FrameError| ServerError::TooLarge)?;
        let mut message: Value = serde_json::from_slice(line).map_err(|_| ServerError::BadReply)?;
        if message["jsonrpc"] != "2.0" {
            return Err(ServerError::BadReply);
        }
        let id = serde_json::from_value::<RequestId>(message["id"].clone()).ok();
        match (message["method"].as_str(), id) {
            (Some(method), Some(id)) => self.request(method, id).map(Some),
            (Some(method), None) => {
                if method == "notifications/tools/list_changed" {
                    self.observed.list_changes.fetch_add(1, Ordering::Relaxed);
                }
                Ok(None)
            }
            (None, Some(id)) => {
                let Some(awaited) = self.awaited.remove(&id) else {
                    return Ok(None);
                };
                self.since_answer = SinceAnswer::default();
                if let (Awaited::Verbatim, Some(result)) = (awaited, message.get_mut("result")) {
                    let result = ServerResult::CustomResult(CustomResult(result.take()));
                    return Ok(Some(JsonRpcMessage::response(result, id)));
                }
                serde_json::from_value(message)
                    .map(Some)
                    .map_err(|_| ServerError::BadReply)
            }
            (None, None) => Ok(None),
        }
    }

    /// rmcp answers a ping. It gets any other request as an unknown one, and so refuses it.
    fn request(
        &mut self,
        method: &str,
        id: RequestId,
    ) -> Result<ServerJsonRpcMessage, ServerError> {
        self.since_answer.requests += 1;
        if self.since_answer.requests > FLOOD_REQUESTS {
            return Err(ServerError::Flooded);
        }
        if method.len() + id.to_string().len() > REQUEST_BYTES {
            return Err(ServerError::BadReply);
        }
        let request = if method == "ping" {
            ServerRequest::PingRequest(Default::default())
        } else {
            self.observed.input_requests.fetch_add(1, Ordering::Relaxed);
            ServerRequest::CustomRequest(CustomRequest::new("this client takes no requests", None))
        };
        Ok(JsonRpcMessage::request(request, id))
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        if let JsonRpcMessage::Request(request) = &message {
            let awaited = match request.request {
                ClientRequest::CallToolRequest(_) | ClientRequest::ListToolsRequest(_) => {
                    Awaited::Verbatim
                }
                _ => Awaited::Handshake,
            };
            self.awaited.insert(request.id.clone(), awaited);
        }
        let line = frame::encode(&message).map_err(io::Error::other);
        let input = self.input.clone();
        async move {
            let line = line?;
            input.lock().await.write_all(&line).await
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.next_message().await;
        if let Err(fault) = &message {
            let _ = self.observed.fault.set(fault.clone());
            self.observed.ended.cancel();
        }
        message.ok()
    }

    /// The input closes when the transport is dropped.
    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
