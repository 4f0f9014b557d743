//! Starts the WebDriver server of a browser, set up so that the browser can reach only `localhost`.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Process, free_port, installed};

/// Every browser runs here, so that a time which is written in UTC stands out.
pub const TIME_ZONE: &str = "America/Los_Angeles";

const CHROMIUM_FLAGS: [&str; 10] = [
    "--headless",
    // Chromium's sandbox refuses to start as root, and only the tests' pages are loaded.
    "--no-sandbox",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--hide-scrollbars",
    // With a pipe, Chromium exits when its driver does.
    "--remote-debugging-pipe",
];

/// Firefox's own toolbars would keep its window wider than a phone.
const FIREFOX_STYLE: &str =
    ":root { min-width: 0 !important } #navigator-toolbox { display: none !important }";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Chromium,
    Firefox,
}

pub struct Driver {
    pub port: u16,
    pub capabilities: Value,
    _process: Process,
    /// Firefox sends here whatever is not for `localhost`, and is never answered.
    _dead_end: Option<TcpListener>,
    _home: TempDir,
}

impl Driver {
    pub fn start(engine: Engine) -> Self {
        match engine {
            Engine::Chromium => Self::for_chromium(),
            Engine::Firefox => Self::for_firefox(),
        }
    }

    fn for_chromium() -> Self {
        let home = tempfile::tempdir().unwrap();
        // Left to itself, the driver picks a port that is free for IPv6, and fails if IPv4's is taken.
        let port = format!("--port={}", free_port());
        let process = spawn(Command::new("/usr/bin/chromedriver").arg(port), &home);
        Self {
            port: port_after(&process, "successfully on port "),
            capabilities: json!({"goog:chromeOptions": {"binary": "/usr/bin/chromium", "args": CHROMIUM_FLAGS}}),
            _process: process,
            _dead_end: None,
            _home: home,
        }
    }

    fn for_firefox() -> Self {
        let home = tempfile::tempdir().unwrap();
        let profile = home.path().join("profile");
        fs::create_dir_all(profile.join("chrome")).unwrap();
        fs::write(profile.join("chrome/userChrome.css"), FIREFOX_STYLE).unwrap();
        let dead_end = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let proxy = dead_end.local_addr().unwrap().to_string();
        let mut command = Command::new(installed("geckodriver/bin/geckodriver"));
        let process = spawn(command.args(["--port=0", "--websocket-port=0"]), &home);
        let options = json!({
            "binary": "/usr/bin/firefox-esr",
            "args": ["--headless", "--profile", profile],
            "prefs": {
                "toolkit.legacyUserProfileCustomizations.stylesheets": true,
                "network.proxy.failover_direct": false,
                "network.proxy.allow_bypass": false,
                "network.dns.disablePrefetch": true,
            },
        });
        Self {
            port: port_after(&process, "Listening on 127.0.0.1:"),
            capabilities: json!({
                "moz:firefoxOptions": options,
                "proxy": {"proxyType": "manual", "httpProxy": proxy, "sslProxy": proxy},
            }),
            _process: process,
            _dead_end: Some(dead_end),
            _home: home,
        }
    }
}

fn spawn(command: &mut Command, home: &TempDir) -> Process {
    command
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("HOME", home.path())
        .env("TMPDIR", home.path())
        .env("TZ", TIME_ZONE);
    Process::spawn(command)
}

fn port_after(process: &Process, words: &str) -> u16 {
    process.wait_for_stdout("the driver's port", |text| {
        let (_, rest) = text.split_once(words)?;
        let (port, _) = rest.split_once(|c: char| !c.is_ascii_digit())?;
        port.parse().ok()
    })
}
