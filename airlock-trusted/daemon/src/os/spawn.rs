//! Starts a program in a session of its own. `std` can do that only by forking, which copies the daemon's page
//! tables and adds a millisecond to each command.

use std::ffi::{CStr, CString, OsStr, OsString, c_int};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::ptr::null_mut;

use rustix::process::{self, Pid, PidfdFlags, Signal, WaitOptions};
use rustix::{pty, termios};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

/// Where the program's standard output and error go.
pub enum OutputTarget {
    Pipes(OwnedFd, OwnedFd),
    /// The program's controlling terminal, and its standard error. Its standard output is a copy of its input.
    Terminal(CString),
}

/// The leader of a session. Dropping it kills its process group.
pub struct SessionLeader {
    group: Group,
    exit: AsyncFd<OwnedFd>,
}

/// A process group's id. It is cleared once the leader is reaped, because the kernel may then reuse the id.
struct Group(Option<Pid>);

/// Opens a pseudo-terminal. Returns the end that reads its output, and the end that a program is given.
pub fn open_terminal(columns: u16, rows: u16) -> io::Result<(OwnedFd, OutputTarget)> {
    let ours =
        pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY | pty::OpenptFlags::CLOEXEC)?;
    pty::unlockpt(&ours)?;
    termios::tcsetwinsize(
        &ours,
        termios::Winsize {
            ws_col: columns,
            ws_row: rows,
            ws_xpixel: 0,
            ws_ypixel: 0,
        },
    )?;
    let theirs = pty::ptsname(&ours, Vec::new())?;
    Ok((ours, OutputTarget::Terminal(theirs)))
}

impl SessionLeader {
    /// Starts the program in `/`, with no environment and no descriptors but the standard three and `passed`.
    pub fn start(
        program: &OsStr,
        arguments: &[OsString],
        input: OwnedFd,
        output: OutputTarget,
        passed: &[OwnedFd],
    ) -> io::Result<Self> {
        let words = [program]
            .into_iter()
            .chain(arguments.iter().map(|argument| &**argument));
        let words = words
            .map(|word| CString::new(word.as_bytes()))
            .collect::<Result<Vec<_>, _>>()?;
        // The program must not get the descriptors that this process itself inherited.
        super::pass_only(&[])?;
        let mut file_actions = FileActions::new()?;
        file_actions.copy(input.as_raw_fd(), 0)?;
        match &output {
            OutputTarget::Pipes(out, err) => {
                file_actions.copy(out.as_raw_fd(), 1)?;
                file_actions.copy(err.as_raw_fd(), 2)?;
            }
            OutputTarget::Terminal(path) => {
                file_actions.copy(0, 1)?;
                file_actions.open(path, 2)?;
            }
        }
        for kept in passed {
            file_actions.copy(kept.as_raw_fd(), kept.as_raw_fd())?;
        }
        let pid = file_actions.spawn(&words)?;
        let group = Group(Some(pid));
        let exit = process::pidfd_open(pid, PidfdFlags::empty())?;
        // SAFETY: an `OwnedFd` stays open, under one number, until it is dropped.
        let exit = unsafe { AsyncFd::register_with_interest(exit, Interest::READABLE) }?;
        Ok(Self { group, exit })
    }

    /// Waits for the exit code, which is 128 plus the signal's number if a signal ended it. Only the first call to
    /// complete gets it.
    pub async fn wait(&mut self) -> Option<i32> {
        self.ended().await.ok()?;
        self.group.reap()
    }

    /// Waits for the process to exit without reaping it, so that its group can still be killed.
    pub async fn ended(&self) -> io::Result<()> {
        self.exit
            .readable()
            .await
            .map(|mut ready| ready.retain_ready())
    }

    pub fn kill_group(&self) {
        self.group.kill();
    }
}

impl Group {
    fn kill(&self) {
        if let Some(leader) = self.0 {
            let _ = process::kill_process_group(leader, Signal::KILL);
        }
    }

