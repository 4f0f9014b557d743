//! What a bypass is asked for with, and shown as.

use std::ops::RangeInclusive;

use airlock_proto::request::RequestId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub const BYPASS_SECONDS: RangeInclusive<u32> = 1..=600;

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
    Stated { agent: String, action: String, args: Vec<(String, String)> },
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
