//! Keeps an agent from seeing or pressing what a reviewer has on screen.

use std::sync::Arc;

/// Counts the secrets that reviewers have on screen.
#[derive(Default)]
pub struct Screen(Arc<()>);

/// No agent may use the screen or read the clipboard until this is dropped.
pub struct ScreenReservation {
    _share: Arc<()>,
}

impl Screen {
    pub fn reserve(&self) -> ScreenReservation {
        ScreenReservation {
            _share: self.0.clone(),
        }
    }

    /// Says why an agent may not use the screen now, if it may not.
    pub fn obstacle(&self, another_request_awaits_reviewer: bool) -> Option<&'static str> {
        if Arc::strong_count(&self.0) > 1 {
            Some(
                "The screen and the clipboard are off limits while a reviewer sets up a second factor, or an invitation is open. Try again later.",
            )
        } else if another_request_awaits_reviewer {
            Some(
                "The screen is off limits while another request awaits a reviewer. Try again once it is decided.",
            )
        } else {
            None
        }
    }
}
