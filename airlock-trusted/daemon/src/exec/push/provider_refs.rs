//! Asks the provider which branches and tags it has. Nothing that is learnt here may reach the agent.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use airlock_proto::limits::MIB;
use airlock_proto::message::{ErrorCode, Refusal};

use super::repository::Repository;
use crate::model::{OutputFormat, Plan};

/// This is enough for some 50,000 branches and tags.
pub const LISTING_BYTES: usize = 4 * MIB;

#[derive(Clone, Default)]
pub struct ProviderRefs {
    /// The name of the default branch. An empty repository has none.
    pub default: Option<String>,
    /// The head of each branch.
    pub branches: BTreeMap<String, String>,
    /// The object of each tag, which is the commit itself for a light one.
    pub tags: BTreeMap<String, String>,
    /// What each annotated tag points to.
    peeled: BTreeMap<String, String>,
}

impl ProviderRefs {
    pub async fn list(mirror: &Repository) -> Result<Self, Refusal> {
        let listing = mirror.read(&listing_plan(mirror), LISTING_BYTES).await;
        Self::from_listing(mirror, listing, "refs/")
    }

    /// Reads what `git ls-remote` or `git show-ref` printed, if it succeeded. Only the names that start with `prefix` count.
    pub fn from_listing(
        mirror: &Repository,
        listing: Option<String>,
        prefix: &str,
    ) -> Result<Self, Refusal> {
        let listing = listing.ok_or_else(|| unreadable(mirror))?;
        if listing.len() >= LISTING_BYTES {
            return Err(ErrorCode::LimitReached.because(format!(
                "No request was made: {} has more branches and tags than Airlock can list, which is about 50,000. Tell the user.",
                mirror.git.repo
            )));
        }
        Self::parse(&listing, prefix).ok_or_else(|| unreadable(mirror))
    }

    fn parse(listing: &str, prefix: &str) -> Option<Self> {
        let mut refs = Self::default();
        let mut default_head = None;
        for line in listing.lines() {
            if let Some(link) = line.strip_prefix("ref: refs/heads/") {
                if let Some(name) = link.strip_suffix("\tHEAD") {
                    refs.default = Some(name.to_owned());
                }
                continue;
            }
            let (id, name) = line.split_once(['\t', ' '])?;
            if name == "HEAD" {
                default_head = Some(id);
            }
            match name
                .strip_prefix(prefix)
                .and_then(|name| name.split_once('/'))
            {
                Some(("heads", name)) => refs.branches.insert(name.to_owned(), id.to_owned()),
                Some(("tags", name)) => match name.strip_suffix("^{}") {
                    Some(name) => refs.peeled.insert(name.to_owned(), id.to_owned()),
                    None => refs.tags.insert(name.to_owned(), id.to_owned()),
                },
                _ => None,
            };
        }
        // Without the name of the default branch, a force on it could not be refused.
        (default_head.is_none() || refs.default.is_some()).then_some(refs)
    }

    /// The refs as they will be once these branches are deleted. The default branch can't be.
    pub fn without(&self, deleted: &[String]) -> Cow<'_, Self> {
        let mut refs = Cow::Borrowed(self);
        for name in deleted.iter().filter(|name| !self.is_default(name)) {
            refs.to_mut().branches.remove(name);
        }
        refs
    }

    pub fn is_default(&self, branch: &str) -> bool {
        self.default.as_deref() == Some(branch)
    }

    pub fn default_head(&self) -> Option<&str> {
        self.head_of(self.default.as_ref()?)
    }

    pub fn head_of(&self, branch: &str) -> Option<&str> {
        self.branches.get(branch).map(String::as_str)
    }

    pub fn heads(&self) -> BTreeSet<&str> {
        self.branches.values().map(String::as_str).collect()
    }

    /// The provider has these objects, and all that they lead to.
    pub fn tips(&self) -> BTreeSet<&str> {
        let tagged = self
            .tags
            .iter()
            .map(|(name, id)| self.peeled.get(name).unwrap_or(id).as_str());
        self.heads().into_iter().chain(tagged).collect()
    }
}

/// Whether the provider says that it has no such repository. No other failure counts.
pub async fn is_missing(mirror: &Repository) -> bool {
    let mut plan = listing_plan(mirror);
    plan.output_format = OutputFormat::GitMessages;
    // git prints this for a 404 alone. What the server says comes after "remote: ".
    let not_found = format!("fatal: repository '{}/' not found", mirror.git.remote);
    let mut was_not_found = false;
    let listing = mirror.stream_lines(&plan, |line| was_not_found |= line == not_found);
    !listing.await && was_not_found
}

fn listing_plan(mirror: &Repository) -> Plan {
    let git = &mirror.git;
    // The oldest protocol lists the refs in its first reply, which saves a round trip.
    let command = ["-c", "protocol.version=0", "ls-remote", "--symref", "--"];
    let operands = [&git.remote, "HEAD", "refs/heads/*", "refs/tags/*"];
    let mut plan = git.logged_in(&mirror.path, &[&command[..], &operands].concat());
    plan.command.timeout_seconds = git.silence_seconds;
    plan
}

fn unreadable(mirror: &Repository) -> Refusal {
    let git = &mirror.git;
    tracing::warn!(
        "git could not read {}, or heard nothing from it for {} s. Check the name, gh's login and `github.env`",
        git.remote,
        git.silence_seconds
    );
    ErrorCode::Unavailable.because(format!(
        "No request was made: Airlock could not read {} from GitHub. Check its name and try again; if that fails too, tell the user.",
        git.repo
    ))
}
