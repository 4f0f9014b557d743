//! Answers GET requests with the page's empty frame and its assets, which are the same for everyone.

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::Html;
use axum::routing::get;

use super::refusal::Refusal;
use super::{Site, draw};

const FRAME_PATHS: [&str; 6] = [
    "/",
    "/requests/{id}",
    "/history",
    "/bypasses",
    "/passkeys",
    "/invite",
];

/// Gives an asset's path, type and text.
macro_rules! asset {
    ($name:literal, $type:expr) => {
        (
            concat!("/assets/", $name),
            $type,
            include_str!(concat!("assets/", $name)),
        )
    };
}

const SCRIPT: &str = "text/javascript; charset=utf-8";
const ASSETS: &[(&str, &str, &str)] = &[
    asset!("icon.svg", "image/svg+xml"),
    asset!("page.css", "text/css; charset=utf-8"),
    asset!("bypasses.js", SCRIPT),
    asset!("connection.js", SCRIPT),
    asset!("controls.js", SCRIPT),
    asset!("daemon.js", SCRIPT),
    asset!("decision.js", SCRIPT),
    asset!("diff.js", SCRIPT),
    asset!("dom.js", SCRIPT),
    asset!("double-tap.js", SCRIPT),
    asset!("guard.js", SCRIPT),
    asset!("header.js", SCRIPT),
    asset!("history.js", SCRIPT),
    asset!("invitation.js", SCRIPT),
    asset!("login.js", SCRIPT),
    asset!("main.js", SCRIPT),
    asset!("messages.js", SCRIPT),
    asset!("passkeys.js", SCRIPT),
    asset!("patch.js", SCRIPT),
    asset!("queue.js", SCRIPT),
    asset!("refresh.js", SCRIPT),
    asset!("review.js", SCRIPT),
    asset!("subjects.js", SCRIPT),
    asset!("times.js", SCRIPT),
    asset!("webauthn.js", SCRIPT),
];

#[derive(Template)]
#[template(path = "frame.html")]
struct Frame<'a> {
    origin: &'a str,
    why_no_passkeys: Option<String>,
}

pub fn routes() -> Router<Arc<Site>> {
    let mut router = Router::new();
    for path in FRAME_PATHS {
        router = router.route(path, get(frame));
    }
    for &(path, content_type, text) in ASSETS {
        router = router.route(
            path,
            get(async move || ([(CONTENT_TYPE, content_type)], text)),
        );
    }
    router
}

async fn frame(State(site): State<Arc<Site>>) -> Result<Html<String>, Refusal> {
    draw::html(&Frame {
        origin: &site.origin,
        why_no_passkeys: site.why_no_passkeys(),
    })
}
