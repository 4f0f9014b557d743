//! Drives a real Chromium or Firefox over WebDriver.

mod driver;
mod passkeys;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use self::driver::Driver;
pub use self::driver::{Engine, TIME_ZONE};
pub use self::passkeys::Phone;
use crate::camera::read_code;
use crate::{DEADLINE, Http, PASSPHRASE, Site};

pub struct Browser {
    engine: Engine,
    http: Http,
    session: String,
    _driver: Driver,
}

impl Browser {
    /// Starts a browser whose screen has the size of a phone's.
    pub fn start(engine: Engine) -> Self {
        let driver = Driver::start(engine);
        let mut options = driver.capabilities.clone();
        options["timeouts"] = json!({"script": DEADLINE.as_secs() * 1000 * 3 / 4});
        let http = Http::to(driver.port);
        let body = json!({"capabilities": {"alwaysMatch": options}}).to_string();
        let answer: Value =
            serde_json::from_str(&http.send("POST", "/session", &body).is(200).body).unwrap();
        let session = format!(
            "/session/{}",
            answer["value"]["sessionId"].as_str().unwrap()
        );
        let browser = Self {
            engine,
            http,
            session,
            _driver: driver,
        };
        browser.resize(390, 844);
        browser
    }

    /// Goes to this path of the page in Chromium, and logs in there.
    pub fn log_in(site: &mut Site, path: &str) -> Self {
        Self::log_in_with(Engine::Chromium, site, path)
    }

    pub fn log_in_with(engine: Engine, site: &mut Site, path: &str) -> Self {
        let browser = Self::start(engine);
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
        let mut screen = json!({"width": width, "height": height});
        if self.engine == Engine::Firefox {
            self.call("window/rect", screen);
            return;
        }
        screen["deviceScaleFactor"] = json!(1);
        screen["mobile"] = json!(width < 600);
        self.emulate("setDeviceMetricsOverride", screen);
    }

