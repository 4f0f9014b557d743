//! Defines the questions that the daemon asks about a checkout, and the git command that answers
//! each. The commands are the same in the daemon's sandbox and on the agent's side.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The variables that every such command gets. Fetching is off, because git would fetch a missing
/// object by running a program that the checkout names. The daemon reads git's errors in English.
pub const GIT_ENV: [(&str, &str); 7] = [
    ("GIT_ALLOW_PROTOCOL", ""),
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("GIT_GRAFT_FILE", "/dev/null/none"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_CONFIG_GLOBAL", "/dev/null"),
    ("LC_ALL", "C"),
];

/// These override the checkout's own settings.
const GIT_SETTINGS: [&str; 5] = [
    "safe.directory=*",
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.useReplaceRefs=false",
    "pack.packSizeLimit=0",
];

/// How many commits one question may list.
pub const LISTED_COMMITS: usize = 1000;

/// An object's id or the start of one, in lower case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ObjectId(String);

impl ObjectId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether this is as long as a whole SHA-1 id, which is the only kind that GitHub takes.
    pub fn is_full(&self) -> bool {
        self.0.len() == 40
    }
}

impl TryFrom<String> for ObjectId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if (4..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            Ok(Self(text.to_ascii_lowercase()))
        } else {
            Err("not an object id")
        }
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// A name for an object of a checkout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Revision {
    /// A commit's id, which may be abbreviated. No branch or tag of that name is looked at.
    Id(ObjectId),
    Head,
    Branch(String),
    /// The tag's own object, which is the commit if the tag is not annotated.
    Tag(String),
}

impl Revision {
    /// Reads a `sha` argument. A branch whose name looks like an id is written `refs/heads/NAME`.
    pub fn of_sha(sha: &str) -> Self {
        match ObjectId::try_from(sha.to_owned()) {
            Ok(id) => Self::Id(id),
            Err(_) if sha == "HEAD" => Self::Head,
            Err(_) => Self::Branch(sha.strip_prefix("refs/heads/").unwrap_or(sha).to_owned()),
        }
    }

    fn git_name(&self) -> String {
        match self {
            Self::Id(id) => id.to_string(),
            Self::Head => "HEAD".to_owned(),
            Self::Branch(name) => format!("refs/heads/{name}"),
            Self::Tag(name) => format!("refs/tags/{name}"),
        }
    }
}

/// One question about a checkout. None of them changes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GitQuery {
    /// The answer has one id to a line.
    IdsStartingWith(ObjectId),
    /// The answer has a line `ID TYPE SIZE` for each one that exists.
    Lookup(Vec<Revision>),
    /// The answer has one id to a line, for the newest commits that this object leads to.
    Ancestors(ObjectId),
    /// The answer has one id to a line, for the heads of the remote-tracking branches.
    TrackedHeads,
    /// The answer is a pack of all that `id` leads to and `omit` doesn't.
    Pack { id: ObjectId, omit: Vec<ObjectId> },
}

impl GitQuery {
    pub fn arguments(&self) -> Vec<String> {
        let command = match self {
            Self::IdsStartingWith(start) => format!("rev-parse --disambiguate={start}"),
            Self::Lookup(_) => "cat-file --batch-check".to_owned(),
            Self::Ancestors(id) => format!("rev-list --max-count={LISTED_COMMITS} {id} --"),
            Self::TrackedHeads => format!(
                "rev-list --max-count={LISTED_COMMITS} --ignore-missing --no-walk --remotes --"
            ),
            Self::Pack { .. } => {
                "pack-objects --quiet --revs --delta-base-offset --stdout".to_owned()
            }
        };
        let settings = GIT_SETTINGS.into_iter().flat_map(|setting| ["-c", setting]);
        settings
            .chain(["--no-pager"])
            .chain(command.split(' '))
            .map(str::to_owned)
            .collect()
    }

    /// Returns the command's standard input.
    pub fn input(&self) -> String {
        match self {
            Self::Lookup(revisions) => revisions
                .iter()
                .map(|revision| revision.git_name() + "\n")
                .collect(),
            Self::Pack { id, omit } => {
                let omitted: String = omit.iter().map(|id| format!("^{id}\n")).collect();
                format!("{id}\n{omitted}")
            }
            Self::IdsStartingWith(_) | Self::Ancestors(_) | Self::TrackedHeads => String::new(),
        }
    }
}
