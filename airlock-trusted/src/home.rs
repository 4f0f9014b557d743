//! The files of a home, and the checks on who else can touch them.

use std::fs::{self, DirBuilder, File, Metadata, Permissions, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use airlock_proto::home::{CONFIG_FILE, REVIEWER_SOCKET, SIGNING_KEY};
use airlock_proto::limits::MIB;
use rustix::fs::OFlags;
use zeroize::Zeroizing;

use crate::os;

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

#[derive(Debug, thiserror::Error)]
pub enum HomeError {
    #[error("{} is not set up. Check --home, or set it up with `airlock-trusted` or `airlock-trusted init`.", .0.display())]
    NotSetUp(PathBuf),
    #[error("another daemon already serves {}. Attach to it with `airlock-trusted console`.", .0.display())]
    InUse(PathBuf),
    #[error("{}: {cause}. Check {}.", path.display(), if cause.kind() == io::ErrorKind::StorageFull { "the free space" } else { "the path and its permissions" })]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} belongs to uid {owner}, who could change what Airlock runs. Run Airlock as that user, or chown it.", path.display())]
    Owner { path: PathBuf, owner: u32 },
    #[error("{0} is open to other users. Run `chmod {fix} {0}`.", path.display())]
    Mode { path: PathBuf, fix: &'static str },
    #[error("{} is over the limit of 1 MiB. Check that it is the right file.", .0.display())]
    TooLarge(PathBuf),
    #[error("{} is not UTF-8 text. Save it as UTF-8.", .0.display())]
    NotText(PathBuf),
    #[error("there is no group {0}. Create it, or correct `group` under [reviewers].")]
    NoGroup(String),
    #[error("the reviewer socket can't be given to the group {0}. Add the daemon's user to that group.")]
    NotInGroup(String),
    #[error("{} is in use, or is not a socket. Give [reviewers] another `socket`.", .0.display())]
    SocketTaken(PathBuf),
}

/// What other users may do with a file.
#[derive(Clone, Copy)]
pub enum Others {
    MayRead,
    KeepOut,
}

/// Proof that no other daemon serves this home. The kernel releases it when the process ends.
pub struct HomeLock {
    _file: File,
}

impl Home {
    pub fn new(root: PathBuf) -> Self {
        Self(root)
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn config(&self) -> PathBuf {
        self.0.join(CONFIG_FILE)
    }

    pub fn actions(&self) -> PathBuf {
        self.0.join("actions")
    }

    pub fn private(&self) -> PathBuf {
        self.0.join("private")
    }

    pub fn signing_key(&self) -> PathBuf {
        self.0.join(SIGNING_KEY)
    }

    pub fn database(&self) -> PathBuf {
        self.private().join("airlock.db")
    }

    pub fn reviewer_socket(&self) -> PathBuf {
        self.0.join(REVIEWER_SOCKET)
    }

    /// Where the daemon logs while the console has the terminal.
    pub fn log(&self) -> PathBuf {
        self.private().join("daemon.log")
    }

    /// The working directory and HOME of credentialed commands.
    pub fn run_dir(&self) -> PathBuf {
        self.private().join("run")
    }

    pub fn agent_dir(&self, agent: &str) -> PathBuf {
        airlock_proto::home::agent_dir(&self.0, agent)
    }

    pub fn require_set_up(&self) -> Result<(), HomeError> {
        let there = self.database().try_exists().map_err(at(&self.database()))?;
        if there { Ok(()) } else { Err(HomeError::NotSetUp(self.0.clone())) }
    }

    /// For a command that can do with a configuration alone.
    pub fn require_config(&self) -> Result<(), HomeError> {
        if self.config().exists() { Ok(()) } else { self.require_set_up() }
    }

    pub fn lock(&self) -> Result<HomeLock, HomeError> {
        open_trusted(&self.0, Others::MayRead)?;
        open_trusted(&self.private(), Others::KeepOut)?;
        let path = self.private().join("daemon.lock");
        let file = File::options().create(true).append(true).mode(0o600).open(&path).map_err(at(&path))?;
        match file.try_lock() {
            Ok(()) => Ok(HomeLock { _file: file }),
            Err(TryLockError::WouldBlock) => Err(HomeError::InUse(self.0.clone())),
            Err(TryLockError::Error(cause)) => Err(at(&path)(cause)),
        }
    }
}

/// Names the path in an I/O error.
pub fn at(path: &Path) -> impl Fn(io::Error) -> HomeError {
    move |cause| HomeError::Io { path: path.to_owned(), cause }
}

/// Opens a file or folder, and checks owner and mode on what was opened.
pub fn open_trusted(path: &Path, others: Others) -> Result<File, HomeError> {
    let never_hang = OFlags::NONBLOCK.bits().cast_signed();
    let file = File::options().read(true).custom_flags(never_hang).open(path).map_err(at(path))?;
    let metadata = file.metadata().map_err(at(path))?;
    let (forbidden, fix) = match others {
        Others::MayRead => (0o022, "go-w"),
        Others::KeepOut => (0o077, "go-rwx"),
    };
    check_owner_and_mode(path, &metadata, forbidden, fix).map(|()| file)
}

pub fn read_trusted(path: &Path, others: Others) -> Result<Zeroizing<String>, HomeError> {
    read_text(open_trusted(path, others)?, path)
}

/// A small text file, without the byte order mark that some editors add.
pub fn read_text(file: File, path: &Path) -> Result<Zeroizing<String>, HomeError> {
    let mut bytes = Zeroizing::new(Vec::with_capacity(4096));
    if file.take(MIB as u64 + 1).read_to_end(&mut bytes).map_err(at(path))? > MIB {
        return Err(HomeError::TooLarge(path.to_owned()));
    }
    let text = str::from_utf8(&bytes).map_err(|_| HomeError::NotText(path.to_owned()))?;
    Ok(Zeroizing::new(text.trim_start_matches('\u{feff}').to_owned()))
}

/// Creates a folder with exactly this mode, whatever the umask. One that exists is left as it is.
pub fn create_dir(path: &Path, mode: u32) -> Result<(), HomeError> {
    if path.is_dir() {
        return Ok(());
    }
    let created = DirBuilder::new().recursive(true).mode(mode).create(path);
    created.and_then(|()| fs::set_permissions(path, Permissions::from_mode(mode))).map_err(at(path))
}

/// Replaces a file in one durable step. Content that is already there is not written again, so that a
/// daemon can start on a full disk. No link is followed, since an agent may be able to write to its folder.
pub fn write_file(path: &Path, content: &[u8], mode: u32) -> Result<(), HomeError> {
    let plain_file = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    let mut present = Vec::new();
    let read = File::options().read(true).custom_flags(plain_file).open(path);
    if read.and_then(|file| file.take(content.len() as u64 + 1).read_to_end(&mut present)).is_ok() && present == content
    {
        return Ok(());
    }
    let draft = path.with_added_extension("new");
    let write = || {
        let _ = fs::remove_file(&draft);
        let mut file = File::options().write(true).create_new(true).mode(mode).open(&draft)?;
        file.set_permissions(Permissions::from_mode(mode))?;
        file.write_all(content)?;
        file.sync_all()?;
        fs::rename(&draft, path)?;
        File::open(path.parent().unwrap_or(path))?.sync_all()
    };
    write().map_err(at(path))
}

/// Checks that no other user can change a program or its settings. What isn't there passes.
pub fn check_not_shared(path: &Path) -> Result<(), HomeError> {
    let Ok(metadata) = fs::metadata(path) else { return Ok(()) };
    // Many systems give each user a group of their own, and let it write by default.
    let strangers = if metadata.gid() == metadata.uid() { 0o002 } else { 0o022 };
    check_owner_and_mode(path, &metadata, strangers, "go-w")
}

fn check_owner_and_mode(path: &Path, metadata: &Metadata, forbidden: u32, fix: &'static str) -> Result<(), HomeError> {
    if ![0, os::own_uid()].contains(&metadata.uid()) {
        return Err(HomeError::Owner { path: path.to_owned(), owner: metadata.uid() });
    }
    if metadata.mode() & forbidden != 0 {
        return Err(HomeError::Mode { path: path.to_owned(), fix });
    }
    Ok(())
}
