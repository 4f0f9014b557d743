//! Remembers which catalog the MCP client was shown, and signals when the client should list the
//! tools again.

use std::sync::Arc;
use std::time::Duration;

use airlock_proto::catalog::Catalog;
use tokio::sync::watch;

use crate::link::{Backoff, Link, LinkError};

/// How long listing the tools waits for the daemon before it uses the cached catalog.
const CATALOG_TIMEOUT: Duration = Duration::from_millis(500);

pub struct CatalogWatcher {
    link: Arc<Link>,
    /// This is `None` until the client first lists the tools. Receivers are notified only of
    /// changes that the client has not seen.
    shown: watch::Sender<Option<Catalog>>,
}

impl CatalogWatcher {
    pub fn new(link: Arc<Link>) -> Self {
        Self {
            link,
            shown: watch::Sender::new(None),
        }
    }

    pub fn changes(&self) -> watch::Receiver<Option<Catalog>> {
        self.shown.subscribe()
    }

    /// Returns the daemon's catalog, falling back to the cached one and then to an empty one. The
    /// first call starts watching for changes.
    pub async fn catalog(self: &Arc<Self>) -> Catalog {
        let catalog = match tokio::time::timeout(CATALOG_TIMEOUT, self.link.catalog()).await {
            Ok(Ok(catalog)) => catalog,
            _ => self.link.cached_catalog().unwrap_or_default(),
        };
        self.shown.send_if_modified(|shown| {
            let is_first_listing = shown.is_none();
            *shown = Some(catalog.clone());
            if is_first_listing {
                tokio::spawn(self.clone().follow());
            }
            // The client is about to receive this catalog, so it needs no notification.
            false
        });
        catalog
    }

    /// Watches the catalog, and reconnects when the daemon restarts. It doesn't poll while the
    /// daemon is up.
    async fn follow(self: Arc<Self>) {
        let mut backoff = Backoff::default();
        loop {
            match self.follow_session().await {
                Ok(()) => backoff = Backoff::default(),
                Err(error) if error.is_outage() => {}
                // Retrying would only fill the daemon's log, so wait for the client's next call.
                Err(_) => self.link.reopened().await,
            }
            tokio::select! {
                () = backoff.pause() => {}
                () = self.link.reopened() => {}
            }
        }
    }

    async fn follow_session(&self) -> Result<(), LinkError> {
        let mut session = self.link.session().await?;
        loop {
            let catalog = Some(self.link.catalog().await?);
            self.shown.send_if_modified(|shown| {
                let has_changed = *shown != catalog;
                *shown = catalog;
                has_changed
            });
            if session.catalog_changed.changed().await.is_err() {
                return Ok(());
            }
        }
    }
}
