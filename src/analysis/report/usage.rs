//! The report's plain figures: by agent and version, and day by day.

use std::collections::BTreeMap;

use chrono::{NaiveDate, TimeDelta};
use serde::Serialize;

use super::Period;
use crate::analysis::day::{Figures, Total, merge, of_agent};
use crate::analysis::findings::time;
use crate::text::Name;

/// The charts reach back four weeks where there are runs, and further only to cover a long period.
const USUAL_DAYS: i64 = 28;
const MOST_DAYS: i64 = 120;

/// Means per run, over the runs that show each figure.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Usage {
    pub runs: u64,
    pub pass_rate: Option<f64>,
    pub llm_calls: Option<f64>,
    pub tool_calls: Option<f64>,
    pub tool_errors: Option<f64>,
    pub input_tokens: Option<f64>,
    pub output_tokens: Option<f64>,
    pub duration_ms: Option<f64>,
    pub missing_runs: MissingRuns,
}

/// How many runs do not show each figure.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct MissingRuns {
    pub pass_rate: u64,
    pub llm_calls: u64,
    pub tool_calls: u64,
    pub tool_errors: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub duration_ms: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct TwoPeriods {
    pub previous: Usage,
    pub current: Usage,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct AgentUsage {
    pub agent: Name,
    #[serde(flatten)]
    pub usage: TwoPeriods,
    /// Oldest first.
    pub versions: Vec<VersionUsage>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct VersionUsage {
    pub harness_version: Name,
    #[serde(flatten)]
    pub usage: TwoPeriods,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct DayUsage {
    pub date: NaiveDate,
    #[serde(flatten)]
    pub usage: Usage,
    /// Those that came into use on this day.
    pub new_versions: Vec<NewVersion>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct NewVersion {
    pub agent: Name,
    pub harness_version: Name,
}

impl Usage {
    fn of<'a>(versions: impl Iterator<Item = &'a Figures> + Clone) -> Self {
        let mean = |figure: fn(&Figures) -> Total| versions.clone().map(figure).sum::<Total>().mean();
        let runs = versions.clone().map(|figures| figures.runs).sum();
        let missing =
            |figure: fn(&Figures) -> Total| runs - versions.clone().map(figure).sum::<Total>().known;
        Self {
            runs,
            missing_runs: MissingRuns {
                pass_rate: missing(|figures| figures.passed),
                llm_calls: missing(|figures| figures.llm_calls),
                tool_calls: missing(|figures| figures.tool_calls),
                tool_errors: missing(|figures| figures.tool_errors),
                input_tokens: missing(|figures| figures.input_tokens),
                output_tokens: missing(|figures| figures.output_tokens),
                duration_ms: missing(|figures| figures.duration_ms),
            },
            pass_rate: mean(|figures| figures.passed),
            llm_calls: mean(|figures| figures.llm_calls),
            tool_calls: mean(|figures| figures.tool_calls),
            tool_errors: mean(|figures| figures.tool_errors),
            input_tokens: mean(|figures| figures.input_tokens),
            output_tokens: mean(|figures| figures.output_tokens),
            duration_ms: mean(|figures| figures.duration_ms),
        }
    }
}

impl TwoPeriods {
    /// `None` when neither period has a run that `keep` picks.
    fn of(periods: [&[Figures]; 2], keep: impl Fn(&&Figures) -> bool) -> Option<Self> {
        let [previous, current] = periods.map(|versions| Usage::of(versions.iter().filter(&keep)));
        (previous.runs + current.runs > 0).then_some(Self { previous, current })
    }
}

pub(super) fn agent_usage(
    all_time: &[&Figures],
    previous: &[Figures],
    current: &[Figures],
) -> Vec<AgentUsage> {
    let agent = |versions: &[&Figures]| {
        let agent = versions[0].agent.clone();
        let periods = [of_agent(previous, &agent), of_agent(current, &agent)];
        let mut by_age: Vec<&Figures> = versions.to_vec();
        by_age.sort_by_key(|figures| figures.began_ns);
        let versions = by_age.into_iter().filter_map(|Figures { harness_version, .. }| {
            let usage = TwoPeriods::of(periods, |figures| figures.harness_version == *harness_version)?;
            Some(VersionUsage { harness_version: harness_version.clone(), usage })
        });
        Some(AgentUsage { usage: TwoPeriods::of(periods, |_| true)?, versions: versions.collect(), agent })
    };
    all_time.chunk_by(|a, b| a.agent == b.agent).filter_map(agent).collect()
}

/// The figures of each day that the charts show, days without runs included.
pub(super) struct Calendar(BTreeMap<NaiveDate, Vec<Figures>>);

impl Calendar {
    /// `timeline` ends with the period.
    pub fn of(period: Period, timeline: &[&Figures]) -> Self {
        let mut parts: BTreeMap<NaiveDate, Vec<&Figures>> = BTreeMap::new();
        for figures in timeline {
            parts.entry(time(figures.first_start_ns).date_naive()).or_default().push(figures);
        }
        let (since, mut last) =
            (period.since.date_naive(), (period.until - TimeDelta::nanoseconds(1)).date_naive());
        if (last - since).num_days() >= MOST_DAYS {
            last = parts.last_key_value().map_or(last, |(newest, _)| *newest);
        }
        let back = |days: i64| last - TimeDelta::days(days - 1);
        let oldest = parts.first_key_value().map_or(since, |(oldest, _)| *oldest);
        let first = since.min(back(USUAL_DAYS)).max(oldest).max(back(MOST_DAYS)).min(back(7));
        let day = |date| (date, merge(parts.remove(&date).unwrap_or_default()));
        Self(first.iter_days().take_while(|date| *date <= last).map(day).collect())
    }

    pub fn days(&self) -> impl Iterator<Item = &[Figures]> {
        self.0.values().map(Vec::as_slice)
    }

    pub fn usage(&self, all_time: &[&Figures]) -> Vec<DayUsage> {
        let day = |(&date, versions): (&NaiveDate, &Vec<Figures>)| {
            let began = all_time.iter().filter(|figures| time(figures.began_ns).date_naive() == date);
            let new_versions = began.map(|figures| NewVersion {
                agent: figures.agent.clone(),
                harness_version: figures.harness_version.clone(),
            });
            DayUsage { date, usage: Usage::of(versions.iter()), new_versions: new_versions.collect() }
        };
        self.0.iter().map(day).collect()
    }
}
