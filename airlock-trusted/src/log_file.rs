//! Keeps the log of a daemon that the console runs in two files of bounded size.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use airlock_proto::limits::MIB;

/// At this size the file gets `.1` after its name, in place of the one before, and a new one is begun.
const MAX_BYTES: usize = 4 * MIB;

pub struct LogFile {
    path: PathBuf,
    file: File,
    bytes: usize,
}

impl LogFile {
    /// Begins an empty log.
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = File::options()
            .create(true)
            .write(true)
            .truncate(true)
            .mode(0o600)
            .open(path)?;
        Ok(Self {
            path: path.to_owned(),
            file,
            bytes: 0,
        })
    }
}

/// Each line comes in one call, so none is split between the files.
impl Write for LogFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.bytes + line.len() > MAX_BYTES {
            // If the file was removed or can't be renamed, the new one is begun all the same.
            let _ = fs::rename(&self.path, self.path.with_added_extension("1"));
            *self = Self::create(&self.path)?;
        }
        let written = self.file.write(line)?;
        self.bytes += written;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_lines_are_kept_whole_in_two_bounded_files() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("daemon.log");
        let line = |n: usize| format!("{n:0999}\n");
        let count = 3 * MAX_BYTES / 1000;
        let mut log = LogFile::create(&path).unwrap();

        for n in 0..count {
            log.write_all(line(n).as_bytes()).unwrap();
        }

        let [older, newer] = [folder.path().join("daemon.log.1"), path]
            .map(|path| fs::read_to_string(path).unwrap());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
        assert!(older.len().max(newer.len()) <= MAX_BYTES);
        let kept = older + &newer;
        assert!(kept.len() > MAX_BYTES);
        assert!(
            kept == (count - kept.lines().count()..count)
                .map(line)
                .collect::<String>()
        );
    }
}
