//! Checks that the daemon could store a request.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use airlock_daemon::home::Home;

/// About what a few requests take in the database's log.
const TRIAL_BYTES: usize = 256 * 1024;

/// Trying a write also finds a user's quota and a lack of inodes, which the free space doesn't show.
pub fn problem(home: &Home) -> Option<String> {
    let folder = home.private();
    let error = try_writing(&folder).err()?;
    let folder = folder.display();
    Some(match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => format!(
            "The disk that holds {folder} is full, so no request can be stored or approved. Free some space."
        ),
        _ => format!(
            "Nothing can be written in {folder} ({error}), so no request can be stored or approved. Make it writable."
        ),
    })
}

fn try_writing(folder: &Path) -> io::Result<()> {
    let mut file = tempfile::tempfile_in(folder)?;
    file.write_all(&vec![1; TRIAL_BYTES])?;
    file.sync_data()
}
