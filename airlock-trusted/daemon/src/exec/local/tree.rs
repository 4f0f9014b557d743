//! Lists an entry and everything under it, as they were at one moment. Links are listed and not followed.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;

use airlock_proto::digest::Digest;
use airlock_proto::local::ResultCode;
use airlock_proto::text::quoted;
use cap_std::fs::{Dir, FileType, Metadata, MetadataExt};

use super::workspace::{Location, open_subfolder, require_writable};
use crate::model::Output;

const MAX_ENTRIES: usize = 250_000;
const MAX_LEVELS: usize = 128;

pub struct Tree {
    pub name: OsString,
    pub kind: FileType,
    pub bytes: u64,
    stamp: Stamp,
    /// These are sorted by name.
    pub children: Vec<Tree>,
}

/// A stamp changes when its entry is replaced or modified.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp([u64; 5]);

impl Stamp {
    pub fn of(entry: &Metadata) -> Self {
        let seconds = entry.ctime().cast_unsigned();
        let nanoseconds = entry.ctime_nsec().cast_unsigned();
        Self([entry.dev(), entry.ino(), entry.size(), seconds, nanoseconds])
    }

    /// Identifies the entry only, so this stamp stays the same when its content changes.
    pub fn of_inode(entry: &Metadata) -> Self {
        Self([entry.dev(), entry.ino(), 0, 0, 0])
    }

    pub fn add_to(self, hasher: &mut blake3::Hasher) {
        hasher.update(self.0.map(u64::to_le_bytes).as_flattened());
    }

    fn is_same_inode(self, now: &Metadata) -> bool {
        self.0[..2] == Self::of(now).0[..2]
    }
}

impl Tree {
    /// Lists the tree. It fails if a folder in it would keep [`Self::remove`] from finishing.
    pub fn read(location: &Location, recursive: bool) -> Result<Self, Output> {
        let mut entries_left = if recursive { MAX_ENTRIES } else { 0 };
        let tree = Self::read_level(&location.folder, &location.name, &mut entries_left, 0)
            .map_err(|failure| match failure.code {
                Some(ResultCode::TooLarge) if !recursive => {
                    io::Error::from(io::ErrorKind::DirectoryNotEmpty).into()
                }
                _ => failure,
            })?;
        require_writable(&location.folder, ".".as_ref(), "The folder that holds it")?;
        Ok(tree)
    }

    fn read_level(
        folder: &Dir,
        name: &OsStr,
        entries_left: &mut usize,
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
                .take(*entries_left + 1)
                .map(|entry| Ok(entry?.file_name()));
            let mut names = names.collect::<io::Result<Vec<_>>>()?;
            if names.len() > *entries_left || level >= MAX_LEVELS {
                let limit = format!("{MAX_ENTRIES} entries or {MAX_LEVELS} levels");
                return Err(Output::failure(
                    ResultCode::TooLarge,
                    format!("This is over the limit of {limit}. Do it in parts."),
                ));
            }
            *entries_left -= names.len();
            if !names.is_empty() {
                require_writable(
                    &inner,
                    ".".as_ref(),
                    &format!("The folder {}", quoted(&name.to_string_lossy())),
                )?;
            }
            names.sort();
            for name in &names {
                children.push(Self::read_level(&inner, name, entries_left, level + 1)?);
            }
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

    /// Returns a digest of every entry, and of the folder that holds the top one.
    pub fn identity(&self, folder: &Dir) -> io::Result<Digest> {
        let mut hasher = blake3::Hasher::new();
        Stamp::of_inode(&folder.dir_metadata()?).add_to(&mut hasher);
        self.visit(&mut |entry| {
            hasher
                .update(entry.name.as_bytes())
                .update(b"/")
                .update(&entry.children.len().to_le_bytes());
            entry.stamp.add_to(&mut hasher);
        });
        Ok(hasher.finalize().into())
    }

    pub fn visit(&self, visitor: &mut impl FnMut(&Self)) {
        visitor(self);
        for child in &self.children {
            child.visit(visitor);
        }
    }

    /// Removes exactly the listed entries and counts them. It stops at one that has been replaced or added since.
    pub fn remove(&self, folder: &Dir, removed: &mut u64) -> io::Result<()> {
        if !self
            .stamp
            .is_same_inode(&folder.symlink_metadata(&self.name)?)
        {
            return Err(io::Error::other("An entry was replaced meanwhile"));
        }
        if self.kind.is_dir() {
            let inner = open_subfolder(folder, &self.name)?;
            for child in &self.children {
                child.remove(&inner, removed)?;
            }
            folder.remove_dir(&self.name)?;
        } else {
            folder.remove_file(&self.name)?;
        }
        *removed += 1;
        Ok(())
    }
}

/// These tests cover changes between two system calls, which a test from outside can't time.
#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;
    use std::path::Path;

    use super::super::workspace;
    use super::*;

    fn listed(root: &Path) -> (Location, Tree) {
        let location =
            Location::find(&workspace::open(root).ok().unwrap(), "top".as_ref()).unwrap();
        let tree = Tree::read(&location, true).ok().unwrap();
        (location, tree)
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
        let file = root.path().join("top/file");
        let other = root.path().join("other");
        fs::write(&other, "else").unwrap();
        let (location, tree) = listed(root.path());

        fs::rename(other, &file).unwrap();

        let identity = |tree: &Tree| tree.identity(&location.folder).unwrap();
        assert_ne!(identity(&tree), identity(&listed(root.path()).1));
        assert!(
            tree.remove(&location.folder, &mut 0)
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
