//! How an action's effect is looked for.

use jiff::Timestamp;

use super::github;
use crate::model::Plan;

pub enum Check {
    /// There is no way to tell.
    None,
    GitHub(github::Check),
    /// Exit 0 confirms, a listed code contradicts, and all else is unknown.
    Command {
        plan: Box<Plan>,
        contradicted_exit_codes: Vec<i32>,
    },
}

/// What tells this request's effect from one that was there already.
#[derive(Clone, Copy)]
pub struct Scope {
    /// When its first attempt began.
    pub since: Timestamp,
    pub earlier_effect: EarlierEffect,
}

/// What an identical request did shortly before.
#[derive(Clone, Copy, PartialEq)]
pub enum EarlierEffect {
    None,
    Made(u64),
    Unverified,
}
