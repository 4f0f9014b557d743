//! Runs one Airlock in a scratch folder, and connects clients to it.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use airlock_proto::home::{PUBLIC_KEY_FILE, SOCKET_FILE, agent_dir};
use airlock_proto::ledger::{Chain, Entry, Envelope, PublicKey};
use airlock_proto::request::RequestId;
use rustix::process::{Resource, Rlimit, Signal, getrlimit, prlimit};
use serde_json::Value;
use tempfile::TempDir;

use crate::{
    Config, Generation, Mcp, Output, Process, Requester, Reviewer, ScriptedGh, Terminal, binary,
    run,
};

pub const REVIEWER: &str = "owner";
pub const PASSPHRASE: &str = "open the outer door";

pub struct Gate {
    // This field comes first, so that the daemon is stopped before its folder is deleted.
    daemon: Option<Process>,
    earlier_logs: String,
    /// Changes take effect at the next [`Gate::init`], [`Gate::serve`] or [`Gate::reload`].
    pub config: Config,
    pub gh: ScriptedGh,
    folder: TempDir,
}

/// Setting up, starting and stopping.
impl Gate {
    /// Starts a daemon with one agent, `default`, which may ask for `github.*`.
    pub fn start() -> Self {
        Self::start_with(|_| {})
    }

    pub fn start_with(configure: impl FnOnce(&mut Config)) -> Self {
        let mut gate = Self::empty();
        configure(&mut gate.config);
        gate.init();
        gate.serve();
        gate
    }

    /// Starts a daemon whose agent has [`Gate::workspace`] and these extra lines in its table.
    pub fn with_workspace(agent: &str, configure: impl FnOnce(&mut Config)) -> Self {
        let mut gate = Self::empty();
        fs::create_dir(gate.workspace()).unwrap();
        let lines = format!("workspace = '{}'\n{agent}", gate.workspace().display());
        configure(gate.config.agent("default", &lines));
        gate.init();
        gate.serve();
        gate
    }

    /// Creates a scratch folder with no Airlock home in it yet.
    pub fn empty() -> Self {
        // The target folder is not used, because its path can be too long for a socket.
        let folder = tempfile::Builder::new()
            .prefix("airlock-")
            .tempdir()
            .unwrap();
        let gh = ScriptedGh::new(folder.path().join("bin"));
        let gh_config_dir = folder.path().join("gh-config");
        fs::create_dir(&gh_config_dir).unwrap();
        let config = Config::new(gh.path(), gh_config_dir);
        let gate = Self {
            daemon: None,
            earlier_logs: String::new(),
            config,
            gh,
            folder,
        };
        gate.file("passphrase", format!("{PASSPHRASE}\n"));
        gate
    }

    pub fn init(&self) {
        self.write_config();
        self.review(&["init", "--reviewer", REVIEWER]).success();
    }

    /// Returns `config.toml` as it is on disk, where a command may have changed it.
    pub fn read_config(&self) -> String {
        fs::read_to_string(self.home().join("config.toml")).unwrap()
    }

    pub fn write_config(&self) {
        create_private_folder(&self.home());
        self.file(".airlock/config.toml", self.config.to_toml());
    }

    /// Starts the daemon and waits until it listens.
    pub fn serve(&mut self) {
        self.serve_with(self.command("airlock-trusted").arg("serve"));
    }

    /// Like [`Gate::serve`], with the test's own command, which must end up as the daemon.
    pub fn serve_with(&mut self, command: &mut Command) {
        self.write_config();
        self.serve_as_configured(command);
    }

    /// Like [`Gate::serve_with`], but leaves `config.toml` as a command has changed it.
    pub fn serve_as_configured(&mut self, command: &mut Command) {
        assert!(self.daemon.is_none(), "the daemon already runs");
        let daemon = Process::spawn(command);
        daemon.wait_for_stderr("the daemon to be ready", |log| {
            has_word(log, "ready").then_some(())
        });
        self.daemon = Some(daemon);
    }

