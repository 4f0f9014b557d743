//! Takes a snapshot of an action's targets, with a description for the reviewer and an identity that any change
//! alters.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use airlock_proto::reviewer::Condition;
use airlock_proto::text::quoted;
use cap_std::fs::{Dir, FileType, MetadataExt};

use super::tree::{Stamp, Tree};
use super::workspace::{self, Location, MAX_DIGEST_BYTES};
use crate::actions::local::{Depth, TargetSnapshot, Targets};
use crate::model::Output;

const NAMES_SHOWN: usize = 10;

pub fn take(targets: &Targets) -> Result<TargetSnapshot, Output> {
    let workspace = workspace::open(&targets.workspace)?;
    if let (Depth::Removal { recursive }, [path]) = (targets.depth, targets.paths.as_slice()) {
        return snapshot_removal(&workspace, Path::new(path), recursive);
    }
    // Once this many bytes have been digested, further files are identified by their change time instead.
    let mut digest_budget = if targets.depth == Depth::Content {
        MAX_DIGEST_BYTES
    } else {
        0
    };
    let mut hasher = blake3::Hasher::new();
    let mut findings = Vec::new();
    for path in &targets.paths {
        let found = inspect_path(&workspace, Path::new(path), &mut digest_budget, &mut hasher);
        match (targets.depth, found) {
            (Depth::Content, Some((kind, text))) if kind.is_file() => {
                findings.push(Condition::new("File", text))
            }
            (Depth::Content, _) => {}
            (_, Some((_, text))) => findings.push(Condition::new("Now", text)),
            (_, None) => findings.push(Condition::new(
                "Now",
                format!("{}: not there", quoted(path)),
            )),
        }
    }
    Ok(TargetSnapshot {
        identity: hasher.finalize().into(),
        findings,
    })
}

fn inspect_path(
    workspace: &Dir,
    path: &Path,
    digest_budget: &mut u64,
    hasher: &mut blake3::Hasher,
) -> Option<(FileType, String)> {
    // The path is resolved as far as it exists.
    let resolve_from = |start: &Path| {
        Some(
            workspace
                .canonicalize(start)
                .ok()?
                .join(path.strip_prefix(start).ok()?),
        )
    };
    let real = path
        .ancestors()
        .find_map(resolve_from)
        .unwrap_or_else(|| path.to_owned());
    hasher.update(real.as_os_str().as_bytes()).update(b"\0");
    if let Ok(target) = workspace.read_link_contents(path) {
        hasher.update(target.as_os_str().as_bytes()).update(b"\0");
    }
    let entry = workspace
        .metadata(path)
        .or_else(|_| workspace.symlink_metadata(path))
        .ok()?;
    let digest = match workspace::open_file(workspace, path) {
        Ok(file) if entry.len() < *digest_budget => workspace::digest(&file).ok().flatten(),
        _ => None,
    };
    match digest {
        Some(digest) => {
            *digest_budget -= entry.len();
            hasher
                .update(digest.to_string().as_bytes())
                .update(&entry.mode().to_le_bytes());
        }
        None if entry.is_dir() => Stamp::of_inode(&entry).add_to(hasher),
        None => Stamp::of(&entry).add_to(hasher),
    }
    let size = if entry.is_file() {
        format!(" of {} bytes", entry.len())
    } else {
        String::new()
    };
    Some((
        entry.file_type(),
        format!(
            "{}: {}{size}{}",
            quoted_path(path),
            kind(entry.file_type()),
            link_note(path, &real)
        ),
    ))
}

fn snapshot_removal(
    workspace: &Dir,
    path: &Path,
    recursive: bool,
) -> Result<TargetSnapshot, Output> {
    let location = Location::find(workspace, path)?;
    let tree = Tree::read(&location, recursive)?;
    let mut entries = 0;
    let mut bytes = 0;
    tree.visit(&mut |entry| {
        entries += 1;
        bytes += entry.bytes;
    });
    let real = path
        .parent()
        .and_then(|parent| workspace.canonicalize(parent).ok())
        .unwrap_or_default()
        .join(&location.name);
    let count = if entries == 1 {
        "1 entry".to_owned()
    } else {
        format!("{entries} entries")
    };
    let target_note = if tree.kind.is_symlink() {
        ". What it points to stays"
    } else {
        ""
    };
    let what = format!(
        "{}{}: {count}, {bytes} bytes{target_note}",
        kind(tree.kind),
        link_note(path, &real)
    );
    let mut findings = vec![Condition::new("Deletes", what)];
    for (index, child) in tree.children.iter().take(NAMES_SHOWN).enumerate() {
        let label = if index == 0 { "Holds" } else { "" };
        let slash = if child.kind.is_dir() { "/" } else { "" };
        let name = quoted(&format!("{}{slash}", child.name.display()));
        findings.push(Condition::new(label, name));
    }
    let more = tree.children.len().saturating_sub(NAMES_SHOWN);
    if more > 0 {
        findings.push(Condition::new("", format!("and {more} more")));
    }
    Ok(TargetSnapshot {
        identity: tree.identity(&location.folder)?,
        findings,
    })
}

fn link_note(path: &Path, real: &Path) -> String {
    let real = real
        .strip_prefix(".")
        .unwrap_or(real)
        .components()
        .as_path();
    if real == path || path == Path::new(".") {
        String::new()
    } else {
        format!(", through a link, at {}", quoted_path(real))
    }
}

fn quoted_path(path: &Path) -> String {
    quoted(&path.to_string_lossy())
}

fn kind(kind: FileType) -> &'static str {
    match kind {
        _ if kind.is_dir() => "a folder",
        _ if kind.is_file() => "a file",
        _ if kind.is_symlink() => "a link",
        _ => "a pipe, socket or device",
    }
}
