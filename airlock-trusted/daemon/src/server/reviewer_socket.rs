//! The sockets for the console and the command line. Reaching one is not enough: each connection logs in,
//! except one that only has the configuration read again.

use std::os::unix::fs::{FileTypeExt, lchown};
use std::path::Path;
use std::sync::Arc;

use airlock_proto::frame;
use airlock_proto::limits::{FRAME_TIME, MIB};
use airlock_proto::reviewer::{Answer, Call, Command, RejectionCode, Reply};
use airlock_proto::text::excerpt;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::Semaphore;

use super::frames::{Broken, Frames};
use super::socket_file::{BoundSocket, SocketFile, Stream, is_answered};
use super::{Daemon, ReviewerSession, Watch, lock};
use crate::auth::Entrance;
use crate::config::Reviewers;
use crate::home::{self, HomeError, Others};
use crate::os;

/// How many connections may be open that have not logged in yet.
const MAX_ANONYMOUS: usize = 128;
/// How much the daemon holds for a connection before its login, and how much more after it.
const ANONYMOUS_BYTES: usize = 16 * 1024;
const REVIEWER_BYTES: usize = 1024 * MIB;

/// Who may connect to a socket.
#[derive(Clone, Copy, PartialEq)]
enum Audience {
    /// The daemon's user and root.
    Owner,
    Group,
}

impl Daemon {
    /// Opens the socket in the home, unless its file is already there.
    pub(super) fn open_reviewer_socket(self: &Arc<Self>) -> Result<(), HomeError> {
        let mut socket = lock(&self.reviewer_socket);
        if !socket.as_ref().is_some_and(SocketFile::is_present) {
            let path = self.registry().home.reviewer_socket();
            *socket = Some(listen(self, &path, Audience::Owner)?);
        }
        Ok(())
    }

    /// The kernel lets only the group's members connect to this one.
    pub(super) fn open_group_socket(
        self: &Arc<Self>,
        reviewers: &Reviewers,
    ) -> Result<SocketFile, HomeError> {
        let Reviewers { group, socket } = reviewers;
        let gid = group_id(group)?;
        let folder = socket.parent().unwrap_or(socket);
        if matches!(folder.try_exists(), Ok(false)) {
            return Err(HomeError::NoSocketFolder(folder.to_owned()));
        }
        // Whoever could put a socket of their own here would be sent passphrases.
        home::open_trusted(folder, Others::MayRead)?;
        // The home's lock doesn't cover this path, so what is there may belong to another daemon.
        if let Ok(found) = socket.symlink_metadata()
            && (!found.file_type().is_socket() || is_answered(socket))
        {
            return Err(HomeError::SocketTaken(socket.to_path_buf()));
        }
        let listening = listen(self, socket, Audience::Group)?;
        lchown(&**socket, None, Some(gid)).map_err(|_| HomeError::NotInGroup(group.clone()))?;
        os::chmod_socket(socket, 0o660).map_err(home::at(socket))?;
        Ok(listening)
    }
}

pub fn group_id(group: &str) -> Result<u32, HomeError> {
    os::group_id(group.trim())
        .or(group.trim().parse().ok())
        .ok_or_else(|| HomeError::NoGroup(excerpt(group)))
}

fn listen(daemon: &Arc<Daemon>, path: &Path, audience: Audience) -> Result<SocketFile, HomeError> {
    let daemon = daemon.clone();
    let anonymous = Arc::new(Semaphore::new(MAX_ANONYMOUS));
    Ok(BoundSocket::bind(path, 0o600)?.accept(move |stream, uid| {
        let is_owner = [0, os::own_uid()].contains(&uid);
        if let Ok(place) = anonymous.clone().try_acquire_owned()
            && (audience == Audience::Group || is_owner)
        {
            let daemon = daemon.clone();
            tokio::spawn(async move {
                if let Some((session, frames)) = log_in(&daemon, stream, audience, is_owner).await {
                    drop(place);
                    let _ = serve(&session, frames).await;
                }
            });
        }
    }))
}

/// A connection has one try at logging in, with its first call.
async fn log_in(
    daemon: &Arc<Daemon>,
    stream: Stream,
    audience: Audience,
    is_owner: bool,
) -> Option<(ReviewerSession, Frames)> {
    let budget = Arc::new(Semaphore::new(ANONYMOUS_BYTES));
    let mut frames = Frames::new(stream, budget.clone());
    let line = tokio::time::timeout(FRAME_TIME, frames.read())
        .await
        .ok()?
        .ok()?;
    let Call { id, command } = frame::decode(&line).ok()?;
    let session = match command {
        Command::Login {
            reviewer,
            passphrase,
            view,
        } => {
            let entrance = if is_owner {
                Entrance::Socket(view)
            } else {
                Entrance::OtherUser(view)
            };
            ReviewerSession::log_in(daemon, reviewer.as_deref(), passphrase, &entrance).await
        }
        // The owner can do the same with SIGHUP, except to a daemon that shares its process with the console.
        Command::Reload if audience == Audience::Owner => {
            let result = daemon.reload_on_request().await.map(|()| Reply::Done);
            if result.is_ok() {
                tokio::spawn(daemon.clone().check_gh_login());
            }
            let _ = send(&mut frames, &Answer::To { id, result }).await;
            return None;
        }
        _ => Err(RejectionCode::LoginFailed.because("Log in first.")),
    };
    let result = match &session {
        Ok(session) => Ok(Reply::LoggedIn {
            reviewer: session.reviewer().to_owned(),
        }),
        Err(rejection) => Err(rejection.clone()),
    };
    send(&mut frames, &Answer::To { id, result }).await.ok()?;
    budget.add_permits(REVIEWER_BYTES);
    Some((session.ok()?, frames))
}

async fn serve(session: &ReviewerSession, mut frames: Frames) -> Result<(), Broken> {
    let mut calls = FuturesUnordered::new();
    let mut watch = None;
    loop {
        // In this order, a call that doesn't wait is answered before the next is read.
        tokio::select! {
            biased;
            Some(answer) = calls.next() => send(&mut frames, &answer).await?,
            line = frames.read() => {
                let Call { id, command } = frame::decode(&line?).map_err(|_| Broken::Closed)?;
                if matches!(command, Command::Watch) {
                    watch.get_or_insert_with(|| session.watch());
                }
                calls.push(async move { Answer::To { id, result: session.perform(command).await } });
            }
            () = next_change(&mut watch) => {
                session.check().map_err(|_| Broken::Closed)?;
                send(&mut frames, &Answer::Changed).await?;
            }
        }
    }
}

async fn next_change(watch: &mut Option<Watch>) {
    match watch {
        Some(watch) => watch.changed().await,
        None => std::future::pending().await,
    }
}

async fn send(frames: &mut Frames, answer: &Answer) -> Result<(), Broken> {
    let mut line = serde_json::to_vec(answer).map_err(|_| Broken::Closed)?;
    line.push(b'\n');
    frames.write(&line).await
}
