//! A reviewer's connection. Reaching the socket is not enough: each connection logs in.

use std::os::unix::fs::{FileTypeExt, lchown};
use std::path::Path;
use std::sync::Arc;

use airlock_proto::frame;
use airlock_proto::limits::{FRAME_TIME, MIB};
use airlock_proto::text::excerpt;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::net::UnixStream;
use tokio::sync::Semaphore;

use super::SocketFile;
use super::frames::{Broken, Frames};
use crate::config::Reviewers;
use crate::gate::{Change, Entrance, Reviewer};
use crate::home::{self, Home, HomeError, Others};
use crate::os;
use crate::review::client;
use crate::server::Daemon;
use airlock_proto::reviewer::{Answer, Call, Command, RejectionCode, Reply};

/// Connections that have not logged in yet.
const MOST_STRANGERS: usize = 128;
/// What a stranger may make the daemon hold; a login adds the rest.
const STRANGER_BYTES: usize = 16 * 1024;
const REVIEWER_BYTES: usize = 1024 * MIB;

pub fn open_to_reviewers(daemon: &Arc<Daemon>, home: &Home) -> Result<SocketFile, HomeError> {
    listen(daemon, &home.reviewer_socket(), |uid| {
        [0, os::own_uid()].contains(&uid)
    })
}

/// The kernel lets only the group's members connect.
pub fn open_to_group(
    daemon: &Arc<Daemon>,
    Reviewers { group, socket }: &Reviewers,
) -> Result<SocketFile, HomeError> {
    let gid = group_id(group)?;
    // Whoever could put a socket of their own here would be sent passphrases.
    home::open_trusted(socket.parent().unwrap_or(socket), Others::MayRead)?;
    // The home's lock doesn't cover this path, so what is there may be another's.
    let is_stale = |found: std::fs::Metadata| {
        found.file_type().is_socket() && client::connect(socket).is_err()
    };
    if !socket.symlink_metadata().map_or(true, is_stale) {
        return Err(HomeError::SocketTaken(socket.to_path_buf()));
    }
    let listening = listen(daemon, socket, |_| true)?;
    lchown(&**socket, None, Some(gid)).map_err(|_| HomeError::NotInGroup(group.clone()))?;
    os::chmod_socket(socket, 0o660).map_err(home::at(socket))?;
    Ok(listening)
}

pub fn group_id(group: &str) -> Result<u32, HomeError> {
    os::group_id(group.trim())
        .or(group.trim().parse().ok())
        .ok_or_else(|| HomeError::NoGroup(excerpt(group)))
}

fn listen(
    daemon: &Arc<Daemon>,
    path: &Path,
    admits: fn(u32) -> bool,
) -> Result<SocketFile, HomeError> {
    let (daemon, strangers) = (daemon.clone(), Arc::new(Semaphore::new(MOST_STRANGERS)));
    SocketFile::listen(path, 0o600, move |stream, uid| {
        if let Ok(place) = strangers.clone().try_acquire_owned()
            && admits(uid)
        {
            let daemon = daemon.clone();
            tokio::spawn(async move {
                if let Some((reviewer, frames)) = greet(&daemon, stream).await {
                    drop(place);
                    let _ = serve(&daemon, &reviewer, frames).await;
                    daemon.gate(|gate| gate.log_out(&reviewer));
                }
            });
        }
    })
}

/// One try at logging in, as the first call.
async fn greet(daemon: &Daemon, stream: UnixStream) -> Option<(Reviewer, Frames)> {
    let budget = Arc::new(Semaphore::new(STRANGER_BYTES));
    let mut frames = Frames::new(stream, budget.clone());
    let line = tokio::time::timeout(FRAME_TIME, frames.read())
        .await
        .ok()?
        .ok()?;
    let Call { id, command } = frame::decode(&line).ok()?;
    let reviewer = match command {
        Command::Login {
            reviewer,
            passphrase,
            view,
        } => {
            daemon
                .log_in(reviewer.as_deref(), passphrase, &Entrance::Socket(view))
                .await
        }
        _ => Err(RejectionCode::LoginFailed.because("Log in first.")),
    };
    let result = reviewer.as_ref().map(|reviewer| Reply::LoggedIn {
        reviewer: reviewer.name().to_owned(),
    });
    send(
        &mut frames,
        &Answer::To {
            id,
            result: result.map_err(Clone::clone),
        },
    )
    .await
    .ok()?;
    budget.add_permits(REVIEWER_BYTES);
    Some((reviewer.ok()?, frames))
}

async fn serve(
    daemon: &Arc<Daemon>,
    reviewer: &Reviewer,
    mut frames: Frames,
) -> Result<(), Broken> {
    let mut changes = daemon.subscribe();
    let mut calls = FuturesUnordered::new();
    let mut online = None;
    loop {
        // In this order, a call that doesn't wait is answered before the next is read.
        tokio::select! {
            biased;
            Some(answer) = calls.next() => send(&mut frames, &answer).await?,
            line = frames.read() => {
                let Call { id, command } = frame::decode(&line?).map_err(|_| Broken::Closed)?;
                if matches!(command, Command::Watch) {
                    online.get_or_insert_with(|| daemon.go_online());
                }
                calls.push(async move { Answer::To { id, result: daemon.perform(reviewer, command).await } });
            }
            () = changes.next(|change| !matches!(change, Change::ReviewersOnline)), if online.is_some() => {
                daemon.gate(|gate| gate.check_login(reviewer)).map_err(|_| Broken::Closed)?;
                send(&mut frames, &Answer::Changed).await?;
            }
        }
    }
}

async fn send(frames: &mut Frames, answer: &Answer) -> Result<(), Broken> {
    let mut line = serde_json::to_vec(answer).map_err(|_| Broken::Closed)?;
    line.push(b'\n');
    frames.write(&line).await
}
