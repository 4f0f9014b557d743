//! Finds the object that a revision names in a checkout.

use airlock_proto::message::Refusal;
use airlock_proto::source::{GitQuery, ObjectId, Revision};
use airlock_proto::text::excerpt;

use super::Source;
use crate::actions::invalid;

impl Source {
    /// Returns the object's full id. Only a [`Revision::Tag`] may name something other than a commit.
    pub async fn resolve(&self, revision: &Revision) -> Result<String, Refusal> {
        // An id means the same commit in every checkout, and a name doesn't.
        if !matches!(revision, Revision::Id(_)) {
            self.check_same_checkout()?;
        }
        let candidates = match revision {
            Revision::Id(start) if !start.is_full() => {
                let query = GitQuery::IdsStartingWith(start.clone());
                let ids = self.list(query).await?.ids();
                ids.into_iter().map(Revision::Id).collect()
            }
            _ => vec![revision.clone()],
        };
        let listing = self.list(GitQuery::Lookup(candidates)).await?;
        let found: Vec<ObjectId> = listing
            .text
            .lines()
            .filter_map(|line| matching_id(line, revision))
            .collect();
        let problem = match (&found[..], revision) {
            ([id], _) if id.is_full() => {
                self.offered().insert(id.clone());
                return Ok(id.to_string());
            }
            ([_], _) => {
                "the checkout names its commits by SHA-256, which GitHub does not take".to_owned()
            }
            ([_, _, ..], Revision::Id(start)) => format!(
                "`sha` {start} is ambiguous, since several commits start with it; give the full id"
            ),
            _ => match self
                .other_checkout()
                .or_else(|| self.hidden_objects(&listing.stderr))
            {
                Some(cause) => format!("{}, and {cause}", self.absent(revision)),
                None => format!("{}; {}", self.absent(revision), advice(revision)),
            },
        };
        Err(invalid(problem))
    }

    fn absent(&self, revision: &Revision) -> String {
        let checkout = self.name();
        match revision {
            Revision::Id(id) => format!("`sha` {id} is no commit in {checkout}"),
            Revision::Head => format!("HEAD is no commit in {checkout}"),
            Revision::Branch(name) => {
                format!(
                    "`sha` {} is no commit or branch in {checkout}",
                    excerpt(name)
                )
            }
            Revision::Tag(name) => format!("there is no tag {} in {checkout}", excerpt(name)),
        }
    }
}

fn advice(revision: &Revision) -> &'static str {
    match revision {
        Revision::Id(_) | Revision::Branch(_) => "`git rev-parse HEAD` prints one",
        Revision::Head => "commit something first",
        Revision::Tag(_) => "make it with `git tag`",
    }
}

/// Reads a line `ID TYPE SIZE`. Git also takes an id for a branch's name, so the id is compared with what was asked.
fn matching_id(line: &str, revision: &Revision) -> Option<ObjectId> {
    let mut words = line.split(' ');
    let id = ObjectId::try_from(words.next()?.to_owned()).ok()?;
    let kind = words.next()?;
    let matches = match revision {
        Revision::Id(start) => kind == "commit" && id.as_str().starts_with(start.as_str()),
        Revision::Head | Revision::Branch(_) => kind == "commit",
        Revision::Tag(_) => ["tag", "commit", "tree", "blob"].contains(&kind),
    };
    matches.then_some(id)
}
