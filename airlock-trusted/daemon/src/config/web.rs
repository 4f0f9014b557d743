//! Reads the `[web]` table, and decides which URLs lead to the reviewer's page.

use std::num::NonZeroU16;
use std::time::Duration;

use serde::Deserialize;
use url::{Host, Url};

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
struct Origin(Url);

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

/// The URL parser has already normalised forms such as `127.1`, `0x7f000001` and capital letters.
fn is_loopback(url: &Url) -> bool {
    let address = match url.host() {
        Some(Host::Ipv4(address)) => address.into(),
        Some(Host::Ipv6(address)) => address.to_canonical(),
        _ => {
            return bare_host(url).rsplit('.').next() == Some("localhost")
                || LOOPBACK_ALIASES.contains(&bare_host(url));
        }
    };
    address.is_loopback() || address.is_unspecified()
}
