//! Checks the Host and Origin of every request, and adds security headers to every response.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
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
        // This doesn't name the origin, since the reader may be a site that pointed its own name at loopback.
        if !single_header(headers, HOST).is_some_and(|host| self.is_own_host(host)) {
            return Err(Refusal::new(
                StatusCode::FORBIDDEN,
                "This Host is not the page's. Use the address that the console shows, or set `origin` under [web].",
            ));
        }
        if ![Method::GET, Method::HEAD].contains(method)
            && single_header(headers, ORIGIN) != Some(&self.origin)
        {
            let message = format!(
                "This did not come from the page's Origin, and did nothing. Open {}.",
                self.origin
            );
            return Err(Refusal::new(StatusCode::FORBIDDEN, message));
        }
        Ok(())
    }

    /// A proxy passes on either the name that the browser used or the address that it connects to.
    fn is_own_host(&self, host: &str) -> bool {
        let public = self
            .origin
            .split_once("://")
            .map(|(_, host)| host.to_owned());
        let local = ["localhost", "127.0.0.1", "[::1]"].map(|name| format!("{name}:{}", self.port));
        public
            .iter()
            .chain(&local)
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