    fn reap(&mut self) -> Option<i32> {
        let leader = self.0.take()?;
        let (_, status) =
            rustix::io::retry_on_intr(|| process::waitpid(Some(leader), WaitOptions::empty()))
                .ok()??;
        status
            .exit_status()
            .or(status.terminating_signal().map(|signal| 128 + signal))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        self.reap();
    }
}

/// What the child does with its descriptors before the exec. It is boxed because C doesn't expect it to move.
struct FileActions(Box<MaybeUninit<libc::posix_spawn_file_actions_t>>);

impl FileActions {
    fn new() -> io::Result<Self> {
        let mut file_actions = Box::new_uninit();
        // SAFETY: the pointer is to memory of the right type.
        checked(unsafe { libc::posix_spawn_file_actions_init(file_actions.as_mut_ptr()) })?;
        Ok(Self(file_actions))
    }

    /// A descriptor that is copied onto itself stays open in the program.
    fn copy(&mut self, from: c_int, to: c_int) -> io::Result<()> {
        // SAFETY: `new` initialised the list.
        checked(unsafe { libc::posix_spawn_file_actions_adddup2(self.0.as_mut_ptr(), from, to) })
    }

    fn open(&mut self, path: &CStr, to: c_int) -> io::Result<()> {
        // SAFETY: `new` initialised the list, and the call copies the path.
        checked(unsafe {
            libc::posix_spawn_file_actions_addopen(
                self.0.as_mut_ptr(),
                to,
                path.as_ptr(),
                libc::O_RDWR,
                0,
            )
        })
    }

    /// The session is created before the file actions run, so a terminal that they open becomes its controlling
    /// terminal.
    fn spawn(mut self, words: &[CString]) -> io::Result<Pid> {
        const FLAGS: c_int = libc::POSIX_SPAWN_SETSID as c_int
            | libc::POSIX_SPAWN_SETSIGDEF
            | libc::POSIX_SPAWN_SETSIGMASK;
        let argv: Vec<_> = words
            .iter()
            .map(|word| word.as_ptr().cast_mut())
            .chain([null_mut()])
            .collect();
        let mut settings = MaybeUninit::uninit();
        let mut signals = MaybeUninit::uninit();
        let mut pid = 0;
        let file_actions = self.0.as_mut_ptr();
        let settings = settings.as_mut_ptr();
        let signals = signals.as_mut_ptr();
        // SAFETY: each structure is initialised before it is read. Both lists end with a null pointer, and their
        // strings outlive the call.
        checked(unsafe {
            checked(libc::posix_spawn_file_actions_addchdir_np(
                file_actions,
                c"/".as_ptr(),
            ))?;
            checked(libc::posix_spawnattr_init(settings))?;
            libc::sigemptyset(signals);
            libc::posix_spawnattr_setsigmask(settings, signals);
            libc::sigfillset(signals);
            libc::posix_spawnattr_setsigdefault(settings, signals);
            let error = match libc::posix_spawnattr_setflags(settings, FLAGS as libc::c_short) {
                0 => libc::posix_spawn(
                    &raw mut pid,
                    argv[0],
                    file_actions,
                    settings,
                    argv.as_ptr(),
                    [null_mut()].as_ptr(),
                ),
                error => error,
            };
            libc::posix_spawnattr_destroy(settings);
            error
        })?;
        Pid::from_raw(pid).ok_or_else(|| io::Error::other("the new process has no id"))
    }
}

impl Drop for FileActions {
    fn drop(&mut self) {
        // SAFETY: `new` initialised the list, and nothing uses it after this.
        unsafe { libc::posix_spawn_file_actions_destroy(self.0.as_mut_ptr()) };
    }
}

/// These calls return their error, and leave `errno` alone.
fn checked(error: c_int) -> io::Result<()> {
    if error == 0 {
        Ok(())
    } else {
        Err(io::Error::from_raw_os_error(error))
    }
}
