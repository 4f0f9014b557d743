//! Checks the Host and Origin of every request, and adds security headers to every response.

use std::sync::Arc;

use airlock_proto::text::excerpt;
use axum::extract::{Request, State};
use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::Site;
use super::refusal::Refusal;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    worker-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types airlock";

const SECURITY_HEADERS: [(&str, &str); 7] = [
    ("content-security-policy", CONTENT_SECURITY_POLICY),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub async fn guard(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let mut response = match site.check_host_and_origin(request.method(), request.headers()) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in SECURITY_HEADERS {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}

impl Site {
    fn check_host_and_origin(&self, method: &Method, headers: &HeaderMap) -> Result<(), Refusal> {
        let host = single_header(headers, HOST).unwrap_or_default();
        if !self.is_own_host(host) {
            // This doesn't name the origin, since the reader may be a site that pointed its own name at loopback.
            return Err(Refusal::wrong_address(format!(
                "Airlock was reached with the Host {}, which is not the page's. If that is the address in your browser, \
                 use the one that the console shows, or set `origin` under [web]. If not, have your proxy pass on the browser's Host.",
                excerpt(host)
            )));
        }
        if [Method::GET, Method::HEAD].contains(method) {
            return Ok(());
        }
        match single_header(headers, ORIGIN) {
            Some(origin) if origin == self.origin => Ok(()),
            Some(_) => Err(Refusal::wrong_address(format!(
                "This came from another Origin than the page's, and did nothing. The page is at {}. Log in there.",
                self.origin
            ))),
            None => Err(Refusal::wrong_address(
                "This came without an Origin header, and did nothing. Have your proxy pass that header on."
                    .to_owned(),
            )),
        }
    }

    /// A proxy passes on the name that the browser used, with or without its port, or the address that it connects to.
    fn is_own_host(&self, host: &str) -> bool {
        let public = self.origin.split_once("://").unwrap_or_default().1;
        let without_port = match public.rsplit_once(':') {
            Some((name, port)) if port.parse::<u16>().is_ok() => name,
            _ => public,
        };
        let local = ["localhost", "127.0.0.1", "[::1]"].map(|name| format!("{name}:{}", self.port));
        [public, without_port]
            .into_iter()
            .chain(local.iter().map(String::as_str))
            .any(|own| own.eq_ignore_ascii_case(host))
    }
}

/// A header that is given twice counts as missing.
fn single_header(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).iter();
    let first = values.next()?;
    if values.next().is_some() {
        return None;
    }
    first.to_str().ok()
}
