//! Runs the read-only commands that need no permit. Only typed fields are kept from what they print.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use airlock_proto::limits::MIB;
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::Verdict;
use airlock_proto::reviewer::{FetchedSubject, Subject, SubjectFailure};
use jiff::Timestamp;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::child::{self, End};
use super::local::sandbox::IoMode;
use super::source::{Caller, Source};
use super::{local, pull_lookup, push, upload};
use crate::actions::github::{self, ApiCall, Response, SubjectProbe, User};
use crate::actions::local::commands::{SHELL, Sandbox};
use crate::actions::{Check, Origin, Preflight, Preparation, Registry, Scope};
use crate::home::{self, Others};
use crate::model::{CommandSpec, Finding, Plan, Prepared};

/// A longer reply is cut off, and so counts as no answer.
const MAX_REPLY_BYTES: usize = 32 * MIB;

/// `gh` exits like this, before it sends anything, when it has no login.
pub(super) const GH_HAS_NO_LOGIN: End = End::Exited(Some(4));

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GhLogin {
    Works,
    NoExecutable,
    CannotStart,
    /// There is no token within reach, or GitHub refused it.
    LoggedOut,
    Unreachable,
    RateLimited,
    /// GitHub answered with a 5xx status.
    ProviderError,
}

impl GhLogin {
    /// Whether the trouble can end without anybody doing anything.
    pub fn may_pass(self) -> bool {
        matches!(
            self,
            Self::Unreachable | Self::RateLimited | Self::ProviderError
        )
    }
}

pub struct LoginCheck {
    pub login: GhLogin,
    /// This is empty for a token that has permissions instead, such as a fine-grained one or an app's.
    pub scopes: Vec<String>,
}

/// Asks GitHub who is logged in, in exactly the environment that an approved action gets.
pub async fn check_login(registry: &Registry, stop: &CancellationToken) -> LoginCheck {
    ask_who_is_logged_in(&github::who_am_i(registry), stop).await
}

/// Asks GitHub the same with the token in this file, in place of the daemon's login.
pub async fn check_token(file: &Path, registry: &Registry, stop: &CancellationToken) -> LoginCheck {
    let mut who_am_i = github::who_am_i(registry);
    who_am_i.secret_files = github::token_variables(file);
    ask_who_is_logged_in(&who_am_i, stop).await
}

async fn ask_who_is_logged_in(who_am_i: &Plan, stop: &CancellationToken) -> LoginCheck {
    let finished = child::run(who_am_i, MIB, stop).await;
    let response = Response::parse(&finished.output);
    let login = match (finished.end, &response) {
        (End::Exited(Some(0)), _) => GhLogin::Works,
        (_, Some(response)) if response.is_from_app_token() => GhLogin::Works,
        (_, Some(response)) if response.is_rate_limited => GhLogin::RateLimited,
        (_, Some(Response { status: 500.., .. })) => GhLogin::ProviderError,
        (GH_HAS_NO_LOGIN, _) | (_, Some(Response { status: 401, .. })) => GhLogin::LoggedOut,
        (End::Missing, _) => GhLogin::NoExecutable,
        (End::NotStarted, _) => GhLogin::CannotStart,
        _ => GhLogin::Unreachable,
    };
    let scopes = response
        .and_then(|response| response.scopes)
        .unwrap_or_default();
    LoginCheck { login, scopes }
}

/// Whether this is a token that `gh` has for the daemon, in its token file, its settings or a keyring.
pub async fn is_own_token(token: &str, registry: &Registry, stop: &CancellationToken) -> bool {
    let mut print_token = github::who_am_i(registry);
    print_token.command.argv = ["auth", "token", "--hostname", &registry.config.github.host]
        .map(str::to_owned)
        .into();
    let files = std::mem::take(&mut print_token.secret_files).into_values();
    // `gh` prints only the active account's token, and its settings may hold those of others.
    let mut files = files.chain([registry.config.github.config_dir.join("hosts.yml")]);
    let contains_token = |text: &str| {
        text.split(|c: char| c.is_whitespace() || "\"'".contains(c))
            .any(|word| word == token)
    };
    files.any(|file| {
        home::read_trusted(&file, Others::MayRead).is_ok_and(|text| contains_token(&text))
    }) || str::from_utf8(&child::run(&print_token, 4096, stop).await.output)
        .is_ok_and(contains_token)
}

/// Runs a command that does nothing in this sandbox. An error says why it failed, and what to do.
pub async fn try_sandbox(sandbox: Result<Sandbox, String>) -> Result<(), String> {
    let sandbox = sandbox?;
    let argv = vec!["-c".to_owned(), ":".to_owned()];
    let cwd = sandbox.folder_access.workspace.real.clone();
    let no_op = CommandSpec {
        executable: SHELL.into(),
        argv,
        stdin: None,
        cwd,
        timeout_seconds: 30,
    };
    let discard = |_, _: &[u8]| ControlFlow::<()>::Continue(());
    let never = CancellationToken::new();
    match local::sandbox::run(&sandbox, &no_op, IoMode::Pipes, &never, discard).await {
        Ok(local::sandbox::End::Exited(0)) => Ok(()),
        Ok(_) => {
            Err("The sandbox started, but /bin/sh failed in it. Check that `sandbox.bwrap` is bubblewrap.".to_owned())
        }
        Err(cause) => Err(cause.to_string()),
    }
}

