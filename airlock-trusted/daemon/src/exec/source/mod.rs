//! Reads an agent's commits and files, from its workspace or from the connection that asked. All that comes from
//! either is hostile, so it is bounded here and checked by the caller.

mod caller;
mod output;
mod refusals;
mod resolve;
mod transfers;
mod workspace;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use airlock_proto::limits::MIB;
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::source::{GitQuery, LISTED_COMMITS, ObjectId};
use airlock_proto::transfer::Need;
use tokio_util::sync::CancellationToken;

pub use self::caller::Caller;
use self::output::{BoundedWriter, Failure};
pub(super) use self::refusals::{too_large, unavailable};
pub use self::transfers::Transfers;
use crate::actions::local::commands::Sandbox;
use crate::actions::{Origin, invalid};

const LISTING_BYTES: u64 = MIB as u64;

pub struct Source {
    origin: Origin,
    kind: Kind,
    stop: CancellationToken,
    /// The ids that the checkout has named. No other is ever named to it, so it learns none from the daemon.
    offered: Mutex<BTreeSet<ObjectId>>,
}

enum Kind {
    Workspace {
        sandbox: Box<Sandbox>,
        /// The checkout that the caller says it works in.
        working_checkout: Option<String>,
    },
    Caller(Caller),
}

/// What a question's git printed.
struct Listing {
    text: String,
    stderr: String,
}

impl Source {
    /// An agent that has a workspace is read from there alone, whatever its call offers.
    pub fn new(
        origin: &Origin,
        caller: Option<&Caller>,
        stop: &CancellationToken,
    ) -> Result<Self, Refusal> {
        let kind = match (&origin.workspace, caller) {
            (Some(sandbox), _) => Kind::Workspace {
                sandbox: sandbox.clone().into(),
                working_checkout: caller.and_then(|caller| caller.working_checkout.clone()),
            },
            (None, Some(caller)) => Kind::Caller(caller.clone()),
            (None, None) => {
                return Err(ErrorCode::InvalidArguments.because(
                    "No request was made: this agent has no workspace, and its airlock-mcp or airlock is too old to \
                     send a commit or a file itself. Tell the user to update it, or to give this agent a `workspace`.",
                ));
            }
        };
        Ok(Self {
            kind,
            origin: origin.clone(),
            stop: stop.clone(),
            offered: Mutex::default(),
        })
    }

    /// Returns commits that the checkout holds: the newest that `id` leads to and, if there are more, the heads of
    /// its remote-tracking branches. `id` comes from [`Self::resolve`].
    pub async fn recent_commits(&self, id: &str) -> Result<Vec<String>, Refusal> {
        let ancestors = GitQuery::Ancestors(self.offered_id(id)?);
        let mut commits = self.list(ancestors).await?.ids();
        if commits.len() == LISTED_COMMITS {
            commits.extend(self.list(GitQuery::TrackedHeads).await?.ids());
        }
        commits.retain(ObjectId::is_full);
        self.offered().extend(commits.iter().cloned());
        Ok(commits.iter().map(ObjectId::to_string).collect())
    }

    /// Writes a pack of all that `id` leads to and `omit` doesn't. Of `omit`, only the ids count that
    /// [`Self::resolve`] or [`Self::recent_commits`] gave. A failure leaves no file.
    pub async fn pack(
        &self,
        id: &str,
        omit: &[String],
        to: &Path,
        max_bytes: u64,
    ) -> Result<(), Refusal> {
        let omit: BTreeSet<ObjectId> = omit.iter().flat_map(|id| self.find_offered(id)).collect();
        let query = GitQuery::Pack {
            id: self.offered_id(id)?,
            omit: omit.into_iter().collect(),
        };
        let mut output = create(to, max_bytes)?;
        let written = self.run_git(query, &mut output).await.map(drop);
        keep(output, to, written)
            .await
            .map_err(|failure| self.refusal(failure, "the commit's pack"))
    }

    /// Copies the regular file that the request's `path` names. A failure leaves no file.
    pub async fn copy_file(&self, to: &Path, max_bytes: u64) -> Result<(), Refusal> {
        self.check_same_checkout()?;
        let mut output = create(to, max_bytes)?;
        let written = match &self.kind {
            Kind::Workspace { sandbox, .. } => {
                workspace::copy_file(sandbox, &self.origin.path, &mut output).await
            }
            Kind::Caller(caller) => caller.receive(Need::File, &mut output).await.map(drop),
        };
        keep(output, to, written)
            .await
            .map_err(|failure| self.refusal(failure, "the file"))
    }

    async fn list(&self, query: GitQuery) -> Result<Listing, Refusal> {
        let mut output = BoundedWriter::new(Vec::new(), LISTING_BYTES);
        match self.run_git(query, &mut output).await {
            Ok(stderr) => Ok(Listing {
                text: String::from_utf8_lossy(&output.into_inner()).into_owned(),
                stderr,
            }),
            Err(Failure::TooLarge) => Err(invalid(format!(
                "the list of commits in {} is over the limit of 1 MiB",
                self.name()
            ))),
            Err(failure) => Err(self.refusal(failure, "the list of commits")),
        }
    }

    /// Returns the start of what git printed on standard error.
    async fn run_git(
        &self,
        query: GitQuery,
        output: &mut BoundedWriter<impl std::io::Write>,
    ) -> Result<String, Failure> {
        match &self.kind {
            Kind::Workspace { sandbox, .. } => {
                workspace::run_git(sandbox, &self.origin, &query, output, &self.stop).await
            }
            Kind::Caller(caller) => caller.receive(Need::Git(query), output).await,
        }
    }

    fn offered(&self) -> MutexGuard<'_, BTreeSet<ObjectId>> {
        self.offered.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn find_offered(&self, id: &str) -> Option<ObjectId> {
        let id = ObjectId::try_from(id.to_owned()).ok()?;
        self.offered().get(&id).cloned()
    }

    fn offered_id(&self, id: &str) -> Result<ObjectId, Refusal> {
        self.find_offered(id)
            .ok_or_else(|| unavailable("the checkout was asked about an id that it did not give"))
    }
}

impl Listing {
    fn ids(&self) -> Vec<ObjectId> {
        self.text
            .lines()
            .filter_map(|line| ObjectId::try_from(line.to_owned()).ok())
            .take(LISTED_COMMITS)
            .collect()
    }
}

fn create(path: &Path, max_bytes: u64) -> Result<BoundedWriter<File>, Refusal> {
    let file = File::create(path).map_err(unavailable)?;
    Ok(BoundedWriter::new(file, max_bytes))
}

/// Puts a file on the disk if it was written in full, and removes it otherwise.
async fn keep(
    output: BoundedWriter<File>,
    path: &Path,
    written: Result<(), Failure>,
) -> Result<(), Failure> {
    let synced = async {
        written?;
        let syncing = tokio::task::spawn_blocking(move || output.into_inner().sync_all());
        let synced = syncing.await.unwrap_or_else(|lost| Err(lost.into()));
        synced.map_err(Failure::WriteFailed)
    };
    synced.await.inspect_err(|_| {
        let _ = std::fs::remove_file(path);
    })
}
