//! Lists the ways in which a test can make one request go wrong.

use serde_json::{Value, json};

use super::http::{Request, Response};

/// Unless it says otherwise, a fault changes nothing.
#[derive(Clone, Debug)]
pub enum Fault {
    /// Answers with this status.
    Status(u16),
    /// Answers with exactly this. [`super::REPLY_MARK`] is added to a body that is an object.
    Reply {
        status: u16,
        body: Value,
        headers: Vec<(&'static str, String)>,
    },
    /// Answers 301 with this path as the new address.
    MovedTo(String),
    /// Answers 307 with this path as the new address, as for a write to a renamed repository.
    RedirectedTo(String),
    /// Answers 403, because the hour's requests are used up.
    RateLimited,
    /// Answers 403 with `Retry-After`, because requests came too quickly.
    SecondaryRateLimited,
    /// Does the work, then answers as the inner fault does.
    AfterWrite(Box<Fault>),
    /// Does the work, then hangs up halfway through the body of its answer.
    CutOffAfterWrite,
    /// Does the work, then hangs up without an answer.
    ResetAfterWrite,
    /// Does the work, and never answers.
    HangAfterWrite,
}

impl Fault {
    pub fn reply(status: u16, body: Value) -> Self {
        Self::Reply {
            status,
            body,
            headers: Vec::new(),
        }
    }

    pub fn message(status: u16, message: &str) -> Self {
        Self::reply(status, json!({"message": message}))
    }

    /// Does the work first, as in `Fault::Status(502).after_write()`.
    pub fn after_write(self) -> Self {
        Self::AfterWrite(Box::new(self))
    }

    pub(super) fn does_the_work(&self) -> bool {
        matches!(
            self,
            Self::AfterWrite(_)
                | Self::CutOffAfterWrite
                | Self::ResetAfterWrite
                | Self::HangAfterWrite
        )
    }

    /// Gives what is sent instead of `real`, the reply to the work that was done.
    pub(super) fn response(self, request: &Request, real: Option<Response>) -> Option<Response> {
        let redirect = |status, path: &str| {
            Response::error(status, "Moved Permanently").with_header("Location", request.url(path))
        };
        Some(match self {
            Self::Status(status) => Response::error(status, "Injected fault"),
            Self::Reply { status, body, headers } => {
                let mut response = Response::error_with(status, body);
                for (name, value) in headers {
                    response = response.with_header(name, value);
                }
                response
            }
            Self::MovedTo(path) => redirect(301, &path),
            Self::RedirectedTo(path) => redirect(307, &path),
            Self::RateLimited => Response::error(403, "API rate limit exceeded for user ID 1.")
                .with_header("X-RateLimit-Limit", "5000".into())
                .with_header("X-RateLimit-Remaining", "0".into()),
            Self::SecondaryRateLimited => Response::error(
                403,
                "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.",
            )
            .with_header("Retry-After", "60".into()),
            Self::AfterWrite(fault) => fault.response(request, real)?,
            Self::CutOffAfterWrite => real?.cut_off(),
            Self::ResetAfterWrite | Self::HangAfterWrite => return None,
        })
    }
}
