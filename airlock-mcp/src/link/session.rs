//! Runs one connection to the daemon (a session), which carries concurrent calls and the daemon's
//! events.

use std::collections::HashMap;
use std::io;
use std::os::unix::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use airlock_proto::catalog::Catalog;
use airlock_proto::frame;
use airlock_proto::limits::PROBE_TIME;
use airlock_proto::message::{Answer, Ask, Call, ErrorCode, Event, Reply, Status};
use airlock_proto::transfer::Need;
use futures_util::StreamExt;
use interprocess::local_socket::GenericFilePath;
use interprocess::local_socket::tokio::{Stream, prelude::*};
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::net::unix::OwnedWriteHalf;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::bytes::Bytes;
use tokio_util::codec::FramedRead;

use super::LinkError;

/// How long the daemon may take to reply, on top of the call's own wait. Even with the longest
/// wait, the total is under a minute.
const REPLY_TIMEOUT: Duration = Duration::from_secs(8);

/// Something that the daemon needs before it can answer a call.
pub(super) struct Needed {
    pub transfer: u64,
    pub need: Need,
    /// The step of a batch that it is for. The first step is 1.
    pub step: Option<usize>,
}

type NeedSender = mpsc::UnboundedSender<Needed>;

/// Where the frames about one call go.
struct Caller {
    reply: oneshot::Sender<Result<Reply, LinkError>>,
    needs: Option<NeedSender>,
}

pub(super) struct SentCall {
    reply: oneshot::Receiver<Result<Reply, LinkError>>,
    time_limit: Duration,
}

impl SentCall {
    pub async fn reply(self) -> Result<Reply, LinkError> {
        match tokio::time::timeout(self.time_limit, self.reply).await {
            Ok(Ok(reply)) => reply,
            _ => Err(LinkError::Lost),
        }
    }
}

#[derive(Clone)]
pub struct Session {
    calls: mpsc::UnboundedSender<(Ask, Caller)>,
    /// This is notified when the catalog changes, and closed when the session ends.
    pub catalog_changed: watch::Receiver<()>,
    /// This is notified when the status changes, but only after [`Ask::Watch`] has been sent.
    pub status_changed: watch::Receiver<()>,
    /// The daemon's id for this session. It is set by the first status reply.
    pub(super) id: Arc<OnceLock<String>>,
    /// It is set by the first catalog, and holds for as long as that daemon runs.
    takes_batches: Arc<OnceLock<bool>>,
}

impl Session {
    pub(super) async fn open(socket: &Path) -> Result<Self, LinkError> {
        let down = |error: io::Error| LinkError::Down {
            socket: socket.to_owned(),
            cause: error.kind(),
        };
        let stream = connect(socket).await.map_err(down)?;
        tracing::debug!(?socket, "connected");
        let (calls, queue) = mpsc::unbounded_channel();
        let (catalog, catalog_changed) = watch::channel(());
        let (status, status_changed) = watch::channel(());
        let connection = Connection {
            queue,
            callers: HashMap::new(),
            catalog,
            status,
        };
        tokio::spawn(connection.run(stream));
        Ok(Self {
            calls,
            catalog_changed,
            status_changed,
            id: Arc::default(),
            takes_batches: Arc::default(),
        })
    }

    pub(super) fn is_open(&self) -> bool {
        !self.calls.is_closed()
    }

    pub(super) async fn status(&self) -> Result<Status, LinkError> {
        let Reply::Status(status) = self.call(Ask::Status).await? else {
            return Err(LinkError::unreadable());
        };
        self.id.get_or_init(|| status.session_id.clone());
        Ok(status)
    }

    pub(super) async fn catalog(&self) -> Result<Catalog, LinkError> {
        let Reply::Catalog(catalog) = self.call(Ask::Catalog).await? else {
            return Err(LinkError::unreadable());
        };
        self.takes_batches.get_or_init(|| catalog.batches);
        Ok(catalog)
    }

    pub(super) async fn takes_batches(&self) -> Result<bool, LinkError> {
        match self.takes_batches.get() {
            Some(known) => Ok(*known),
            None => Ok(self.catalog().await?.batches),
        }
    }

    /// Sends `ask` once and waits for the reply. Dropping the future stops the wait, and the
    /// session stays usable.
    pub(super) async fn call(&self, ask: Ask) -> Result<Reply, LinkError> {
        self.send(ask, None)?.reply().await
    }

    /// Calls reach the daemon in the order in which they are sent.
    pub(super) fn send(&self, ask: Ask, needs: Option<NeedSender>) -> Result<SentCall, LinkError> {
        let wait = match ask {
            Ask::Get { wait_seconds, .. } | Ask::GetBatch { wait_seconds, .. } => {
                Duration::from_secs(wait_seconds.into())
            }
            // The daemon may run a read-only check before it answers these.
            Ask::Verify { .. }
            | Ask::Create { .. }
            | Ask::CreateBatch { .. }
            | Ask::CreateUnattended { .. }
            | Ask::CreateWithSource { .. } => PROBE_TIME,
            // On a slow connection, this waits behind the parts before it.
            Ask::Supply { .. } => PROBE_TIME,
            _ => Duration::ZERO,
        };
        let (reply, answer) = oneshot::channel();
        self.calls
            .send((ask, Caller { reply, needs }))
            .map_err(|_| LinkError::Lost)?;
        Ok(SentCall {
            reply: answer,
            time_limit: wait + REPLY_TIMEOUT,
        })
    }
}

