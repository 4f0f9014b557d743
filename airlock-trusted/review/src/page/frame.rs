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

const FRAME_PATHS: [&str; 4] = ["/", "/requests/{id}", "/history", "/bypasses"];

const SCRIPT: &str = "text/javascript; charset=utf-8";
const ASSETS: [(&str, &str, &str); 10] = [
    (
        "/assets/icon.svg",
        "image/svg+xml",
        include_str!("assets/icon.svg"),
    ),
    (
        "/assets/page.css",
        "text/css; charset=utf-8",
        include_str!("assets/page.css"),
    ),
    ("/assets/main.js", SCRIPT, include_str!("assets/main.js")),
    (
        "/assets/daemon.js",
        SCRIPT,
        include_str!("assets/daemon.js"),
    ),
    ("/assets/dom.js", SCRIPT, include_str!("assets/dom.js")),
    ("/assets/queue.js", SCRIPT, include_str!("assets/queue.js")),
    (
        "/assets/request.js",
        SCRIPT,
        include_str!("assets/request.js"),
    ),
    ("/assets/guard.js", SCRIPT, include_str!("assets/guard.js")),
    (
        "/assets/history.js",
        SCRIPT,
        include_str!("assets/history.js"),
    ),
    (
        "/assets/bypasses.js",
        SCRIPT,
        include_str!("assets/bypasses.js"),
    ),
];

#[derive(Template)]
#[template(path = "frame.html")]
struct Frame<'a> {
    origin: &'a str,
}

pub fn routes() -> Router<Arc<Site>> {
    let mut router = Router::new();
    for path in FRAME_PATHS {
        router = router.route(path, get(frame));
    }
    for (path, content_type, text) in ASSETS {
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
    })
    .map(Html)
}
