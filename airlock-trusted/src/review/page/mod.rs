//! The remote-approval page. A GET gives only an empty frame and its assets. Everything else is a POST that
//! carries the login in a header, and comes back as HTML that was drawn here.

mod calls;
mod draw;
mod frame;
mod grant;
mod guard;
mod http_server;
mod logins;
mod refusal;
mod watch;

use std::sync::Arc;

use axum::routing::post;
use axum::{Router, middleware};
use tokio_util::sync::{CancellationToken, DropGuard};

pub use self::http_server::{Port, PortError};
use self::logins::Logins;
use crate::server::Daemon;

/// The page while it is served. Dropping this ends its connections and its logins.
pub struct Page {
    pub port: Port,
    pub origin: String,
    _stop: DropGuard,
}

/// What the handlers share.
struct Site {
    daemon: Arc<Daemon>,
    port: u16,
    origin: String,
    logins: Logins,
}

impl Page {
    pub fn serve(daemon: &Arc<Daemon>, port: Port, origin: String) -> Self {
        let site = Site {
            daemon: daemon.clone(),
            port: port.number,
            origin: origin.clone(),
            logins: Logins::default(),
        };
        let stop = CancellationToken::new();
        port.serve(router(Arc::new(site)), &stop);
        tracing::info!("the page is at {origin}");
        Self {
            port,
            origin,
            _stop: stop.drop_guard(),
        }
    }
}

fn router(site: Arc<Site>) -> Router {
    frame::routes()
        .route("/api/login", post(logins::log_in))
        .route("/api/logout", post(logins::log_out))
        .route("/api/watch", post(watch::watch))
        .route("/api/open", post(calls::open))
        .route("/api/history", post(calls::history))
        .route("/api/command", post(calls::command))
        .route("/api/offer", post(grant::offer))
        .route("/api/grant", post(grant::grant))
        .fallback(async || refusal::Refusal::not_found())
        .layer(middleware::from_fn_with_state(site.clone(), guard::guard))
        .with_state(site)
}
