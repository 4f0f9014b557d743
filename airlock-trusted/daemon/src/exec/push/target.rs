//! Decides whether a branch or a tag can take the push, and what the push is compared with.
//!
//! A refusal here repeats only what the agent sent, and never says what the provider has instead.

use airlock_proto::message::{ErrorCode, Refusal};

use super::base::Failed;
use super::comparison::{self, Comparison};
use super::provider_refs::ProviderRefs;
use super::repository::Repository;
use super::tag::{self, Pushed};
use crate::actions::github::push::Target;
use crate::actions::invalid;

/// Refuses what the provider's refs alone rule out, before any pack is sent.
pub fn check(target: &Target, object: &str, refs: &ProviderRefs) -> Result<(), Refusal> {
    let problem = match target {
        Target::Branch {
            branch,
            replaces: Some(_),
            ..
        } if refs.is_default(branch) => {
            "`replaces` is refused on the default branch, whose history Airlock never rewrites. \
             Add a commit on top of it, or open a pull request."
        }
        Target::Branch {
            branch,
            replaces: Some(expected),
            ..
        } if refs.head_of(branch) != Some(expected) => {
            "the branch on GitHub is not at the commit that `replaces` names (head_moved). \
             Fetch it, and look at what has changed before you ask again."
        }
        Target::Tag { tag } if refs.tags.get(tag).is_some_and(|id| id != object) => {
            "GitHub has another tag of this name (already_exists), and Airlock never moves a tag. \
             Use a new name."
        }
        Target::Branch { .. } | Target::Tag { .. } => return Ok(()),
    };
    Err(ErrorCode::InvalidArguments.because(format!("No request was made: {problem}")))
}

pub async fn compare(
    pin: &Repository,
    target: &Target,
    object: &str,
    refs: &ProviderRefs,
) -> Result<(Pushed, Comparison), Refusal> {
    let pushed = match target {
        Target::Branch { .. } => Pushed::commit(object),
        Target::Tag { .. } => tag::read(pin, object).await?,
    };
    let is_forced = target.replaces().is_some();
    let head = target.branch().and_then(|branch| refs.head_of(branch));
    let compared = match head {
        Some(head) => comparison::with_head(pin, &pushed.commit, head, is_forced).await,
        None => comparison::with_branch_left(pin, &pushed.commit, refs).await,
    };
    let comparison = compared.map_err(|Failed| {
        invalid(
            "git ran out of time or memory comparing this commit; push less at a time".to_owned(),
        )
    })?;
    if head.is_none() || is_forced || comparison.added.builds_on_start {
        return Ok((pushed, comparison));
    }
    let advice = if target
        .branch()
        .is_some_and(|branch| refs.is_default(branch))
    {
        "Airlock never forces the default branch, so fetch it, then merge or rebase"
    } else {
        "Airlock never forces by itself. If you amended or rebased on purpose, set `replaces` to the full id of \
         the head that you last fetched or pushed. Otherwise fetch the branch, then merge or rebase"
    };
    Err(invalid(format!(
        "the branch has a commit on GitHub which this one does not contain (non-fast-forward). {advice}"
    )))
}
