//! Drives a real Chromium, which can reach only `localhost`, over WebDriver.

use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{DEADLINE, Http, PASSPHRASE, Process, Site};

const FLAGS: [&str; 10] = [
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

pub struct Browser {
    http: Http,
    session: String,
    _driver: Process,
    _home: TempDir,
}

impl Browser {
    /// Starts a browser whose screen has the size of a phone's.
    pub fn start() -> Self {
        let home = tempfile::tempdir().unwrap();
        // Left to itself, the driver picks a port that is free for IPv6, and fails if IPv4's is taken.
        let port = crate::free_port();
        let mut command = Command::new("/usr/bin/chromedriver");
        command
            .arg(format!("--port={port}"))
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", home.path());
        let driver = Process::spawn(command.env("TMPDIR", home.path()));
        driver.wait_for_stdout("the driver's start", |text| {
            text.contains("successfully on port").then_some(())
        });
        let options = json!({
            "goog:chromeOptions": {"binary": "/usr/bin/chromium", "args": FLAGS},
            "timeouts": {"script": DEADLINE.as_secs() * 1000 / 2},
        });
        let http = Http::to(port);
        let body = json!({"capabilities": {"alwaysMatch": options}}).to_string();
        let answer: Value =
            serde_json::from_str(&http.send("POST", "/session", &body).is(200).body).unwrap();
        let session = format!(
            "/session/{}",
            answer["value"]["sessionId"].as_str().unwrap()
        );
        let browser = Self {
            http,
            session,
            _driver: driver,
            _home: home,
        };
        browser.resize(390, 844);
        browser
    }

    /// Goes to this path of the page, and logs in there.
    pub fn log_in(site: &mut Site, path: &str) -> Self {
        let browser = Self::start();
        browser.visit(&(site.origin() + path));
        browser.submit_login(site);
        browser
    }

    pub fn submit_login(&self, site: &mut Site) {
        self.type_in("[name=passphrase]", PASSPHRASE);
        self.type_in("[name=code]", &site.app.code());
        self.press("Log in");
        self.wait_for("Connected as");
    }

    pub fn resize(&self, width: u32, height: u32) {
        let screen = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600});
        self.emulate("setDeviceMetricsOverride", screen);
    }

    /// Sets the preferred colour scheme to `light` or `dark`.
    pub fn prefer(&self, scheme: &str) {
        self.emulate(
            "setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    #[track_caller]
    pub fn visit(&self, url: &str) {
        self.call("url", json!({"url": url}));
    }

    /// Returns the value of a JavaScript expression, awaited if it is a promise.
    #[track_caller]
    pub fn value(&self, expression: &str) -> Value {
        self.call(
            "execute/sync",
            json!({"script": format!("return {expression}"), "args": []}),
        )
    }

    /// Waits until an expression is truthy. It is tried again whenever the document changes.
    #[track_caller]
    pub fn wait_until(&self, expression: &str) -> Value {
        let script = format!(
            "return new Promise((done) => {{
                const look = () => {{ const found = {expression}; if (found) {{ watcher.disconnect(); done(found); }} }};
                const watcher = new MutationObserver(look);
                watcher.observe(document, {{subtree: true, childList: true, attributes: true, characterData: true}});
                look();
            }})"
        );
        self.try_call("execute/sync", json!({"script": script, "args": []}))
            .unwrap_or_else(|error| {
                panic!(
                    "{error}\nwaiting for {expression}; there is only:\n{}",
                    self.text()
                )
            })
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        self.wait_until(&format!(
            "document.body.innerText.includes({})",
            json!(text)
        ));
    }

    pub fn text(&self) -> String {
        self.value("document.body.innerText")
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Clicks the link or button that starts with this text, once it is there and enabled.
    #[track_caller]
    pub fn press(&self, text: &str) {
        let element = self.element(&format!(
            "[...(document.querySelector('dialog[open]') ?? document).querySelectorAll('a, button, label, option')]
                .find((found) => found.innerText.trim().startsWith({}) && found.ariaDisabled !== 'true')",
            json!(text)
        ));
        self.call(&format!("{element}/click"), json!({}));
    }

    /// Clicks an element, even if it is disabled.
    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.call(&format!("{}/click", self.selected(selector)), json!({}));
    }

    #[track_caller]
    pub fn type_in(&self, selector: &str, text: &str) {
        self.call(
            &format!("{}/value", self.selected(selector)),
            json!({"text": text}),
        );
    }

    /// Holds the pointer down on an element, or releases it if there is no selector.
    pub fn hold(&self, selector: Option<&str>) {
        let steps = match selector {
            Some(selector) => {
                let origin = self.value(&format!("document.querySelector({})", json!(selector)));
                json!([{"type": "pointerMove", "origin": origin, "x": 0, "y": 0}, {"type": "pointerDown", "button": 0}])
            }
            None => json!([{"type": "pointerUp", "button": 0}]),
        };
        self.call(
            "actions",
            json!({"actions": [{"type": "pointer", "id": "finger", "actions": steps}]}),
        );
    }

    pub fn scroll_to_end(&self) {
        self.value("scrollTo(0, document.documentElement.scrollHeight)");
    }

    /// Returns a screenshot as WebP.
    pub fn picture(&self) -> Vec<u8> {
        let capture =
            json!({"cmd": "Page.captureScreenshot", "params": {"format": "webp", "quality": 80}});
        STANDARD
            .decode(
                self.call("goog/cdp/execute", capture)["data"]
                    .as_str()
                    .unwrap(),
            )
            .unwrap()
    }

    #[track_caller]
    fn selected(&self, selector: &str) -> String {
        self.element(&format!("document.querySelector({})", json!(selector)))
    }

    #[track_caller]
    fn element(&self, expression: &str) -> String {
        let found = self.wait_until(expression);
        format!(
            "element/{}",
            found
                .as_object()
                .unwrap()
                .values()
                .next()
                .unwrap()
                .as_str()
                .unwrap()
        )
    }

    fn emulate(&self, command: &str, params: Value) {
        self.call(
            "goog/cdp/execute",
            json!({"cmd": format!("Emulation.{command}"), "params": params}),
        );
    }

    #[track_caller]
    fn call(&self, path: &str, body: Value) -> Value {
        self.try_call(path, body)
            .unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    fn try_call(&self, path: &str, body: Value) -> Result<Value, Value> {
        let response = self.http.send(
            "POST",
            &format!("{}/{path}", self.session),
            &body.to_string(),
        );
        let value = serde_json::from_str::<Value>(&response.body).unwrap()["value"].take();
        if response.status == 200 {
            Ok(value)
        } else {
            Err(value["message"].clone())
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.http.send("DELETE", &self.session, "");
        }
    }
}
