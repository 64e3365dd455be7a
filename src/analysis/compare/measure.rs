//! What a comparison reads off each run: the declared metrics, its cost, and the occurrences of each kind that fired.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use polars::prelude::*;

use super::findings::SideFindings;
use crate::analysis::cost::{run_costs, unpriced_models};
use crate::config::{Mute, Prices};
use crate::detect::Detectors;
use crate::tables::joins::{join_in_order, rows_of_runs};
use crate::tables::metric::{AppliesTo, Direction, METRICS, Metric, Scale};
use crate::tables::{RunTables, column_of, kind_column};
use crate::text::Name;

pub struct Measure {
    pub name: String,
    pub label: String,
    pub scale: Scale,
    pub better: Option<Direction>,
    pub applies_to: AppliesTo,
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
            value: (metric.value)(),
        }
    }

    /// The least change in one run that could matter.
    pub fn smallest_step(&self) -> f64 {
        if self.scale == Scale::Money { 1e-6 } else { 1.0 }
    }

    /// Null where the run's traces do not show it.
    pub fn value(&self) -> Expr {
        self.value.clone().cast(DataType::Float64)
    }

    /// True for a run that ought to show it and does not.
    pub fn is_missing(&self) -> Expr {
        self.value().is_null().and(self.applies_to.expression())
    }
}

/// What the measures need besides the stored columns: prices and mutes are applied on reading.
pub struct MeasureInputs<'a> {
    tables: &'a RunTables,
    prices: &'a Prices,
    /// The columns `run` and `cost`, if there are prices.
    costs: Option<DataFrame>,
    /// The kinds that have a finding which is not muted, each with the subjects of those that are.
    fired_kinds: BTreeMap<Name, BTreeSet<Option<Name>>>,
}

impl<'a> MeasureInputs<'a> {
    pub fn of(
        tables: &'a RunTables,
        sides: &[SideFindings; 2],
        prices: &'a Prices,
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
        let costs = if prices.is_empty() { None } else { Some(run_costs(tables, prices)?) };
        Ok(Self { tables, prices, costs, fired_kinds })
    }

    /// Adds the column `cost`, and takes the muted hits out of the `finding:` columns.
    pub fn add_to(&self, runs: &DataFrame) -> Result<DataFrame> {
        let mut runs = runs.clone().lazy();
        if let Some(costs) = &self.costs {
            runs = join_in_order(runs, costs.clone().lazy(), JoinType::Left, "run");
        }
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
        if self.costs.is_some() {
            let cost = Measure::new("cost", Scale::Money, Direction::Lower, col("cost"));
            measures.push(Measure { applies_to: AppliesTo::RunsWithTokens, ..cost });
        }
        for about in
            detectors.kinds().iter().filter(|about| self.fired_kinds.contains_key(about.name.as_str()))
        {
            let name = kind_column(&about.name);
            let occurrences = Measure::new(&name, Scale::Count, Direction::Lower, col(&name));
            measures.push(Measure { applies_to: AppliesTo::RunsNotPaused, ..occurrences });
        }
        measures
    }

    /// A warning that names the models without a price, when others have one.
    pub fn unpriced_models(&self, sides: &[DataFrame; 2]) -> Result<Option<String>> {
        if self.prices.is_empty() {
            return Ok(None);
        }
        let mut models = BTreeSet::new();
        for runs in sides {
            models.extend(unpriced_models(&rows_of_runs(&self.tables.models, runs)?, self.prices)?);
        }
        let names: Vec<&str> =
            models.iter().map(|model| if model.is_empty() { "an unnamed model" } else { model }).collect();
        Ok((!names.is_empty()).then(|| {
            format!(
                "[prices] has no entry for {}, so cost leaves out the runs that called it.",
                names.join(", ")
            )
        }))
    }
}
