//! Each measure's value under both versions, and the test that fits the design.

use rayon::prelude::*;

use super::design::{Grouped, LostTasks, Units};
use super::measure::{DURATION, Measure};
use super::missing::Gaps;
use super::{Design, Metric, Scale, TASK_COVERAGE};
use crate::analysis::day::Total;
use crate::analysis::frame::Frame;
use crate::config::Margins;
use crate::stats::{self, Ranked, SampleMean};

/// One measure under one version.
struct Column {
    /// Empty when each run is a unit of its own.
    units: Vec<Total>,
    known_runs: u64,
    sample: Option<SampleMean>,
}

impl Units<'_> {
    /// One metric for each measure, and after the mean duration its quantiles. They have no verdicts yet.
    pub fn metrics(&self, measures: &[Measure], margins: Margins, warnings: &mut Vec<String>) -> Vec<Metric> {
        let (before, after) =
            rayon::join(|| self.sides[0].columns(measures), || self.sides[1].columns(measures));
        let of_measure = |(at, measure): (usize, &Measure)| {
            let columns = [&before[at], &after[at]];
            let gaps = Gaps::of(self, measure, columns.map(|column| column.known_runs));
            let mut mean = self.metric(measure, columns, margins);
            mean.allow_for(gaps.runs, gaps.around_mean(mean.difference));
            let mut metrics = vec![mean];
            if measure.name == DURATION {
                metrics.extend(self.quantiles(columns, &gaps, margins));
            }
            if self.design == Design::Unpaired {
                let runs_per_unit = columns.map(Column::runs_per_unit).into_iter().fold(1.0, f64::max);
                metrics.iter_mut().for_each(|metric| metric.runs_per_unit = runs_per_unit);
            }
            metrics
        };
        let metrics: Vec<Vec<Metric>> = measures.par_iter().enumerate().map(of_measure).collect();

        let names = |fits: &dyn Fn(usize) -> bool| {
            let names: Vec<&str> =
                (0..measures.len()).filter(|&at| fits(at)).map(|at| measures[at].name.as_str()).collect();
            (!names.is_empty()).then(|| names.join(", "))
        };
        if let Some(names) = names(&|at| self.raw_totals_disagree(&measures[at], &metrics[at][0])) {
            warnings.push(format!(
                "The raw totals tell another story for {names}, because the versions ran different mixes of \
                 tasks. The figures here compare like with like."
            ));
        }
        metrics.concat()
    }

    fn metric(&self, measure: &Measure, [before, after]: [&Column; 2], margins: Margins) -> Metric {
        let (is_rate, step) = (measure.scale == Scale::Rate, measure.scale.step());
        let mut means = [before, after].map(|column| Some(column.sample?.mean));
        let test = if self.design == Design::Paired {
            let pairs: Vec<(f64, f64)> =
                before.units.iter().zip(&after.units).filter_map(|(a, b)| a.mean().zip(b.mean())).collect();
            if !pairs.is_empty() {
                means = [
                    mean(pairs.iter().map(|pair| Some(pair.0))),
                    mean(pairs.iter().map(|pair| Some(pair.1))),
                ];
            }
            if is_rate { stats::paired_rates(&pairs) } else { stats::paired_means(&pairs, step) }
        } else {
            before.sample.zip(after.sample).and_then(|(before, after)| match is_rate {
                true => stats::unpaired_rates((before.mean, before.units), (after.mean, after.units)),
                false => Some(stats::unpaired_means(before, after, step)),
            })
        };
        Metric::new(&measure.name, measure.scale, means, test, margins)
    }

    fn quantiles(&self, columns: [&Column; 2], gaps: &Gaps, margins: Margins) -> [Metric; 2] {
        let rank = |side: usize| Ranked::new(self.durations(side, columns), columns[side].sample?.units);
        let (before, after) = rayon::join(|| rank(0), || rank(1));
        [("duration_p50_ms", 0.5), ("duration_p95_ms", 0.95)].map(|(name, level)| {
            let values = [&before, &after].map(|side| Some(side.as_ref()?.quantile(level)));
            let both = before.as_ref().zip(after.as_ref());
            let is_paired = self.design == Design::Paired;
            let test =
                both.map(|(before, after)| stats::quantile_difference(before, after, level, 1.0, is_paired));
            let mut metric = Metric::new(name, Scale::Milliseconds, values, test, margins);
            let leeway = both.map(|(before, after)| gaps.around_quantile([before, after], level));
            metric.allow_for(gaps.runs, leeway.unwrap_or_default());
            metric
        })
    }

    /// If paired, a task gives as many trials to one side as to the other, so that the mixes are equal.
    fn durations(&self, side: usize, [before, after]: [&Column; 2]) -> Vec<f64> {
        let durations = self.sides[side].runs.iter().map(|run| run.totals.duration_ms);
        let is_paired = self.design == Design::Paired && before.known_runs.min(after.known_runs) > 0;
        let Some(task_of) = self.sides[side].unit_of.as_ref().filter(|_| is_paired) else {
            return durations.flatten().collect();
        };
        let mut room: Vec<u64> =
            before.units.iter().zip(&after.units).map(|(a, b)| a.known.min(b.known)).collect();
        let kept = durations.zip(task_of).filter_map(|(duration, &task)| {
            let duration = duration?;
            room[task as usize] = room[task as usize].checked_sub(1)?;
            Some(duration)
        });
        kept.collect()
    }

    fn raw_totals_disagree(&self, measure: &Measure, metric: &Metric) -> bool {
        let Some((raw, paired)) = self.raw.as_ref().zip(metric.difference) else { return false };
        let [before, after] = raw.each_ref().map(|runs| mean(runs.iter().map(|run| (measure.read)(run))));
        let Some((before, after)) = before.zip(after) else { return false };
        let moved_alone =
            paired == 0.0 && metric.margin.is_some_and(|margin| (after - before).abs() > margin);
        // Rounding alone points no way.
        moved_alone || (after - before) * paired < -1e-12 * before * before
    }
}

