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

/// Connections that have shown no login are counted apart, so that they can't push out those that have.
const MAX_ANONYMOUS: usize = 128;
const MAX_LOGGED_IN: usize = 64;
/// This leaves room for the cookies that other servers on `localhost` leave in a browser.
const MAX_HEAD_BYTES: usize = 64 * 1024;

/// Answers until `stop`, which also ends every connection. Each request carries its [`Connection`].
pub fn serve(listeners: Vec<Arc<TcpListener>>, router: Router, stop: CancellationToken) {
    let server = Arc::new(HttpServer {
        router,
        anonymous: Arc::new(Semaphore::new(MAX_ANONYMOUS)),
        logged_in: Semaphore::new(MAX_LOGGED_IN),
        stop: stop.clone(),
    });
    for listener in listeners {
        let accepting = server.clone().accept(listener);
        tokio::spawn(stop.clone().run_until_cancelled_owned(accepting));
    }
}

/// A connection carries one request. It is closed after ten seconds unless it shows a login.
#[derive(Clone, Default)]
pub struct Connection {
    logged_in: Arc<Notify>,
    closed: CancellationToken,
}

impl Connection {
    /// Call this once the request has come in whole, with a good login.
    pub fn mark_logged_in(&self) {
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
    logged_in: Semaphore,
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
        let connection = Connection::default();
        let _closes = connection.closed.clone().drop_guard();
        let router = TowerToHyperService::new(self.router.clone());
        let service = service_fn(|mut request: hyper::Request<hyper::body::Incoming>| {
            request.extensions_mut().insert(connection.clone());
            router.call(request)
        });
        let mut settings = http1::Builder::new();
        settings.keep_alive(false).max_buf_size(MAX_HEAD_BYTES);
        let mut serving = std::pin::pin!(settings.serve_connection(TokioIo::new(stream), service));
        let _logged_in_permit = tokio::select! {
            _ = &mut serving => return,
            () = tokio::time::sleep(FRAME_TIME) => return,
            permit = async { connection.logged_in.notified().await; self.logged_in.acquire().await } => permit,
        };
        drop(permit);
        connection.closed.run_until_cancelled(serving).await;
    }
}
