//! Replaces `gh` with a shell script, for tests that need a child to block, fork or fail on cue.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::thread;

use rustix::fs::{CWD, Mode, mkfifoat};

use crate::process::read_chunks;
use crate::watched::Watched;

pub struct ScriptedGh {
    folder: PathBuf,
}

/// One call that was not a GET.
#[derive(Clone, Debug)]
pub struct GhCall {
    pub argv: Vec<String>,
    pub stdin: String,
    pub env: BTreeMap<String, String>,
    pub cwd: PathBuf,
}

impl ScriptedGh {
    pub(crate) fn new(folder: PathBuf) -> Self {
        fs::DirBuilder::new().mode(0o700).create(&folder).unwrap();
        let gh = Self { folder };
        fs::write(gh.path(), include_str!("scripted_gh.sh")).unwrap();
        fs::set_permissions(gh.path(), fs::Permissions::from_mode(0o700)).unwrap();
        fs::write(gh.folder.join("writes"), "").unwrap();
        gh.on_read(r#"reply 200 '{"login": "owner"}'"#);
        gh.succeed();
        gh
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join("gh")
    }

    /// The folder that the scripts know as `$here`.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Sets the shell lines that each write runs. `reply STATUS [BODY]` prints a response.
    pub fn on_write(&self, script: &str) {
        self.replace("on-write", script);
    }

    /// Sets the shell lines that every call other than a write runs.
    pub fn on_read(&self, script: &str) {
        self.replace("on-read", script);
    }

    pub fn succeed(&self) {
        self.on_write("reply 201");
    }

    pub fn fail(&self, http_status: u16) {
        self.on_write(&format!("reply {http_status}; exit 1"));
    }

    /// Refuses each write about this collaborator, and lets every other succeed.
    pub fn fail_for_user(&self, user: &str, http_status: u16) {
        self.on_write(&format!(
            r#"case "$*" in */collaborators/{user}*) reply {http_status}; exit 1 ;; esac; reply 201"#
        ));
    }

    /// Makes the next write block until it is released, and then succeed. Later ones succeed at
    /// once.
    pub fn hold(&self) -> Hold {
        self.hold_after("")
    }

    /// Like [`ScriptedGh::hold`], with a grandchild that ignores SIGTERM and SIGHUP and is never
    /// released.
    pub fn hold_with_grandchild(&self) -> Hold {
        self.hold_after(r#"(trap '' TERM HUP; read -r _ <"$hold/never") &"#)
    }

    pub fn writes(&self) -> Vec<GhCall> {
        let read = |call: &str, name: &str| fs::read_to_string(Path::new(call).join(name)).unwrap();
        let variable = |line: &str| {
            line.split_once('=')
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
        };
        let calls = fs::read_to_string(self.folder.join("writes")).unwrap();
        let calls = calls.lines().map(|call| GhCall {
            argv: read(call, "argv")
                .split_terminator('\0')
                .map(str::to_owned)
                .collect(),
            stdin: read(call, "stdin"),
            env: read(call, "env").lines().filter_map(variable).collect(),
            cwd: read(call, "cwd").trim_end().into(),
        });
        calls.collect()
    }

    fn hold_after(&self, first: &str) -> Hold {
        let folder = tempfile::tempdir_in(&self.folder).unwrap().keep();
        let [lifeline, release, never] =
            ["lifeline", "release", "never"].map(|name| folder.join(name));
        for fifo in [&lifeline, &release, &never] {
            mkfifoat(CWD, fifo, Mode::RUSR | Mode::WUSR).unwrap();
        }
        // The child and its descendants keep the lifeline FIFO open, so it closes when the last of
        // them has exited.
        let life = Watched::new(Life::Awaited);
        let sink = life.clone();
        thread::spawn(move || {
            read_chunks(File::open(lifeline).unwrap(), |_| {
                sink.with(|life| *life = Life::Running)
            });
            sink.with(|life| *life = Life::Gone);
        });
        self.on_write(&format!(
            "hold='{}'\nif mkdir \"$hold/taken\" 2>/dev/null; then\n\
             exec 9>\"$hold/lifeline\" 8<\"$hold/release\"\n{first}\necho >&9\nread -r _ <&8\nfi\nreply 201",
            folder.display()
        ));
        let open = |fifo| File::options().read(true).write(true).open(fifo).unwrap();
        Hold {
            life,
            release: open(release),
            _never: open(never),
        }
    }

    // The file is replaced and not rewritten, so a running script keeps the text that it opened.
    fn replace(&self, name: &str, script: &str) {
        let draft = self.folder.join("draft");
        fs::write(&draft, script).unwrap();
        fs::rename(draft, self.folder.join(name)).unwrap();
    }
}

#[derive(Debug, PartialEq)]
enum Life {
    Awaited,
    Running,
    Gone,
}

/// A write that blocks. Dropping this lets its processes end.
pub struct Hold {
    life: Watched<Life>,
    release: File,
    _never: File,
}

impl Hold {
    #[track_caller]
    pub fn wait_until_started(&self) {
        self.life
            .wait("gh to start", |life| (*life != Life::Awaited).then_some(()));
    }

    pub fn release(&self) {
        (&self.release).write_all(b"\n").unwrap();
    }

    #[track_caller]
    pub fn wait_until_gone(&self) {
        self.life.wait("gh and its descendants to end", |life| {
            (*life == Life::Gone).then_some(())
        });
    }
}
