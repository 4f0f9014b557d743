//! Keeps a mirror of the provider's branches and tags, and changes nothing at the provider.

use std::collections::BTreeSet;

use airlock_proto::message::Refusal;

use super::provider_refs::{LISTING_BYTES, ProviderRefs};
use super::repository::{Repository, range};
use super::{git_cache, unavailable};

/// What the provider has, all of which is now in the mirror.
pub struct Mirrored {
    pub refs: ProviderRefs,
    /// Those of the agent's commits that the provider has too. It holds no id that the agent didn't offer.
    pub shared: Vec<String>,
}

/// Brings the mirror up to date with the listed refs, and finds which of the offered commits they contain.
pub async fn update(
    mirror: &Repository,
    listed: ProviderRefs,
    offered: &[String],
) -> Result<Mirrored, Refusal> {
    if let Some(shared) = find_shared(mirror, &listed, offered).await {
        return Ok(Mirrored {
            refs: listed,
            shared,
        });
    }
    // The fetch goes on if the caller gives up, so that a long first one is not wasted.
    let lock = git_cache::lock(&mirror.path).await;
    let room = git_cache::room_to_fetch(&mirror.path).await;
    let fetching = tokio::spawn({
        let mirror = mirror.clone();
        async move {
            let fetched = fetch(&mirror).await;
            drop((lock, room));
            fetched
        }
    });
    let mut refs = fetching.await.map_err(unavailable)??;
    refs.default = listed.default;
    let shared = find_shared(mirror, &refs, offered).await;
    let shared = shared.ok_or_else(|| unavailable("git could not read the mirror"))?;
    Ok(Mirrored { refs, shared })
}

/// Returns the refs as they were fetched, because a branch may have moved since it was listed.
async fn fetch(mirror: &Repository) -> Result<ProviderRefs, Refusal> {
    git_cache::remove_leftovers(&mirror.path);
    // With `--progress`, a server that is busy keeps talking, and so is not taken for a silent one.
    let args = [
        "fetch",
        "--progress",
        "--prune",
        "--no-tags",
        "--no-write-fetch-head",
        "--",
        &mirror.git.remote,
        "+refs/heads/*:refs/airlock/heads/*",
        "+refs/tags/*:refs/airlock/tags/*",
    ];
    let fetched = async {
        mirror
            .read(&mirror.git.logged_in(&mirror.path, &args), 0)
            .await?;
        let show = mirror.command(&["show-ref", "--dereference"]);
        mirror.read(&show, LISTING_BYTES).await
    };
    let listing = fetched.await;
    git_cache::remove_leftovers(&mirror.path);
    ProviderRefs::from_listing(mirror, listing, "refs/airlock/")
}

/// Returns `None` if the mirror lacks something that the refs point to.
async fn find_shared(
    mirror: &Repository,
    refs: &ProviderRefs,
    offered: &[String],
) -> Option<Vec<String>> {
    let tips = refs.tips();
    if tips.is_empty() {
        return Some(Vec::new());
    }
    let offered = || offered.iter().map(String::as_str);
    let describe = mirror.command_with_input(
        &[
            "cat-file",
            "--buffer",
            "--batch-check=%(objectname) %(objecttype)",
        ],
        range(offered().chain(tips.iter().copied()), []),
    );
    // The mirror also keeps commits that the provider has since dropped, and those don't count.
    let list_dropped = mirror.command_with_input(
        &["rev-list", "--ignore-missing", "--stdin"],
        range(offered(), tips.iter().copied()),
    );

    let mut commits = BTreeSet::new();
    let mut missing_tips = tips.clone();
    let mut dropped = BTreeSet::new();
    let (described, listed) = tokio::join!(
        mirror.stream_lines(&describe, |line| match line.split_once(' ') {
            None | Some((_, "missing")) => {}
            Some((id, kind)) => {
                missing_tips.remove(id);
                if kind == "commit" {
                    commits.insert(id.to_owned());
                }
            }
        }),
        mirror.stream_lines(&list_dropped, |id| _ = dropped.insert(id.to_owned())),
    );
    let shared = offered().filter(|id| commits.contains(*id) && !dropped.contains(*id));
    (described && listed && missing_tips.is_empty()).then(|| shared.map(str::to_owned).collect())
}
