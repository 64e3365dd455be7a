//! The stretch of time that a report is about.

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, Datelike, NaiveDate, NaiveTime, SubsecRound, TimeDelta, TimeZone, Utc, Weekday};

const WEEK: TimeDelta = TimeDelta::weeks(1);

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Period {
    pub since: DateTime<Utc>,
    /// Exclusive.
    pub until: DateTime<Utc>,
}

impl Period {
    /// It ends now unless told otherwise, and lasts 7 days unless told otherwise.
    pub fn between(
        since: Option<DateTime<Utc>>,
        until: Option<DateTime<Utc>>,
        now: DateTime<Utc>,
    ) -> Result<Self> {
        let until = until.unwrap_or(now.trunc_subsecs(0) + TimeDelta::seconds(1));
        let since = since.unwrap_or(until.checked_sub_signed(WEEK).unwrap_or(until));
        ensure!(
            since < until,
            "the period would start at {since} and end at {until}; give an earlier --since"
        );
        ensure!(
            [since, until].iter().all(|time| (1..=9999).contains(&time.year())),
            "the period from {since} to {until} is out of range; keep it within the years 1 to 9999"
        );
        Ok(Self { since, until })
    }

    /// An ISO week such as `2026-W52`, from Monday to Monday in UTC; or `last`, the one before today's.
    pub fn week(text: &str, now: DateTime<impl TimeZone>) -> Result<Self> {
        let name = text.trim().to_uppercase();
        let (year, week) = if name == "LAST" {
            // At 07:00 on Monday in Singapore it is still Sunday in UTC, but nobody there means the week before last.
            let week = (now.date_naive().max(now.to_utc().date_naive()) - WEEK).iso_week();
            (week.year(), week.week())
        } else {
            year_and_week(&name).with_context(|| {
                format!("{text:?} is not a week; give an ISO week such as 2026-W52, or `last`")
            })?
        };
        let monday = NaiveDate::from_isoywd_opt(year, week, Weekday::Mon).with_context(|| {
            format!("{year} has no week {week}; weeks count from 1 to 52, or 53 in some years")
        })?;
        let since = monday.and_time(NaiveTime::MIN).and_utc();
        Ok(Self { since, until: since + WEEK })
    }

    /// `2026-W52`, when it is exactly that week.
    pub fn week_name(self) -> Option<String> {
        let name = self.since.format("%G-W%V").to_string();
        Self::week(&name, self.since).is_ok_and(|week| week == self).then_some(name)
    }

    /// The start of the period before, which is as long as this one.
    pub fn previous_since(self) -> DateTime<Utc> {
        self.since - (self.until - self.since)
    }

    /// The times at which a report divides the runs, in order.
    pub fn cuts(self) -> [DateTime<Utc>; 3] {
        [self.previous_since(), self.since, self.until]
    }

    /// 0 for a time inside it, -1 for the period before, and so on.
    pub fn number_of(self, time: DateTime<Utc>) -> i64 {
        let ns = |span: TimeDelta| {
            i128::from(span.num_seconds()) * 1_000_000_000 + i128::from(span.subsec_nanos())
        };
        let number = ns(time - self.since).div_euclid(ns(self.until - self.since));
        number.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }
}

/// Of `2026-W52` or `2026W52`.
fn year_and_week(name: &str) -> Option<(i32, u32)> {
    let (year, week) = name.split_once('W')?;
    let year: i32 = year.trim_end_matches('-').parse().ok()?;
    (1000..9999).contains(&year).then_some((year, week.parse().ok()?))
}
