//! Holds the page's port, and lets the page log reviewers in. The page itself is served by another crate.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use airlock_proto::passkey::{Assertion, Passkey, Registration};
use airlock_proto::reviewer::{NewPasskeyPrompt, PasskeyPrompt, Passphrase, Rejection};
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Daemon, ReviewerSession, Sockets, lock};
use crate::auth::Entrance;
use crate::config::Web;

/// Starts serving the page on tasks of its own.
pub type ServePage = fn(PageSetup);

/// All that the page is given.
pub struct PageSetup {
    pub listeners: Vec<Arc<TcpListener>>,
    pub port: u16,
    pub origin: String,
    pub entrance: PageEntrance,
    /// When this is cancelled, the page must end its connections and its logins.
    pub stop: CancellationToken,
}

/// The page's only way into the daemon.
pub struct PageEntrance(Arc<Daemon>);

impl PageEntrance {
    pub async fn log_in(
        &self,
        name: Option<&str>,
        passphrase: Passphrase,
        code: String,
    ) -> Result<ReviewerSession, Rejection> {
        let registry = self.0.registry();
        let lasts = registry
            .config
            .web
            .as_ref()
            .map_or(Duration::ZERO, Web::login_lasts);
        ReviewerSession::log_in(&self.0, name, passphrase, &Entrance::Web { code, lasts }).await
    }

    pub fn login_prompt(&self) -> Result<PasskeyPrompt, Rejection> {
        self.0.core(|core| core.auth().login_prompt())
    }

    pub fn log_in_with_passkey(&self, assertion: &Assertion) -> Result<ReviewerSession, Rejection> {
        let reviewer = self
            .0
            .core(|core| core.auth().log_in_with_passkey(assertion))?;
        Ok(ReviewerSession::new(&self.0, reviewer))
    }

    pub fn enrolment_prompt(&self, invitation: &str) -> Result<NewPasskeyPrompt, Rejection> {
        self.0.core(|core| core.auth().enrolment_prompt(invitation))
    }

    pub fn enrol(
        &self,
        invitation: &str,
        registration: &Registration,
    ) -> Result<(ReviewerSession, Passkey), Rejection> {
        let (reviewer, passkey) = self.0.core(|core| core.enrol(invitation, registration))?;
        Ok((ReviewerSession::new(&self.0, reviewer), passkey))
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the page can't listen on {address} ({cause}). Stop what holds that port, or set another `port` above 1023 under [web]."
)]
pub struct PortError {
    address: SocketAddr,
    cause: io::Error,
}

/// A port that is held on every address that `localhost` can mean here, and the origin that it is served as.
#[derive(Clone)]
pub(super) struct PageAddress {
    port: u16,
    pub origin: String,
    listeners: Vec<Arc<TcpListener>>,
}

/// The page while it is served. Dropping this stops it.
pub(super) struct ServedPage {
    pub address: PageAddress,
    _stop: DropGuard,
}

impl Daemon {
    /// Takes the port, unless the page already has it. Nothing changes for the page that is being served.
    pub(super) fn reserve_page_address(&self, web: &Web) -> Result<PageAddress, PortError> {
        let port = web.port();
        let listeners = match &*lock(&self.page) {
            Some(page) if page.address.port == port => page.address.listeners.clone(),
            _ => bind_loopback(port)?,
        };
        Ok(PageAddress {
            port,
            origin: web.origin(),
            listeners,
        })
    }

    /// Logins end when the address changes, since whoever gets the old one could read their secrets.
    pub(super) fn serve_page_at(self: &Arc<Self>, address: Option<PageAddress>) {
        let mut page = lock(&self.page);
        let (Some(address), Sockets::All(serve)) = (address, self.sockets) else {
            *page = None;
            return;
        };
        if page.as_ref().is_some_and(|page| {
            page.address.port == address.port && page.address.origin == address.origin
        }) {
            return;
        }
        let stop = CancellationToken::new();
        serve(PageSetup {
            listeners: address.listeners.clone(),
            port: address.port,
            origin: address.origin.clone(),
            entrance: PageEntrance(self.clone()),
            stop: stop.clone(),
        });
        tracing::info!("the page is at {}", address.origin);
        *page = Some(ServedPage {
            address,
            _stop: stop.drop_guard(),
        });
    }
}

/// Binds both addresses or neither, since whoever held the other one could answer as `localhost`.
fn bind_loopback(port: u16) -> Result<Vec<Arc<TcpListener>>, PortError> {
    let mut listeners = Vec::new();
    for ip in [
        IpAddr::from(Ipv4Addr::LOCALHOST),
        Ipv6Addr::LOCALHOST.into(),
    ] {
        let address = SocketAddr::new(ip, port);
        match bind(address) {
            Ok(listener) => listeners.push(Arc::new(listener)),
            Err(cause) if ip.is_ipv6() && is_unsupported(&cause) => {}
            Err(cause) => return Err(PortError { address, cause }),
        }
    }
    Ok(listeners)
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let listener = std::net::TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    TcpListener::from_std(listener)
}

fn is_unsupported(error: &io::Error) -> bool {
    matches!(
        error.raw_os_error(),
        Some(libc::EAFNOSUPPORT | libc::EADDRNOTAVAIL)
    )
}
