//! Parses what `gh api --include` prints. None of it is ever stored.

use jiff::{SignedDuration, Timestamp};

pub struct Response {
    pub status: u16,
    pub has_next_page: bool,
    /// How far GitHub's clock is ahead of ours.
    pub skew: Option<SignedDuration>,
    pub is_rate_limited: bool,
    /// The token's scopes. Only a classic or an OAuth token has any.
    pub scopes: Option<Vec<String>>,
    /// The scopes of which this call needs one.
    pub accepted_scopes: Vec<String>,
    pub body: Vec<u8>,
}

impl Response {
    /// Gives `None` if there is no status line. Headers that were cut off count as missing.
    pub fn parse(output: &[u8]) -> Option<Self> {
        let mut lines = output.splitn(2, |byte| *byte == b'\n');
        let status = parse_status(lines.next()?)?;
        let rest = lines.next().unwrap_or_default();
        let mut room = [httparse::EMPTY_HEADER; 128];
        let (length, headers) = match httparse::parse_headers(rest, &mut room) {
            Ok(httparse::Status::Complete(parsed)) => parsed,
            _ => (rest.len(), &[][..]),
        };
        let header = |name: &str| {
            let found = headers
                .iter()
                .find(|header| header.name.eq_ignore_ascii_case(name))?;
            str::from_utf8(found.value).ok()
        };
        let date = header("Date").and_then(|date| {
            jiff::fmt::rfc2822::DateTimeParser::new()
                .parse_timestamp(date)
                .ok()
        });
        let body = rest.get(length..)?.to_vec();
        let tells_of_limit = || {
            header("X-RateLimit-Remaining") == Some("0")
                || header("Retry-After").is_some()
                || String::from_utf8_lossy(&body)
                    .to_lowercase()
                    .contains("rate limit")
        };
        Some(Self {
            status,
            has_next_page: header("Link").is_some_and(|links| links.contains(r#"rel="next""#)),
            skew: date.map(|date| date.duration_since(Timestamp::now())),
            is_rate_limited: status == 429 || (status == 403 && tells_of_limit()),
            scopes: header("X-OAuth-Scopes").map(scope_list),
            accepted_scopes: header("X-Accepted-OAuth-Scopes")
                .map(scope_list)
                .unwrap_or_default(),
            body,
        })
    }

    /// Whether a reply to `GET /user` shows an app's token, which works but has no account.
    pub fn is_from_app_token(&self) -> bool {
        self.status == 403 && !self.is_rate_limited
    }
}

/// Parses a line such as `HTTP/2.0 201 Created`.
fn parse_status(line: &[u8]) -> Option<u16> {
    let status = line
        .strip_prefix(b"HTTP/")?
        .split(u8::is_ascii_whitespace)
        .nth(1)?;
    let status = str::from_utf8(status).ok()?.parse().ok()?;
    (100..600).contains(&status).then_some(status)
}

fn scope_list(header: &str) -> Vec<String> {
    let scopes = header.split(',').map(str::trim);
    scopes
        .filter(|scope| !scope.is_empty())
        .map(str::to_owned)
        .collect()
}
