//! Gives Chromium a virtual authenticator, which makes real passkeys and real signatures.

use std::ops::Deref;

use serde_json::{Value, json};

use super::{Browser, Engine};

/// Chromium with an authenticator built in, whose owner unlocks it whenever it asks.
pub struct Phone {
    browser: Browser,
    /// The authenticator's path in WebDriver.
    authenticator: String,
}

impl Phone {
    pub fn start() -> Self {
        let browser = Browser::start(Engine::Chromium);
        let options = json!({
            "protocol": "ctap2",
            "transport": "internal",
            "hasResidentKey": true,
            "hasUserVerification": true,
            "isUserVerified": true,
        });
        let id = browser.call("webauthn/authenticator", options);
        Self {
            authenticator: format!("webauthn/authenticator/{}", id.as_str().unwrap()),
            browser,
        }
    }

    /// Opens an invitation and makes a passkey. Returns the fingerprint that the page then shows.
    #[track_caller]
    pub fn enrol(&self, address: &str) -> String {
        self.visit(address);
        self.press("Create a passkey");
        self.wait_for("Your passkey is ready");
        self.text_of(".fingerprint code")
    }

    /// While this is off, the page gets the same error as when its owner cancels.
    pub fn set_unlocking(&self, unlocks: bool) {
        let path = format!("{}/uv", self.authenticator);
        self.call(&path, json!({"isUserVerified": unlocks}));
    }

    /// How often its passkeys have been used, by the authenticator's own count. Making one counts once.
    pub fn touches(&self) -> u64 {
        let passkeys = self.get(&format!("{}/credentials", self.authenticator));
        let count = |passkey: &Value| passkey["signCount"].as_u64().unwrap();
        passkeys.as_array().unwrap().iter().map(count).sum()
    }
}

impl Deref for Phone {
    type Target = Browser;

    fn deref(&self) -> &Browser {
        &self.browser
    }
}
