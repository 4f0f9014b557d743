//! Answers the calls that make a login: with a passphrase and a code, with a passkey, or by taking up an invitation.

use std::sync::Arc;

use airlock_proto::passkey::{Assertion, Registration};
use airlock_proto::reviewer::Passphrase;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use serde_json::json;
use zeroize::Zeroizing;

use super::logins::Anonymous;
use super::refusal::Refusal;
use super::{Site, draw};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Credentials {
    #[serde(default)]
    reviewer: String,
    passphrase: Passphrase,
    code: String,
}

/// Logs a reviewer in, and returns the login's secret.
pub async fn log_in(
    State(site): State<Arc<Site>>,
    Anonymous(credentials): Anonymous<Credentials>,
) -> Result<String, Refusal> {
    // This runs on a task of its own, so that a guess is counted even if its sender hangs up.
    tokio::spawn(create_login(site, credentials))
        .await
        .map_err(Refusal::internal)?
}

async fn create_login(site: Arc<Site>, credentials: Credentials) -> Result<String, Refusal> {
    let name = Some(credentials.reviewer.trim()).filter(|name| !name.is_empty());
    let session = site
        .backend
        .log_in(name, credentials.passphrase, credentials.code)
        .await?;
    site.logins.add(session)
}

pub async fn login_challenge(
    State(site): State<Arc<Site>>,
    _: Anonymous,
) -> Result<Response, Refusal> {
    draw::json(&site.backend.login_prompt()?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signed {
    pub assertion: Assertion,
}

/// Logs in the reviewer whose passkey signed the challenge, and returns the login's secret.
pub async fn log_in_with_passkey(
    State(site): State<Arc<Site>>,
    Anonymous(Signed { assertion }): Anonymous<Signed>,
) -> Result<String, Refusal> {
    let session = site.backend.log_in_with_passkey(&assertion)?;
    site.logins.add(session)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Invited {
    secret: Zeroizing<String>,
}

/// Says whom an invitation is for, and how to make its passkey. The invitation stays open.
pub async fn invitation(
    State(site): State<Arc<Site>>,
    Anonymous(Invited { secret }): Anonymous<Invited>,
) -> Result<Response, Refusal> {
    draw::json(&site.backend.enrolment_prompt(&secret)?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewPasskey {
    secret: Zeroizing<String>,
    registration: Registration,
}

/// Uses up an invitation to enrol a passkey, and logs its reviewer in.
pub async fn enrol(
    State(site): State<Arc<Site>>,
    Anonymous(new): Anonymous<NewPasskey>,
) -> Result<Response, Refusal> {
    let (session, passkey) = site.backend.enrol(&new.secret, &new.registration)?;
    draw::json(&json!({
        "login": site.logins.add(session)?,
        "reviewer": passkey.reviewer,
        "fingerprint": passkey.fingerprint(),
    }))
}
