//! Which runs are compared, and what counts as one independent unit.

use super::Design;
use crate::analysis::Summary;
use crate::analysis::frame::Codes;
use crate::run::State;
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
            let sides = ended.map(Grouped::by_cluster);
            if sides.iter().any(|side| side.unit_of.is_some()) {
                warnings.push(format!(
                    "The runs of one task or conversation count as one unit: the baseline has {} and the candidate {}.",
                    sides[0].units, sides[1].units
                ));
            }
            return Self { design: Design::Unpaired, sides, raw: None };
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
        Self { design: Design::Paired, sides, raw: (!same_mix).then_some(ended) }
    }

    pub fn runs(&self) -> [&[&'a Summary]; 2] {
        self.sides.each_ref().map(|side| &side.runs[..])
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
