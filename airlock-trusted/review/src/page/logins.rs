//! Keeps the page's logins, each of which is a reviewer session named by a secret that the browser sends in a
//! header.
//!
//! There is no cookie, because a browser would send it to every other port of `localhost` too.

use std::sync::Arc;

use airlock_proto::reviewer::{Rejection, RejectionCode};
use axum::extract::{FromRequest, Request, State};
use axum::http::StatusCode;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::sync::broadcast;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use zeroize::Zeroizing;

use super::fair_list::FairList;
use super::grant::SentForms;
use super::http_server::Connection;
use super::refusal::Refusal;
use super::{Session, Site};

const LOGIN_HEADER: &str = "airlock-login";
const MAX_BODY_BYTES: usize = 64 * 1024;
/// A login beyond this many ends the oldest of the reviewer who has most, so nobody can push the others out.
const MAX_LOGINS: usize = 64;
const MAX_UNREAD_PONGS: usize = 16;

pub struct PageLogin {
    pub session: Box<dyn Session>,
    /// Only the secret's digest is kept, because digests compare in constant time.
    digest: blake3::Hash,
    /// Changes are pushed until this time. The daemon decides whether the login is still valid.
    expires_at: Instant,
    logged_out: CancellationToken,
    /// Carries the number of each watch that a page has answered.
    pub pongs: broadcast::Sender<u64>,
    pub sent_forms: SentForms,
}

impl PageLogin {
    pub async fn ended(&self) {
        let _ = tokio::time::timeout_at(self.expires_at, self.logged_out.cancelled()).await;
    }
}

pub struct Logins(FairList<Arc<PageLogin>>);

impl Logins {
    pub fn new() -> Self {
        Self(FairList::new(MAX_LOGINS))
    }

    /// Keeps a session, and returns the secret that names it.
    pub fn add(&self, session: Box<dyn Session>) -> Result<String, Refusal> {
        let mut random = Zeroizing::new([0; 32]);
        getrandom::fill(&mut *random).map_err(Refusal::internal)?;
        let secret = URL_SAFE_NO_PAD.encode(random.as_slice());
        let login = Arc::new(PageLogin {
            digest: blake3::hash(secret.as_bytes()),
            expires_at: Instant::now() + session.lasts(),
            session,
            logged_out: CancellationToken::new(),
            pongs: broadcast::Sender::new(MAX_UNREAD_PONGS),
            sent_forms: SentForms::default(),
        });
        if let Some(oldest) = self.0.add(login.session.reviewer(), login.clone()) {
            oldest.logged_out.cancel();
        }
        Ok(secret)
    }

    fn find(&self, secret: &[u8]) -> Option<Arc<PageLogin>> {
        let digest = blake3::hash(secret);
        self.0.find(|login| login.digest == digest)
    }

    fn end(&self, ended: &PageLogin) {
        ended.logged_out.cancel();
        self.0.retain(|login| login.digest != ended.digest);
    }
}

/// Extracts a POST's valid login and its JSON. A handler has no other way to reach the reviewer API.
pub struct Call<T = IgnoredAny>(pub Arc<PageLogin>, pub T);

impl<T: DeserializeOwned> FromRequest<Arc<Site>> for Call<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, site: &Arc<Site>) -> Result<Self, Refusal> {
        let secret = request
            .headers()
            .get(LOGIN_HEADER)
            .map(|secret| secret.as_bytes().to_owned());
        let connection = request.extensions().get::<Connection>().cloned();
        let body = read_body(request).await?;
        let login = secret
            .and_then(|secret| site.logins.find(&secret))
            .ok_or_else(|| {
                RejectionCode::LoginFailed
                    .because("You are not logged in, or the daemon has restarted. Log in.")
            })?;
        login.session.check()?;
        if let Some(connection) = connection {
            connection.mark_logged_in(login.session.reviewer());
        }
        Ok(Self(login, parse(&body)?))
    }
}

/// Extracts the JSON of a POST that needs no login.
pub struct Anonymous<T = IgnoredAny>(pub T);

impl<T: DeserializeOwned> FromRequest<Arc<Site>> for Anonymous<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &Arc<Site>) -> Result<Self, Refusal> {
        Ok(Self(parse(&read_body(request).await?)?))
    }
}

async fn read_body(request: Request) -> Result<Zeroizing<Vec<u8>>, Refusal> {
    let body = axum::body::to_bytes(request.into_body(), MAX_BODY_BYTES)
        .await
        .map_err(|_| {
            let message = format!(
                "The request is incomplete or over the limit of {MAX_BODY_BYTES} bytes. Shorten it."
            );
            Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message)
        })?;
    Ok(Zeroizing::new(body.into()))
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Rejection> {
    serde_json::from_slice(body).map_err(|error| {
        RejectionCode::Invalid.because(format!("This could not be read: {error}. Reload the page."))
    })
}

pub async fn log_out(State(site): State<Arc<Site>>, Call(login, _): Call) {
    site.logins.end(&login);
}
