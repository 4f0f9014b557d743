//! The fixed limits. The ones that an owner can change are in the daemon's configuration.

use std::ops::RangeInclusive;
use std::time::Duration;

pub const MIB: usize = 1024 * 1024;

/// One MCP line or socket frame.
pub const FRAME_BYTES: usize = 8 * MIB;
/// Nested arrays and objects in one frame.
pub const FRAME_DEPTH: usize = 32;
/// Values in one frame. A parsed value is many times larger than its text.
pub const FRAME_VALUES: usize = 65_536;
/// How long a frame that was begun may take to arrive.
pub const FRAME_TIME: Duration = Duration::from_secs(10);
/// Unfinished frames and unread replies, over all of one agent's connections.
pub const AGENT_BUFFER_BYTES: usize = 32 * MIB;

pub const REASON_BYTES: usize = 2_000;
pub const NOTE_BYTES: usize = 2_000;
pub const IDEMPOTENCY_KEY_BYTES: usize = 128;
pub const TEXT_CHARS: usize = 65_536;
/// Of what one call reads from a file or writes to it.
pub const CONTENT_BYTES: usize = MIB;
pub const LIST_ITEMS: usize = 100;

pub const TTL_SECONDS: RangeInclusive<i64> = 1..=7 * 24 * 3600;
pub const WAIT_SECONDS: RangeInclusive<i64> = 0..=50;
pub const DEFAULT_WAIT_SECONDS: u32 = 25;
/// How long a call waits for a probe. Harnesses give up on one after about a minute.
pub const PROBE_TIME: Duration = Duration::from_secs(45);

/// Requests in one page of a listing.
pub const PAGE_SIZE: RangeInclusive<i64> = 1..=100;
pub const DEFAULT_PAGE_SIZE: u32 = 20;
