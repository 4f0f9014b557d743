//! The page's port on the loopback addresses, and what a connection there may cost.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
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

/// Connections that have shown no login. Those that have are counted apart, so strangers can't push them out.
const MOST_STRANGERS: usize = 128;
const MOST_VOUCHED: usize = 64;
/// Room for the cookies that other servers on `localhost` leave in a browser.
const HEAD_BYTES: usize = 64 * 1024;

#[derive(Debug, thiserror::Error)]
#[error(
    "the page can't listen on {address} ({cause}). Stop what holds that port, or set another `port` under [web]."
)]
pub struct PortError {
    address: SocketAddr,
    cause: io::Error,
}

/// One port, on every address that `localhost` can mean here.
#[derive(Clone)]
pub struct Port {
    pub number: u16,
    listeners: Vec<Arc<TcpListener>>,
}

impl Port {
    /// All or nothing: whoever held the other address could answer as `localhost`.
    pub fn bind(number: u16) -> Result<Self, PortError> {
        let mut listeners = Vec::new();
        for ip in [
            IpAddr::from(Ipv4Addr::LOCALHOST),
            Ipv6Addr::LOCALHOST.into(),
        ] {
            let address = SocketAddr::new(ip, number);
            match bind(address) {
                Ok(listener) => listeners.push(Arc::new(listener)),
                Err(cause) if ip.is_ipv6() && is_absent(&cause) => {}
                Err(cause) => return Err(PortError { address, cause }),
            }
        }
        Ok(Self { number, listeners })
    }

    /// Answers until `stop`, which also ends every connection. Each request carries its [`Visit`].
    pub fn serve(&self, router: Router, stop: &CancellationToken) {
        let hall = Arc::new(HttpServer {
            router,
            strangers: Arc::new(Semaphore::new(MOST_STRANGERS)),
            vouched: Semaphore::new(MOST_VOUCHED),
            stop: stop.clone(),
        });
        for listener in &self.listeners {
            tokio::spawn(
                stop.clone()
                    .run_until_cancelled_owned(hall.clone().accept(listener.clone())),
            );
        }
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let listener = std::net::TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    TcpListener::from_std(listener)
}

fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.raw_os_error(),
        Some(libc::EAFNOSUPPORT | libc::EADDRNOTAVAIL)
    )
}

/// One connection, which carries one request. It is cut off after ten seconds unless it is vouched for.
#[derive(Clone, Default)]
pub struct Visit(Arc<Notify>);

impl Visit {
    /// For a request that has come in whole, with a good login.
    pub fn vouch(&self) {
        self.0.notify_one();
    }
}

struct HttpServer {
    router: Router,
    strangers: Arc<Semaphore>,
    vouched: Semaphore,
    stop: CancellationToken,
}

impl HttpServer {
    async fn accept(self: Arc<Self>, listener: Arc<TcpListener>) {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    if let Ok(place) = self.strangers.clone().try_acquire_owned() {
                        tokio::spawn(
                            self.stop
                                .clone()
                                .run_until_cancelled_owned(self.clone().answer(stream, place)),
                        );
                    }
                }
                Err(error) => {
                    // Most likely out of descriptors, which trying again at once would not mend.
                    tracing::warn!("a connection to the page could not be accepted: {error}");
                    tokio::time::sleep(Duration::from_millis(250)).await;
                }
            }
            tokio::task::yield_now().await;
        }
    }

    async fn answer(self: Arc<Self>, stream: TcpStream, place: OwnedSemaphorePermit) {
        let (visit, router) = (
            Visit::default(),
            TowerToHyperService::new(self.router.clone()),
        );
        let service = service_fn(|mut request: hyper::Request<hyper::body::Incoming>| {
            request.extensions_mut().insert(visit.clone());
            router.call(request)
        });
        let mut settings = http1::Builder::new();
        settings.keep_alive(false).max_buf_size(HEAD_BYTES);
        let mut connection =
            std::pin::pin!(settings.serve_connection(TokioIo::new(stream), service));
        let _place = tokio::select! {
            _ = &mut connection => return,
            () = tokio::time::sleep(FRAME_TIME) => return,
            place = async { visit.0.notified().await; self.vouched.acquire().await } => place,
        };
        drop(place);
        let _ = connection.await;
    }
}
