//! Runs a real PostgreSQL, which `.ci/run` installs, on loopback.

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::{Process, free_port, installed, run};

const ADMIN: &str = "admin";

pub struct Postgres {
    _process: Process,
    port: u16,
    folder: TempDir,
}

impl Postgres {
    /// Starts a new cluster. Over TCP every role needs its password.
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let data = folder.path().join("data");
        run(as_plain_user("initdb")
            .args(["--no-sync", "--encoding=UTF8", "--username", ADMIN])
            .args(["--auth-local=trust", "--auth-host=scram-sha-256"])
            .arg(&data))
        .success();
        let port = free_port();
        let process = Process::spawn(
            as_plain_user("postgres")
                .args(["-h", "127.0.0.1", "-p", &port.to_string()])
                .args(["-c", "fsync=off", "-c", "autovacuum=off"])
                // This leaves nothing in the system's shared memory when the cluster is killed.
                .args(["-c", "dynamic_shared_memory_type=mmap", "-k"])
                .arg(folder.path())
                .arg("-D")
                .arg(&data),
        );
        process.wait_for_stderr("PostgreSQL to listen", |log| {
            log.contains("ready to accept connections").then_some(())
        });
        Self {
            _process: process,
            port,
            folder,
        }
    }

    pub fn program(name: &str) -> PathBuf {
        installed("postgres/bin").join(name)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// The address with which a role logs in to the database `postgres`.
    pub fn uri(&self, role: &str, password: &str) -> String {
        let port = self.port;
        format!("postgresql://{role}:{password}@127.0.0.1:{port}/postgres")
    }

    /// Runs SQL as the superuser, and returns the rows with `|` between their columns.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        let mut psql = Command::new(Self::program("psql"));
        psql.env_clear()
            .args(["-XqAt", "-U", ADMIN, "-d", "postgres", "-c", sql])
            .args(["-p", &self.port.to_string(), "-h"])
            .arg(self.folder.path());
        run(&mut psql).success().stdout.trim_end().to_owned()
    }
}

/// PostgreSQL refuses to run as root, so it gets another uid in a namespace. All its processes end with the first.
fn as_plain_user(program: &str) -> Command {
    let mut command = Command::new("/usr/bin/bwrap");
    command
        .env_clear()
        .args(["--dev-bind", "/", "/", "--die-with-parent"])
        .args(["--unshare-pid", "--unshare-ipc", "--unshare-user"])
        .args(["--uid", "65534"])
        .arg(Postgres::program(program));
    command
}
