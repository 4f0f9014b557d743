//! Wraps the Linux-only system calls, and holds the daemon's only `unsafe` code.

#![allow(unsafe_code)]

mod clock;
mod peer;
mod spawn;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{
    AtFlags, CWD, FileType, MemfdFlags, Mode, OFlags, RenameFlags, ResolveFlags, StatxFlags, statx,
};
use rustix::process::{self, DumpableBehavior, Pid, PidfdFlags, Signal, WaitOptions};
use rustix::termios;

pub use clock::{Clock, SystemClock, later};
pub use peer::{peer_has_left, peer_is_cut_off_from};
pub use spawn::{OutputTarget, SessionLeader, open_terminal};

/// The path of the running program, which stays valid after an upgrade replaced its file.
pub const OWN_EXECUTABLE: &str = "/proc/self/exe";

/// Linux starts no program with a longer argument.
pub const ARGUMENT_BYTES: usize = 128 * 1024 - 1;

pub fn own_uid() -> u32 {
    process::geteuid().as_raw()
}

/// Asks the system's name service, which may know more groups than /etc/group.
pub fn group_id(name: &str) -> Option<u32> {
    let name = std::ffi::CString::new(name).ok()?;
    let mut group = std::mem::MaybeUninit::<libc::group>::uninit();
    let mut strings = vec![0; 1 << 20];
    let mut found = std::ptr::null_mut();
    // SAFETY: every pointer is to memory of the stated size that outlives the call. `found` stays null or points to
    // `group`, which is then filled in.
    unsafe {
        libc::getgrnam_r(
            name.as_ptr(),
            group.as_mut_ptr(),
            strings.as_mut_ptr(),
            strings.len(),
            &raw mut found,
        );
        found.as_ref().map(|group| group.gr_gid)
    }
}

/// Keeps this process's memory out of core dumps, and away from debuggers of the same user.
pub fn hide_memory() -> io::Result<()> {
    Ok(process::set_dumpable_behavior(
        DumpableBehavior::NotDumpable,
    )?)
}

/// Makes glibc return large blocks to the system when they are freed. By default it stops doing so after the first
/// passphrase hash, and a flood of long frames then uses three times its memory limit.
pub fn return_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes no pointer, and only sets a number in the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 * 1024);
    }
}

/// Asks for nothing but the inode's number. Once a file's times have been read, Linux renews them at the next write,
/// and on some file systems a sync must then write the inode too.
pub fn inode(path: &Path) -> Option<u64> {
    let status = statx(CWD, path, AtFlags::empty(), StatxFlags::INO);
    Some(status.ok()?.stx_ino)
}

/// Changes a socket's mode. It fails if the socket was replaced with a link or another kind of file.
pub fn chmod_socket(path: &Path, mode: u32) -> io::Result<()> {
    let socket = rustix::fs::open(
        path,
        OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC,
        Mode::empty(),
    )?;
    if FileType::from_raw_mode(rustix::fs::fstat(&socket)?.st_mode) != FileType::Socket {
        return Err(io::Error::other("something replaced the socket"));
    }
    Ok(rustix::fs::chmod(
        format!("/proc/self/fd/{}", socket.as_raw_fd()),
        Mode::from_raw_mode(mode),
    )?)
}

/// Opens a folder by a path that must hold no link, since an agent may have swapped one in.
pub fn open_folder_exactly(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    Ok(rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?.into())
}

/// Like [`open_folder_exactly`], for a file or a folder that is only to be mounted.
pub fn open_exactly(path: &Path) -> io::Result<OwnedFd> {
    Ok(rustix::fs::openat2(
        CWD,
        path,
        OFlags::PATH | OFlags::CLOEXEC,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS,
    )?)
}

/// Creates an anonymous file with this content, ready to be read from its start.
pub fn file_in_memory(content: &[u8]) -> io::Result<OwnedFd> {
    let mut file = File::from(rustix::fs::memfd_create("airlock", MemfdFlags::CLOEXEC)?);
    file.write_all(content)?;
    file.rewind()?;
    Ok(file.into())
}

/// Renames in one step that fails if the new name is taken.
pub fn rename_to_free_name(from: (impl AsFd, &OsStr), to: (impl AsFd, &OsStr)) -> io::Result<()> {
    Ok(rustix::fs::renameat_with(
        from.0,
        from.1,
        to.0,
        to.1,
        RenameFlags::NOREPLACE,
    )?)
}

/// Leaves the terminal's session, and becomes the parent of every orphan among its descendants.
pub fn become_supervisor() -> io::Result<()> {
    process::setsid()?;
    Ok(process::set_child_subreaper(Some(process::getpid()))?)
}

/// Has the kernel kill the child when the thread that spawns it ends.
pub fn die_with_this_thread(command: &mut Command) -> &mut Command {
    // SAFETY: the closure makes one system call and allocates nothing, as is required after a fork.
    unsafe {
        command.pre_exec(|| {
            Ok(process::set_parent_process_death_signal(Some(
                Signal::KILL,
            ))?)
        })
    }
}

