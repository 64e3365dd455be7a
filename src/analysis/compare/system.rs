//! What the traces show of the system behind each version's label.

use std::hash::Hash;

use foldhash::HashMap;
use serde::Serialize;

use crate::analysis::Summary;

/// Past this many values under one label, instructions or schemas are taken to be filled in for each run.
const MOST_VARIANTS: usize = 8;

/// A part of the system that differs between the versions, with its values under each, commonest first.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Change {
    pub what: &'static str,
    pub baseline: Vec<String>,
    pub candidate: Vec<String>,
}

/// What differs between the versions, and a warning for each label that covers several systems.
pub fn changes(runs: &[Vec<&Summary>; 2]) -> (Vec<Change>, Vec<String>) {
    let digest = |digest: crate::dialect::Digest| format!("{:08x}", digest.0);
    let parts = [
        Part::of(
            "model",
            true,
            runs,
            |run| run.totals.models.iter().filter_map(|used| used.model.as_ref()),
            ToString::to_string,
        ),
        Part::of("tool schemas", false, runs, |run| run.totals.system.tool_schemas, digest),
        Part::of("instructions", false, runs, |run| run.totals.system.instructions, digest),
        Part::of("code revision", true, runs, |run| run.totals.system.revision.as_ref(), ToString::to_string),
    ];
    let mut warnings = Vec::new();
    for (side, runs) in runs.iter().enumerate() {
        let mixed: Vec<String> = parts.iter().filter_map(|part| part.mixture(side)).collect();
        if let Some(run) = runs.first().filter(|_| !mixed.is_empty()) {
            warnings.push(format!(
                "The label {} covers several different systems, with more than one {}. Give each its own harness.version.",
                run.totals.harness_version,
                mixed.join(" and ")
            ));
        }
    }
    warnings.dedup();
    (parts.into_iter().filter_map(Part::change).collect(), warnings)
}

struct Part {
    what: &'static str,
    /// Its values are names, and not digests of text.
    named: bool,
    /// Each value with its runs, commonest first.
    values: [Vec<(String, u64)>; 2],
    /// The runs that show any value.
    runs: [u64; 2],
}

impl Part {
    fn of<'a, V: Hash + Eq, I: IntoIterator<Item = V>>(
        what: &'static str,
        named: bool,
        runs: &[Vec<&'a Summary>; 2],
        read: impl Fn(&'a Summary) -> I,
        show: impl Fn(V) -> String,
    ) -> Self {
        let mut showing = [0; 2];
        let values = [0, 1].map(|side| {
            let mut counts: HashMap<V, u64> = HashMap::default();
            for run in &runs[side] {
                let mut values = read(run).into_iter().peekable();
                showing[side] += u64::from(values.peek().is_some());
                values.for_each(|value| *counts.entry(value).or_default() += 1);
            }
            let mut values: Vec<(String, u64)> =
                counts.into_iter().map(|(value, runs)| (show(value), runs)).collect();
            values.sort_unstable_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));
            values
        });
        Self { what, named, values, runs: showing }
    }

    fn varies_by_run(&self, side: usize) -> bool {
        !self.named && self.values[side].len() > MOST_VARIANTS
    }

    /// An agent may call several models in each run; it is a mixture when no value is common to all runs.
    fn mixture(&self, side: usize) -> Option<String> {
        let values = &self.values[side];
        if values.first()?.1 >= self.runs[side] || self.varies_by_run(side) {
            return None;
        }
        let names: Vec<&str> = values.iter().take(MOST_VARIANTS).map(|(name, _)| name.as_str()).collect();
        Some(match self.named {
            true => format!("{} ({})", self.what, names.join(", ")),
            false => format!("set of {} ({} seen)", self.what, values.len()),
        })
    }

    /// A part that one side does not show is unknown, and so is one that varies by run on both.
    fn change(self) -> Option<Change> {
        let unknown = self.runs.contains(&0) || self.varies_by_run(0) && self.varies_by_run(1);
        let [baseline, candidate] =
            self.values.map(|values| values.into_iter().map(|(name, _)| name).collect::<Vec<_>>());
        let sorted = |names: &[String]| names.iter().cloned().collect::<std::collections::BTreeSet<_>>();
        let shortened = |names: Vec<String>| names.into_iter().take(MOST_VARIANTS).collect();
        (!unknown && sorted(&baseline) != sorted(&candidate)).then(|| Change {
            what: self.what,
            baseline: shortened(baseline),
            candidate: shortened(candidate),
        })
    }
}