    /// Like [`Gate::serve`], but the daemon survives the failed writes that [`Gate::set_writable`]
    /// causes.
    pub fn serve_with_breakable_store(&mut self) {
        self.serve_with(
            self.program("sh")
                .args(["-c", r#"trap '' XFSZ; exec "$0" serve"#])
                .arg(binary("airlock-trusted")),
        );
    }

    /// Makes all of the daemon's file writes fail, or work again. Unlike a file mode, this also
    /// works when the tests run as root.
    pub fn set_writable(&self, writable: bool) {
        let maximum = getrlimit(Resource::Fsize).maximum;
        let limit = Rlimit {
            current: if writable { maximum } else { Some(0) },
            maximum,
        };
        prlimit(Some(self.daemon().pid()), Resource::Fsize, limit).unwrap();
    }

    /// Sends SIGTERM and waits for a clean exit.
    pub fn stop(&mut self) {
        self.end(Signal::TERM).success();
    }

    /// Sends SIGKILL and waits for the exit.
    pub fn kill(&mut self) {
        self.end(Signal::KILL);
    }

    pub fn restart(&mut self) {
        self.stop();
        self.serve();
    }

    /// Writes the configuration, sends SIGHUP and waits until the daemon has reloaded.
    pub fn reload(&self) {
        self.write_config();
        self.hang_up("reloaded the configuration");
    }

    /// Sends SIGHUP and waits until a new log line contains this text.
    pub fn hang_up(&self, text: &str) {
        let before = self.daemon().stderr().len();
        self.daemon().signal(Signal::HUP);
        self.daemon()
            .wait_for_stderr(text, |log| log[before..].contains(text).then_some(()));
    }

    pub fn daemon(&self) -> &Process {
        self.daemon.as_ref().expect("the daemon runs")
    }

    /// Returns everything that this gate's daemons have printed, including earlier ones.
    pub fn log(&self) -> String {
        let current = self
            .daemon
            .iter()
            .map(|daemon| daemon.stdout() + &daemon.stderr());
        self.earlier_logs.clone() + &current.collect::<String>()
    }

    fn end(&mut self, signal: Signal) -> Output {
        let daemon = self.daemon.take().expect("the daemon runs");
        daemon.signal(signal);
        let output = daemon.finish();
        self.earlier_logs += &output.text();
        output
    }
}

/// Files.
impl Gate {
    /// The scratch folder, which is `HOME` for every command.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn home(&self) -> PathBuf {
        self.folder().join(".airlock")
    }

    pub fn workspace(&self) -> PathBuf {
        self.folder().join("workspace")
    }

    pub fn socket(&self, agent: &str) -> PathBuf {
        agent_dir(&self.home(), agent).join(SOCKET_FILE)
    }

    pub fn reviewer_socket(&self) -> PathBuf {
        self.home().join("private/reviewer.sock")
    }

    pub fn key_file(&self) -> PathBuf {
        agent_dir(&self.home(), "default").join(PUBLIC_KEY_FILE)
    }

    pub fn key(&self) -> PublicKey {
        PublicKey::from_pem(&fs::read_to_string(self.key_file()).unwrap()).unwrap()
    }

    pub fn passphrase_file(&self) -> PathBuf {
        self.folder().join("passphrase")
    }

    /// Writes a private file in the scratch folder, and returns its path as a string for use in
    /// arguments.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.folder().join(name);
        let mut file = fs::File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&path)
            .unwrap();
        file.write_all(content.as_ref()).unwrap();
        path.into_os_string().into_string().unwrap()
    }

    /// Like [`Gate::file`], but the file can be run.
    pub fn script(&self, name: &str, content: &str) -> String {
        let path = self.file(name, content);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o700)).unwrap();
        path
    }

    /// Adds an own action that runs this script. `PROGRAM` in the action's file stands for the script's path.
    pub fn add_scripted_action(&self, name: &str, action: &str, script: &str) {
        create_private_folder(&self.home().join("actions"));
        let action = action.replace("PROGRAM", &self.script(name, script));
        self.file(&format!(".airlock/actions/{name}.toml"), action);
    }
}

/// Commands and clients.
impl Gate {
    /// A command for any program. It runs in the scratch folder with only `HOME` and `PATH` set,
    /// and the scripted `gh` is first in `PATH`.
    pub fn program(&self, path: impl AsRef<Path>) -> Command {
        let mut command = Command::new(path.as_ref());
        let search_path = format!("{}:/usr/bin:/bin", self.gh.folder().display());
        command
            .env_clear()
            .env("HOME", self.folder())
            .env("PATH", search_path)
            .current_dir(self.folder());
        command
    }

    /// A command for one of Airlock's binaries, set up like [`Gate::program`].
    pub fn command(&self, name: &str) -> Command {
        self.program(binary(name))
    }

