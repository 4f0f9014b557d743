//! Writes times for a terminal, in the reviewer's own time zone.

use jiff::{Timestamp, ZonedDateTime};

/// Writes a time in the time zone of `now`. It has its date unless that is today's.
pub fn local_time(at: Timestamp, now: &ZonedDateTime) -> String {
    let local = at.to_zoned_datetime(now.time_zone().clone());
    let format = if local.date() == now.date() {
        "%H:%M %Z"
    } else {
        "%Y-%m-%d %H:%M %Z"
    };
    local.strftime(format).to_string()
}
