//! Reads the `[web]` table, and decides which URLs lead to the reviewer's page.

use std::num::NonZeroU16;
use std::time::Duration;

use airlock_proto::reviewer::{Rejection, RejectionCode};
use serde::Deserialize;
use url::{Host, Url};

use super::Config;

const DEFAULT_PORT: u16 = 8788;
const DEFAULT_LOGIN: LoginSeconds = LoginSeconds(12 * 3600);
/// What distributions put in `/etc/hosts` for the loopback addresses, besides `localhost`.
const LOOPBACK_ALIASES: [&str; 7] = [
    "localhost.localdomain",
    "localhost4",
    "localhost4.localdomain4",
    "localhost6",
    "localhost6.localdomain6",
    "ip6-localhost",
    "ip6-loopback",
];

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Web {
    port: Option<NonZeroU16>,
    origin: Option<Origin>,
    login_seconds: Option<LoginSeconds>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "i64")]
struct LoginSeconds(u64);

impl TryFrom<i64> for LoginSeconds {
    type Error = &'static str;

    fn try_from(seconds: i64) -> Result<Self, Self::Error> {
        match seconds {
            1..=2_592_000 => Ok(Self(seconds.unsigned_abs())),
            _ => Err("this is out of bounds: write 1 to 2592000, which is 30 days"),
        }
    }
}

/// A scheme, a host and a port, and no more.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Origin(Url);

/// An address of the page at which browsers offer passkeys.
#[derive(Clone, Debug)]
pub struct PasskeySite {
    pub origin: String,
    /// The origin's host.
    pub relying_party: String,
}

/// Why there can be no passkeys.
#[derive(Debug, thiserror::Error)]
pub enum NoPasskeys {
    #[error("The page is off, and passkeys work only there. Run `airlock-trusted web enable`.")]
    PageIsOff,
    #[error(
        "{0} can't have passkeys, because browsers tie them to a host name and not to an IP address. {BETTER_ORIGIN}"
    )]
    IpAddress(String),
    #[error(
        "{0} can't have passkeys, because browsers offer them only over https or on localhost. {BETTER_ORIGIN}"
    )]
    NotSecure(String),
}

const BETTER_ORIGIN: &str = "Choose an address such as http://localhost:8788 or https://box.example.ts.net, \
    with `airlock-trusted web enable --origin URL`.";

impl From<NoPasskeys> for Rejection {
    fn from(cause: NoPasskeys) -> Self {
        RejectionCode::Invalid.because(cause.to_string())
    }
}

impl Config {
    pub fn passkey_site(&self) -> Result<PasskeySite, NoPasskeys> {
        let web = self.web.as_ref().ok_or(NoPasskeys::PageIsOff)?;
        web.passkey_site()
    }
}

impl Origin {
    pub fn passkey_site(&self) -> Result<PasskeySite, NoPasskeys> {
        let origin = self.0.origin().ascii_serialization();
        let Some(host) = self.0.domain() else {
            return Err(NoPasskeys::IpAddress(origin));
        };
        if self.0.scheme() != "https" && !is_localhost(&self.0) {
            return Err(NoPasskeys::NotSecure(origin));
        }
        Ok(PasskeySite {
            origin,
            relying_party: host.to_owned(),
        })
    }

    /// The port that it names, if a browser on this machine would reach the page there without a proxy.
    pub fn direct_port(&self) -> Option<u16> {
        self.0.port().filter(|_| self.is_direct())
    }

    fn is_direct(&self) -> bool {
        self.0.scheme() == "http" && is_loopback(&self.0)
    }
}

impl TryFrom<String> for Origin {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_bare =
            |url: &Url| url.as_str() == format!("{}/", url.origin().ascii_serialization());
        let url = Url::parse(&text)
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()) && is_bare(url));
        url.map(Self).ok_or(
            "this is not an origin: write one such as https://box.example.ts.net, with no path",
        )
    }
}

impl Web {
    /// The port on which the page listens, on the loopback address.
    pub fn port(&self) -> u16 {
        self.port.map_or(DEFAULT_PORT, NonZeroU16::get)
    }

    pub fn login_lasts(&self) -> Duration {
        Duration::from_secs(self.login_seconds.unwrap_or(DEFAULT_LOGIN).0)
    }

    /// The page's origin, as a browser writes it in an `Origin` header.
    pub fn origin(&self) -> String {
        match &self.origin {
            Some(Origin(url)) => url.origin().ascii_serialization(),
            None if self.port() == 80 => "http://localhost".to_owned(),
            None => format!("http://localhost:{}", self.port()),
        }
    }

    /// Whether the origin leads to the page only on this machine, so that a phone can't open it.
    pub fn is_local(&self) -> bool {
        self.origin.iter().all(|Origin(url)| is_loopback(url))
    }

    /// The origin's port, if that is on this machine and is not the one on which the page listens.
    pub fn other_local_port(&self) -> Option<u16> {
        let Origin(url) = self.origin.as_ref().filter(|origin| origin.is_direct())?;
        url.port_or_known_default()
            .filter(|port| *port != self.port())
    }

    fn passkey_site(&self) -> Result<PasskeySite, NoPasskeys> {
        match &self.origin {
            Some(origin) => origin.passkey_site(),
            None => Ok(PasskeySite {
                origin: self.origin(),
                relying_party: "localhost".to_owned(),
            }),
        }
    }

    /// Whether this URL leads to the page. It is decided without a DNS lookup.
    pub fn is_reached_by(&self, url: &Url) -> bool {
        let is_origin = |Origin(origin): &Origin| {
            let same_host =
                bare_host(origin) == bare_host(url) || is_loopback(origin) && is_loopback(url);
            // If neither names a port, the scheme is ignored, because http is commonly redirected to https.
            same_host
                && (origin.port() == url.port()
                    || origin.port_or_known_default() == url.port_or_known_default())
        };
        is_loopback(url) && url.port_or_known_default() == Some(self.port())
            || self.origin.iter().any(is_origin)
    }
}

fn bare_host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

fn is_localhost(url: &Url) -> bool {
    bare_host(url).rsplit('.').next() == Some("localhost")
}

/// The URL parser has already normalised forms such as `127.1`, `0x7f000001` and capital letters.
fn is_loopback(url: &Url) -> bool {
    let address = match url.host() {
        Some(Host::Ipv4(address)) => address.into(),
        Some(Host::Ipv6(address)) => address.to_canonical(),
        _ => return is_localhost(url) || LOOPBACK_ALIASES.contains(&bare_host(url)),
    };
    address.is_loopback() || address.is_unspecified()
}
