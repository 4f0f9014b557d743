//! Reads from an agent's workspace. Git runs in the sandbox, so a checkout can do no more than a sandboxed command.

use std::io::{self, Read, Write};
use std::ops::ControlFlow;

use airlock_proto::limits::MIB;
use airlock_proto::message::ErrorCode;
use airlock_proto::source::{GIT_ENV, GitQuery};
use tokio_util::sync::CancellationToken;

use super::output::{BoundedWriter, Failure};
use super::refusals::unavailable;
use crate::actions::local::commands::{SHELL, Sandbox};
use crate::actions::{Origin, invalid};
use crate::exec::local::sandbox::{self, End, IoMode, Stream};
use crate::exec::local::workspace;
use crate::model::{CommandSpec, Output};

const TIMEOUT_SECONDS: u32 = 120;
const ERROR_BYTES: usize = 2000;
const NO_GIT: i32 = 100;
const NO_FOLDER: i32 = 101;

/// The script takes the checkout's path, git's input and git's command line. The ceiling stops git from mistaking a
/// plain folder for the repository around it.
fn script() -> String {
    let exports: String = GIT_ENV
        .iter()
        .map(|(name, value)| format!("export {name}='{value}'\n"))
        .collect();
    format!(
        r#"{exports}
        test -x "$3" || exit {NO_GIT}
        cd -P -- "$1" || exit {NO_FOLDER}
        export GIT_CEILING_DIRECTORIES="${{PWD%/*}}"
        input=$2 && shift 2
        printf %s "$input" | "$@""#
    )
}

/// Returns the start of what git printed on standard error.
pub async fn run_git(
    sandbox: &Sandbox,
    origin: &Origin,
    query: &GitQuery,
    output: &mut BoundedWriter<impl Write>,
    stop: &CancellationToken,
) -> Result<String, Failure> {
    let program = origin.git.to_string_lossy();
    let mut argv = vec![
        "-c".to_owned(),
        script(),
        "sh".to_owned(),
        format!("./{}", origin.path),
        query.input(),
        program.to_string(),
    ];
    argv.extend(query.arguments());
    let command = CommandSpec {
        executable: SHELL.into(),
        argv,
        stdin: None,
        cwd: sandbox.folder_access.workspace.real.clone(),
        timeout_seconds: TIMEOUT_SECONDS,
    };
    let mut stderr = Vec::new();
    let on_output = |stream, bytes: &[u8]| {
        if stream == Stream::Err {
            stderr.extend(bytes.iter().take(ERROR_BYTES - stderr.len()));
        } else if let Err(failure) = output.write(bytes) {
            return ControlFlow::Break(failure);
        }
        ControlFlow::Continue(())
    };
    let ended = sandbox::run(sandbox, &command, IoMode::Pipes, stop, on_output).await;
    let stderr = String::from_utf8_lossy(&stderr).into_owned();
    let refusal = match ended {
        Ok(End::Exited(0)) => return Ok(stderr),
        Ok(End::Exited(NO_GIT)) => ErrorCode::Unavailable.because(format!(
            "No request was made: a push needs git at {program}, in a folder that the sandbox shows. Tell the user."
        )),
        Ok(End::Exited(NO_FOLDER)) => return Err(Failure::NoFolder),
        Ok(End::Exited(_)) => return Err(Failure::GitFailed(stderr)),
        Ok(End::Aborted(failure)) => return Err(failure),
        Ok(End::TimedOut) => invalid(format!(
            "git took over {TIMEOUT_SECONDS} s to read the checkout; push less at a time"
        )),
        Ok(End::Stopped) => unavailable("the daemon is stopping"),
        Err(cause) => ErrorCode::Unavailable.because(format!("No request was made. {cause}")),
    };
    Err(Failure::Refused(refusal))
}

/// No link or `..` in the path can lead out of the workspace.
pub async fn copy_file(
    sandbox: &Sandbox,
    path: &str,
    output: &mut BoundedWriter<impl Write>,
) -> Result<(), Failure> {
    let unreadable = |failure: Output| Failure::Unreadable(failure.message().to_owned());
    let mut file = workspace::open(&sandbox.folder_access.workspace.real)
        .and_then(|folder| workspace::open_file(&folder, path))
        .map_err(unreadable)?;
    let mut chunk = vec![0; MIB / 4];
    loop {
        match file.read(&mut chunk) {
            Ok(0) => return Ok(()),
            Ok(length) => output.write(&chunk[..length])?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(unreadable(error.into())),
        }
        // A large file must not keep the thread.
        tokio::task::yield_now().await;
    }
}
