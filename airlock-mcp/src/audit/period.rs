//! Parses the times that begin and end a period. As in the ledger, they are in UTC by default.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;

/// A date alone stands for the first moment of that day.
pub fn parse_start(text: &str) -> Result<Timestamp, String> {
    parse(text, Time::MIN)
}

/// A date alone stands for the last moment of that day.
pub fn parse_end(text: &str) -> Result<Timestamp, String> {
    parse(text, Time::MAX)
}

fn parse(text: &str, time_of_day: Time) -> Result<Timestamp, String> {
    let text = text.trim().to_ascii_uppercase();
    let text = text.strip_suffix(" UTC").unwrap_or(&text);
    let in_utc = |time: DateTime| Offset::UTC.to_timestamp(time);
    let parsed = if text.contains(['T', ' ']) {
        // A zone's name would be ignored, so a time that has one must also have its offset.
        let without_zone = text.replace('[', " ");
        let exact = text.parse::<Timestamp>();
        exact.or_else(|_| without_zone.parse().and_then(in_utc))
    } else {
        let day = text.parse::<Date>();
        day.and_then(|day| in_utc(day.to_datetime(time_of_day)))
    };
    parsed.map_err(|_| {
        "write a date as 2026-12-31, or a time as 2026-12-31T17:00:00+01:00".to_owned()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_a_whole_day_and_a_time_is_exact() {
        let start = |text| parse_start(text).unwrap().to_string();
        let end = |text| parse_end(text).unwrap().to_string();
        assert_eq!(start("2026-12-31"), "2026-12-31T00:00:00Z");
        assert_eq!(end(" 2026-12-31\r"), "2026-12-31T23:59:59.999999999Z");
        for time in [
            "2026-12-31T16:00:00Z",
            "2026-12-31t16:00z",
            "2026-12-31 16:00",
            "2026-12-31 16:00:00 UTC",
            "2026-12-31T17:00:00+01:00",
        ] {
            assert_eq!(end(time), "2026-12-31T16:00:00Z", "{time}");
        }
    }

    #[test]
    fn an_ambiguous_or_impossible_time_is_refused() {
        for text in [
            "01/02/2026",
            "2026-02-30",
            "2026-12-31 16:00 CET",
            "2026-12-31T16:00[Europe/Berlin]",
            "7d",
            "",
        ] {
            assert!(parse_start(text).is_err(), "{text}");
        }
    }
}
