//! Compares a commit with what the provider has. What a branch holds is never taken as reviewed for another.

use super::base::{self, Failed};
use super::diff::{self, Diff};
use super::history::{self, History};
use super::provider_refs::ProviderRefs;
use super::repository::Repository;
use crate::model;

pub struct Comparison {
    /// What the diff is against.
    pub base: Option<String>,
    pub added: History,
    pub diff: Diff,
    /// The commits that a force takes off the branch.
    pub removed: Option<History>,
    /// The branch that a new branch or tag leaves, unless that is the default branch.
    pub leaves: Option<BranchLeft>,
    pub touches_workflows: bool,
}

pub struct BranchLeft {
    pub name: String,
    /// The commits that come with it, and that the default branch lacks.
    pub inherited: History,
}

impl BranchLeft {
    pub fn stored(&self) -> model::BranchLeft {
        model::BranchLeft {
            name: self.name.clone(),
            inherited: self.inherited.count,
        }
    }
}

/// Compares the commit with the head of the branch that it goes to.
pub async fn with_head(
    pin: &Repository,
    commit: &str,
    head: &str,
    is_forced: bool,
) -> Result<Comparison, Failed> {
    let mut comparison = compare(pin, commit, Some(head), Some(head.to_owned())).await?;
    if is_forced {
        comparison.removed = Some(history::read(pin, Some(commit), head).await.ok_or(Failed)?);
    }
    Ok(comparison)
}

/// Compares a new branch or tag with the branch that it leaves, and its workflows with the default branch.
pub async fn with_branch_left(
    pin: &Repository,
    commit: &str,
    refs: &ProviderRefs,
) -> Result<Comparison, Failed> {
    let (with_default, left) = tokio::try_join!(
        compare_from_merge_base(pin, commit, refs.default_head()),
        base::branch_left(pin, commit, refs)
    )?;
    let Some(left) = left.filter(|left| !refs.is_default(left.name)) else {
        return Ok(with_default);
    };
    let touches_workflows = with_default.touches_workflows;
    drop(with_default);

    let mut comparison = compare_from_merge_base(pin, commit, Some(left.head)).await?;
    comparison.touches_workflows |= touches_workflows;
    let base = comparison.base.as_deref().ok_or(Failed)?;
    let inherited = history::read(pin, refs.default_head(), base).await;
    comparison.leaves = Some(BranchLeft {
        name: left.name.to_owned(),
        inherited: inherited.ok_or(Failed)?,
    });
    Ok(comparison)
}

async fn compare_from_merge_base(
    pin: &Repository,
    commit: &str,
    head: Option<&str>,
) -> Result<Comparison, Failed> {
    let base = match head {
        Some(head) => base::merge_base(pin, commit, head).await?,
        None => None,
    };
    compare(pin, commit, head, base).await
}

async fn compare(
    pin: &Repository,
    commit: &str,
    head: Option<&str>,
    base: Option<String>,
) -> Result<Comparison, Failed> {
    let (added, diff) = tokio::join!(
        history::read(pin, head, commit),
        diff::read(pin, base.as_deref(), commit)
    );
    let (added, diff) = added.zip(diff).ok_or(Failed)?;
    Ok(Comparison {
        base,
        touches_workflows: added.paths.has_workflow || diff.paths.has_workflow,
        added,
        diff,
        removed: None,
        leaves: None,
    })
}
