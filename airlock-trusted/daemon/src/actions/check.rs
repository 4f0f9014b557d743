//! Describes how the verifier looks for an action's effect.

use jiff::Timestamp;

use super::github;
use crate::model::Plan;

pub enum Check {
    /// The effect can't be verified.
    None,
    GitHub(github::Check),
    /// Exit code 0 confirms the effect, a listed code contradicts it, and any other leaves it unknown.
    Command {
        plan: Box<Plan>,
        contradicted_exit_codes: Vec<i32>,
    },
}

/// What the verifier needs to tell this request's effect from one that was already there.
#[derive(Clone, Copy)]
pub struct Scope {
    /// When its first attempt began.
    pub since: Timestamp,
    pub earlier_effect: EarlierEffect,
    /// The number or id that the reply to the last attempt gave.
    pub made: Option<u64>,
    /// Whether GitHub answered the last attempt with 201 or 204, which a redirected read never gives.
    pub was_accepted: bool,
    /// Whether the last attempt was so recent that a list may not show its effect yet. An absence from a list then
    /// gives `unknown` with the remark `NotSeenYet`, and the verifier looks again.
    pub lists_may_lag: bool,
    /// Whether the last attempt was broken off so recently that GitHub may still be at work on it. Any absence then
    /// counts like one from a list.
    pub may_still_land: bool,
}

/// What an identical request did shortly before.
#[derive(Clone, Copy, PartialEq)]
pub enum EarlierEffect {
    None,
    Made(u64),
    Unverified,
}
