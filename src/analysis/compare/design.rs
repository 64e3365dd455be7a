//! Which runs are compared, and what counts as one independent unit.
//!
//! ```text
//! task        t1   t2   t3   t4
//! baseline    3    3    3    3      trials
//! candidate   3    1    3    .
//! ```
//!
//! The versions share t1 to t3, so the design is paired, and each of those tasks is one unit. The baseline's runs of t4
//! are left out. The candidate's two lost trials of t2, and its lost task t4, count as absent runs: they may be crashes.
//!
//! Without shared tasks the design is unpaired. A unit is then a task's runs, else a conversation's, else one run.

use anyhow::Result;
use polars::prelude::*;
use serde::Serialize;

use super::tasks::{TrialsByTask, has_any, is_common, trials_by_task, with_earlier_messages};
use crate::stats::FEWEST_UNITS;
use crate::tables::joins::join_in_order;
use crate::tables::{column_of, values_of};
use crate::text::Name;

/// With fewer than `FEWEST_UNITS` common tasks, the design is paired only if they hold this share of a side's runs.
/// Two shared tasks must not shrink a comparison of 1,000 runs to 6.
const MIN_RUN_SHARE_TO_PAIR: f64 = 0.1;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Design {
    Paired,
    Unpaired,
}

/// The runs that are compared, and how.
pub struct ComparisonPlan {
    pub design: Design,
    pub sides: [ComparedRuns; 2],
    /// Every run that ended; only when the versions ran different mixes of tasks.
    pub unmatched: Option<[DataFrame; 2]>,
    /// The runs that belong in the comparison and are not in it: those that never ended, lost trials, and one for
    /// each lost task.
    pub absent_runs: [u64; 2],
    pub lost_tasks: Option<LostTasks>,
}

pub struct ComparedRuns {
    /// With a column `unit` if `has_units`. If paired, that is the task's position among the common tasks.
    pub runs: DataFrame,
    /// False when each run is a unit of its own.
    pub has_units: bool,
    pub units: usize,
}

/// The candidate lacks tasks that the baseline ran. One that crashes or is killed may send nothing at all for a task.
#[derive(Clone, Copy)]
pub struct LostTasks {
    pub common: u64,
    pub only_baseline: u64,
    pub only_candidate: u64,
}

impl ComparisonPlan {
    pub fn of(all: &[DataFrame; 2], warnings: &mut Vec<String>) -> Result<Self> {
        let all = &[with_earlier_messages(&all[0])?, with_earlier_messages(&all[1])?];
        let ended = [ended_runs(&all[0], "baseline", warnings)?, ended_runs(&all[1], "candidate", warnings)?];
        let tasks = trials_by_task(&ended)?;
        match reason_not_to_pair(&tasks, &ended) {
            Some(why) => {
                warnings.push(format!(
                    "{why}, so the design is unpaired: their traffic may differ as well as their harness."
                ));
                Self::unpaired(all, &ended, warnings)
            }
            None => Self::paired(all, ended, &tasks, warnings),
        }
    }

    fn unpaired(all: &[DataFrame; 2], ended: &[DataFrame; 2], warnings: &mut Vec<String>) -> Result<Self> {
        let sides = [ComparedRuns::clustered(&ended[0])?, ComparedRuns::clustered(&ended[1])?];
        if sides.iter().any(|side| side.has_units) {
            warnings.push(format!(
                "The runs of one task or conversation count as one unit: the baseline has {} and the candidate {}.",
                sides[0].units, sides[1].units
            ));
        }
        let absent_runs = std::array::from_fn(|side| (all[side].height() - ended[side].height()) as u64);
        Ok(Self { design: Design::Unpaired, sides, unmatched: None, absent_runs, lost_tasks: None })
    }

