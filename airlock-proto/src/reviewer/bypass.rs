//! Defines how a reviewer asks for a bypass, which lets matching requests run without review for a
//! short time, and how one is shown.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Condition, Rejection, RejectionCode};
use crate::request::RequestId;
use crate::text::{duration, quoted, safe};

pub const BYPASS_SECONDS: RangeInclusive<u32> = 1..=600;

impl Rejection {
    pub fn no_bypass(problem: impl std::fmt::Display) -> Self {
        RejectionCode::Invalid.because(format!("No bypass was granted: {problem}."))
    }
}

/// An agent with the actions that it holds, for any of which a bypass can be granted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BypassChoice {
    pub agent: String,
    pub actions: Vec<String>,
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
    /// Covers the agent, action and exact arguments of this pending request. The request itself
    /// stays pending.
    Like(RequestId),
    /// Covers the named agent and action. `args` pairs each parameter with a pattern or, for a
    /// command, with its exact value.
    Stated {
        agent: String,
        action: String,
        args: Vec<(String, String)>,
    },
}

/// A bypass to suggest to a reviewer who wants more requests like one to run without review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BypassOffer {
    pub scope: BypassScope,
    /// The arguments that the agent could still choose, as in [`Bypass::free`].
    pub free: Vec<Condition>,
}

/// A bypass that is in force.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bypass {
    pub id: String,
    pub reviewer: String,
    pub agent: String,
    pub action: String,
    /// If this is empty and `exact` is false, the bypass covers any arguments.
    pub args: Vec<(String, String)>,
    /// Whether `args` holds the exact values of all the arguments, rather than patterns.
    pub exact: bool,
    /// The arguments that the agent may choose. The text of each lists its values, or is empty if there are many.
    #[serde(default)]
    pub free: Vec<Condition>,
    pub uses_left: u32,
    pub expires_at: Timestamp,
}

impl Bypass {
    /// Describes the time and uses that remain, such as `9m 58s, 3 uses left`.
    pub fn left(&self, now: Timestamp) -> String {
        let plural = if self.uses_left == 1 { "" } else { "s" };
        format!(
            "{}, {} use{plural} left",
            duration(self.expires_at.duration_since(now).as_secs()),
            self.uses_left
        )
    }

    /// Describes the arguments that the bypass covers, as text that is safe to show.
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

    /// Describes the whole bypass, as text that is safe to show.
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
