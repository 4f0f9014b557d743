//! Takes a picture of every page in a real browser, at phone and desktop size, light and dark.
//!
//! Run it with `cargo run -p airlock-tests --example page_pictures -- FOLDER`. The pictures in
//! `docs/web/` are a selection of these.

use std::path::PathBuf;

use airlock_tests::{ADD, Browser, REMOVE, Site};
use serde_json::json;

fn main() {
    let folder = PathBuf::from(std::env::args_os().nth(1).expect("name a folder"));
    let mut site = Site::start();
    let browser = Browser::start();
    let take = |name: &str| {
        for (device, width, height) in [("desktop", 1100, 800), ("phone", 390, 844)] {
            browser.resize(width, height);
            for scheme in ["dark", "light"] {
                browser.prefer(scheme);
                std::fs::write(
                    folder.join(format!("{name}-{device}-{scheme}.webp")),
                    browser.picture(),
                )
                .unwrap();
            }
        }
    };
    browser.visit(&site.origin());
    take("login");
    browser.submit_login(&mut site);
    take("empty");

    let mut agent = site.gate.requester();
    let requests = [
        (
            ADD,
            json!({"repo": "acme/app", "user": "bob", "permission": "admin", "reason": "Bob takes over the releases."}),
        ),
        (
            ADD,
            json!({"repo": "acme/docs", "user": "eve", "reason": "Eve edits the guide.", "ttl_seconds": 7200}),
        ),
        (
            REMOVE,
            json!({"repo": "acme/app", "user": "old-bot", "reason": "Not in use.", "ttl_seconds": 900}),
        ),
    ];
    let [bob, eve, _] =
        requests.map(|(action, arguments)| agent.create(action, arguments).unwrap().id);
    browser.wait_for("old-bot");
    take("queue");
    browser.click(&format!("#to-{bob}"));
    browser.wait_for("Scroll to the end");
    take("request");
    browser.scroll_to_end();
    browser.wait_until("document.querySelector('#execute[aria-disabled=false]')");
    take("plan");
    browser.press("Deny");
    take("deny");
    browser.press("Back");
    browser.press("Approve and execute");
    browser.wait_for("It ran and succeeded");
    take("executed");

    browser.visit(&format!("{}/bypasses?like={eve}", site.origin()));
    browser.press("Grant bypass");
    browser.wait_for("In force");
    take("bypasses");
    site.gate.gh.fail(403);
    site.gate.reviewer().execute(eve);
    browser.visit(&format!("{}/requests/{eve}", site.origin()));
    browser.wait_for("Needs attention");
    take("attention");
    browser.press("History");
    browser.wait_for("old-bot");
    take("history");
}