/// Looks up what a request needs before it can be made. `caller` may send a commit or a file.
pub async fn prepare(
    preparation: Preparation,
    caller: Option<&Caller>,
    registry: &Registry,
    stop: &CancellationToken,
) -> Result<Preflight, Refusal> {
    let source = |origin: &Origin| Source::new(origin, caller, stop);
    match preparation {
        Preparation::Snapshot(targets) => Ok(local::snapshot(targets)
            .await
            .map_or_else(Preflight::WouldFail, Preflight::Snapshot)),
        Preparation::Resolve(origin, revision) => Ok(Preflight::Resolved(
            source(&origin)?.resolve(&revision).await?,
        )),
        Preparation::Pin(job) => {
            let source = source(&job.origin)?;
            push::pin(*job, source, stop.clone()).await
        }
        Preparation::Copy(job) => {
            let source = source(&job.origin)?;
            upload::copy(*job, source).await
        }
        Preparation::NodeIdOf(pull) => match pull_lookup::node_id(&pull, registry, stop).await {
            Ok(id) => Ok(Prepared::PullRequest(id).into()),
            Err(error) => Err(error.refusal(&pull)),
        },
        Preparation::MergesAlone(pull) => {
            match pull_lookup::check_merges_alone(&pull.stack_probes(registry), stop).await {
                Ok(()) => Ok(Prepared::Nothing.into()),
                Err(error) => Err(error.refusal(&pull)),
            }
        }
        Preparation::WhoseAccount(owner) => whose_account(&owner, registry, stop).await,
    }
}

async fn whose_account(
    owner: &str,
    registry: &Registry,
    stop: &CancellationToken,
) -> Result<Preflight, Refusal> {
    match is_logged_in_as(owner, &github::who_am_i(registry), stop).await {
        Some(true) => Ok(Prepared::OwnAccount.into()),
        Some(false) => Ok(Prepared::Nothing.into()),
        None => Err(ErrorCode::Unavailable.because(format!(
            "No request was made: Airlock could not ask GitHub whether {owner} is its own account. Tell the user."
        ))),
    }
}

/// Gives `None` if GitHub did not say.
pub(super) async fn is_logged_in_as(
    login: &str,
    who_am_i: &Plan,
    stop: &CancellationToken,
) -> Option<bool> {
    match get(who_am_i, stop).await? {
        Response {
            status: 200, body, ..
        } => Some(serde_json::from_slice::<User>(&body).ok()?.is(login)),
        response if response.is_from_app_token() => Some(false),
        _ => None,
    }
}

/// Looks for a request's effect. Any failure gives `unknown`.
pub async fn verify(
    check: &Arc<Check>,
    scope: Scope,
    registry: &Arc<Registry>,
    stop: &CancellationToken,
) -> Finding {
    let check = check.clone();
    let registry = registry.clone();
    let stop = stop.clone();
    let runtime = Handle::current();
    // The check runs on its own thread, so that it can be plain blocking code and a large reply delays nothing
    // else.
    let checking = tokio::task::spawn_blocking(move || match &*check {
        Check::None => Verdict::Unknown.into(),
        Check::GitHub(check) => check.run(scope, &mut |endpoint| {
            runtime.block_on(get(&ApiCall::plan_to_verify(endpoint, &registry), &stop))
        }),
        Check::Command {
            plan,
            contradicted_exit_codes,
        } => match runtime.block_on(child::run(plan, 0, &stop)).end {
            End::Exited(Some(0)) => Verdict::Confirmed.into(),
            End::Exited(Some(code)) if contradicted_exit_codes.contains(&code) => {
                Verdict::Contradicted.into()
            }
            _ => Verdict::Unknown.into(),
        },
    });
    checking.await.unwrap_or(Verdict::Unknown.into())
}

/// Reads a subject with the login that writes, since a read-only one is shown no drafts.
pub async fn subject(
    probe: SubjectProbe,
    registry: Arc<Registry>,
    stop: CancellationToken,
) -> Subject {
    let runtime = Handle::current();
    let reading = tokio::task::spawn_blocking(move || {
        probe.run(&mut |endpoint| {
            if stop.is_cancelled() {
                return None;
            }
            runtime.block_on(get(&ApiCall::get(endpoint).plan(&registry), &stop))
        })
    });
    match reading.await.unwrap_or(Err(SubjectFailure::Unreadable)) {
        Ok(facts) => Subject::Fetched(Box::new(FetchedSubject {
            at: Timestamp::now(),
            facts,
        })),
        Err(failure) => Subject::Failed(failure),
    }
}

/// Gives a reply only if it came whole.
pub(super) async fn get(plan: &Plan, stop: &CancellationToken) -> Option<Response> {
    let finished = child::run(plan, MAX_REPLY_BYTES, stop).await;
    let End::Exited(Some(code)) = finished.end else {
        return None;
    };
    // `gh` exits with 1 if a successful reply was cut off.
    Response::parse(&finished.output).filter(|response| response.status >= 300 || code == 0)
}
