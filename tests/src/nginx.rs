//! Runs a real nginx in front of the page.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::Process;

pub struct Nginx {
    _process: Process,
    _folder: TempDir,
}

impl Nginx {
    /// Listens on this loopback port, with this `location` block.
    pub fn start(port: u16, location: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let temporary_paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"))
            .join(" ");
        let configuration = format!(
            "daemon off; master_process off; pid nginx.pid; error_log stderr notice;
            events {{}}
            http {{
                access_log off; {temporary_paths}
                server {{ listen 127.0.0.1:{port}; {location} }}
            }}"
        );
        fs::write(folder.path().join("nginx.conf"), configuration).unwrap();
        let mut command = Command::new("/usr/sbin/nginx");
        command.env_clear().arg("-p").arg(folder.path());
        let process = Process::spawn(command.args(["-c", "nginx.conf", "-e", "stderr"]));
        // It logs this once its port is open.
        process.wait_for_stderr("nginx to listen", |log| {
            log.contains("event method").then_some(())
        });
        Self {
            _process: process,
            _folder: folder,
        }
    }
}
