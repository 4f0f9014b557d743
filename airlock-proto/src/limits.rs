//! Names the limits that are fixed.
//!
//! The limits that an owner can change are in the daemon's configuration.

use std::ops::RangeInclusive;
use std::time::Duration;

pub const MIB: usize = 1024 * 1024;

/// The longest MCP line or socket frame.
pub const FRAME_BYTES: usize = 8 * MIB;
/// How deeply arrays and objects may be nested in one frame.
pub const FRAME_DEPTH: usize = 32;
/// How many values one frame may hold. They are limited because a parsed value takes many times
/// more memory than its text.
pub const FRAME_VALUES: usize = 65_536;
/// How long the rest of a frame may take to arrive after its first byte.
pub const FRAME_TIME: Duration = Duration::from_secs(10);
/// How many bytes of unfinished frames and unread replies one agent may have, over all of its
/// connections.
pub const AGENT_BUFFER_BYTES: usize = 32 * MIB;

pub const REASON_BYTES: usize = 2_000;
pub const NOTE_BYTES: usize = 2_000;
pub const IDEMPOTENCY_KEY_BYTES: usize = 128;
pub const TEXT_CHARS: usize = 65_536;
/// The most that one call may read from a file or write to it.
pub const CONTENT_BYTES: usize = MIB;
pub const LIST_ITEMS: usize = 100;

/// How many steps a batch may have.
pub const BATCH_STEPS: RangeInclusive<usize> = 2..=50;
/// How large the arguments of all its steps may be, as JSON.
pub const BATCH_BYTES: usize = 4 * MIB;
/// How many requests one decision may name.
pub const DECIDED_TOGETHER: usize = 100;

pub const TTL_SECONDS: RangeInclusive<i64> = 1..=7 * 24 * 3600;
pub const WAIT_SECONDS: RangeInclusive<i64> = 0..=50;
pub const DEFAULT_WAIT_SECONDS: u32 = 25;
/// How long a call waits for a probe (a read-only check). Harnesses give up on a call after about a
/// minute.
pub const PROBE_TIME: Duration = Duration::from_secs(45);

/// How many requests one page of a listing may hold.
pub const PAGE_SIZE: RangeInclusive<i64> = 1..=100;
pub const DEFAULT_PAGE_SIZE: u32 = 20;

/// How much of an own action's or a tool's output goes to the agent.
pub const OUTPUT_BYTES: usize = MIB;
/// How many values that output may hold, and how deeply nested. The rest of a frame is for the reply around it.
pub const OUTPUT_VALUES: usize = 60_000;
pub const OUTPUT_DEPTH: usize = 22;
