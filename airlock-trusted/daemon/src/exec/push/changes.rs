//! Turns a comparison into what a reviewer reads, and says what that leaves out.

use std::collections::BTreeMap;

use super::comparison::Comparison;
use super::diff::{DIFF_BYTES, Diff};
use super::fields::truncate;
use super::history::{History, MAX_ROWS, MESSAGE_BYTES};
use super::repository::{Repository, range};
use crate::model::{ChangeLine, PushChanges};

pub async fn describe(pin: &Repository, commit: &str, comparison: Comparison) -> PushChanges {
    let see = |revision: &str| {
        let pin = pin.path.display();
        format!("`git -C {pin} log --patch {revision}` shows all.")
    };
    let see_all = see(commit);
    let mut warnings = what_is_cut(&comparison, &see_all);
    warnings.extend(not_in_the_diff(&comparison, &see_all));
    let Comparison {
        base,
        added,
        diff,
        removed,
        leaves,
        ..
    } = comparison;
    if let Some((removed, head)) = removed.as_ref().zip(base) {
        warnings.extend(unlisted(removed, "commits that go", &see(&head)));
    }
    let inherited = leaves.map(|branch| branch.inherited);
    if let Some(inherited) = &inherited {
        warnings.extend(unlisted(inherited, "inherited commits", &see_all));
    }
    if !diff.lfs.pointers.is_empty() {
        warnings.push(
            "It has new Git LFS pointers, and Airlock does not send the files that they stand for. \
             Upload those yourself with `git lfs push`."
                .to_owned(),
        );
    }
    let rows = |history: Option<History>| history.map(|history| history.rows).unwrap_or_default();
    PushChanges {
        warnings,
        annotation: None,
        removed: rows(removed),
        inherited: rows(inherited),
        commits: added.rows,
        files: file_rows(pin, &diff).await,
        diff: diff.patch.text,
        messages: added.messages.text,
    }
}

fn what_is_cut(comparison: &Comparison, see_all: &str) -> Vec<String> {
    let Comparison { added, diff, .. } = comparison;
    let mut warnings = Vec::from_iter(unlisted(added, "commits", see_all));
    if diff.file_count > MAX_ROWS {
        warnings.push(format!(
            "Only the first {MAX_ROWS} files are listed. {see_all}"
        ));
    }
    if diff.patch.is_cut {
        let kib = DIFF_BYTES / 1024;
        warnings.push(format!("The diff is cut at {kib} KiB. {see_all}"));
    }
    if added.messages.is_cut {
        let kib = MESSAGE_BYTES / 1024;
        warnings.push(format!("The messages are cut at {kib} KiB. {see_all}"));
    }
    warnings
}

fn unlisted(history: &History, what: &str, see_all: &str) -> Option<String> {
    let listed = history.rows.len();
    let count = history.count;
    (count > listed as u64)
        .then(|| format!("Only {listed} of its {count} {what} are listed. {see_all}"))
}

/// Names the files that a commit touches and that end as they began, since what they held in between is pushed too.
fn not_in_the_diff(comparison: &Comparison, see_all: &str) -> Vec<String> {
    let touched = &comparison.added.paths;
    let shown = &comparison.diff.paths;
    if touched.is_cut || shown.is_cut {
        return vec![format!(
            "It touches too many files to tell which are changed and changed back. {see_all}"
        )];
    }
    let hidden: Vec<&str> = touched
        .kept
        .difference(&shown.kept)
        .map(String::as_str)
        .collect();
    if hidden.is_empty() {
        return Vec::new();
    }
    let why = if comparison.added.builds_on_start || comparison.removed.is_none() {
        "Changed and changed back, so in its history but not in the diff"
    } else {
        "The new commits change these files too, but they end up as in the old head, so the diff omits them"
    };
    let names = hidden.join(", ");
    let shortened = truncate(&names);
    let mut warnings = vec![format!("{why}: {shortened}")];
    if shortened != names {
        warnings.push(format!(
            "That list of {} files is cut. {see_all}",
            hidden.len()
        ));
    }
    warnings
}

async fn file_rows(pin: &Repository, diff: &Diff) -> Vec<ChangeLine> {
    let binaries = diff.files.iter().filter(|file| file.is_new_binary());
    let blobs = range(binaries.map(|file| file.blob.as_str()), []);
    let mut sizes = BTreeMap::new();
    if !blobs.is_empty() {
        let args = ["cat-file", "--batch-check=%(objectname) %(objectsize)"];
        let note_size = |line: &str| {
            if let Some((blob, size)) = line.split_once(' ')
                && let Ok(size) = size.parse::<u64>()
            {
                sizes.insert(blob.to_owned(), size);
            }
        };
        pin.stream_lines(&pin.command_with_input(&args, blobs), note_size)
            .await;
    }
    let rows = diff.files.iter().map(|file| {
        let lfs_bytes = diff.lfs.pointers.get(&file.blob);
        file.row(sizes.get(&file.blob).copied(), lfs_bytes.copied())
    });
    rows.collect()
}