impl LostTasks {
    /// The share of all tasks that each version ran to its end.
    pub fn metric(self, margins: Margins) -> Metric {
        let kinds =
            [(self.common, (1.0, 1.0)), (self.only_baseline, (1.0, 0.0)), (self.only_candidate, (0.0, 1.0))];
        let pairs: Vec<(f64, f64)> =
            kinds.into_iter().flat_map(|(tasks, ran)| std::iter::repeat_n(ran, tasks as usize)).collect();
        let shares = [self.only_baseline, self.only_candidate]
            .map(|own| Some((self.common + own) as f64 / pairs.len() as f64));
        Metric::new(TASK_COVERAGE, Scale::Rate, shares, stats::paired_rates(&pairs), margins)
    }
}

impl Grouped<'_> {
    fn columns(&self, measures: &[Measure]) -> Vec<Column> {
        let rows = self.runs.iter().map(|run| measures.iter().map(|measure| (measure.read)(run)));
        if let Some(unit_of) = &self.unit_of {
            let columns = Frame::of(measures.len(), unit_of.iter().copied().zip(rows)).totals(self.units);
            return columns.into_iter().map(Column::of_units).collect();
        }
        // Independent runs need no frame, so a million of them take no memory here.
        let mut moments = vec![(Total::default(), 0.0); measures.len()];
        for row in rows {
            for ((total, squares), value) in moments.iter_mut().zip(row) {
                *total += Total::of(value);
                *squares += value.map_or(0.0, |value| value * value);
            }
        }
        let column = |(Total { sum, known }, squares)| Column {
            units: Vec::new(),
            known_runs: known,
            sample: SampleMean::of_moments(known, sum, squares),
        };
        moments.into_iter().map(column).collect()
    }
}

impl Column {
    fn runs_per_unit(&self) -> f64 {
        self.sample.map_or(1.0, |sample| self.known_runs as f64 / sample.units)
    }

    fn of_units(units: Vec<Total>) -> Self {
        let sample = SampleMean::of_clusters(units.iter().map(|unit| (unit.sum, unit.known as f64)));
        Self { known_runs: units.iter().map(|unit| unit.known).sum(), sample, units }
    }
}

fn mean(values: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    values.map(Total::of).sum::<Total>().mean()
}
