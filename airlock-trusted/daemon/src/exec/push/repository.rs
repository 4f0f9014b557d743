//! Manages the daemon's bare repositories, which have no hooks and only the settings written here.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use crate::actions::github::push::Git;
use crate::exec::child::{self, End};
use crate::home::{self, HomeError};
use crate::model::{Pinned, Plan, PushChanges};

const HEAD: &str = "ref: refs/heads/none\n";
const ALTERNATES_FILE: &str = "objects/info/alternates";
const FOLDERS: [&str; 3] = ["objects/pack", "objects/info", "refs/airlock"];
/// A push may be silent for this many times as long as a fetch, since the provider checks it before it answers.
const PATIENCE_OF_A_PUSH: u32 = 4;

#[derive(Clone)]
pub struct Repository {
    pub path: PathBuf,
    pub git: Git,
    pub stop: CancellationToken,
}

/// Pins borrow a mirror's objects, so none is ever pruned. Git streams a file over the threshold and doesn't diff it.
fn settings(silence_seconds: u32) -> String {
    format!(
        "[core]\nbare = true\nfsync = all\nquotePath = false\nbigFileThreshold = 16m\n\
         [gc]\npruneExpire = never\nautoDetach = false\n\
         [fetch]\nunpackLimit = 1\n\
         [http]\nproactiveAuth = basic\nlowSpeedLimit = 1\nlowSpeedTime = {silence_seconds}\n"
    )
}

pub fn set_ref(repository: &Path, name: &str, object: &str) -> Result<(), HomeError> {
    home::write_file(
        &repository.join("refs/airlock").join(name),
        format!("{object}\n").as_bytes(),
        0o600,
    )
}

/// Returns the path of the pack in which a pin keeps the objects that came from the agent.
pub fn pack_of(pin: &Path) -> PathBuf {
    pin.join("objects/pack").join(format!(
        "pack-{}.pack",
        pin.file_name().unwrap_or_default().display()
    ))
}

/// Returns the path of the mirror's objects, if this pin borrows from one.
pub fn borrowed_objects(pin: &Path) -> Option<String> {
    fs::read_to_string(pin.join(ALTERNATES_FILE)).ok()
}

/// Writes the input for a command with `--stdin`, which selects the commits of `include` that none of `exclude` contains.
pub fn range<'a>(
    include: impl IntoIterator<Item = &'a str>,
    exclude: impl IntoIterator<Item = &'a str>,
) -> String {
    let included = include.into_iter().map(|id| format!("{id}\n"));
    let excluded = exclude.into_iter().map(|id| format!("^{id}\n"));
    included.chain(excluded).collect()
}

impl Repository {
    pub fn pack(&self) -> PathBuf {
        pack_of(&self.path)
    }

    /// Makes this a mirror, unless it is one already.
    pub fn create_mirror(&self) -> Result<(), HomeError> {
        self.create_folders()?;
        let config = self.path.join("config");
        let settings = settings(self.git.silence_seconds);
        home::write_file(&config, settings.as_bytes(), 0o600)?;
        home::write_file(&self.path.join("HEAD"), HEAD.as_bytes(), 0o600)?;
        // The mirrors that were used last are the ones that are kept.
        File::open(&config)
            .and_then(|file| file.set_modified(std::time::SystemTime::now()))
            .map_err(home::at(&config))
    }

    /// Makes this empty folder a pin that borrows the mirror's objects. It is durable only after [`Self::save_pin`].
    pub fn create_pin(&self, mirror: &Self) -> Result<(), HomeError> {
        self.create_folders()?;
        // The path is relative, so that the home can be moved.
        let name = mirror.path.file_name().unwrap_or_default().display();
        let objects = format!("../../../mirrors/{name}/objects");
        self.write_new(ALTERNATES_FILE, objects.as_bytes())?;
        let settings = settings(self.git.silence_seconds * PATIENCE_OF_A_PUSH);
        self.write_new("config", settings.as_bytes())?;
        self.write_new("HEAD", HEAD.as_bytes())
    }

    /// Stores the review, and waits until the whole pin is on the disk.
    pub fn save_pin(&self, object: &str, changes: &PushChanges) -> Result<(), HomeError> {
        let json =
            serde_json::to_vec(changes).map_err(|error| home::at(&self.path)(error.into()))?;
        self.write_new("refs/airlock/pin", format!("{object}\n").as_bytes())?;
        self.write_new(Pinned::CHANGES_FILE, &json)?;
        sync_tree(&self.path)
            .and_then(|()| File::open(self.path.join(".."))?.sync_all())
            .map_err(home::at(&self.path))
    }

    /// Plans a git command that gets no credential.
    pub fn command(&self, args: &[&str]) -> Plan {
        self.git.offline(&self.path, args)
    }

    /// Plans a git command that gets no credential, and that reads this from its standard input.
    pub fn command_with_input(&self, args: &[&str], input: String) -> Plan {
        let mut plan = self.command(args);
        plan.command.stdin = Some(input);
        plan
    }

    /// If the command succeeds, this returns the first `keep` bytes that it printed.
    pub async fn read(&self, plan: &Plan, keep: usize) -> Option<String> {
        let finished = child::run(plan, keep, &self.stop).await;
        (finished.end == End::Exited(Some(0)))
            .then(|| String::from_utf8_lossy(&finished.output).into_owned())
    }

    /// Passes on what the command prints as it comes, and returns whether it succeeded.
    pub async fn stream(&self, plan: &Plan, on_output: impl FnMut(&[u8])) -> bool {
        child::stream(plan, &self.stop, on_output).await == End::Exited(Some(0))
    }

    /// Like [`Self::stream`], for a command that prints short lines.
    pub async fn stream_lines(&self, plan: &Plan, mut on_line: impl FnMut(&str)) -> bool {
        let mut lines = super::fields::Fields::new(1024);
        self.stream(plan, |mut bytes| {
            while let Some(line) = lines.next(&mut bytes, b'\n') {
                on_line(&line);
            }
        })
        .await
    }

    fn create_folders(&self) -> Result<(), HomeError> {
        FOLDERS
            .iter()
            .try_for_each(|name| home::create_dir(&self.path.join(name), 0o700))
    }

    fn write_new(&self, name: &str, content: &[u8]) -> Result<(), HomeError> {
        let path = self.path.join(name);
        File::options()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(&path)
            .and_then(|mut file| file.write_all(content))
            .map_err(home::at(&path))
    }
}

fn sync_tree(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        for entry in fs::read_dir(path)? {
            sync_tree(&entry?.path())?;
        }
    }
    File::open(path)?.sync_all()
}
