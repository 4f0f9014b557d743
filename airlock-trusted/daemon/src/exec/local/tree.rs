//! An entry with all that it holds, as it was at one moment. Links are entries like any other.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;

use airlock_proto::digest::Digest;
use airlock_proto::local::ResultCode;
use airlock_proto::text::quoted;
use cap_std::fs::{Dir, FileType, Metadata, MetadataExt};

use super::workspace::{Slot, open_subfolder, require_writable};
use crate::model::Output;

const MOST_ENTRIES: usize = 250_000;
const MOST_LEVELS: usize = 128;

pub struct Tree {
    pub name: OsString,
    pub kind: FileType,
    pub bytes: u64,
    stamp: Stamp,
    /// In the order of their names.
    pub children: Vec<Tree>,
}

/// Differs once an entry is replaced or changed.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp([u64; 5]);

impl Stamp {
    pub fn of(entry: &Metadata) -> Self {
        let (seconds, nanoseconds) = (
            entry.ctime().cast_unsigned(),
            entry.ctime_nsec().cast_unsigned(),
        );
        Self([entry.dev(), entry.ino(), entry.size(), seconds, nanoseconds])
    }

    /// Which entry it is, whatever it holds.
    pub fn of_place(entry: &Metadata) -> Self {
        Self([entry.dev(), entry.ino(), 0, 0, 0])
    }

    pub fn add_to(self, hasher: &mut blake3::Hasher) {
        hasher.update(self.0.map(u64::to_le_bytes).as_flattened());
    }

    fn is_entry(self, now: &Metadata) -> bool {
        self.0[..2] == Self::of(now).0[..2]
    }
}

impl Tree {
    /// Fails where a folder would keep [`Self::remove`] from finishing.
    pub fn read(slot: &Slot, recursive: bool) -> Result<Self, Output> {
        let mut room = if recursive { MOST_ENTRIES } else { 0 };
        let tree = Self::read_level(&slot.folder, &slot.name, &mut room, 0).map_err(|failure| {
            match failure.code {
                Some(ResultCode::TooLarge) if !recursive => {
                    io::Error::from(io::ErrorKind::DirectoryNotEmpty).into()
                }
                _ => failure,
            }
        })?;
        require_writable(&slot.folder, ".".as_ref(), "The folder that holds it")?;
        Ok(tree)
    }

    fn read_level(
        folder: &Dir,
        name: &OsStr,
        room: &mut usize,
        level: usize,
    ) -> Result<Self, Output> {
        let entry = folder.symlink_metadata(name)?;
        let mut children = Vec::new();
        if entry.is_dir() {
            if entry.dev() != folder.dir_metadata()?.dev() {
                let message =
                    "Another file system is mounted there, so nothing was touched. Tell the user.";
                return Err(Output::failure(ResultCode::PermissionDenied, message));
            }
            let inner = open_subfolder(folder, name)?;
            let names = inner
                .entries()?
                .take(*room + 1)
                .map(|entry| Ok(entry?.file_name()));
            let mut names = names.collect::<io::Result<Vec<_>>>()?;
            *room = room
                .checked_sub(names.len())
                .filter(|_| level < MOST_LEVELS)
                .ok_or_else(|| {
                    let limit = format!("{MOST_ENTRIES} entries or {MOST_LEVELS} levels");
                    Output::failure(
                        ResultCode::TooLarge,
                        format!("This is over the limit of {limit}. Do it in parts."),
                    )
                })?;
            if !names.is_empty() {
                require_writable(
                    &inner,
                    ".".as_ref(),
                    &format!("The folder {}", quoted(&name.to_string_lossy())),
                )?;
            }
            names.sort();
            children = names
                .iter()
                .map(|name| Self::read_level(&inner, name, room, level + 1))
                .collect::<Result<_, _>>()?;
        }
        let bytes = if entry.is_file() { entry.len() } else { 0 };
        Ok(Self {
            name: name.to_owned(),
            kind: entry.file_type(),
            bytes,
            stamp: Stamp::of(&entry),
            children,
        })
    }

    /// Of every entry, and of the folder that holds the first.
    pub fn identity(&self, folder: &Dir) -> io::Result<Digest> {
        let mut hasher = blake3::Hasher::new();
        Stamp::of_place(&folder.dir_metadata()?).add_to(&mut hasher);
        self.visit(&mut |entry| {
            hasher
                .update(entry.name.as_bytes())
                .update(b"/")
                .update(&entry.children.len().to_le_bytes());
            entry.stamp.add_to(&mut hasher);
        });
        Ok(hasher.finalize().into())
    }

    pub fn visit(&self, see: &mut impl FnMut(&Self)) {
        see(self);
        self.children.iter().for_each(|child| child.visit(see));
    }

    /// Removes these very entries and counts them. It stops at one that has been replaced or added since.
    pub fn remove(&self, folder: &Dir, removed: &mut u64) -> io::Result<()> {
        if !self.stamp.is_entry(&folder.symlink_metadata(&self.name)?) {
            return Err(io::Error::other("An entry was replaced meanwhile"));
        }
        if self.kind.is_dir() {
            let inner = open_subfolder(folder, &self.name)?;
            self.children
                .iter()
                .try_for_each(|child| child.remove(&inner, removed))?;
            folder.remove_dir(&self.name)?;
        } else {
            folder.remove_file(&self.name)?;
        }
        *removed += 1;
        Ok(())
    }
}

/// What changes between two system calls, which a test from outside can't time.
#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;
    use std::path::Path;

    use super::super::workspace;
    use super::*;

    fn listed(root: &Path) -> (Slot, Tree) {
        let slot = Slot::find(&workspace::open(root).ok().unwrap(), "top".as_ref()).unwrap();
        let tree = Tree::read(&slot, true).ok().unwrap();
        (slot, tree)
    }

    fn root() -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("top")).unwrap();
        fs::write(root.path().join("top/file"), "seen").unwrap();
        root
    }

    #[test]
    fn an_entry_swapped_in_after_the_listing_changes_the_identity_and_is_not_removed() {
        let root = root();
        let (file, other) = (root.path().join("top/file"), root.path().join("other"));
        fs::write(&other, "else").unwrap();
        let (slot, tree) = listed(root.path());

        fs::rename(other, &file).unwrap();

        let identity = |tree: &Tree| tree.identity(&slot.folder).unwrap();
        assert_ne!(identity(&tree), identity(&listed(root.path()).1));
        assert!(
            tree.remove(&slot.folder, &mut 0)
                .unwrap_err()
                .to_string()
                .contains("replaced")
        );
        assert_eq!(fs::read_to_string(file).unwrap(), "else");
    }

    #[test]
    fn a_link_or_a_file_swapped_in_for_a_folder_is_not_entered() {
        let root = root();
        symlink("top", root.path().join("link")).unwrap();
        fs::write(root.path().join("file"), "").unwrap();
        let folder = workspace::open(root.path()).ok().unwrap();

        let opened =
            ["top", "link", "file"].map(|name| open_subfolder(&folder, name.as_ref()).ok());

        assert_eq!(opened.each_ref().map(Option::is_some), [true, false, false]);
        let inherited = |inner| {
            !rustix::io::fcntl_getfd(inner)
                .unwrap()
                .contains(rustix::io::FdFlags::CLOEXEC)
        };
        assert!(
            !opened.iter().flatten().any(inherited),
            "a sandboxed command would inherit it"
        );
    }
}
