//! Says why an HTTP request was refused, in plain text that both the page and a person can read.

use airlock_proto::reviewer::{Rejection, RejectionCode};
use airlock_proto::text::safe;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

pub struct Refusal {
    status: StatusCode,
    /// The page's scripts tell refusals apart by this.
    code: &'static str,
    message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            status,
            code: RejectionCode::Invalid.as_str(),
            message: message.into(),
        }
    }

    pub fn not_found() -> Self {
        Self::new(
            StatusCode::NOT_FOUND,
            "There is nothing at this address. The queue is at /.",
        )
    }

    /// No call can work from where this one came.
    pub fn wrong_address(message: String) -> Self {
        Self {
            code: "wrong_address",
            ..Self::new(StatusCode::FORBIDDEN, message)
        }
    }

    pub fn already_granted() -> Self {
        let message =
            "This form was already sent, and its bypass was granted then. No second one was added.";
        Self {
            code: "already_granted",
            ..Self::new(StatusCode::BAD_REQUEST, message)
        }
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
    fn from(Rejection { code, message }: Rejection) -> Self {
        use RejectionCode::*;
        let status = match code {
            LoginFailed => StatusCode::UNAUTHORIZED,
            Throttled => StatusCode::TOO_MANY_REQUESTS,
            Invalid => StatusCode::BAD_REQUEST,
            UnknownRequest => StatusCode::NOT_FOUND,
            AlreadyDecided | BindingRefused | NeedsCheck => StatusCode::CONFLICT,
            NeedsCode | NeedsFactor | NeedsPasskey | PasskeyRefused | NotPermitted => {
                StatusCode::FORBIDDEN
            }
            Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self {
            status,
            code: code.as_str(),
            message,
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let headers = [("airlock-refusal", self.code)];
        (self.status, headers, safe(&self.message)).into_response()
    }
}
