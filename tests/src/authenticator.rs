//! Plays a reviewer's authenticator app.

use airlock_proto::reviewer::{Command, Reply};
use jiff::Timestamp;
use totp_rs::Totp;

use crate::Reviewer;

/// Right after enrolment, two more codes work: those of the current 30-second step and the next.
pub struct Authenticator {
    totp: Totp,
    last_step: u64,
}

impl Authenticator {
    /// Reads the secret from an `otpauth://` address.
    pub fn scan(uri: &str) -> Self {
        Self {
            totp: Totp::from_url(uri.trim()).unwrap(),
            last_step: 0,
        }
    }

    /// Gives this reviewer their first second factor.
    #[track_caller]
    pub fn enrol(reviewer: &mut Reviewer) -> Self {
        let app = Self::begin_enrolment(reviewer);
        app.finish_enrolment(reviewer);
        app
    }

    /// Asks the daemon for a new secret and scans it.
    #[track_caller]
    pub fn begin_enrolment(reviewer: &mut Reviewer) -> Self {
        let Ok(Reply::Enrolment(enrolment)) =
            reviewer.call(Command::BeginEnrolment { current_code: None })
        else {
            panic!("no enrolment");
        };
        Self::scan(&enrolment.uri)
    }

    /// Confirms the secret with the code of the previous step.
    #[track_caller]
    pub fn finish_enrolment(&self, reviewer: &mut Reviewer) {
        // The code expires if the step ends before it arrives, so a second try is allowed.
        let mut finish = || {
            reviewer.call(Command::FinishEnrolment {
                code: self.code_at((step() - 1) * 30),
            })
        };
        finish().or_else(|_| finish()).unwrap();
    }

    /// Returns a valid code that has not been used.
    #[track_caller]
    pub fn code(&mut self) -> String {
        self.last_step = step().max(self.last_step + 1);
        assert!(
            self.last_step <= step() + 1,
            "this test needs more codes than a step has"
        );
        self.code_at(self.last_step * 30)
    }

    pub fn code_at(&self, second: u64) -> String {
        self.totp.generate(second).to_string()
    }

    /// Returns the code of two minutes ago.
    pub fn stale_code(&self) -> String {
        self.code_at((step() - 4) * 30)
    }
}

fn step() -> u64 {
    Timestamp::now().as_second().unsigned_abs() / 30
}
