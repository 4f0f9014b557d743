//! Reads the agent's repository, in the sandbox. Its hooks and settings can do no more than a sandboxed command.

use std::fs::File;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::Path;

use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::text::{excerpt, quoted};
use tokio_util::sync::CancellationToken;

use super::unavailable;
use crate::actions::github::push::PinJob;
use crate::actions::invalid;
use crate::actions::local::commands::SHELL;
use crate::exec::local::sandbox::{self, End, IoMode, Stream};
use crate::model::CommandSpec;

const TIMEOUT_SECONDS: u32 = 120;
/// This starts every script, and takes the paths of git and of the checkout. The ceiling stops git from mistaking a
/// plain folder for the repository around it. Fetching is disabled, because git would fetch a missing object by
/// running a program that the checkout names.
const ENTER_CHECKOUT: &str = r#"
    export GIT_ALLOW_PROTOCOL= GIT_NO_LAZY_FETCH=1
    program=$1 && test -x "$program" || exit 100
    git() { "$program" --no-replace-objects -c 'safe.directory=*' "$@"; }
    cd -P -- "$2" && export GIT_CEILING_DIRECTORIES="${PWD%/*}" && git rev-parse --git-dir >/dev/null || exit 101
    shift 2"#;
/// Lists the commits whose ids start like this. No branch or tag of that name is looked at.
const RESOLVE: &str = r#"
    git rev-parse --disambiguate="$1" | git cat-file --batch-check='%(objecttype) %(objectname)' | grep ^commit | head -n 2"#;
/// Takes the commit, whether to leave out what remote-tracking branches hold, and commits to leave out.
const PACK: &str = r#"
    commit=$1 tracked=$2 && shift 2
    { echo "$commit"
      { printf '%s\n' "$@"; $tracked && git for-each-ref --format='%(objectname)' refs/remotes; } |
        git cat-file --batch-check='%(objecttype) ^%(objectname)' | grep ^commit | cut -c 8-
    } | git -c pack.packSizeLimit=0 pack-objects --quiet --revs --delta-base-offset --stdout"#;

pub struct Checkout<'a> {
    pub job: &'a PinJob,
    pub stop: &'a CancellationToken,
}

/// Lists the commits to leave out of a pack, along with everything that they contain.
pub enum Omit {
    Only(Vec<String>),
    AlsoTracked(Vec<String>),
}

enum OutputError {
    TooLarge,
    WriteFailed(io::Error),
}

impl Checkout<'_> {
    /// Returns the commit's full id.
    pub async fn resolve(&self) -> Result<String, Refusal> {
        let sha = &self.job.push.sha;
        let mut listed = Vec::new();
        self.run(RESOLVE, vec![sha.clone()], &mut listed, 1024)
            .await?;
        let listed = String::from_utf8_lossy(&listed);
        let is_id =
            |id: &str| id.starts_with(sha) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let ids: Vec<&str> = listed
            .lines()
            .filter_map(|line| line.strip_prefix("commit "))
            .collect();
        let problem = match ids[..] {
            [id] if is_id(id) && id.len() == 40 => return Ok(id.to_owned()),
            [id] if is_id(id) => {
                "the checkout names its commits by SHA-256, which GitHub does not take".to_owned()
            }
            [_, _, ..] => format!(
                "`sha` {sha} is ambiguous, since several commits start with it; give the full id"
            ),
            _ => format!(
                "`sha` {sha} is no commit in {}; `git rev-parse HEAD` prints one",
                self.name()
            ),
        };
        Err(invalid(problem))
    }

    pub async fn pack(
        &self,
        commit: &str,
        omit: Omit,
        to: &Path,
        max_bytes: u64,
    ) -> Result<(), Refusal> {
        let (tracked, omitted) = match omit {
            Omit::Only(commits) => (false, commits),
            Omit::AlsoTracked(commits) => (true, commits),
        };
        let mut args = vec![commit.to_owned(), tracked.to_string()];
        args.extend(omitted);
        let mut file = File::create(to).map_err(unavailable)?;
        self.run(PACK, args, &mut file, max_bytes).await?;
        tokio::task::spawn_blocking(move || file.sync_all())
            .await
            .map_err(unavailable)?
            .map_err(unavailable)
    }

    async fn run(
        &self,
        script: &str,
        args: Vec<String>,
        output: &mut impl Write,
        mut max_bytes: u64,
    ) -> Result<(), Refusal> {
        let PinJob {
            push,
            sandbox,
            git,
            max_mib,
            ..
        } = self.job;
        let program = git.executable().to_string_lossy();
        let path = format!("./{}", push.path.as_deref().unwrap_or("."));
        let start = [
            "-c",
            &format!("{ENTER_CHECKOUT}{script}"),
            "sh",
            &program,
            &path,
        ]
        .map(str::to_owned);
        let command = CommandSpec {
            executable: SHELL.into(),
            argv: start.into_iter().chain(args).collect(),
            stdin: None,
            cwd: sandbox.folder_access.workspace.real.clone(),
            timeout_seconds: TIMEOUT_SECONDS,
        };
        let mut stderr = Vec::new();
        let on_output = |stream, bytes: &[u8]| {
            if stream == Stream::Err {
                stderr.extend(bytes.iter().take(400 - stderr.len()));
                return ControlFlow::Continue(());
            }
            let Some(left) = max_bytes.checked_sub(bytes.len() as u64) else {
                return ControlFlow::Break(OutputError::TooLarge);
            };
            max_bytes = left;
            match output.write_all(bytes) {
                Ok(()) => ControlFlow::Continue(()),
                Err(error) => ControlFlow::Break(OutputError::WriteFailed(error)),
            }
        };
        let ended = sandbox::run(sandbox, &command, IoMode::Pipes, self.stop, on_output).await;
        let last_error = excerpt(
            String::from_utf8_lossy(&stderr)
                .lines()
                .last()
                .unwrap_or_default(),
        );
        let end = ended.map_err(|cause| {
            ErrorCode::Unavailable.because(format!("No request was made. {cause}"))
        })?;
        Err(match end {
            End::Exited(0) => return Ok(()),
            End::Exited(100) => ErrorCode::Unavailable.because(format!(
                "No request was made: a push needs git at {program}, in a folder that the sandbox shows. Tell the user."
            )),
            End::Exited(101) => {
                invalid(format!("{} is no git repository; give the top of a checkout as `path`", self.name()))
            }
            End::Exited(_) => {
                invalid(format!("the repository is damaged, so git could not pack the commit ({last_error}); run `git fsck`"))
            }
            End::Aborted(OutputError::TooLarge) => invalid(format!(
                "the commit's pack is too large: the limit is {max_mib} MiB for all of this agent's open pushes together"
            )),
            End::Aborted(OutputError::WriteFailed(error)) => unavailable(error),
            End::TimedOut => {
                invalid(format!("git took over {TIMEOUT_SECONDS} s to read the checkout; push less at a time"))
            }
            End::Stopped => unavailable("the daemon is stopping"),
        })
    }

    fn name(&self) -> String {
        self.job
            .push
            .path
            .as_deref()
            .filter(|path| *path != ".")
            .map_or("the workspace".to_owned(), quoted)
    }
}
