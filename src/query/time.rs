//! Times as people type them, and as the tables hold them: in nanoseconds or whole days since 1970.

use anyhow::{Result, anyhow};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};

pub const DAY_NS: u64 = 86_400_000_000_000;

/// A sender's clock can give any number. Those past the year 2262 all become that year.
pub fn time_of(time_ns: u64) -> DateTime<Utc> {
    DateTime::from_timestamp_nanos(i64::try_from(time_ns).unwrap_or(i64::MAX))
}

/// 0 for a time before 1970, and the largest number for one past 2262.
pub fn nanoseconds_of(time: DateTime<Utc>) -> u64 {
    match time.timestamp_nanos_opt() {
        Some(time_ns) => u64::try_from(time_ns).unwrap_or(0),
        None if time > DateTime::UNIX_EPOCH => u64::MAX,
        None => 0,
    }
}

/// The number of the day of [`time_of`].
pub fn day_of(time_ns: u64) -> u64 {
    time_ns.min(i64::MAX as u64) / DAY_NS
}

pub fn date_of(day: u64) -> NaiveDate {
    time_of(day.saturating_mul(DAY_NS)).date_naive()
}

/// Reads a date, a date with a time, `now`, `today`, `yesterday`, or an age such as `7d`. Days begin at
/// midnight in UTC, and a time without an offset is in UTC too.
pub fn parse_time(text: &str, now: DateTime<Utc>) -> Result<DateTime<Utc>> {
    let text = text.trim();
    let midnight = |date: NaiveDate| date.and_time(NaiveTime::MIN).and_utc();
    let parsed = match text.to_lowercase().as_str() {
        "now" => Some(now),
        "today" => Some(midnight(now.date_naive())),
        "yesterday" => now.date_naive().pred_opt().map(midnight),
        _ => match text.parse::<NaiveDate>() {
            Ok(date) => Some(midnight(date)),
            Err(_) => date_and_time(text).or_else(|| now.checked_sub_signed(age(text)?)),
        },
    };
    parsed.ok_or_else(|| {
        anyhow!(
            "{text:?} is not a time; give a date (2026-12-21), a date and time in UTC (2026-12-21 09:00), \
             RFC 3339, an age (7d), now, today or yesterday"
        )
    })
}

fn date_and_time(text: &str) -> Option<DateTime<Utc>> {
    if let Ok(time) = text.parse::<DateTime<Utc>>() {
        return Some(time);
    }
    let bare = text.to_uppercase();
    let bare = bare.trim_end_matches("UTC").trim_end_matches('Z').trim_end().replace('T', " ");
    let layouts = ["%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S%.f"];
    layouts
        .iter()
        .find_map(|layout| NaiveDateTime::parse_from_str(&bare, layout).ok())
        .map(|time| time.and_utc())
}

/// `1M` is a month and `1m` a minute, so the text is first tried as typed. `7D` then works in lower case.
fn age(text: &str) -> Option<TimeDelta> {
    let age = humantime::parse_duration(text).or_else(|_| humantime::parse_duration(&text.to_lowercase()));
    TimeDelta::from_std(age.ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_people_type_them_and_as_they_are_printed() {
        let now = "2026-12-29T11:30:00Z".parse().unwrap();
        for (text, expected) in [
            ("now", "2026-12-29 11:30:00 UTC"),
            ("Today", "2026-12-29 00:00:00 UTC"),
            (" yesterday ", "2026-12-28 00:00:00 UTC"),
            ("7D", "2026-12-22 11:30:00 UTC"),
            ("1W 2H", "2026-12-22 09:30:00 UTC"),
            ("2026-12-21", "2026-12-21 00:00:00 UTC"),
            ("2026-12-21 09:05", "2026-12-21 09:05:00 UTC"),
            ("2026-12-21 09:05 UTC", "2026-12-21 09:05:00 UTC"),
            ("2026-12-21T09:05", "2026-12-21 09:05:00 UTC"),
            ("2026-12-21 09:05:07.250 UTC", "2026-12-21 09:05:07.250 UTC"),
            ("2026-12-21T09:05:07+02:00", "2026-12-21 07:05:07 UTC"),
        ] {
            assert_eq!(parse_time(text, now).unwrap().to_string(), expected, "{text}");
        }
        for text in ["", "7", "21/12/2026", "2026-12-21 09:05 CET", "2026-12-21 25:00"] {
            assert!(parse_time(text, now).is_err(), "{text}");
        }
    }
}