    /// Sets Chromium's preferred colour scheme to `light` or `dark`.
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
        self.click_on(&control(text));
    }

    /// Clicks an element, even if it is disabled.
    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.click_on(&format!("document.querySelector({})", json!(selector)));
    }

    /// Scrolls to the element if it is covered, and waits until a tap on it can't be taken for a double tap.
    #[track_caller]
    fn click_on(&self, expression: &str) {
        self.wait_until(&format!(
            "((found) => {{
                if (!found) return false;
                dispatchEvent(new Event('wheel'));
                const {{x, y, width, height}} = found.getClientRects()[0];
                const onTop = document.elementFromPoint(x + width / 2, y + height / 2);
                if (!found.contains(onTop)) found.scrollIntoView({{block: 'center'}});
                return !found.hasAttribute('data-settling');
            }})({expression})"
        ));
        self.call(&format!("{}/click", self.element(expression)), json!({}));
    }

    /// Presses a button, and taps the same spot again at the worst moment, which is just as another control gets there.
    /// Returns the text of that control, and whether it acted.
    #[track_caller]
    pub fn double_tap(&self, selector: &str) -> (String, bool) {
        self.value(
            "void addEventListener('click', ({target, clientX, clientY}) => {
                const first = target.closest('a, button');
                const watcher = new MutationObserver(() => {
                    const second = document.elementFromPoint(clientX, clientY)?.closest('a, button');
                    if (!second || second === first) return;
                    watcher.disconnect();
                    const [address, text] = [location.href, second.innerText];
                    second.dispatchEvent(new MouseEvent('click', {clientX, clientY, detail: 1, bubbles: true, cancelable: true}));
                    const acted = location.href !== address || second.hasAttribute('aria-busy');
                    document.body.dataset.secondTap = JSON.stringify([text, acted]);
                });
                watcher.observe(document, {subtree: true, childList: true});
                delete document.body.dataset.secondTap;
            }, {once: true})",
        );
        self.click(selector);
        let second = self.wait_until("document.body.dataset.secondTap");
        serde_json::from_str(second.as_str().unwrap()).unwrap()
    }

    /// Whether all of an element is in the window, with nothing over its middle.
    #[track_caller]
    pub fn is_in_sight(&self, selector: &str) -> bool {
        self.selected(selector);
        let answer = self.value(&format!(
            "((found) => {{
                const {{top, bottom, left, right}} = found.getBoundingClientRect();
                const onTop = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
                return top > -1 && left > -1 && bottom < innerHeight + 1 && right < innerWidth + 1 && found.contains(onTop);
            }})(document.querySelector({}))",
            json!(selector)
        ));
        answer == true
    }

    /// The text that an element shows, once it is there.
    #[track_caller]
    pub fn text_of(&self, selector: &str) -> String {
        let text = format!("document.querySelector({})?.innerText", json!(selector));
        self.wait_until(&text).as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn wait_for_in(&self, selector: &str, text: &str) {
        self.wait_until(&format!(
            "document.querySelector({})?.innerText.includes({})",
            json!(selector),
            json!(text)
        ));
    }

    /// Picks an option of a `select`. WebDriver's own click would scroll the page first, which no finger does.
    #[track_caller]
    pub fn choose(&self, selector: &str, text: &str) {
        self.value(&format!(
            "((select) => {{
                [...select.options].find((option) => option.text === {}).selected = true;
                select.dispatchEvent(new Event('change', {{bubbles: true}}));
            }})(document.querySelector({}))",
            json!(text),
            json!(selector)
        ));
    }

    pub fn go_back(&self) {
        self.call("back", json!({}));
    }

    #[track_caller]
    pub fn type_in(&self, selector: &str, text: &str) {
        self.call(
            &format!("{}/value", self.selected(selector)),
            json!({"text": text}),
        );
    }

    /// Puts the pointer down on an element, and keeps it there until [`Browser::release_pointer`].
    pub fn hold_pointer_on(&self, selector: &str) {
        let origin = self.value(&format!("document.querySelector({})", json!(selector)));
        let aim = json!({"type": "pointerMove", "origin": origin, "x": 0, "y": 0});
        self.use_pointer(json!([aim, {"type": "pointerDown", "button": 0}]));
    }

    pub fn release_pointer(&self) {
        self.use_pointer(json!([{"type": "pointerUp", "button": 0}]));
    }

    fn use_pointer(&self, steps: Value) {
        self.call(
            "actions",
            json!({"actions": [{"type": "pointer", "id": "finger", "actions": steps}]}),
        );
    }

    /// Brings the end of each step of a review into sight, as a reviewer who reads them all does.
    pub fn scroll_through_steps(&self) {
        self.value(
            "(async () => {
                for (const step of document.querySelectorAll('.step')) {
                    scrollBy(0, step.getBoundingClientRect().bottom - innerHeight / 2);
                    await new Promise(requestAnimationFrame);
                }
            })()",
        );
    }

    pub fn scroll_to_end(&self) {
        self.value("scrollTo(0, document.documentElement.scrollHeight)");
    }

    /// Returns a screenshot of Chromium as WebP.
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

    /// Returns what a camera reads from the QR code in this element.
    #[track_caller]
    pub fn scan(&self, selector: &str) -> String {
        let picture = self.get(&format!("{}/screenshot", self.selected(selector)));
        let picture = STANDARD.decode(picture.as_str().unwrap()).unwrap();
        read_code(&picture, ".png").unwrap()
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

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        let path = format!("{}/{path}", self.session);
        let response = self.http.send("GET", &path, "").is(200);
        serde_json::from_str::<Value>(&response.body).unwrap()["value"].take()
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

/// An expression for the visible and enabled control that starts with this text.
fn control(text: &str) -> String {
    format!(
        "[...(document.querySelector('dialog[open]') ?? document).querySelectorAll('a, button, label, summary')]
            .find((found) => found.checkVisibility() && found.innerText.trim().startsWith({}) && found.ariaDisabled !== 'true')",
        json!(text)
    )
}

impl Drop for Browser {
    /// Firefox would outlive its driver. The thread keeps a failure here from aborting a test that is already failing.
    fn drop(&mut self) {
        let end_session = || self.http.send("DELETE", &self.session, "");
        std::thread::scope(|scope| drop(scope.spawn(end_session).join()));
    }
}
