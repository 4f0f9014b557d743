//! Locates each file of an Airlock home, and holds the lock that lets only one daemon serve it.

mod draft;
mod files;

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use airlock_proto::home::{CONFIG_FILE, REVIEWER_SOCKET, SIGNING_KEY};

pub use draft::{Draft, write_file};
pub use files::{
    Others, check_not_shared, check_program_not_shared, create_dir, open_trusted, read_text,
    read_text_into, read_trusted,
};

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

#[derive(Debug, thiserror::Error)]
pub enum HomeError {
    #[error("{} is not set up. Check --home, or set it up with `airlock-trusted` or `airlock-trusted init`.", .0.display())]
    NotSetUp(PathBuf),
    #[error("the database {} is missing or empty, though its signing key is there. Nothing was changed. Bring a backup back with `airlock-trusted restore DIR --replace`. If there is none, move the home away and set up a new one.", .0.display())]
    DatabaseLost(PathBuf),
    #[error("another daemon already serves {}. Attach to it with `airlock-trusted console`. If its socket was removed, send it SIGHUP.", .0.display())]
    InUse(PathBuf),
    #[error("{}: {cause}. Check {}.", path.display(), if cause.kind() == io::ErrorKind::StorageFull { "the free space" } else { "the path and its permissions" })]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} belongs to uid {owner}, who could change what Airlock runs. Run Airlock as that user, or chown it.", path.display())]
    Owner { path: PathBuf, owner: u32 },
    #[error("{0} is open to other users. Run `chmod {fix} {0}`.", path.display())]
    Mode { path: PathBuf, fix: &'static str },
    #[error("{} is over the limit of 1 MiB. Check that it is the right file.", .0.display())]
    TooLarge(PathBuf),
    #[error("{} is a file, but Airlock needs a folder there. Move the file away.", .0.display())]
    NotAFolder(PathBuf),
    #[error("{} is not UTF-8 text. Save it as UTF-8.", .0.display())]
    NotText(PathBuf),
    #[error("there is no group {0}. Create it, or correct `group` under [reviewers].")]
    NoGroup(String),
    #[error(
        "the reviewer socket can't be given to the group {0}. Add the daemon's user to that group."
    )]
    NotInGroup(String),
    #[error("{} is in use, or is not a socket. Give [reviewers] another `socket`.", .0.display())]
    SocketTaken(PathBuf),
    #[error("the folder {}, which `reviewers.socket` is in, does not exist. Create it for the daemon's user, or set `socket` under [reviewers] to a path in a folder that the group can reach.", .0.display())]
    NoSocketFolder(PathBuf),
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

    /// Holds a pin for each server whose tools the owner trusts.
    pub fn pins(&self) -> PathBuf {
        self.0.join("servers")
    }

    pub fn pin(&self, server: &str) -> PathBuf {
        self.pins().join(format!("{server}.json"))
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

    /// Holds an empty file for each agent that has asked for something unconfined, as the daemon's user.
    pub fn unconfined_agents(&self) -> PathBuf {
        self.private().join("unconfined")
    }

    /// Where `agent token` saves an agent's read-only token.
    pub fn read_token(&self, agent: &str) -> PathBuf {
        self.private().join(format!("{agent}.read-token"))
    }

    /// Holds the home and temporary folders of each harness that runs confined.
    pub fn scratch(&self) -> PathBuf {
        self.private().join("scratch")
    }

    /// Holds the work that confined harnesses left outside their workspaces.
    pub fn kept(&self) -> PathBuf {
        self.0.join("kept")
    }

    pub fn agent_dir(&self, agent: &str) -> PathBuf {
        airlock_proto::home::agent_dir(&self.0, agent)
    }

    /// Checks that there is a database. A key without one means that it was lost.
    pub fn require_set_up(&self) -> Result<(), HomeError> {
        if self.has_database()? {
            Ok(())
        } else if self.signing_key().exists() {
            Err(HomeError::DatabaseLost(self.database()))
        } else {
            Err(HomeError::NotSetUp(self.0.clone()))
        }
    }

    /// An empty file doesn't count, because SQLite would start a new database in it.
    pub fn has_database(&self) -> Result<bool, HomeError> {
        match self.database().metadata() {
            Ok(metadata) => Ok(metadata.len() > 0),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(error) => Err(at(&self.database())(error)),
        }
    }

    /// Checks that there is a configuration, for commands that don't need the database.
    pub fn require_config(&self) -> Result<(), HomeError> {
        if self.config().exists() {
            Ok(())
        } else {
            self.require_set_up()
        }
    }

    pub fn lock(&self) -> Result<HomeLock, HomeError> {
        open_trusted(&self.0, Others::MayRead)?;
        open_trusted(&self.private(), Others::KeepOut)?;
        let path = self.lock_file();
        let file = File::options()
            .create(true)
            .append(true)
            .mode(0o600)
            .open(&path)
            .map_err(at(&path))?;
        self.locked(file.try_lock(), file)
    }

    /// Keeps a daemon from starting, and writes nothing. There is no lock in a home that was copied without its file.
    pub fn lock_to_read(&self) -> Result<Option<HomeLock>, HomeError> {
        let path = self.lock_file();
        match File::open(&path) {
            Ok(file) => self.locked(file.try_lock_shared(), file).map(Some),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(at(&path)(cause)),
        }
    }

    fn locked(&self, tried: Result<(), TryLockError>, file: File) -> Result<HomeLock, HomeError> {
        match tried {
            Ok(()) => Ok(HomeLock { _file: file }),
            Err(TryLockError::WouldBlock) => Err(HomeError::InUse(self.0.clone())),
            Err(TryLockError::Error(cause)) => Err(at(&self.lock_file())(cause)),
        }
    }

    fn lock_file(&self) -> PathBuf {
        self.private().join("daemon.lock")
    }
}

/// Names the path in an I/O error.
pub fn at(path: &Path) -> impl Fn(io::Error) -> HomeError {
    move |cause| HomeError::Io {
        path: path.to_owned(),
        cause,
    }
}
