//! Says why an HTTP request was refused, in plain text that both the page and a person can read.

use airlock_proto::reviewer::{Rejection, RejectionCode};
use airlock_proto::text::safe;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

pub struct Refusal(StatusCode, Rejection);

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self(status, RejectionCode::Invalid.because(message))
    }

    pub fn not_found() -> Self {
        Self::new(
            StatusCode::NOT_FOUND,
            "There is nothing at this address. The queue is at /.",
        )
    }

    /// Reports an error that is Airlock's own fault.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            format!("The page could not answer ({cause}). Try again."),
        )
    }
}

impl From<Rejection> for Refusal {
    fn from(rejection: Rejection) -> Self {
        use RejectionCode::*;
        let status = match rejection.code {
            LoginFailed => StatusCode::UNAUTHORIZED,
            Throttled => StatusCode::TOO_MANY_REQUESTS,
            Invalid => StatusCode::BAD_REQUEST,
            UnknownRequest => StatusCode::NOT_FOUND,
            AlreadyDecided | BindingRefused | NeedsCheck => StatusCode::CONFLICT,
            NeedsCode | NeedsFactor => StatusCode::FORBIDDEN,
            Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self(status, rejection)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(status, Rejection { code, message }) = self;
        (status, [("airlock-refusal", code.as_str())], safe(&message)).into_response()
    }
}
