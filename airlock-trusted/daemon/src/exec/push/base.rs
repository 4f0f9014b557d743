//! Finds the branch that a new branch or tag leaves.

use super::provider_refs::ProviderRefs;
use super::repository::{Repository, range};
use crate::exec::child::{self, End};

/// One of the provider's branches.
#[derive(Clone, Copy)]
pub struct Branch<'a> {
    pub name: &'a str,
    pub head: &'a str,
}

/// Git failed, as it does when it runs out of time or memory.
pub struct Failed;

/// Follows the commit's first parents to the first commit that any branch has. Of the branches that have it, this
/// picks the default branch, or else the one that has moved on least.
pub async fn branch_left<'a>(
    pin: &Repository,
    commit: &str,
    refs: &'a ProviderRefs,
) -> Result<Option<Branch<'a>>, Failed> {
    let branch_at = |id: &str| {
        let (name, head) = refs.branches.iter().find(|(_, head)| *head == id)?;
        Some(Branch { name, head })
    };
    let default = refs.default.as_deref().zip(refs.default_head());
    let default = default.map(|(name, head)| Branch { name, head });

    let mut branch_point = Some(commit.to_owned());
    let list_new = pin.command_with_input(
        &["rev-list", "--first-parent", "--parents", "--stdin"],
        range([commit], refs.heads()),
    );
    let follow = |line: &str| branch_point = line.split(' ').nth(1).map(str::to_owned);
    if !pin.stream_lines(&list_new, follow).await {
        return Err(Failed);
    }
    let Some(branch_point) = branch_point else {
        return Ok(default);
    };
    if let Some(default) = default
        && merge_base(pin, &branch_point, default.head).await?.as_ref() == Some(&branch_point)
    {
        return Ok(Some(default));
    }

    // Git lists a commit before its parents, so the last head is the nearest.
    let heads = refs.heads();
    let mut nearest = None;
    let list_later = pin.command_with_input(
        &["rev-list", "--ancestry-path", "--topo-order", "--stdin"],
        range(heads.iter().copied(), [branch_point.as_str()]),
    );
    let note_head = |id: &str| nearest = heads.get(id).copied().or(nearest);
    if !pin.stream_lines(&list_later, note_head).await {
        return Err(Failed);
    }
    Ok(branch_at(&branch_point)
        .or_else(|| branch_at(nearest?))
        .or(default))
}

/// Returns `None` if the two share no commit.
pub async fn merge_base(
    pin: &Repository,
    one: &str,
    other: &str,
) -> Result<Option<String>, Failed> {
    if one == other {
        return Ok(Some(one.to_owned()));
    }
    let finished = child::run(&pin.command(&["merge-base", one, other]), 40, &pin.stop).await;
    match finished.end {
        End::Exited(Some(0)) => Ok(Some(String::from_utf8_lossy(&finished.output).into_owned())),
        End::Exited(Some(1)) => Ok(None),
        _ => Err(Failed),
    }
}
