//! Runs git in the agent's checkout, in a way that lets none of its hooks or settings run a program.

use std::env;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use airlock_proto::source::{GIT_ENV, GitQuery};
use airlock_proto::transfer::{Ending, PART_BYTES};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

use super::sender::Sender;
use crate::link::LinkError;

/// Git can be silent for long while it compresses. This often, a part tells the daemon that it still works.
const SIGN_OF_LIFE: Duration = Duration::from_secs(2);
const ERROR_BYTES: u64 = 2000;

/// Sends what git prints, and returns how it ended. Dropping the future kills git.
pub async fn send_output(
    checkout: &Path,
    query: &GitQuery,
    sender: &mut Sender<'_>,
) -> Result<Ending, LinkError> {
    // This also fails for a folder that this user may not enter.
    if !checkout.join(".").is_dir() {
        return Ok(Ending::NoFolder);
    }
    let Ok(mut git) = start(checkout, query) else {
        return Ok(Ending::NoGit);
    };
    let (Some(stdin), Some(stdout), Some(stderr)) =
        (git.stdin.take(), git.stdout.take(), git.stderr.take())
    else {
        return Ok(Ending::NoGit);
    };
    let ((), (), stderr) = tokio::try_join!(
        write_input(stdin, query.input()),
        forward(stdout, sender),
        read_errors(stderr)
    )?;
    Ok(match git.wait().await {
        Ok(status) if status.success() => Ending::Complete { stderr },
        _ => Ending::GitFailed { stderr },
    })
}

fn start(checkout: &Path, query: &GitQuery) -> io::Result<Child> {
    let mut git = Command::new("git");
    // A hook or a remote helper inherits variables such as GIT_DIR, which would override `path`.
    for (name, _) in env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"GIT_") {
            git.env_remove(name);
        }
    }
    // A relative folder in PATH would let the checkout bring its own git.
    if let Some(path) = env::var_os("PATH") {
        let folders = env::split_paths(&path).filter(|folder| folder.is_absolute());
        let path = env::join_paths(folders).map_err(io::Error::other)?;
        if path.is_empty() {
            git.env_remove("PATH");
        } else {
            git.env("PATH", path);
        }
    }
    git.envs(GIT_ENV)
        .args(query.arguments())
        .current_dir(checkout)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
}

async fn write_input(mut stdin: ChildStdin, input: String) -> Result<(), LinkError> {
    // If git doesn't read this, its exit status says why.
    let _ = stdin.write_all(input.as_bytes()).await;
    Ok(())
}

async fn forward(mut stdout: ChildStdout, sender: &mut Sender<'_>) -> Result<(), LinkError> {
    loop {
        let mut chunk = Vec::with_capacity(PART_BYTES);
        let mut room = (&mut stdout).take(PART_BYTES as u64);
        let fill = async { while let Ok(1..) = room.read_buf(&mut chunk).await {} };
        let is_still_working = timeout(SIGN_OF_LIFE, fill).await.is_err();
        let is_last = !is_still_working && chunk.len() < PART_BYTES;
        sender.send(chunk).await?;
        if is_last {
            return Ok(());
        }
    }
}

async fn read_errors(mut stderr: ChildStderr) -> Result<String, LinkError> {
    let mut start = Vec::new();
    let _ = (&mut stderr)
        .take(ERROR_BYTES)
        .read_to_end(&mut start)
        .await;
    let _ = tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await;
    Ok(String::from_utf8_lossy(&start).into_owned())
}
