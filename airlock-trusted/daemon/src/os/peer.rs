//! Asks the kernel what the process at the other end of a socket can reach.

use std::fs;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

/// Whether the peer is in a pid namespace other than this process's, and sees none of these files at their paths.
/// It is an error if the kernel doesn't tell.
pub fn peer_is_cut_off_from<'a>(
    pid: i32,
    files: impl IntoIterator<Item = &'a Path>,
) -> io::Result<bool> {
    let process = Path::new("/proc").join(pid.to_string());
    // Beside this process, it could reach every file through /proc.
    if fs::read_link(process.join("ns/pid"))? == fs::read_link("/proc/self/ns/pid")? {
        return Ok(false);
    }
    let only_to_name = OFlags::PATH | OFlags::CLOEXEC;
    let root = rustix::fs::open(process.join("root"), only_to_name, Mode::empty())?;
    for file in files {
        let Ok(real) = file.canonicalize() else {
            continue;
        };
        let found = rustix::fs::openat2(
            &root,
            &real,
            only_to_name,
            Mode::empty(),
            ResolveFlags::IN_ROOT,
        );
        let theirs = match found {
            Err(Errno::NOENT | Errno::NOTDIR) => continue,
            found => fs::File::from(found?).metadata()?,
        };
        let ours = real.metadata()?;
        if theirs.dev() == ours.dev() && theirs.ino() == ours.ino() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether no process holds the other end any more.
pub fn peer_has_left(socket: impl AsFd) -> bool {
    let mut watched = [PollFd::new(&socket, PollFlags::empty())];
    poll(&mut watched, Some(&Timespec::default())).is_ok()
        && watched[0].revents().contains(PollFlags::HUP)
}
