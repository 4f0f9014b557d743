//! Pushes the overview to an open page, which counts as a reviewer online for as long as it listens.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::response::IntoResponse;
use futures_util::stream;

use super::logins::{Call, PageLogin};
use super::{Site, draw};
use crate::gate::Change;
use crate::server::{Changes, Online};
use airlock_proto::reviewer::{Command, Reply};

/// A busy agent makes changes faster than a phone should be sent them.
const PAUSE: Duration = Duration::from_millis(100);

struct Watcher {
    login: Arc<PageLogin>,
    changes: Changes,
    has_drawn: bool,
    _online: Online,
}

/// Server-sent events, since proxies pass those on without holding them back.
pub async fn watch(State(site): State<Arc<Site>>, Call(login, _): Call) -> impl IntoResponse {
    let watcher = Watcher {
        login,
        changes: site.daemon.subscribe(),
        has_drawn: false,
        _online: site.daemon.go_online(),
    };
    let events = stream::unfold(watcher, |mut watcher| async move {
        let event = watcher.next().await?;
        Some((Ok::<_, Infallible>(event), watcher))
    });
    (
        [
            ("content-type", "text/event-stream"),
            ("x-accel-buffering", "no"),
        ],
        Body::from_stream(events),
    )
}

impl Watcher {
    /// None once the login has ended.
    async fn next(&mut self) -> Option<String> {
        if std::mem::replace(&mut self.has_drawn, true) {
            tokio::time::sleep(PAUSE).await;
            tokio::select! {
                biased;
                () = self.login.ended() => return None,
                () = self.changes.next(|change| !matches!(change, Change::ReviewersOnline)) => {}
            }
        }
        let Ok(Reply::Overview(overview)) = self.login.perform(Command::Overview).await else {
            return None;
        };
        let html = draw::html(&draw::Live::of(&overview, self.login.reviewer.name())).ok()?;
        Some(format!("data: {}\n\n", serde_json::Value::from(html)))
    }
}
