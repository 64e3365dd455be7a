//! Which runs are compared, and what counts as one independent unit.

use rayon::prelude::*;

use super::measure::{DURATION, Measure};
use super::{Design, Metric, Scale};
use crate::analysis::Summary;
use crate::analysis::day::Total;
use crate::analysis::frame::{Codes, Frame};
use crate::config::Margins;
use crate::run::State;
use crate::stats::{self, Ranked, Sample};
use crate::text::Name;

/// The runs to compare, each with its unit: its task if paired, else its task, its conversation or itself.
pub struct Units<'a> {
    pub design: Design,
    sides: [Grouped<'a>; 2],
    /// Every run that ended, kept when the versions ran different mixes of tasks.
    raw: Option<[Vec<&'a Summary>; 2]>,
}

struct Grouped<'a> {
    runs: Vec<&'a Summary>,
    /// `None` when each run is a unit of its own.
    unit_of: Option<Vec<u32>>,
    units: usize,
}

impl<'a> Units<'a> {
    pub fn of(all: &[Vec<&'a Summary>; 2], warnings: &mut Vec<String>) -> Self {
        let ended = ended(all, warnings);
        let mut tasks = Codes::<&Name>::new();
        let task_of: [Vec<Option<u32>>; 2] = ended.each_ref().map(|runs| {
            runs.iter().map(|run| run.totals.task_id.as_ref().map(|id| tasks.code(id))).collect()
        });
        let mut trials = vec![[0_u64; 2]; tasks.keys.len()];
        for (side, codes) in task_of.iter().enumerate() {
            codes.iter().flatten().for_each(|&task| trials[task as usize][side] += 1);
        }
        // In order of their ids, so that the seeded test does not depend on which ran first.
        let mut common: Vec<usize> = (0..trials.len()).filter(|&task| !trials[task].contains(&0)).collect();
        common.sort_unstable_by_key(|&task| tasks.keys[task]);
        if common.is_empty() {
            let why =
                if trials.is_empty() { "The runs have no task ids" } else { "The versions share no task" };
            warnings.push(format!(
                "{why}, so the design is unpaired: their traffic may differ as well as their harness."
            ));
            return Self { design: Design::Unpaired, sides: ended.map(Grouped::by_cluster), raw: None };
        }

        let mut place = vec![None; trials.len()];
        common.iter().enumerate().for_each(|(at, &task)| place[task] = Some(at as u32));
        let sides = [0, 1].map(|side| {
            let placed = ended[side]
                .iter()
                .zip(&task_of[side])
                .filter_map(|(&run, &task)| Some((run, place[task? as usize]?)));
            let (runs, unit_of) = placed.unzip();
            Grouped { runs, unit_of: Some(unit_of), units: common.len() }
        });
        let left_out = [0, 1].map(|side| ended[side].len() - sides[side].runs.len());
        if left_out != [0, 0] {
            warnings.push(format!(
                "The versions ran different tasks. Only the {} that both ran are compared, which leaves out {} of \
                 the baseline's runs and {} of the candidate's.",
                common.len(),
                left_out[0],
                left_out[1]
            ));
        }
        let same_mix = left_out == [0, 0] && common.iter().all(|&task| trials[task][0] == trials[task][1]);
        Self { design: Design::Paired, sides, raw: (!same_mix).then_some(ended) }
    }

    pub fn runs(&self) -> [&[&'a Summary]; 2] {
        self.sides.each_ref().map(|side| &side.runs[..])
    }

    /// One metric for each measure, and after the mean duration its quantiles. They have no verdicts yet.
    pub fn metrics(&self, measures: &[Measure], margins: Margins, warnings: &mut Vec<String>) -> Vec<Metric> {
        let grouped = self.sides.each_ref().map(|side| side.totals(measures));
        let measured = measures.par_iter().enumerate().map(|(at, measure)| {
            let totals = [0, 1].map(|side| match &grouped[side] {
                Some(columns) => columns[at].clone(),
                None => self.sides[side].runs.iter().map(|run| Total::of((measure.read)(run))).collect(),
            });
            let mut metrics = vec![self.metric(measure, &totals, margins)];
            if measure.name == DURATION {
                metrics.extend(self.quantiles(&totals, margins));
            }
            let reversed = self.raw_totals_disagree(measure, &metrics[0]);
            (metrics, self.unevenly_known(&totals), reversed)
        });
        let (mut metrics, mut uneven, mut reversed) = (Vec::new(), Vec::new(), Vec::new());
        for (measure, (more, is_uneven, is_reversed)) in measures.iter().zip(measured.collect::<Vec<_>>()) {
            metrics.extend(more);
            uneven.extend(is_uneven.then_some(measure.name.as_str()));
            reversed.extend(is_reversed.then_some(measure.name.as_str()));
        }
        if !reversed.is_empty() {
            warnings.push(format!(
                "The raw totals point the other way for {}, because the versions ran different mixes of tasks. \
                 The figures here compare like with like.",
                reversed.join(", ")
            ));
        }
        if !uneven.is_empty() {
            warnings.push(format!(
                "One version's traces show {} in far fewer of its runs. Runs that do not show a figure are left \
                 out of it; `tracemend doctor` says what they lack.",
                uneven.join(", ")
            ));
        }
        metrics
    }

    fn metric(&self, measure: &Measure, totals: &[Vec<Total>; 2], margins: Margins) -> Metric {
        let (is_rate, step) = (measure.scale == Scale::Rate, measure.scale.step());
        let (means, test) = if self.design == Design::Paired {
            let pairs: Vec<(f64, f64)> =
                totals[0].iter().zip(&totals[1]).filter_map(|(a, b)| a.mean().zip(b.mean())).collect();
            let means = if pairs.is_empty() {
                totals.each_ref().map(|tasks| mean(tasks.iter().map(|task| task.mean())))
            } else {
                [mean(pairs.iter().map(|pair| Some(pair.0))), mean(pairs.iter().map(|pair| Some(pair.1)))]
            };
            (means, if is_rate { stats::paired_rates(&pairs) } else { stats::paired_means(&pairs, step) })
        } else {
            let samples = totals.each_ref().map(|units| sample(units));
            let test = samples[0].zip(samples[1]).and_then(|(before, after)| match is_rate {
                true => stats::unpaired_rates((before.mean, before.units), (after.mean, after.units)),
                false => Some(stats::unpaired_means(before, after, step)),
            });
            (samples.map(|sample| Some(sample?.mean)), test)
        };
        Metric::new(&measure.name, measure.scale, means, test, margins)
    }

    fn quantiles(&self, totals: &[Vec<Total>; 2], margins: Margins) -> [Metric; 2] {
        let ranked =
            [0, 1].map(|side| Ranked::new(self.durations(side, totals), sample(&totals[side])?.units));
        [("duration_p50_ms", 0.5), ("duration_p95_ms", 0.95)].map(|(name, level)| {
            let values = ranked.each_ref().map(|side| Some(side.as_ref()?.quantile(level)));
            let both = ranked[0].as_ref().zip(ranked[1].as_ref());
            let test = both.map(|(before, after)| stats::quantile_difference(before, after, level, 1.0));
            Metric::new(name, Scale::Milliseconds, values, test, margins)
        })
    }

    /// If paired, a task gives as many trials to one side as to the other, so that the mixes are equal.
    fn durations(&self, side: usize, totals: &[Vec<Total>; 2]) -> Vec<f64> {
        let durations = self.sides[side].runs.iter().map(|run| run.totals.duration_ms);
        let both_timed = totals.iter().all(|tasks| tasks.iter().any(|task| task.known > 0));
        let Some(task_of) =
            self.sides[side].unit_of.as_ref().filter(|_| self.design == Design::Paired && both_timed)
        else {
            return durations.flatten().collect();
        };
        let mut room: Vec<u64> =
            totals[0].iter().zip(&totals[1]).map(|(a, b)| a.known.min(b.known)).collect();
        let kept = durations.zip(task_of).filter_map(|(duration, &task)| {
            let duration = duration?;
            room[task as usize] = room[task as usize].checked_sub(1)?;
            Some(duration)
        });
        kept.collect()
    }

    fn raw_totals_disagree(&self, measure: &Measure, metric: &Metric) -> bool {
        let raw = self
            .raw
            .as_ref()
            .map(|raw| raw.each_ref().map(|runs| mean(runs.iter().map(|run| (measure.read)(run)))));
        matches!((raw, metric.difference), (Some([Some(before), Some(after)]), Some(paired)) if (after - before) * paired < -1e-18)
    }

    fn unevenly_known(&self, totals: &[Vec<Total>; 2]) -> bool {
        /// The gap between the shares of runs that carry a figure, past which its mean may be of other runs.
        const GAP: f64 = 0.25;
        let [before, after] = [0, 1].map(|side| {
            totals[side].iter().map(|unit| unit.known).sum::<u64>() as f64
                / self.sides[side].runs.len() as f64
        });
        (before - after).abs() > GAP
    }
}

impl<'a> Grouped<'a> {
    fn by_cluster(runs: Vec<&'a Summary>) -> Self {
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        enum Cluster<'a> {
            Task(&'a Name),
            Conversation(&'a Name),
            Alone(usize),
        }
        let cluster = |at: usize| {
            let totals = &runs[at].totals;
            let shared = totals.task_id.as_ref().map(Cluster::Task);
            shared
                .or(totals.conversation_id.as_ref().map(Cluster::Conversation))
                .unwrap_or(Cluster::Alone(at))
        };
        if (0..runs.len()).all(|at| cluster(at) == Cluster::Alone(at)) {
            return Self { units: runs.len(), unit_of: None, runs };
        }
        let mut clusters = Codes::new();
        let unit_of: Vec<u32> = (0..runs.len()).map(|at| clusters.code(cluster(at))).collect();
        let units = clusters.keys.len();
        Self { unit_of: (units < runs.len()).then_some(unit_of), units, runs }
    }

    /// For each measure, the total of each unit; `None` when each run is a unit of its own.
    fn totals(&self, measures: &[Measure]) -> Option<Vec<Vec<Total>>> {
        let add =
            |frame: Frame, measure: &Measure| frame.with(self.runs.iter().map(|run| (measure.read)(run)));
        Some(measures.iter().fold(Frame::new(self.unit_of.clone()?), add).totals(self.units))
    }
}

/// A run cut short has fewer calls and tokens than it will end with, so it would flatter its version.
fn ended<'a>(all: &[Vec<&'a Summary>; 2], warnings: &mut Vec<String>) -> [Vec<&'a Summary>; 2] {
    let has_ended = |run: &Summary| run.totals.state == State::Complete || run.totals.passed.is_some();
    // Some agents never send a root. Their runs are all partial, and are all that there is to compare.
    let rootless = all.each_ref().map(|runs| !runs.iter().any(|run| has_ended(run)));
    let ended = [0, 1].map(|side| {
        let counts = |run: &&Summary| has_ended(run) || rootless[side] && run.totals.state == State::Partial;
        all[side].iter().copied().filter(counts).collect::<Vec<_>>()
    });
    for (side, name) in ["baseline", "candidate"].into_iter().enumerate() {
        let left_out = all[side].len() - ended[side].len();
        if left_out > 0 {
            warnings.push(format!(
                "Left out {left_out} of the {name}'s {} runs, which are still open or whose root span never came.",
                all[side].len()
            ));
        }
        if rootless[side] && !ended[side].is_empty() {
            warnings
                .push(format!("No run of the {name} has its root span, so its figures may be incomplete."));
        }
    }
    ended
}

fn mean(values: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    values.map(Total::of).sum::<Total>().mean()
}

fn sample(units: &[Total]) -> Option<Sample> {
    Sample::of_clusters(units.iter().map(|unit| (unit.sum, unit.known as f64)))
}
