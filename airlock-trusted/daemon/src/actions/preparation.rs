//! Describes what has to be looked up before a request can have a plan, and what the answer means for the request.

use airlock_proto::reviewer::{Changes, Condition};
use airlock_proto::source::Revision;
use tempfile::TempDir;

use super::Origin;
use super::github::push::PinJob;
use super::github::{CopyJob, PullRef};
use super::local::{Place, TargetSnapshot, Targets};
use crate::model::{Arguments, Output, Prepared};

/// A read-only probe that runs when the request is made.
pub enum Preparation {
    /// Asks whether `gh` is logged in as this account.
    WhoseAccount(String),
    /// Looks up the id under which GraphQL knows a pull request.
    NodeIdOf(PullRef),
    /// Refuses the request if other pull requests would merge with this one.
    MergesAlone(PullRef),
    /// Looks at what a local action would touch, for a person to see and for the plan to bind.
    Snapshot(Targets),
    /// Finds the object that a name such as `HEAD` stands for in the checkout.
    Resolve(Box<Origin>, Revision),
    /// Copies a commit out of the checkout, and finds what it would add.
    Pin(Box<PinJob>),
    /// Copies a file that is to be uploaded.
    Copy(Box<CopyJob>),
}

/// What a [`Preparation`] found.
pub enum Preflight {
    /// The full id of the object that the request names. The request has still to be judged and prepared.
    Resolved(String),
    /// This is stored with the request.
    Prepared {
        prepared: Prepared,
        /// The files that belong to it. They are removed on drop, unless a stored request has kept them.
        files: Option<TempDir>,
    },
    /// This stays in memory with the request.
    Snapshot(TargetSnapshot),
    /// The action would end with this output, so nobody is asked.
    WouldFail(Output),
}

impl From<Prepared> for Preflight {
    fn from(prepared: Prepared) -> Self {
        Self::Prepared {
            prepared,
            files: None,
        }
    }
}

impl Preflight {
    /// Whether a person must decide, whatever a rule or a bypass allows.
    pub fn calls_for_review(&self) -> bool {
        match self {
            Self::Prepared { prepared, .. } => prepared
                .pinned()
                .is_some_and(|pinned| pinned.touches_workflows),
            Self::Resolved(_) | Self::Snapshot(_) | Self::WouldFail(_) => false,
        }
    }

    /// What the request sends, if it sends something.
    pub fn content(&self) -> Option<ContentId<'_>> {
        match self {
            Self::Resolved(object) => Some(ContentId::GitObject(object)),
            Self::Prepared { prepared, .. } => prepared.content(),
            Self::Snapshot(_) | Self::WouldFail(_) => None,
        }
    }

    pub fn is_complete(&self) -> bool {
        !matches!(self, Self::Resolved(_))
    }
}

/// What a preparation adds to a review.
#[derive(Default)]
pub struct PreparedDetails {
    pub warnings: Vec<String>,
    pub conditions: Vec<Condition>,
}

impl Prepared {
    pub fn details(&self) -> PreparedDetails {
        match self {
            Self::Pinned(pinned) => pinned.details(),
            Self::CopiedFile(copy) => copy.details(),
            _ => PreparedDetails::default(),
        }
    }

    /// What the request would change, for as long as its files are kept.
    pub fn changes(&self, place: &Place<'_>) -> Option<Changes> {
        self.pinned()?.changes(place)
    }

    /// Says why the request can't run, if what was prepared for it is gone.
    pub fn check_files(&self, place: &Place<'_>) -> Result<(), String> {
        match self {
            Self::Pinned(pinned) => pinned.check_files(place),
            Self::CopiedFile(copy) => copy.check_files(place),
            _ => Ok(()),
        }
    }

    /// Whether there are files to remove once the request has ended.
    pub fn has_files(&self) -> bool {
        self.pin().is_some()
    }

    /// What the agent should know about what it sends, whatever becomes of the request.
    pub fn advice(&self) -> Option<&'static str> {
        self.pinned()?.sends_lfs_pointers.then_some(
            "It has Git LFS pointers, and Airlock does not send the files that they stand for: tell the user, who can run `git lfs push`.",
        )
    }

    pub fn content(&self) -> Option<ContentId<'_>> {
        match self {
            Self::Pinned(pinned) => Some(ContentId::GitObject(pinned.object())),
            Self::CopiedFile(copy) => Some(ContentId::File(&copy.sha256)),
            _ => None,
        }
    }
}

/// Identifies what a request sends. Two requests that differ in it are not identical.
#[derive(Clone, Copy)]
pub enum ContentId<'a> {
    /// The full id of a commit or a tag.
    GitObject(&'a str),
    /// The SHA-256 of a file.
    File(&'a str),
}

impl<'a> ContentId<'a> {
    /// Writes this into the arguments, so that the agent can't later make them mean something else. Returns the id if
    /// no argument takes it.
    pub fn put_in(self, arguments: &mut Arguments) -> Option<&'a str> {
        let (name, id) = match self {
            Self::GitObject(id) if !arguments.contains_key("sha") => return Some(id),
            Self::GitObject(id) => ("sha", id),
            Self::File(digest) => ("sha256", digest),
        };
        arguments.insert(name.to_owned(), id.into());
        None
    }
}
