//! Finds what a commit would add, for a reviewer to read.

use std::collections::BTreeSet;

use airlock_proto::limits::MIB;
use airlock_proto::message::Refusal;

use super::repository::Repository;
use crate::actions::github::push::short;
use crate::actions::invalid;
use crate::model::{ChangeLine, PushChanges};

const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
/// Of the commits, and again of the files.
const MOST_ROWS: usize = 1000;
const ROW_CHARACTERS: usize = 300;
const DIFF_BYTES: usize = MIB / 2;
const MESSAGE_BYTES: usize = MIB / 16;
const LIST_BYTES: usize = 8 * MIB;

pub struct Found {
    pub changes: PushChanges,
    pub commits: u64,
    pub touches_workflows: bool,
}

/// `known` are commits that the provider has.
pub async fn find(
    pin: &Repository<'_>,
    commit: &str,
    base: Option<&str>,
    known: &[&str],
) -> Result<Found, Refusal> {
    let read = async |words: &[&str], subject: &[&str], keep| {
        let too_much = || {
            invalid(
                "git ran out of time or memory comparing this commit; push less at a time"
                    .to_owned(),
            )
        };
        pin.read(&[words, subject, &["--"]].concat(), keep)
            .await
            .ok_or_else(too_much)
    };
    let (range, ends) = (
        [&[commit, "--not"], known].concat(),
        [base.unwrap_or(EMPTY_TREE), commit],
    );
    let compare = |more: &[&'static str]| {
        [&["diff-tree", "-r", "--no-ext-diff", "--no-textconv"], more].concat()
    };

    // One at a time, since each may take all the memory that it is allowed.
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
    let on_the_way = read(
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
    let in_diff = read(&compare(&["--name-only", "-z"]), &ends, LIST_BYTES).await?;
    let stat = read(&compare(&["-M", "--numstat"]), &ends, LIST_BYTES).await?;
    let diff = read(&compare(&["-M", "--patch"]), &ends, DIFF_BYTES).await?;
    let commits: u64 = count.trim().parse().map_err(super::unavailable)?;
    let (shown, passed) = (paths(&in_diff), paths(&on_the_way));
    // A list that was cut may have lost the very path.
    let touches_workflows = in_diff.len().max(on_the_way.len()) >= LIST_BYTES
        || shown.union(&passed).any(|path| is_workflow(path));

    let mut changes = PushChanges {
        commits: log.lines().take(MOST_ROWS).filter_map(commit_row).collect(),
        files: stat.lines().take(MOST_ROWS).filter_map(file_row).collect(),
        ..PushChanges::default()
    };
    let undone: Vec<&str> = passed.difference(&shown).copied().collect();
    let names = undone.join(", ");
    let whole = format!(
        "`git -C {} log --patch {commit}` shows all",
        pin.path.display()
    );
    let gaps = [
        (
            commits > changes.commits.len() as u64,
            format!(
                "Only {} of its {commits} commits are listed. {whole}.",
                changes.commits.len()
            ),
        ),
        (
            stat.lines().count() > MOST_ROWS,
            format!("Only the first {MOST_ROWS} files are listed. {whole}."),
        ),
        (
            diff.len() >= DIFF_BYTES,
            format!("The diff is cut at {} KiB. {whole}.", DIFF_BYTES / 1024),
        ),
        (
            messages.len() >= MESSAGE_BYTES,
            format!(
                "The messages are cut at {} KiB. {whole}.",
                MESSAGE_BYTES / 1024
            ),
        ),
        (
            !undone.is_empty(),
            format!(
                "Changed and changed back, so in its history but not in the diff: {}",
                cut(&names)
            ),
        ),
        (
            cut(&names) != names,
            format!("That list of {} files is cut. {whole}.", undone.len()),
        ),
    ];
    changes.warnings = gaps
        .into_iter()
        .filter_map(|(applies, warning)| applies.then_some(warning))
        .collect();
    Ok(Found {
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
        .map(|(id, subject)| ChangeLine::new(short(id), cut(subject)))
}

fn file_row(line: &str) -> Option<ChangeLine> {
    match line.splitn(3, '\t').collect::<Vec<_>>()[..] {
        ["-", "-", path] => Some(ChangeLine::new(
            "binary",
            format!("{}, which the diff does not show", cut(path)),
        )),
        [added, removed, path] => Some(ChangeLine::new(&format!("+{added} -{removed}"), cut(path))),
        _ => None,
    }
}

fn cut(text: &str) -> String {
    let start: String = text.chars().take(ROW_CHARACTERS).collect();
    if start.len() < text.len() {
        start + "…"
    } else {
        start
    }
}
