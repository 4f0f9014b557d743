//! Starts a real X server for one test.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::process::Command;

use rustix::process::Signal;
use tempfile::TempDir;

use crate::Process;

pub struct XServer {
    process: Option<Process>,
    /// The value of `DISPLAY`.
    pub display: String,
    folder: TempDir,
}

impl XServer {
    pub fn start(width: u32, height: u32) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new("Xvfb");
        // The server picks a free display number, and prints it once it listens.
        command.args([
            "-displayfd",
            "1",
            "-noreset",
            "-nolisten",
            "tcp",
            "-screen",
            "0",
        ]);
        let process = Process::spawn(
            command
                .arg(format!("{width}x{height}x24"))
                .arg("-fbdir")
                .arg(folder.path()),
        );
        let display = process.wait_for_stdout("a display number", |text| {
            Some(format!(":{}", text.strip_suffix('\n')?))
        });
        Self {
            process: Some(process),
            display,
            folder,
        }
    }

    /// A command for a program on this display.
    pub fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("DISPLAY", &self.display);
        command
    }

    /// Fills this many of the screen's last pixels with noise, which no PNG can shrink.
    pub fn scramble(&self, pixels: usize) {
        let screen = File::options()
            .write(true)
            .open(self.folder.path().join("Xvfb_screen0"))
            .unwrap();
        let states = std::iter::successors(Some(1_u64), |n| {
            Some(n.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1))
        });
        let noise: Vec<u8> = states
            .take(pixels)
            .flat_map(|n| ((n >> 32) as u32).to_le_bytes())
            .collect();
        screen
            .write_all_at(
                &noise,
                screen.metadata().unwrap().len() - noise.len() as u64,
            )
            .unwrap();
    }
}

impl Drop for XServer {
    /// Stops the server with SIGTERM, so that it removes its socket. Its clients end with it.
    fn drop(&mut self) {
        if let Some(process) = self.process.take() {
            process.signal(Signal::TERM);
            process.finish();
        }
    }
}
