//! All the selected runs over time, for the page's charts. It skips all that a report does to judge each finding.

use anyhow::Result;
use polars::prelude::{Expr, col};

use super::trends::{DayUsage, Trends};
use crate::analysis::findings::Finding;
use crate::analysis::versions::VersionOrder;
use crate::query::{date_of, day_of, lit_u64};
use crate::tables::rollup::{DayKey, Rollup, RunCounts, VersionKey};
use crate::text::Name;

/// A chart takes the first of these numbers of days for each point that gives no more than `MOST_POINTS`.
const DAYS_PER_POINT: [u64; 5] = [1, 7, 28, 364, 3_640];
const MOST_POINTS: usize = 120;
/// A longer stretch without runs takes only one point. One run that a wrong clock puts in 1970 then costs two.
const LONGEST_GAP: u64 = 7;

pub struct DailyFigures {
    /// Each is of `days_per_point` days from its date on.
    pub days: Vec<DayUsage>,
    pub days_per_point: u64,
    /// Some stretch without runs was shortened.
    pub skips_days: bool,
    pub currency: Option<Name>,
    trends: Trends,
}

impl DailyFigures {
    /// `all_time` tells when each version began.
    pub fn of(selected: &Rollup, all_time: &Rollup, currency: Option<Name>) -> Result<Self> {
        let with_runs = Vec::from_iter(selected.runs_by::<DayKey, RunCounts>()?.keys().map(|key| key.day));
        let fits = |step: &u64| points_for(&with_runs, *step).len() <= MOST_POINTS;
        let step = DAYS_PER_POINT.into_iter().find(fits).unwrap_or(u64::from(u32::MAX));
        let points = points_for(&with_runs, step);

        let first = with_runs.first().copied().unwrap_or(0);
        let start_of_point = |day: Expr| day.clone() - (day - lit_u64(first)) % lit_u64(step);
        let by_point = selected.with(|table| table.with_column(start_of_point(col("day"))));
        let trends = Trends::on(points.iter().map(|day| date_of(*day)), &by_point)?;

        let counted = selected.runs_by::<VersionKey, RunCounts>()?;
        let order = VersionOrder::of(all_time)?;
        let beginnings = order.iter().filter(|(version, _)| counted.contains_key(*version));
        let beginnings = beginnings.filter_map(|(version, began_ns)| {
            let day = day_of(began_ns);
            Some((version, date_of(day - day.checked_sub(first)? % step)))
        });
        Ok(Self {
            days: trends.usage(beginnings),
            days_per_point: step,
            skips_days: points.windows(2).any(|pair| pair[1] - pair[0] > step),
            currency,
            trends,
        })
    }

    /// At each of the points.
    pub fn rates_of(&self, finding: &Finding) -> Vec<Option<f64>> {
        self.trends.daily_rates(finding)
    }
}

/// The first day of each point of a chart that has all these days, which are in order.
pub fn points_for(days: &[u64], days_per_point: u64) -> Vec<u64> {
    let mut points: Vec<u64> = Vec::new();
    for day in days {
        let point = day - (day - days[0]) % days_per_point;
        match points.last() {
            Some(&last) if last == point => continue,
            Some(&last) if (point - last) / days_per_point > LONGEST_GAP + 1 => {
                points.push(last + days_per_point)
            }
            Some(&last) => points.extend((last..point).step_by(days_per_point as usize).skip(1)),
            None => {}
        }
        points.push(point);
    }
    points
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_gaps_stay_and_long_ones_take_one_point() {
        assert_eq!(points_for(&[0, 20_000, 20_003], 1), [0, 1, 20_000, 20_001, 20_002, 20_003]);
        assert_eq!(points_for(&[3, 9, 10, 25], 7), [3, 10, 17, 24]);
    }
}
