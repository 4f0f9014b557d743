//! Draws the end of a form that needs a second factor: the field for a code, and the buttons that send it.

use airlock_proto::reviewer::Overview;
use askama::Template;

#[derive(Template)]
#[template(path = "factor.html")]
pub struct Factor {
    /// A login that was made with a passkey uses the passkey again.
    takes_code: bool,
    takes_passkey: bool,
    /// What the form does, such as `Grant`.
    verb: &'static str,
    /// What it does that to, such as `bypass`.
    object: &'static str,
}

impl Factor {
    pub fn new(overview: &Overview, verb: &'static str, object: &'static str) -> Self {
        Self {
            takes_code: !overview.must_sign,
            takes_passkey: overview.has_passkey,
            verb,
            object,
        }
    }
}
