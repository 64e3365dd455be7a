//! Which runs are compared, and what counts as one independent unit.

use super::Design;
use crate::analysis::Summary;
use crate::analysis::frame::Codes;
use crate::run::RunState;
use crate::stats::FEWEST_UNITS;
use crate::text::Name;

/// Too few common tasks to decide anything are passed over when they hold under one run in so many.
const SLIVER: usize = 10;

/// The runs to compare, each with its unit: its task if paired, else its task, its conversation or itself.
pub struct Units<'a> {
    pub design: Design,
    pub sides: [Grouped<'a>; 2],
    /// Every run that ended, kept when the versions ran different mixes of tasks.
    pub raw: Option<[Vec<&'a Summary>; 2]>,
    /// The runs that belong in the comparison and are not in it: those that never ended, lost trials, and one for
    /// each lost task.
    pub absent_runs: [u64; 2],
    /// When the candidate lacks tasks that the baseline ran.
    pub lost: Option<LostTasks>,
}

/// A candidate that crashes or is killed may send nothing at all for a task.
#[derive(Clone, Copy)]
pub struct LostTasks {
    pub common: u64,
    pub only_baseline: u64,
    pub only_candidate: u64,
}

pub struct Grouped<'a> {
    pub runs: Vec<&'a Summary>,
    /// `None` when each run is a unit of its own.
    pub unit_of: Option<Vec<u32>>,
    pub units: usize,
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
        let is_sliver = |side: usize| {
            common.iter().map(|&task| trials[task][side] as usize).sum::<usize>() * SLIVER < ended[side].len()
        };
        if common.is_empty() || (common.len() < FEWEST_UNITS && is_sliver(0) && is_sliver(1)) {
            let why = match (trials.len(), common.len()) {
                (0, _) => "The runs have no task ids",
                (_, 0) => "The versions share no task",
                _ => "Hardly any runs are of a task that both versions ran",
            };
            warnings.push(format!(
                "{why}, so the design is unpaired: their traffic may differ as well as their harness."
            ));
            let absent_runs = [0, 1].map(|side| (all[side].len() - ended[side].len()) as u64);
            let sides = ended.map(Grouped::by_cluster);
            if sides.iter().any(|side| side.unit_of.is_some()) {
                warnings.push(format!(
                    "The runs of one task or conversation count as one unit: the baseline has {} and the candidate {}.",
                    sides[0].units, sides[1].units
                ));
            }
            return Self { design: Design::Unpaired, sides, raw: None, absent_runs, lost: None };
        }
        if common.len() < FEWEST_UNITS {
            warnings.push(format!(
                "With fewer than {FEWEST_UNITS} tasks no difference can be clear, however large."
            ));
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
        let lost = LostTasks::of(&trials);
        let mut absent_runs = [0, 1].map(|side| {
            let is_common = |task| tasks.get(task).is_some_and(|code| place[code as usize].is_some());
            if all[side].len() == ended[side].len() {
                return 0;
            }
            let of_common = all[side].iter().filter(|run| run.totals.task_id.as_ref().is_some_and(is_common));
            (of_common.count() - sides[side].runs.len()) as u64
        });
        let common_trials =
            [0, 1].map(|side| common.iter().map(|&task| trials[task][side]).collect::<Vec<_>>());
        for side in [0, 1] {
            absent_runs[side] =
                absent_runs[side].max(lost_trials(&common_trials[side], &common_trials[1 - side]));
        }
        if let [Some(before), Some(after)] = common_trials.each_ref().map(|trials| usual_trials(trials))
            && after < before
        {
            warnings.push(format!(
                "The baseline has {before} trials of a task and the candidate {after}. If the candidate ran more, \
                 those that sent nothing may be its failures."
            ));
        }
        absent_runs[1] += lost.map_or(0, LostTasks::net);
        Self { design: Design::Paired, sides, raw: (!same_mix).then_some(ended), absent_runs, lost }
    }

    /// What a side's absent runs weigh, where a task weighs 1 if paired, and else a run does.
    pub fn absent_weight(&self, side: usize) -> f64 {
        let grouped = &self.sides[side];
        let lost_tasks = self.lost.filter(|_| side == 1).map_or(0, LostTasks::net);
        let units_per_run = match self.design {
            Design::Paired => grouped.units as f64 / grouped.runs.len() as f64,
            Design::Unpaired => 1.0,
        };
        lost_tasks as f64 + (self.absent_runs[side] - lost_tasks) as f64 * units_per_run
    }

    pub fn runs(&self) -> [&[&'a Summary]; 2] {
        self.sides.each_ref().map(|side| &side.runs[..])
    }
}

impl LostTasks {
    /// `trials` are each task's runs under both versions. A candidate that mostly ran other tasks, or that ran
    /// as many new ones as it left out, drew its own sample and lost none.
    fn of(trials: &[[u64; 2]]) -> Option<Self> {
        let count = |wanted: [bool; 2]| {
            trials.iter().filter(|task| task.map(|runs| runs > 0) == wanted).count() as u64
        };
        let tasks = Self {
            common: count([true, true]),
            only_baseline: count([true, false]),
            only_candidate: count([false, true]),
        };
        (tasks.only_candidate < tasks.only_baseline && tasks.only_candidate <= tasks.common).then_some(tasks)
    }

    fn net(self) -> u64 {
        self.only_baseline - self.only_candidate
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
}

/// The trials that nine tasks in ten have, if there is such a number.
fn usual_trials(trials: &[u64]) -> Option<u64> {
    let mut sorted = trials.to_vec();
    sorted.sort_unstable();
    let median = *sorted.get(sorted.len() / 2)?;
    (sorted.iter().filter(|&&count| count == median).count() * 10 >= sorted.len() * 9).then_some(median)
}

/// The trials that one version lacks, where the other shows that each task is run equally often. A version may be
/// meant to run fewer than the other, so its plan is the most that a tenth of its own tasks reach.
fn lost_trials(own: &[u64], other: &[u64]) -> u64 {
    let Some(usual) = usual_trials(other) else { return 0 };
    let mut sorted = own.to_vec();
    sorted.sort_unstable_by(|a, b| b.cmp(a));
    let planned = sorted[sorted.len() / 10].min(usual);
    own.iter().zip(other).map(|(&own, &other)| planned.min(other).saturating_sub(own)).sum()
}

/// A run cut short has fewer calls and tokens than it will end with, so it would flatter its version.
fn ended<'a>(all: &[Vec<&'a Summary>; 2], warnings: &mut Vec<String>) -> [Vec<&'a Summary>; 2] {
    let has_ended = |run: &Summary| run.totals.state == RunState::Complete || run.totals.passed.is_some();
    // Some agents never send a root. Their runs are all partial, and are all that there is to compare.
    let rootless = all.each_ref().map(|runs| !runs.iter().any(|run| has_ended(run)));
    let ended = [0, 1].map(|side| {
        let counts =
            |run: &&Summary| has_ended(run) || rootless[side] && run.totals.state == RunState::Partial;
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