/// Opens the socket with `interprocess`.
///
/// It returns the Tokio stream inside, because `interprocess` has deprecated splitting a stream and
/// can't shut down its writing side.
async fn connect(socket: &Path) -> io::Result<UnixStream> {
    // `interprocess` accepts a path of 108 bytes, one more than Airlock's limit.
    SocketAddr::from_pathname(socket)?;
    let name = socket.to_fs_name::<GenericFilePath>()?;
    let Stream::UdSocket(stream) = Stream::connect(name).await?;
    let stream = UnixStream::from(stream);
    // When the listener's backlog is full, `interprocess` returns an unconnected socket instead of
    // the error. The caller must learn that nothing was sent.
    match stream.peer_addr() {
        Err(error) if error.kind() == io::ErrorKind::NotConnected => {
            Err(io::ErrorKind::WouldBlock.into())
        }
        _ => Ok(stream),
    }
}

/// Owns the socket, and hands each answer to the call that it belongs to.
struct Connection {
    queue: mpsc::UnboundedReceiver<(Ask, Caller)>,
    callers: HashMap<u64, Caller>,
    catalog: watch::Sender<()>,
    status: watch::Sender<()>,
}

impl Connection {
    async fn run(mut self, stream: UnixStream) {
        let close_reason = self.exchange(stream).await;
        tracing::debug!("disconnected");
        self.queue.close();
        for caller in self.callers.into_values() {
            let _ = caller.reply.send(Err(close_reason.clone()));
        }
        while let Ok((_unsent, caller)) = self.queue.try_recv() {
            let _ = caller.reply.send(Err(close_reason.clone()));
        }
    }

    /// Sends calls and delivers answers until the session ends, and returns why it ended.
    async fn exchange(&mut self, stream: UnixStream) -> LinkError {
        let (reader, writer) = stream.into_split();
        let mut answers = FramedRead::new(reader, frame::lines());
        let (outbox, frames) = mpsc::unbounded_channel();
        tokio::spawn(write_frames(frames, writer));
        let mut id = 0;
        loop {
            tokio::select! {
                call = self.queue.recv() => {
                    let Some((ask, caller)) = call else { return LinkError::Lost };
                    id += 1;
                    match encode(&Call { id, ask }) {
                        Ok(frame) => {
                            self.callers.insert(id, caller);
                            let _ = outbox.send(frame);
                        }
                        Err(error) => {
                            let refusal = ErrorCode::LimitReached.because(error.to_string());
                            let _ = caller.reply.send(Err(refusal.into()));
                        }
                    }
                }
                line = answers.next() => {
                    let Some(Ok(line)) = line else { return LinkError::Lost };
                    if let Err(close_reason) = self.deliver(&line) {
                        return close_reason;
                    }
                }
            }
        }
    }

    fn deliver(&mut self, line: &[u8]) -> Result<(), LinkError> {
        let answer = match serde_json::from_slice(line) {
            Ok(answer) => answer,
            Err(error) if error.is_eof() => return Err(LinkError::Lost),
            Err(_) => return Err(LinkError::unreadable()),
        };
        match answer {
            Answer::Reply { id, reply } => self.answer(id, Ok(*reply)),
            Answer::Refusal {
                id: Some(id),
                refusal,
            } => self.answer(id, Err(refusal.into())),
            Answer::Refusal { id: None, refusal } => return Err(refusal.into()),
            Answer::Event(Event::CatalogChanged) => self.catalog.send_replace(()),
            Answer::Event(Event::StatusChanged) => self.status.send_replace(()),
            Answer::Need {
                id,
                transfer,
                need,
                step,
            } => {
                // A need that is not for an open call with an offer gets no answer.
                if let Some(caller) = self.callers.get(&id)
                    && let Some(needs) = &caller.needs
                {
                    let _ = needs.send(Needed {
                        transfer,
                        need,
                        step,
                    });
                }
            }
        }
        Ok(())
    }

    fn answer(&mut self, id: u64, answer: Result<Reply, LinkError>) {
        if let Some(caller) = self.callers.remove(&id) {
            let _ = caller.reply.send(answer);
        }
    }
}

/// Encodes a call and checks it against the frame limits. The daemon would refuse such a frame too,
/// but it couldn't say which call it was refusing.
fn encode(call: &Call) -> Result<Bytes, frame::FrameError> {
    let line = frame::encode(call)?;
    frame::check_shape(line.trim_ascii_end())?;
    Ok(line)
}

/// Writes frames until a write fails. Reporting the failure is left to the reading side, because
/// the daemon may have sent its reason for closing the connection.
async fn write_frames(mut frames: mpsc::UnboundedReceiver<Bytes>, mut writer: OwnedWriteHalf) {
    while let Some(frame) = frames.recv().await {
        if writer.write_all(&frame).await.is_err() {
            break;
        }
    }
}
