//! Finds what a commit would add, for a reviewer to read.

use std::collections::BTreeSet;

use airlock_proto::limits::MIB;
use airlock_proto::message::Refusal;

use super::repository::Repository;
use crate::actions::github::push::short;
use crate::actions::invalid;
use crate::model::{ChangeLine, PushChanges};

const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
/// At most this many commits are listed, and as many files.
const MAX_ROWS: usize = 1000;
const ROW_CHARACTERS: usize = 300;
const DIFF_BYTES: usize = MIB / 2;
const MESSAGE_BYTES: usize = MIB / 16;
const LIST_BYTES: usize = 8 * MIB;

pub struct Comparison {
    pub changes: PushChanges,
    pub commits: u64,
    pub touches_workflows: bool,
}

/// Compares the commit with `base`. `known` lists commits that the provider already has.
pub async fn find(
    pin: &Repository<'_>,
    commit: &str,
    base: Option<&str>,
    known: &[&str],
) -> Result<Comparison, Refusal> {
    let read = async |args: &[&str], revisions: &[&str], keep| {
        let too_large = || {
            invalid(
                "git ran out of time or memory comparing this commit; push less at a time"
                    .to_owned(),
            )
        };
        pin.read(&[args, revisions, &["--"]].concat(), keep)
            .await
            .ok_or_else(too_large)
    };
    let range = [&[commit, "--not"], known].concat();
    let ends = [base.unwrap_or(EMPTY_TREE), commit];
    let diff_tree = |options: &[&'static str]| {
        [
            &["diff-tree", "-r", "--no-ext-diff", "--no-textconv"],
            options,
        ]
        .concat()
    };

    // These run one at a time, since each may take all the memory that it is allowed.
    let count = read(&["rev-list", "--count"], &range, 32).await?;
    let log = read(
        &["log", "--reverse", "--topo-order", "--format=%H %s (%an)"],
        &range,
        LIST_BYTES,
    )
    .await?;
    let messages = read(
        &["log", "--reverse", "--topo-order", "--format=medium"],
        &range,
        MESSAGE_BYTES,
    )
    .await?;
    let in_history = read(
        &[
            "log",
            "-c",
            "--no-renames",
            "--name-only",
            "-z",
            "--format=",
        ],
        &range,
        LIST_BYTES,
    )
    .await?;
    let in_diff = read(&diff_tree(&["--name-only", "-z"]), &ends, LIST_BYTES).await?;
    let stat = read(&diff_tree(&["-M", "--numstat"]), &ends, LIST_BYTES).await?;
    let diff = read(&diff_tree(&["-M", "--patch"]), &ends, DIFF_BYTES).await?;
    let commits: u64 = count.trim().parse().map_err(super::unavailable)?;
    let shown = paths(&in_diff);
    let touched = paths(&in_history);
    // A list that was truncated may have lost a workflow's path, so it counts as touching one.
    let touches_workflows = in_diff.len().max(in_history.len()) >= LIST_BYTES
        || shown.union(&touched).any(|path| is_workflow(path));

    let mut changes = PushChanges {
        commits: log.lines().take(MAX_ROWS).filter_map(commit_row).collect(),
        files: stat.lines().take(MAX_ROWS).filter_map(file_row).collect(),
        ..PushChanges::default()
    };
    let reverted: Vec<&str> = touched.difference(&shown).copied().collect();
    let names = reverted.join(", ");
    let see_all = format!(
        "`git -C {} log --patch {commit}` shows all",
        pin.path.display()
    );
    let warnings = &mut changes.warnings;
    let listed = changes.commits.len();
    if commits > listed as u64 {
        warnings.push(format!(
            "Only {listed} of its {commits} commits are listed. {see_all}."
        ));
    }
    if stat.lines().count() > MAX_ROWS {
        warnings.push(format!(
            "Only the first {MAX_ROWS} files are listed. {see_all}."
        ));
    }
    if diff.len() >= DIFF_BYTES {
        warnings.push(format!(
            "The diff is cut at {} KiB. {see_all}.",
            DIFF_BYTES / 1024
        ));
    }
    if messages.len() >= MESSAGE_BYTES {
        warnings.push(format!(
            "The messages are cut at {} KiB. {see_all}.",
            MESSAGE_BYTES / 1024
        ));
    }
    if !reverted.is_empty() {
        warnings.push(format!(
            "Changed and changed back, so in its history but not in the diff: {}",
            truncate(&names)
        ));
    }
    if truncate(&names) != names {
        warnings.push(format!(
            "That list of {} files is cut. {see_all}.",
            reverted.len()
        ));
    }
    Ok(Comparison {
        changes: PushChanges {
            diff,
            messages,
            ..changes
        },
        commits,
        touches_workflows,
    })
}

fn paths(listing: &str) -> BTreeSet<&str> {
    listing
        .split('\0')
        .filter(|path| !path.is_empty())
        .collect()
}

/// The folders count too, since a link or a submodule could take their place.
fn is_workflow(path: &str) -> bool {
    let path = path.to_lowercase();
    path.starts_with(".github/workflows/")
        || [".github", ".github/workflows"].contains(&path.as_str())
}

fn commit_row(line: &str) -> Option<ChangeLine> {
    line.split_once(' ')
        .map(|(id, subject)| ChangeLine::new(short(id), truncate(subject)))
}

fn file_row(line: &str) -> Option<ChangeLine> {
    match line.splitn(3, '\t').collect::<Vec<_>>()[..] {
        ["-", "-", path] => Some(ChangeLine::new(
            "binary",
            format!("{}, which the diff does not show", truncate(path)),
        )),
        [added, removed, path] => Some(ChangeLine::new(
            &format!("+{added} -{removed}"),
            truncate(path),
        )),
        _ => None,
    }
}

fn truncate(text: &str) -> String {
    let start: String = text.chars().take(ROW_CHARACTERS).collect();
    if start.len() < text.len() {
        start + "…"
    } else {
        start
    }
}
