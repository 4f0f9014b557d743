//! Pushes the overview to an open page, which counts as a reviewer online for as long as it answers.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use airlock_proto::reviewer::{Bypass, Overview};
use askama::Template;
use axum::Extension;
use axum::body::Body;
use axum::response::IntoResponse;
use futures_util::stream;
use jiff::Timestamp;
use serde::Deserialize;
use tokio::sync::broadcast::{self, error::RecvError};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::draw::{plain, version};
use super::http_server::Connection;
use super::lists::Row;
use super::logins::{Call, PageLogin};
use super::{Changes, calls};
use crate::layout;

/// A busy agent makes changes faster than a phone should be sent them.
const MIN_INTERVAL: Duration = Duration::from_millis(100);
/// A tunnel can swallow traffic without closing, which only the lack of pings and pongs reveals.
const PING_INTERVAL: Duration = Duration::from_secs(5);
const MAX_SILENCE: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
pub struct Watch {
    /// The page gives this number again in each pong. A client that gives none is sent no pings.
    number: Option<u64>,
}

/// Sends server-sent events, since proxies pass those on without holding them back.
pub async fn watch(
    Extension(connection): Extension<Connection>,
    Call(login, Watch { number }): Call<Watch>,
) -> impl IntoResponse {
    if let Some(number) = number {
        connection.close_after(silence(login.pongs.subscribe(), number));
    }
    let watcher = Watcher {
        changes: login.session.watch(),
        login,
        has_drawn: false,
        next_ping: number.map(|_| Instant::now() + PING_INTERVAL),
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pong {
    number: u64,
}

pub async fn pong(Call(login, Pong { number }): Call<Pong>) {
    // If no watch listens any more, the page finds that out by itself.
    let _ = login.pongs.send(number);
}

/// Ends once the watch with this number has gone too long without a pong.
async fn silence(mut pongs: broadcast::Receiver<u64>, number: u64) {
    let mut deadline = Instant::now() + MAX_SILENCE;
    loop {
        match timeout_at(deadline, pongs.recv()).await {
            Ok(Ok(heard)) if heard == number => deadline = Instant::now() + MAX_SILENCE,
            Ok(Ok(_) | Err(RecvError::Lagged(_))) => {}
            Ok(Err(RecvError::Closed)) | Err(_) => return,
        }
    }
}

struct Watcher {
    login: Arc<PageLogin>,
    changes: Box<dyn Changes>,
    has_drawn: bool,
    next_ping: Option<Instant>,
}

impl Watcher {
    /// Returns the next event, or `None` once the login has ended.
    async fn next(&mut self) -> Option<String> {
        if std::mem::replace(&mut self.has_drawn, true) {
            sleep(MIN_INTERVAL).await;
            let ping = sleep_until(self.next_ping.unwrap_or_else(Instant::now));
            tokio::select! {
                biased;
                () = self.login.ended() => return None,
                () = ping, if self.next_ping.is_some() => {
                    self.next_ping = Some(Instant::now() + PING_INTERVAL);
                    return Some(": ping\n\n".to_owned());
                }
                () = self.changes.next() => {}
            }
        }
        let overview = calls::overview(&self.login).await.ok()?;
        let is_outdated = self.next_ping.is_none();
        let live = Live::of(&overview, self.login.session.reviewer(), is_outdated);
        let html = serde_json::Value::from(live.render().ok()?);
        Some(format!("data: {html}\n\n"))
    }
}

/// Holds the parts of the page that are pushed when something changes.
#[derive(Template)]
#[template(path = "live.html")]
struct Live<'a> {
    overview: &'a Overview,
    reviewer: &'a str,
    /// A tab that has been open since the first release takes no pings, and can't use today's reviews.
    is_outdated: bool,
    rows: Vec<Row>,
    /// The bar on every page counts down this bypass, which is the last to end.
    longest: Option<&'a Bypass>,
    /// Countdowns go by the daemon's clock, whatever the phone's says.
    now: Timestamp,
}

impl<'a> Live<'a> {
    fn of(overview: &'a Overview, reviewer: &'a str, is_outdated: bool) -> Self {
        let bypasses = overview.bypasses.iter();
        Self {
            overview,
            reviewer,
            is_outdated,
            rows: Row::of_queue(&overview.queue),
            longest: bypasses.max_by_key(|bypass| bypass.expires_at),
            now: Timestamp::now(),
        }
    }
}
