//! Answers HTTP connections, and limits what each may cost.

use std::sync::Arc;
use std::time::Duration;

use airlock_proto::limits::FRAME_TIME;
use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use super::fair_list::FairList;

/// Connections that have shown no login are counted apart, so that they can't push out those that have.
const MAX_ANONYMOUS: usize = 128;
/// One more closes the oldest of the reviewer who has most. It doesn't wait, since an open page keeps its connection.
const MAX_LOGGED_IN: usize = 64;
/// This leaves room for the cookies that other servers on `localhost` leave in a browser.
const MAX_HEAD_BYTES: usize = 64 * 1024;

/// Answers until `stop`, which also ends every connection. Each request carries its [`Connection`].
pub fn serve(listeners: Vec<Arc<TcpListener>>, router: Router, stop: CancellationToken) {
    let server = Arc::new(HttpServer {
        router,
        anonymous: Arc::new(Semaphore::new(MAX_ANONYMOUS)),
        logged_in: Arc::new(FairList::new(MAX_LOGGED_IN)),
        stop: stop.clone(),
    });
    for listener in listeners {
        let accepting = server.clone().accept(listener);
        tokio::spawn(stop.clone().run_until_cancelled_owned(accepting));
    }
}

/// A connection carries one request. It is closed after ten seconds unless it shows a login.
#[derive(Clone)]
pub struct Connection {
    logged_in: Arc<Notify>,
    closed: CancellationToken,
    all_logged_in: Arc<LoggedIn>,
}

/// Holds the token that closes each connection which has shown a login.
type LoggedIn = FairList<CancellationToken>;

impl Connection {
    fn new(all_logged_in: Arc<LoggedIn>) -> Self {
        Self {
            logged_in: Arc::default(),
            closed: CancellationToken::new(),
            all_logged_in,
        }
    }

    /// Call this once the request has come in whole, with a good login.
    pub fn mark_logged_in(&self, reviewer: &str) {
        self.all_logged_in.retain(|closed| !closed.is_cancelled());
        if let Some(oldest) = self.all_logged_in.add(reviewer, self.closed.clone()) {
            oldest.cancel();
        }
        self.logged_in.notify_one();
    }

    /// Closes the connection when `reason` ends, even if a write is stuck because nobody reads.
    pub fn close_after(&self, reason: impl Future<Output = ()> + Send + 'static) {
        let closed = self.closed.clone();
        tokio::spawn(async move {
            closed.run_until_cancelled(reason).await;
            closed.cancel();
        });
    }
}

struct HttpServer {
    router: Router,
    anonymous: Arc<Semaphore>,
    logged_in: Arc<LoggedIn>,
    stop: CancellationToken,
}

impl HttpServer {
    async fn accept(self: Arc<Self>, listener: Arc<TcpListener>) {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    if let Ok(permit) = self.anonymous.clone().try_acquire_owned() {
                        tokio::spawn(
                            self.stop
                                .clone()
                                .run_until_cancelled_owned(self.clone().answer(stream, permit)),
                        );
                    }
                }
                Err(error) => {
                    // The daemon is most likely out of descriptors, and trying again at once would not help.
                    tracing::warn!("a connection to the page could not be accepted: {error}");
                    tokio::time::sleep(Duration::from_millis(250)).await;
                }
            }
            tokio::task::yield_now().await;
        }
    }

    async fn answer(self: Arc<Self>, stream: TcpStream, permit: OwnedSemaphorePermit) {
        let connection = Connection::new(self.logged_in.clone());
        let _closes = connection.closed.clone().drop_guard();
        let router = TowerToHyperService::new(self.router.clone());
        let service = service_fn(|mut request: hyper::Request<hyper::body::Incoming>| {
            request.extensions_mut().insert(connection.clone());
            router.call(request)
        });
        let mut settings = http1::Builder::new();
        settings.keep_alive(false).max_buf_size(MAX_HEAD_BYTES);
        let mut serving = std::pin::pin!(settings.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            _ = &mut serving => return,
            () = tokio::time::sleep(FRAME_TIME) => return,
            () = connection.logged_in.notified() => {}
        }
        drop(permit);
        connection.closed.run_until_cancelled(serving).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn connect(all: &Arc<LoggedIn>, reviewer: &str) -> CancellationToken {
        let connection = Connection::new(all.clone());
        connection.mark_logged_in(reviewer);
        connection.closed
    }

    #[test]
    fn a_reviewer_with_too_many_connections_loses_only_their_own_oldest() {
        let all = Arc::new(FairList::new(3));

        let connections =
            ["erin", "dana", "dana", "dana", "fred"].map(|reviewer| connect(&all, reviewer));

        let closed = connections.map(|closed| closed.is_cancelled());
        assert_eq!(closed, [false, true, true, false, false]);
    }

    #[test]
    fn a_connection_that_has_ended_takes_no_room() {
        let all = Arc::new(FairList::new(2));
        let open_page = connect(&all, "dana");

        connect(&all, "dana").cancel();
        connect(&all, "dana").cancel();

        assert!(!open_page.is_cancelled());
    }
}
