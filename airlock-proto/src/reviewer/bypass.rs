//! What a bypass is asked for with, and shown as.

use std::ops::RangeInclusive;

use crate::request::RequestId;
use crate::text::{duration, quoted, safe};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Rejection, RejectionCode};

pub const BYPASS_SECONDS: RangeInclusive<u32> = 1..=600;

impl Rejection {
    pub fn no_bypass(problem: impl std::fmt::Display) -> Self {
        RejectionCode::Invalid.because(format!("No bypass was granted: {problem}."))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BypassTerms {
    pub scope: BypassScope,
    pub seconds: u32,
    pub uses: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum BypassScope {
    /// That pending request's agent, action and exact arguments. The request itself stays pending.
    Like(RequestId),
    /// `args` are parameters with their patterns or, for a command, with their exact values.
    Stated {
        agent: String,
        action: String,
        args: Vec<(String, String)>,
    },
}

/// One that is in force.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bypass {
    pub id: String,
    pub reviewer: String,
    pub agent: String,
    pub action: String,
    /// With none, it covers any arguments.
    pub args: Vec<(String, String)>,
    /// Whether `args` are all the arguments, exactly, and not patterns.
    pub exact: bool,
    pub uses_left: u32,
    pub expires_at: Timestamp,
}

impl Bypass {
    /// Such as `9m 58s, 3 uses left`.
    pub fn left(&self, now: Timestamp) -> String {
        let plural = if self.uses_left == 1 { "" } else { "s" };
        format!(
            "{}, {} use{plural} left",
            duration(self.expires_at.duration_since(now).as_secs()),
            self.uses_left
        )
    }

    /// The arguments that it covers, as safe text.
    pub fn covers(&self) -> String {
        let args: Vec<_> = self
            .args
            .iter()
            .map(|(name, value)| format!("{}={}", safe(name), quoted(value)))
            .collect();
        match (self.exact, args.is_empty()) {
            (true, true) => "no arguments".to_owned(),
            (true, false) => format!("exactly {}", args.join(" ")),
            (false, true) => "any arguments".to_owned(),
            (false, false) => args.join(" "),
        }
    }

    /// All of it in a sentence of safe text.
    pub fn describe(&self, now: Timestamp) -> String {
        let Self {
            id,
            reviewer,
            agent,
            action,
            ..
        } = self;
        safe(&format!(
            "{id}: agent {agent} runs {action} unasked, with {}. By {reviewer}; {}.",
            self.covers(),
            self.left(now)
        ))
    }
}
