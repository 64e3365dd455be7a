//! The figures by which `worse-version` compares: the metrics that have a direction, and the declared scores.

use anyhow::Result;
use polars::prelude::{DataType, IntoLazy};

use super::runs::Measure;
use crate::analysis::compare::SCORE_PREFIX;
use crate::config::{Better, DeclaredScores};
use crate::tables::metric::{Direction, METRICS, Scale};
use crate::tables::{RunTables, values_of};
use crate::text::Name;

/// The findings about failed calls stand in for it, since those can be muted.
const LEFT_TO_FINDINGS: &str = "tool_errors";

/// Their values follow the rows of the table `runs`.
pub fn read_measures(tables: &RunTables, declared: &DeclaredScores) -> Result<Vec<Measure>> {
    let mut measures = Vec::new();
    for metric in METRICS.iter().filter(|metric| metric.name != LEFT_TO_FINDINGS) {
        let Some(better) = metric.better else { continue };
        let value = (metric.value)().cast(DataType::Float64).alias("value");
        let values = values_of(&tables.runs.clone().lazy().select([value]).collect()?, "value")?;
        measures.push(Measure { name: metric.name.into(), scale: metric.scale, better, values });
    }

    let runs = values_of::<u32>(&tables.runs, "run")?;
    let scored_runs = values_of::<u32>(&tables.scores, "run")?;
    let names = values_of::<Name>(&tables.scores, "score")?;
    let numbers = values_of::<Option<f64>>(&tables.scores, "number")?;
    for (name, score) in &declared.0 {
        let better = match score.better {
            Some(Better::High) => Direction::Higher,
            Some(Better::Low) => Direction::Lower,
            None => continue,
        };
        let rows = (0..names.len()).filter(|row| names[*row] == *name);
        let by_run: foldhash::HashMap<u32, f64> =
            rows.filter_map(|row| Some((scored_runs[row], numbers[row]?))).collect();
        let is_binary = by_run.values().all(|number| *number == 0.0 || *number == 1.0);
        measures.push(Measure {
            name: format!("{SCORE_PREFIX}{name}"),
            scale: if is_binary { Scale::Rate } else { Scale::Score },
            better,
            values: runs.iter().map(|run| by_run.get(run).copied()).collect(),
        });
    }
    Ok(measures)
}
