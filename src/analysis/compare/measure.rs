//! What a comparison reads off each run: the declared metrics, its scores, and the occurrences of each kind that fired.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use polars::prelude::*;

use super::findings::SideFindings;
use super::scores::{SCORE_PREFIX, ScoreColumn};
use super::tasks::IS_EARLIER_MESSAGE;
use crate::config::Mute;
use crate::detect::{Detectors, OUTCOME_KIND};
use crate::tables::joins::join_in_order;
use crate::tables::metric::{AppliesTo, Direction, METRICS, Metric, PASS_RATE, Scale};
use crate::tables::{RunTables, column_of, kind_column};
use crate::text::Name;

pub struct Measure {
    pub name: String,
    pub label: String,
    pub scale: Scale,
    pub better: Option<Direction>,
    pub applies_to: AppliesTo,
    /// It rests on scores, which only some runs are meant to have.
    pub is_feedback: bool,
    /// The least change in one run that could matter.
    pub smallest_step: f64,
    value: Expr,
}

impl Measure {
    /// One that all runs ought to show, and whose label is its name.
    pub fn new(name: &str, scale: Scale, better: Direction, value: Expr) -> Self {
        Self {
            name: name.into(),
            label: name.into(),
            scale,
            better: Some(better),
            applies_to: AppliesTo::AllRuns,
            is_feedback: false,
            smallest_step: 1.0,
            value,
        }
    }

    pub fn declared(metric: &Metric) -> Self {
        Self {
            name: metric.name.into(),
            label: metric.label.into(),
            scale: metric.scale,
            better: metric.better,
            applies_to: metric.applies_to,
            is_feedback: false,
            smallest_step: if metric.scale == Scale::Money { 1e-6 } else { 1.0 },
            value: (metric.value)(),
        }
    }

    fn of_score(score: &ScoreColumn) -> Self {
        let measure = Self::new(&score.name, score.scale(), Direction::Higher, col(&score.name));
        Self { better: score.better, is_feedback: true, smallest_step: score.smallest_step(), ..measure }
    }

    pub fn is_score(&self) -> bool {
        self.name.starts_with(SCORE_PREFIX)
    }

    /// True in the runs that show it, which for a score includes those with a label.
    pub fn is_shown(&self) -> Expr {
        if self.is_score() {
            col(ScoreColumn::presence_column(&self.name))
        } else {
            self.value().is_not_null()
        }
    }

    /// Null where the run's traces do not show it.
    pub fn value(&self) -> Expr {
        self.value.clone().cast(DataType::Float64)
    }

    /// True for a run that ought to show it and does not.
    pub fn is_missing(&self) -> Expr {
        let is_missing = self.value().is_null().and(self.applies_to.expression());
        let is_outcome = self.name == PASS_RATE || self.name == kind_column(OUTCOME_KIND);
        if is_outcome { is_missing.and(col(IS_EARLIER_MESSAGE).not()) } else { is_missing }
    }
}

/// What the measures need besides the stored columns: the scores side by side, and the mutes.
pub struct MeasureInputs<'a> {
    tables: &'a RunTables,
    scores: Vec<ScoreColumn>,
    /// The kinds that have a finding which is not muted, each with the subjects of those that are.
    fired_kinds: BTreeMap<Name, BTreeSet<Option<Name>>>,
}

impl<'a> MeasureInputs<'a> {
    pub fn of(
        tables: &'a RunTables,
        sides: &[SideFindings],
        detectors: &Detectors,
        mutes: &[Mute],
    ) -> Result<Self> {
        let findings = || sides.iter().flat_map(|side| side.found.values());
        let mut fired_kinds = BTreeMap::new();
        for finding in findings().filter(|finding| !finding.is_muted(mutes)) {
            fired_kinds.insert(finding.key.kind.clone(), BTreeSet::new());
        }
        for finding in findings().filter(|finding| finding.is_muted(mutes)) {
            if let Some(muted_subjects) = fired_kinds.get_mut(&finding.key.kind) {
                muted_subjects.insert(finding.key.subject.clone());
            }
        }
        let runs = Vec::from_iter(sides.iter().map(|side| side.runs.clone()));
        Ok(Self { tables, scores: ScoreColumn::all_in(tables, &runs, &detectors.scores)?, fired_kinds })
    }

    /// Adds the scores' columns, and takes the muted hits out of the `finding:` columns.
    pub fn add_to(&self, runs: &DataFrame) -> Result<DataFrame> {
        let scores: Vec<_> =
            self.scores.iter().map(|score| score.columns_for(runs)).collect::<Result<_>>()?;
        let mut runs = runs.hstack(scores.as_flattened())?.lazy();
        for (kind, subjects) in self.fired_kinds.iter().filter(|(_, subjects)| !subjects.is_empty()) {
            let unmuted = col(kind_column(kind)) - col("muted").fill_null(lit(0));
            runs = join_in_order(runs, self.muted_occurrences(kind, subjects)?, JoinType::Left, "run")
                .with_column(unmuted)
                .drop(cols(["muted"]));
        }
        Ok(runs.collect()?)
    }

    /// The columns `run` and `muted`.
    fn muted_occurrences(&self, kind: &str, subjects: &BTreeSet<Option<Name>>) -> Result<LazyFrame> {
        let subjects = DataFrame::new(subjects.len(), vec![column_of("subject", subjects.iter().cloned())])?;
        let of_kind = self.tables.hits.clone().lazy().filter(col("kind").eq(lit(kind)));
        let muted =
            of_kind.join_builder().with(subjects.lazy()).on([col("subject")]).join_nulls(true).finish();
        Ok(muted.group_by(["run"]).agg([col("occurrences").sum().alias("muted")]))
    }

    /// In the order in which they are shown.
    pub fn measures(&self, detectors: &Detectors) -> Vec<Measure> {
        let mut measures: Vec<Measure> = METRICS.iter().map(Measure::declared).collect();
        measures.extend(self.scores.iter().map(Measure::of_score));
        for about in
            detectors.kinds().iter().filter(|about| self.fired_kinds.contains_key(about.name.as_str()))
        {
            let name = kind_column(&about.name);
            let occurrences = Measure::new(&name, Scale::Count, Direction::Lower, col(&name));
            measures.push(Measure {
                applies_to: AppliesTo::RunsNotPaused,
                is_feedback: detectors.rests_on_scores(&about.name),
                ..occurrences
            });
        }
        measures
    }
}
