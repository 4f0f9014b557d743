//! Makes a throwaway copy of this machine, in which a test may add users and install packages.
//!
//! It has its own mounts, processes and loopback, and what is written to the system's folders stays
//! in memory.
//! Making one needs root, or `sudo` with no password.

use std::process::Command;

use tempfile::TempDir;

use crate::{Output, Process, binary, run};

const BOOT: &str = r#"
    read -r pid _ </proc/self/stat
    mount -t proc proc /proc
    mount -t tmpfs layers "$0"
    for folder in etc usr var; do
        mkdir "$0/$folder" "$0/$folder.work"
        mount -n -t overlay -o "lowerdir=/$folder,upperdir=$0/$folder,workdir=$0/$folder.work" overlay "/$folder"
    done
    mount -t tmpfs -o mode=755 run /run
    if [ "$*" = --net ]; then ip link set lo up; fi
    echo "$pid"
    read -r _ || :
"#;
const PATH: &str = "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub struct Machine {
    /// The machine's first process. It exits when its input closes, and the kernel then kills the
    /// others.
    init: Option<Process>,
    pid: String,
    services: Vec<Process>,
    _layers: TempDir,
}

impl Machine {
    pub fn boot() -> Self {
        Self::boot_with(&["--net"])
    }

    /// Boots a machine that shares the test's loopback, on which the stand-in serves git.
    pub fn boot_with_shared_loopback() -> Self {
        Self::boot_with(&[])
    }

    fn boot_with(namespaces: &[&str]) -> Self {
        let layers = tempfile::tempdir().unwrap();
        let mut unshare = as_root();
        unshare
            .args(["unshare", "--mount", "--pid", "--fork"])
            .args(namespaces)
            .args(["sh", "-ec", BOOT])
            .arg(layers.path())
            .args(namespaces);
        let init = Process::spawn(&mut unshare);
        let pid = init.wait_for_stdout("the machine to boot", |text| {
            Some(text.strip_suffix('\n')?.to_owned())
        });
        Self {
            init: Some(init),
            pid,
            services: Vec::new(),
            _layers: layers,
        }
    }

    /// Adds these users, each with a home in `/var/home`.
    pub fn add_users(&self, names: &[&str]) {
        let add = r#"mkdir -p /var/home; for name; do useradd -m -U -b /var/home -p '*' -s /bin/sh "$name"; done"#;
        run(self.command("root", add).args(names)).success();
    }

    pub fn install_binaries(&self) {
        let binaries = ["airlock", "airlock-mcp", "airlock-trusted"].map(binary);
        run(self
            .command("root", r#"install -t /usr/local/bin "$@""#)
            .args(binaries))
        .success();
    }

    /// A command that runs a script as this user, in their home. Further arguments become `$1` and
    /// so on.
    pub fn command(&self, user: &str, script: &str) -> Command {
        self.command_in(&["--mount", "--pid", "--net"], user, script)
    }

    fn command_in(&self, namespaces: &[&str], user: &str, script: &str) -> Command {
        let mut command = as_root();
        command
            .args(["nsenter", "--target", &self.pid])
            .args(namespaces);
        command.args([
            "setpriv",
            "--reuid",
            user,
            "--regid",
            user,
            "--init-groups",
            "--reset-env",
        ]);
        command.args(["env", PATH, "sh", "-ec", &format!("cd; {script}"), "sh"]);
        command
    }

    #[track_caller]
    pub fn sh(&self, user: &str, script: &str) -> Output {
        run(&mut self.command(user, script))
    }

    /// Starts a service that runs until the machine ends, and waits until its standard error
    /// contains `ready`.
    #[track_caller]
    pub fn start(&mut self, user: &str, script: &str, ready: &str) {
        self.start_service(self.command(user, script), ready);
    }

    /// Like [`Machine::start`], but on the test's own loopback, where the stand-in serves git.
    #[track_caller]
    pub fn start_beside_the_test(&mut self, user: &str, script: &str, ready: &str) {
        self.start_service(self.command_in(&["--mount", "--pid"], user, script), ready);
    }

    #[track_caller]
    fn start_service(&mut self, mut command: Command, ready: &str) {
        self.services.push(Process::spawn(&mut command));
        self.services
            .last()
            .unwrap()
            .wait_for_stderr(ready, |log| log.contains(ready).then_some(()));
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.init.take().map(Process::finish);
    }
}

fn as_root() -> Command {
    let mut command = Command::new(if rustix::process::geteuid().is_root() {
        "env"
    } else {
        "sudo"
    });
    command.args(["--", "env", "-i", PATH]).current_dir("/");
    command
}
