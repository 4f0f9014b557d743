//! Looks at an action's targets: what a reviewer is shown of them, and an identity that any change alters.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use airlock_proto::reviewer::Condition;
use airlock_proto::text::quoted;
use cap_std::fs::{Dir, FileType, MetadataExt};

use super::tree::{Stamp, Tree};
use super::workspace::{self, DIGESTED_BYTES, Slot};
use crate::actions::local::{Depth, TargetSnapshot, Targets};
use crate::model::Output;

const NAMES_SHOWN: usize = 10;

pub fn take(targets: &Targets) -> Result<TargetSnapshot, Output> {
    let workspace = workspace::open(&targets.workspace)?;
    if let (Depth::Removal { recursive }, [path]) = (targets.depth, targets.paths.as_slice()) {
        return removal(&workspace, Path::new(path), recursive);
    }
    // Past this many bytes in all, a file is bound by its change time instead.
    let mut unread = if targets.depth == Depth::Content {
        DIGESTED_BYTES
    } else {
        0
    };
    let (mut hasher, mut findings) = (blake3::Hasher::new(), Vec::new());
    for path in &targets.paths {
        let found = look(&workspace, Path::new(path), &mut unread, &mut hasher);
        findings.extend(match (targets.depth, found) {
            (Depth::Content, Some((kind, text))) => {
                kind.is_file().then(|| Condition::new("File", text))
            }
            (Depth::Content, None) => None,
            (_, Some((_, text))) => Some(Condition::new("Now", text)),
            (_, None) => Some(Condition::new(
                "Now",
                format!("{}: not there", quoted(path)),
            )),
        });
    }
    Ok(TargetSnapshot {
        identity: hasher.finalize().into(),
        findings,
    })
}

fn look(
    workspace: &Dir,
    path: &Path,
    unread: &mut u64,
    hasher: &mut blake3::Hasher,
) -> Option<(FileType, String)> {
    // Where the path leads, as far as it exists.
    let leads = |start: &Path| {
        Some(
            workspace
                .canonicalize(start)
                .ok()?
                .join(path.strip_prefix(start).ok()?),
        )
    };
    let real = path
        .ancestors()
        .find_map(leads)
        .unwrap_or_else(|| path.to_owned());
    hasher.update(real.as_os_str().as_bytes()).update(b"\0");
    if let Ok(target) = workspace.read_link_contents(path) {
        hasher.update(target.as_os_str().as_bytes()).update(b"\0");
    }
    let entry = workspace
        .metadata(path)
        .or_else(|_| workspace.symlink_metadata(path))
        .ok()?;
    let content = workspace::open_file(workspace, path)
        .ok()
        .filter(|_| entry.len() < *unread);
    match content.and_then(|file| workspace::digest(&file).ok()?) {
        Some(digest) => {
            *unread -= entry.len();
            hasher
                .update(digest.to_string().as_bytes())
                .update(&entry.mode().to_le_bytes());
        }
        None if entry.is_dir() => Stamp::of_place(&entry).add_to(hasher),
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
            shown(path),
            kind(entry.file_type()),
            detour(path, &real)
        ),
    ))
}

fn removal(workspace: &Dir, path: &Path, recursive: bool) -> Result<TargetSnapshot, Output> {
    let slot = Slot::find(workspace, path)?;
    let tree = Tree::read(&slot, recursive)?;
    let (mut entries, mut bytes) = (0, 0);
    tree.visit(&mut |entry| (entries, bytes) = (entries + 1, bytes + entry.bytes));
    let real = path
        .parent()
        .and_then(|parent| workspace.canonicalize(parent).ok())
        .unwrap_or_default()
        .join(&slot.name);
    let count = if entries == 1 {
        "1 entry".to_owned()
    } else {
        format!("{entries} entries")
    };
    let stays = if tree.kind.is_symlink() {
        ". What it points to stays"
    } else {
        ""
    };
    let what = format!(
        "{}{}: {count}, {bytes} bytes{stays}",
        kind(tree.kind),
        detour(path, &real)
    );
    let mut findings = vec![Condition::new("Deletes", what)];
    findings.extend(
        tree.children
            .iter()
            .take(NAMES_SHOWN)
            .enumerate()
            .map(|(n, child)| {
                let slash = if child.kind.is_dir() { "/" } else { "" };
                Condition::new(
                    if n == 0 { "Holds" } else { "" },
                    quoted(&format!("{}{slash}", child.name.display())),
                )
            }),
    );
    let more = tree.children.len().saturating_sub(NAMES_SHOWN);
    findings.extend((more > 0).then(|| Condition::new("", format!("and {more} more"))));
    Ok(TargetSnapshot {
        identity: tree.identity(&slot.folder)?,
        findings,
    })
}

fn detour(path: &Path, real: &Path) -> String {
    let real = real
        .strip_prefix(".")
        .unwrap_or(real)
        .components()
        .as_path();
    if real == path || path == Path::new(".") {
        String::new()
    } else {
        format!(", through a link, at {}", shown(real))
    }
}

fn shown(path: &Path) -> String {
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