    /// Runs `airlock`.
    #[track_caller]
    pub fn airlock(&self, arguments: &[&str]) -> Output {
        run(self.command("airlock").args(arguments))
    }

    /// Runs `airlock-trusted` with no passphrase.
    #[track_caller]
    pub fn trusted(&self, arguments: &[&str]) -> Output {
        run(self.command("airlock-trusted").args(arguments))
    }

    /// A command for `airlock-trusted confine` in [`Gate::workspace`]. The caller adds flags, `--`
    /// and the command to confine.
    pub fn confine(&self) -> Command {
        fs::create_dir_all(self.workspace()).unwrap();
        let mut command = self.command("airlock-trusted");
        command.arg("confine").current_dir(self.workspace());
        command
    }

    /// Runs `airlock-trusted` with the reviewer's passphrase.
    #[track_caller]
    pub fn review(&self, arguments: &[&str]) -> Output {
        run(&mut self.review_command(arguments))
    }

    pub fn review_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command("airlock-trusted");
        command
            .args(arguments)
            .arg("--passphrase-file")
            .arg(self.passphrase_file());
        command
    }

    /// Has [`REVIEWER`] add an account, whose passphrase is [`PASSPHRASE`] too.
    #[track_caller]
    pub fn add_reviewer(&self, name: &str) -> Output {
        let mut add = self.review_command(&["reviewer", "add", name, "--reviewer", REVIEWER]);
        run(add.arg("--new-passphrase-file").arg(self.passphrase_file())).success()
    }

    /// What `show --json` prints.
    #[track_caller]
    pub fn show(&self, id: impl ToString) -> Value {
        self.review(&["show", &id.to_string(), "--json"])
            .success()
            .json()
    }

    /// Runs `show`, then `approve` with the digest that was shown.
    #[track_caller]
    pub fn approve(&self, id: impl ToString) -> Output {
        let id = id.to_string();
        self.review(&[
            "approve",
            &id,
            "--plan",
            self.show(&id)["plan_digest"].as_str().unwrap(),
        ])
    }

    /// Opens the console at 80×24, attached to the running daemon.
    pub fn console(&self) -> Terminal {
        Terminal::spawn(self.review_command(&["console"]), 80, 24)
    }

    pub fn requester(&self) -> Requester {
        self.requester_of("default")
    }

    pub fn requester_of(&self, agent: &str) -> Requester {
        Requester::connect(&self.socket(agent), self.key())
    }

    #[track_caller]
    pub fn reviewer(&self) -> Reviewer {
        self.reviewer_named(REVIEWER)
    }

    #[track_caller]
    pub fn reviewer_named(&self, name: &str) -> Reviewer {
        Reviewer::log_in(&self.reviewer_socket(), name, PASSPHRASE).unwrap()
    }

    pub fn mcp(&self, generation: Generation) -> Mcp {
        Mcp::start(&mut self.command("airlock-mcp"), generation)
    }
}

/// The ledger.
impl Gate {
    #[track_caller]
    pub fn export(&self) -> String {
        self.trusted(&["export"]).success().stdout
    }

    /// The exported entries, without the checkpoint.
    #[track_caller]
    pub fn ledger(&self) -> Vec<Entry> {
        self.open_export(&self.export())
    }

    pub fn entries(&self, id: RequestId) -> Vec<Entry> {
        self.ledger()
            .into_iter()
            .filter(|entry| entry.request_id == Some(id))
            .collect()
    }

    pub fn entries_of_kind(&self, kind: &str) -> Vec<Entry> {
        let mut entries = self.ledger();
        entries.retain(|entry| entry.kind == kind);
        entries
    }

    /// Checks an export's signatures and chain, and returns its entries without the checkpoint.
    #[track_caller]
    pub fn open_export(&self, export: &str) -> Vec<Entry> {
        let key = self.key();
        let mut chain = Chain::default();
        let mut entries = Vec::new();
        for line in export.lines() {
            let (entry, digest) = serde_json::from_str::<Envelope>(line)
                .unwrap()
                .open(&key)
                .unwrap();
            chain.push(&entry, digest).unwrap();
            entries.push(entry);
        }
        chain.finish().unwrap();
        entries.pop();
        entries
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the daemon's log:\n{}", self.log());
        }
    }
}

fn create_private_folder(path: &Path) {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .unwrap();
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric())
        .any(|found| found == word)
}