    fn paired(
        all: &[DataFrame; 2],
        ended: [DataFrame; 2],
        tasks: &TrialsByTask,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        // In order of their ids, so that the seeded test does not depend on which ran first.
        let common = || tasks.iter().filter(|(_, trials)| is_common(trials));
        let ids: Vec<Name> = common().map(|(id, _)| id.clone()).collect();
        let trials: [Vec<u64>; 2] =
            std::array::from_fn(|side| common().map(|(_, trials)| trials[side].count()).collect());
        if ids.len() < FEWEST_UNITS {
            warnings.push(format!(
                "With fewer than {FEWEST_UNITS} tasks no difference can be clear, however large."
            ));
        }

        let sides = [ComparedRuns::of_tasks(&ended[0], &ids)?, ComparedRuns::of_tasks(&ended[1], &ids)?];
        let left_out: [usize; 2] =
            std::array::from_fn(|side| ended[side].height() - sides[side].runs.height());
        if left_out != [0, 0] {
            warnings.push(format!(
                "The two sides ran different tasks. Only the {} that both ran are compared, which leaves out {} of \
                 the baseline's runs and {} of the candidate's.",
                ids.len(),
                left_out[0],
                left_out[1]
            ));
        }
        if let (Some(before), Some(after)) = (usual_trials(&trials[0]), usual_trials(&trials[1]))
            && after < before
        {
            warnings.push(format!(
                "The baseline has {before} trials of a task and the candidate {after}. If the candidate ran more, \
                 those that sent nothing may be its failures."
            ));
        }

        let mut absent_runs = [0; 2];
        for side in [0, 1] {
            let mut not_ended = 0;
            if all[side].height() > ended[side].height() {
                not_ended =
                    ComparedRuns::of_tasks(&all[side], &ids)?.runs.height() - sides[side].runs.height();
            }
            // A trial that never ended is a lost one too, so the two counts overlap.
            absent_runs[side] = lost_trials(&trials[side], &trials[1 - side]).max(not_ended as u64);
        }
        let lost_tasks = LostTasks::of(tasks);
        absent_runs[1] += lost_tasks.map_or(0, LostTasks::net);
        let has_same_mix = left_out == [0, 0] && trials[0] == trials[1];
        let unmatched = if has_same_mix { None } else { Some(ended) };
        Ok(Self { design: Design::Paired, sides, unmatched, absent_runs, lost_tasks })
    }

    /// Applies a change that keeps their rows, such as adding a column, to each of its tables of runs.
    pub fn change_tables(&mut self, change: impl Fn(&DataFrame) -> Result<DataFrame>) -> Result<()> {
        let compared = self.sides.iter_mut().map(|side| &mut side.runs);
        for runs in compared.chain(self.unmatched.iter_mut().flatten()) {
            *runs = change(runs)?;
        }
        Ok(())
    }

    /// What a side's absent runs weigh, where a task weighs 1 if paired, and else a run does.
    pub fn absent_weight(&self, side: usize) -> f64 {
        let compared = &self.sides[side];
        let is_candidate = side == 1;
        let lost_tasks = if is_candidate { self.lost_tasks.map_or(0, LostTasks::net) } else { 0 };
        let weight_of_a_run = match self.design {
            Design::Paired => compared.units as f64 / compared.runs.height() as f64,
            Design::Unpaired => 1.0,
        };
        lost_tasks as f64 + (self.absent_runs[side] - lost_tasks) as f64 * weight_of_a_run
    }
}

fn reason_not_to_pair(tasks: &TrialsByTask, ended: &[DataFrame; 2]) -> Option<&'static str> {
    let common = || tasks.values().filter(|trials| is_common(trials));
    let holds_few_runs = |side: usize| {
        let runs: u64 = common().map(|trials| trials[side].runs).sum();
        (runs as f64 / ended[side].height() as f64) < MIN_RUN_SHARE_TO_PAIR
    };
    if tasks.is_empty() {
        Some("The runs have no task ids")
    } else if common().count() == 0 {
        Some("The two sides share no task")
    } else if common().count() < FEWEST_UNITS && holds_few_runs(0) && holds_few_runs(1) {
        Some("Hardly any runs are of a task that both sides ran")
    } else {
        None
    }
}

