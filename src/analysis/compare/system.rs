//! What the traces show of the system behind each version's label.

use std::collections::BTreeSet;

use anyhow::Result;
use polars::prelude::*;
use serde::Serialize;

use crate::tables::joins::rows_of_runs;
use crate::tables::{RunTables, values_of};
use crate::text::Name;

/// Past this many values under one label, instructions or schemas are taken to be filled in for each run.
const MAX_VARIANTS: usize = 8;

/// A part of the system that differs between the versions, with its values under each, commonest first.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Change {
    pub what: &'static str,
    pub baseline: Vec<String>,
    pub candidate: Vec<String>,
}

/// Something that makes up the system, and the column that shows it.
struct Component {
    what: &'static str,
    column: &'static str,
    /// Its values are digests of a text, and not names.
    is_digest: bool,
}

const VERSION: Component = Component { what: "version", column: "harness_version", is_digest: false };

const COMPONENTS: [Component; 4] = [
    Component { what: "model", column: "model", is_digest: false },
    Component { what: "tool schemas", column: "tool_schemas", is_digest: true },
    Component { what: "instructions", column: "instructions", is_digest: true },
    Component { what: "code revision", column: "revision", is_digest: false },
];

/// The values that one component has under one version.
struct Variants {
    /// Each value with its runs, commonest first.
    values: Vec<(String, u64)>,
    /// The runs that show any value.
    runs: u64,
    varies_by_run: bool,
}

/// What differs between the versions, and a warning for each label that covers several systems. Sides that
/// were chosen by another field are meant to be mixtures, and may differ in their versions too.
pub fn changes(
    sides: &[DataFrame; 2],
    tables: &RunTables,
    are_versions: bool,
) -> Result<(Vec<Change>, Vec<String>)> {
    let mut changes = Vec::new();
    let mut mixtures = [Vec::new(), Vec::new()];
    for component in (!are_versions).then_some(&VERSION).into_iter().chain(&COMPONENTS) {
        let before = component.variants(&sides[0], tables)?;
        let after = component.variants(&sides[1], tables)?;
        mixtures[0].extend(component.mixture(&before));
        mixtures[1].extend(component.mixture(&after));
        changes.extend(component.change(&before, &after));
    }
    let mut warnings = Vec::new();
    for (runs, mixed) in sides.iter().zip(mixtures).filter(|(_, mixed)| are_versions && !mixed.is_empty()) {
        warnings.push(format!(
            "The label {} covers several different systems, with more than one {}. Give each its own harness.version.",
            runs.column("harness_version")?.str()?.get(0).unwrap_or_default(),
            mixed.join(" and ")
        ));
    }
    warnings.dedup();
    Ok((changes, warnings))
}

impl Component {
    fn variants(&self, runs: &DataFrame, tables: &RunTables) -> Result<Variants> {
        let table = match self.column {
            "model" => rows_of_runs(&tables.models.select(["run", "model"])?, runs)?,
            _ => runs.select(["run", self.column])?,
        };
        let showing = table.drop_nulls(Some(&[self.column]))?;
        let counts = showing.clone().lazy().group_by([self.column]).agg([len().alias("runs")]).collect()?;
        let names: Vec<String> = if self.is_digest {
            values_of::<u32>(&counts, self.column)?
                .into_iter()
                .map(|digest| format!("{digest:08x}"))
                .collect()
        } else {
            values_of::<Name>(&counts, self.column)?.into_iter().map(Into::into).collect()
        };
        let mut values: Vec<(String, u64)> = names.into_iter().zip(values_of(&counts, "runs")?).collect();
        values.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        // A run that called several models has several rows in `showing`, and counts once.
        let runs_showing = rows_of_runs(&runs.select(["run"])?, &showing)?;
        Ok(Variants {
            varies_by_run: self.is_digest && values.len() > MAX_VARIANTS,
            runs: runs_showing.height() as u64,
            values,
        })
    }

    /// An agent may call several models in each run. So it is a mixture only when no value is common to all runs.
    fn mixture(&self, variants: &Variants) -> Option<String> {
        let (_, runs_of_commonest) = variants.values.first()?;
        if *runs_of_commonest >= variants.runs || variants.varies_by_run {
            return None;
        }
        Some(if self.is_digest {
            format!("set of {} ({} seen)", self.what, variants.values.len())
        } else {
            format!("{} ({})", self.what, variants.commonest().join(", "))
        })
    }

    /// A component that one side does not show is unknown, and so is one that varies by run on both.
    fn change(&self, before: &Variants, after: &Variants) -> Option<Change> {
        let is_unknown = before.runs == 0 || after.runs == 0 || (before.varies_by_run && after.varies_by_run);
        if is_unknown || before.distinct() == after.distinct() {
            return None;
        }
        Some(Change { what: self.what, baseline: before.commonest(), candidate: after.commonest() })
    }
}

impl Variants {
    fn commonest(&self) -> Vec<String> {
        self.values.iter().take(MAX_VARIANTS).map(|(value, _)| value.clone()).collect()
    }

    fn distinct(&self) -> BTreeSet<&String> {
        self.values.iter().map(|(value, _)| value).collect()
    }
}
