//! Sends the daemon what it needs from the checkout or file that an open call names, and nothing else.

mod git;
mod sender;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;

use airlock_proto::lenient;
use airlock_proto::message::{Ask, Reply};
use airlock_proto::transfer::{Ending, Need, PART_BYTES, PathKind};
use serde_json::{Map, Value};
use tokio::sync::mpsc;

use self::sender::Sender;
use super::session::Needed;
use super::{LinkError, Session};

const NOT_OFFERED: &str = "this call doesn't offer that";

/// Makes a call, and answers its needs while it is open. A batch has an entry in `offers` for each
/// step, and any other call has one entry.
pub async fn call_offering(
    session: &Session,
    ask: Ask,
    offers: &[Option<Offer>],
) -> Result<Reply, LinkError> {
    let (need_sender, needs) = mpsc::unbounded_channel();
    let sent = session.send(ask, Some(need_sender))?;
    tokio::select! {
        biased;
        reply = sent.reply() => reply,
        never = serve(session, offers, needs) => never,
    }
}

/// Answers each need in turn, and never returns.
async fn serve<Never>(
    session: &Session,
    offers: &[Option<Offer>],
    mut needs: mpsc::UnboundedReceiver<Needed>,
) -> Never {
    while let Some(Needed {
        transfer,
        need,
        step,
    }) = needs.recv().await
    {
        let index = step.unwrap_or(1).checked_sub(1);
        let sender = Sender::new(session, transfer);
        // If the daemon takes no more, its answer to the call says why.
        let _ = match index.and_then(|index| offers.get(index)?.as_ref()) {
            Some(offer) => offer.answer(need, sender).await,
            None => sender.end(unreadable(NOT_OFFERED)).await,
        };
    }
    std::future::pending().await
}

/// The checkout or file that a call names.
pub struct Offer {
    kind: PathKind,
    path: PathBuf,
}

impl Offer {
    /// Returns `None` for an action that sends nothing.
    pub fn of(action: &str, arguments: &Map<String, Value>) -> Option<Self> {
        let kind = PathKind::of_action(action)?;
        // The daemon takes an argument's name in any letter case, and refuses two that disagree.
        let path = arguments
            .iter()
            .filter(|(name, value)| {
                lenient::snake_case(name) == "path" && !lenient::is_unused(value)
            })
            .find_map(|(_, value)| lenient::text(value).ok());
        let path = path.unwrap_or_else(|| ".".to_owned()).into();
        Some(Self { kind, path })
    }

    /// Returns the checkout that this process works in, if `path` is relative. A daemon that reads
    /// from a workspace uses it to see that `HEAD` would mean another checkout's.
    pub fn working_checkout(&self) -> Option<String> {
        if self.path.is_absolute() {
            return None;
        }
        let here = std::env::current_dir().ok()?;
        let mut folders = here.ancestors();
        let top = folders.find(|folder| folder.join(".git").exists())?;
        Some(top.to_string_lossy().into_owned())
    }

    async fn answer(&self, need: Need, mut sender: Sender<'_>) -> Result<(), LinkError> {
        let ending = match (need, self.kind) {
            (Need::Git(query), PathKind::Checkout) => {
                git::send_output(&self.path, &query, &mut sender).await?
            }
            (Need::File, PathKind::File) => self.send_file(&mut sender).await?,
            _ => unreadable(NOT_OFFERED),
        };
        sender.end(ending).await
    }

    async fn send_file(&self, sender: &mut Sender<'_>) -> Result<Ending, LinkError> {
        let file = match self.open_file() {
            Ok(file) => file,
            Err(error) => return Ok(unreadable(error)),
        };
        loop {
            let mut chunk = Vec::with_capacity(PART_BYTES);
            match (&file).take(PART_BYTES as u64).read_to_end(&mut chunk) {
                Ok(0) => {
                    let stderr = String::new();
                    return Ok(Ending::Complete { stderr });
                }
                Ok(_) => sender.send(chunk).await?,
                Err(error) => return Ok(unreadable(error)),
            }
        }
    }

    /// Anything but a regular file is refused before it is opened, because a pipe would block.
    fn open_file(&self) -> io::Result<File> {
        if !fs::metadata(&self.path)?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        File::open(&self.path)
    }
}

fn unreadable(cause: impl ToString) -> Ending {
    Ending::Unreadable {
        cause: cause.to_string(),
    }
}