impl ComparedRuns {
    fn of_tasks(runs: &DataFrame, tasks: &[Name]) -> Result<Self> {
        let columns =
            vec![column_of("task_id", tasks.iter().cloned()), column_of("unit", 0..tasks.len() as u32)];
        let units = DataFrame::new(tasks.len(), columns)?;
        let runs = join_in_order(runs.clone().lazy(), units.lazy(), JoinType::Inner, "task_id").collect()?;
        Ok(Self { runs, has_units: true, units: tasks.len() })
    }

    /// A unit is numbered by the row of its first run.
    fn clustered(runs: &DataFrame) -> Result<Self> {
        let mut unit = col("row");
        for column in ["conversation_id", "task_id"] {
            if has_any(runs, column)? {
                // A conversation's runs that have a task belong to that task, so the task is part of the key.
                let keys = if column == "task_id" || !has_any(runs, "task_id")? {
                    vec![column]
                } else {
                    vec![column, "task_id"]
                };
                unit = when(col(column).is_not_null()).then(col("row").min().over(keys)?).otherwise(unit);
            }
        }
        let runs =
            runs.clone().lazy().with_row_index("row", None).with_column(unit.alias("unit")).collect()?;
        let unit_of_row = values_of::<u32>(&runs, "unit")?;
        let units = (0..).zip(unit_of_row).filter(|(row, unit)| row == unit).count();
        Ok(Self { has_units: units < runs.height(), runs, units })
    }
}

impl LostTasks {
    /// A candidate that mostly ran other tasks, or that ran as many new ones as it left out, drew its own sample of
    /// tasks and lost none.
    fn of(tasks: &TrialsByTask) -> Option<Self> {
        let mut counts = Self { common: 0, only_baseline: 0, only_candidate: 0 };
        for [before, after] in tasks.values() {
            match (before.runs, after.runs) {
                (_, 0) => counts.only_baseline += 1,
                (0, _) => counts.only_candidate += 1,
                _ => counts.common += 1,
            }
        }
        (counts.only_candidate < counts.only_baseline && counts.only_candidate <= counts.common)
            .then_some(counts)
    }

    fn net(self) -> u64 {
        self.only_baseline - self.only_candidate
    }
}

/// The trials that nine tasks in ten have, if there is such a number.
fn usual_trials(trials: &[u64]) -> Option<u64> {
    let mut sorted = trials.to_vec();
    sorted.sort_unstable();
    let median = *sorted.get(sorted.len() / 2)?;
    (sorted.iter().filter(|&&count| count == median).count() * 10 >= sorted.len() * 9).then_some(median)
}

/// The trials that one version lacks, if the other shows that each task is run equally often.
///
/// A version may be meant to run fewer trials than the other. So its plan is taken to be the number that the top tenth
/// of its own tasks reach: with 5 in each of the other's tasks, `[3, 3, 1]` has lost two trials, and `[3, 3, 3]` none.
fn lost_trials(own: &[u64], other: &[u64]) -> u64 {
    let Some(usual) = usual_trials(other) else { return 0 };
    let mut sorted = own.to_vec();
    sorted.sort_unstable_by(|a, b| b.cmp(a));
    let planned = sorted[sorted.len() / 10].min(usual);
    own.iter().zip(other).map(|(&own, &other)| planned.min(other).saturating_sub(own)).sum()
}

/// A run cut short has fewer calls and tokens than it will end with, so it would flatter its version.
fn ended_runs(all: &DataFrame, side: &str, warnings: &mut Vec<String>) -> Result<DataFrame> {
    let rows_where = |condition: Expr| all.clone().lazy().filter(condition).collect();
    let mut ended = rows_where(col("state").eq(lit("complete")).or(col("passed").is_not_null()))?;
    // Some agents never send a root. Their runs are all partial, and are all that there is to compare.
    let is_rootless = ended.height() == 0;
    if is_rootless {
        ended = rows_where(col("state").eq(lit("partial")))?;
    }
    if ended.height() < all.height() {
        warnings.push(format!(
            "Left out {} of the {side}'s {} runs, which are still open or whose root span never came.",
            all.height() - ended.height(),
            all.height()
        ));
    }
    if is_rootless && ended.height() > 0 {
        warnings.push(format!("No run of the {side} has its root span, so its figures may be incomplete."));
    }
    Ok(ended)
}
