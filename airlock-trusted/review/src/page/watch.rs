//! Pushes the overview to an open page, which counts as a reviewer online for as long as it listens.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use airlock_proto::reviewer::{Command, Reply};
use axum::body::Body;
use axum::response::IntoResponse;
use futures_util::stream;

use super::logins::{Call, PageLogin};
use super::{Changes, draw};

/// A busy agent makes changes faster than a phone should be sent them.
const MIN_INTERVAL: Duration = Duration::from_millis(100);

struct Watcher {
    login: Arc<PageLogin>,
    changes: Box<dyn Changes>,
    has_drawn: bool,
}

/// Sends server-sent events, since proxies pass those on without holding them back.
pub async fn watch(Call(login, _): Call) -> impl IntoResponse {
    let watcher = Watcher {
        changes: login.session.watch(),
        login,
        has_drawn: false,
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
    /// Returns the next event, or `None` once the login has ended.
    async fn next(&mut self) -> Option<String> {
        if std::mem::replace(&mut self.has_drawn, true) {
            tokio::time::sleep(MIN_INTERVAL).await;
            tokio::select! {
                biased;
                () = self.login.ended() => return None,
                () = self.changes.next() => {}
            }
        }
        let Ok(Reply::Overview(overview)) = self.login.session.perform(Command::Overview).await
        else {
            return None;
        };
        let html = draw::html(&draw::Live::of(&overview, self.login.session.reviewer())).ok()?;
        Some(format!("data: {}\n\n", serde_json::Value::from(html)))
    }
}
