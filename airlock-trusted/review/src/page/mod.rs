//! Serves the web page for approving from another device.
//!
//! A GET gives only an empty frame and its assets. Everything else is a POST that carries the login in a header,
//! and is answered with HTML that is drawn here. Only the calls that make a login need none.

mod backend;
mod calls;
mod draw;
mod entrance;
mod factor;
mod fair_list;
mod frame;
mod grant;
mod guard;
mod http_server;
mod lists;
mod logins;
mod passkeys;
mod refusal;
mod review;
mod sections;
mod watch;

use std::sync::Arc;

use axum::routing::post;
use axum::{Router, middleware};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub use self::backend::{Backend, Changes, Session};
use self::logins::Logins;

/// Holds the state that the handlers share.
struct Site {
    backend: Box<dyn Backend>,
    port: u16,
    origin: String,
    logins: Logins,
}

/// Serves the page on tasks of its own. `stop` ends them, and with them every connection and every login.
pub fn serve(
    listeners: Vec<Arc<TcpListener>>,
    port: u16,
    origin: String,
    backend: Box<dyn Backend>,
    stop: CancellationToken,
) {
    let site = Site {
        backend,
        port,
        origin,
        logins: Logins::new(),
    };
    http_server::serve(listeners, router(Arc::new(site)), stop);
}

fn router(site: Arc<Site>) -> Router {
    frame::routes()
        .route("/api/login", post(entrance::log_in))
        .route("/api/login-challenge", post(entrance::login_challenge))
        .route("/api/passkey-login", post(entrance::log_in_with_passkey))
        .route("/api/invitation", post(entrance::invitation))
        .route("/api/enrol", post(entrance::enrol))
        .route("/api/logout", post(logins::log_out))
        .route("/api/watch", post(watch::watch))
        .route("/api/pong", post(watch::pong))
        .route("/api/open", post(review::open))
        .route("/api/subjects", post(review::subjects))
        .route("/api/history", post(lists::history))
        .route("/api/rows", post(lists::rows))
        .route("/api/command", post(calls::command))
        .route("/api/offer", post(grant::offer))
        .route("/api/grant", post(grant::grant))
        .route("/api/challenge", post(passkeys::challenge))
        .route("/api/passkeys", post(passkeys::list))
        .route("/api/invite-device", post(passkeys::invite_device))
        .fallback(async || refusal::Refusal::not_found())
        .layer(middleware::from_fn_with_state(site.clone(), guard::guard))
        .with_state(site)
}