/// Gives the child a session and a process group of its own, and so no way to the daemon's terminal.
pub fn in_own_session(command: &mut Command) -> &mut Command {
    // SAFETY: the closure makes one system call and allocates nothing, as is required after a fork.
    unsafe { command.pre_exec(|| Ok(process::setsid().map(drop)?)) }
}

/// Whether any process of this group has not exited yet.
pub fn group_is_alive(group: Pid) -> bool {
    let is_alive = |stat: &Stat| stat.group == group.as_raw_pid() && !stat.has_exited;
    // Checking the leader is usually enough. One scan can miss a process that forks and exits during it, so there are
    // two.
    Stat::of(group).iter().any(is_alive)
        || processes().chain(processes()).any(|stat| is_alive(&stat))
}

/// Blocks until `child` exits or `lifeline` is closed.
pub fn await_exit_or_hangup(child: &Child, lifeline: impl AsFd) -> io::Result<()> {
    let exit = process::pidfd_open(Pid::from_child(child), PidfdFlags::empty())?;
    let mut either = [
        PollFd::new(&exit, PollFlags::IN),
        PollFd::new(&lifeline, PollFlags::IN),
    ];
    rustix::io::retry_on_intr(|| poll(&mut either, None))?;
    Ok(())
}

/// Kills and reaps children until there are none. For a supervisor, that is every descendant.
pub fn kill_descendants() {
    while let Ok(reaped) = process::wait(WaitOptions::NOHANG) {
        if reaped.is_none() {
            let killed = children_of(process::getpid())
                .filter(|child| process::kill_process(*child, Signal::KILL).is_ok())
                .count();
            // What is left runs as another user, and can't be killed from here.
            if killed == 0 || process::wait(WaitOptions::empty()).is_err() {
                return;
            }
        }
    }
}

pub fn children_of(parent: Pid) -> impl Iterator<Item = Pid> {
    processes()
        .filter(move |stat| stat.parent == parent.as_raw_pid())
        .map(|stat| stat.pid)
}

fn processes() -> impl Iterator<Item = Stat> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Stat::of(Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?))
}

struct Stat {
    pid: Pid,
    has_exited: bool,
    parent: i32,
    group: i32,
}

impl Stat {
    fn of(pid: Pid) -> Option<Self> {
        let stat = std::fs::read(format!("/proc/{}/stat", pid.as_raw_pid())).ok()?;
        // After the name, which may hold anything, come the state, the parent and the group.
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
        let has_exited = ["Z", "X"].contains(&fields.next()?);
        Some(Self {
            pid,
            has_exited,
            parent: fields.next()?.parse().ok()?,
            group: fields.next()?.parse().ok()?,
        })
    }
}

/// Leaves the child on this terminal. It inherits only the standard descriptors and `passed`, and ignores the signals
/// in `ignored`.
pub fn keep_on_terminal(command: &mut Command, passed: Vec<OwnedFd>, ignored: &'static [i32]) {
    let prepare = move || {
        for signal in ignored {
            // SAFETY: ignoring a signal installs no handler.
            unsafe { libc::signal(*signal, libc::SIG_IGN) };
        }
        pass_only(&passed)
    };
    // SAFETY: the closure makes system calls and allocates nothing, as is required after a fork.
    unsafe { command.pre_exec(prepare) };
}

/// Lets the child inherit these descriptors, under their numbers, and no others but the standard three.
pub fn pass_descriptors(command: &mut Command, passed: Vec<OwnedFd>) {
    keep_on_terminal(command, passed, &[]);
}

/// Takes a descriptor that [`pass_descriptors`] left to this process. Call it once for each.
pub fn take_passed(number: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: it takes no pointer, and fails for a number that is not open.
    let flags = unsafe { libc::fcntl(number, libc::F_GETFD) };
    if number < 3 || flags != 0 {
        return Err(io::Error::other("the descriptor was not passed"));
    }
    // SAFETY: it is open, and nothing else owns it, since all that this process opens is close-on-exec.
    let passed = unsafe { OwnedFd::from_raw_fd(number) };
    rustix::io::fcntl_setfd(&passed, rustix::io::FdFlags::CLOEXEC)?;
    Ok(passed)
}

pub fn is_in_foreground(terminal: &File) -> bool {
    termios::tcgetpgrp(terminal) == Ok(process::getpgrp())
}

/// Marks every descriptor but the standard three and `passed` close-on-exec. This needs Linux 5.11.
fn pass_only(passed: &[OwnedFd]) -> io::Result<()> {
    // SAFETY: it takes no pointer, and with this flag it closes nothing before the exec.
    if unsafe {
        libc::syscall(
            libc::SYS_close_range,
            3,
            u32::MAX,
            libc::CLOSE_RANGE_CLOEXEC,
        )
    } != 0
    {
        return Err(io::Error::last_os_error());
    }
    Ok(passed.iter().try_for_each(|descriptor| {
        rustix::io::fcntl_setfd(descriptor, rustix::io::FdFlags::empty())
    })?)
}
