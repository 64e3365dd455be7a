//! What the tables say of each run. Whatever could give a run's outcome away stops here.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use crate::detect::{Class, Detectors, Kind, KindSet, RequiredData};
use crate::query::Field;
use crate::run::RunState;
use crate::store::TraceKey;
use crate::tables::{DisjointSets, Row, Selection, Wanted, columns, kind_column};
use crate::text::Name;

/// A model takes this many runs that failed, and as many that passed.
pub const FEWEST_OF_EACH_OUTCOME: usize = 10;
/// They must come from this many units, so that each fold can have one.
pub const FEWEST_UNITS_OF_EACH_OUTCOME: usize = 5;

#[derive(Default)]
pub struct KnownRun {
    pub key: TraceKey,
    pub agent: Name,
    pub(super) task_id: Option<Name>,
    pub(super) conversation_key: Option<u64>,
    pub(super) passed: Option<bool>,
    pub(super) state: RunState,
    /// The same for all runs that a task or a conversation links. It is the key of the oldest, and so a hash.
    pub(super) unit: u64,
    pub(super) hits: KindSet,
    /// The kinds for which it is not eligible.
    pub(super) unchecked: KindSet,
    /// How many of `hits` are of class failure.
    pub failure_kinds: u32,
}

columns!(KnownRun {
    "run_key" => key,
    "agent" => agent,
    "task_id" => task_id,
    "conversation_key" => conversation_key,
    "passed" => passed,
    "state" => state,
});

impl KnownRun {
    /// In order of their start.
    pub fn all_of(selection: &Selection, detectors: &Detectors) -> Result<Vec<Self>> {
        let table = selection.load(&Wanted { columns: Self::column_names(), ..Wanted::default() })?.runs;
        let mut runs = Self::from_frame(&table)?;
        for kind in (0..detectors.kinds().len()).map(Kind::at) {
            if may_repeat_the_outcome(kind, detectors) {
                continue;
            }
            let about = detectors.about(kind);
            for (run, occurrences) in
                runs.iter_mut().zip(table.column(&kind_column(&about.name))?.u32()?.iter())
            {
                match occurrences {
                    None => run.unchecked.insert(kind),
                    Some(0) => {}
                    Some(_) => {
                        run.hits.insert(kind);
                        run.failure_kinds += u32::from(about.class == Class::Failure);
                    }
                }
            }
        }
        link_units(&mut runs);
        Ok(runs)
    }

    /// An open run may yet do what it seems to have left out, so it neither teaches nor gets a risk.
    pub(super) fn is_open(&self) -> bool {
        matches!(self.state, RunState::Open { .. })
    }

    pub(super) fn failed(&self) -> Option<bool> {
        self.passed.filter(|_| !self.is_open()).map(|passed| !passed)
    }

    /// Two agents may use the same id for their tasks.
    pub(super) fn task(&self) -> Option<(&str, &str)> {
        Some((&self.agent, self.task_id.as_deref()?))
    }
}

/// An attribute counts too, since a grader may have written its result there. So do the kinds that compare a task's
/// runs: they follow the outcomes of runs in the same fold.
fn may_repeat_the_outcome(kind: Kind, detectors: &Detectors) -> bool {
    let query = detectors.rules().find(|(own, _)| *own == kind).and_then(|(_, rule)| rule.query.as_ref());
    let is_a_grade = |field: &Field| {
        matches!(field, Field::Column("passed", _) | Field::Failed | Field::Score(_) | Field::Attribute(_))
    };
    matches!(detectors.about(kind).reads, RequiredData::Outcome | RequiredData::OtherRunsOfTask)
        || query.is_some_and(|query| query.fields().any(is_a_grade))
}

/// A unit is known by the key of its oldest run.
pub(super) fn link_units(runs: &mut [KnownRun]) {
    let mut first_of_task = HashMap::<&str, usize>::default();
    let mut first_of_conversation = HashMap::<u64, usize>::default();
    let mut links = Vec::new();
    for (at, run) in runs.iter().enumerate() {
        let by_task = run.task_id.as_deref().map(|task| *first_of_task.entry(task).or_insert(at));
        let by_conversation = run.conversation_key.map(|key| *first_of_conversation.entry(key).or_insert(at));
        links.extend(by_task.into_iter().chain(by_conversation).map(|first| (first, at)));
    }
    let units = DisjointSets::joining(links);
    for at in 0..runs.len() {
        runs[at].unit = runs[units.least_member(at)].key;
    }
}

/// How many of some runs have an outcome, and how they are spread.
#[derive(Clone, Copy)]
pub struct Outcomes {
    pub failed: usize,
    pub passed: usize,
    pub units: usize,
    pub units_with_failed: usize,
    pub units_with_passed: usize,
    /// Distinct task ids.
    pub tasks: usize,
}

impl Outcomes {
    pub(super) fn of<'a>(runs: impl Iterator<Item = &'a KnownRun>) -> Self {
        let graded: Vec<&KnownRun> = runs.filter(|run| run.failed().is_some()).collect();
        let units = |runs: &[&KnownRun]| HashSet::from_iter(runs.iter().map(|run| run.unit)).len();
        let (failed, passed): (Vec<_>, Vec<_>) = graded.iter().partition(|run| run.failed() == Some(true));
        Self {
            failed: failed.len(),
            passed: passed.len(),
            units: units(&graded),
            units_with_failed: units(&failed),
            units_with_passed: units(&passed),
            tasks: HashSet::from_iter(graded.iter().filter_map(|run| run.task_id.as_ref())).len(),
        }
    }

    pub fn runs(&self) -> usize {
        self.failed + self.passed
    }

    pub fn have_enough_runs(&self) -> bool {
        self.failed.min(self.passed) >= FEWEST_OF_EACH_OUTCOME
    }

    pub(super) fn are_enough(&self) -> bool {
        self.have_enough_runs()
            && self.units_with_failed.min(self.units_with_passed) >= FEWEST_UNITS_OF_EACH_OUTCOME
    }
}
