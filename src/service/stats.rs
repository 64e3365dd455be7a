//! Runs in groups.

use anyhow::{Result, ensure};

use super::answers::stats::{Stats, StatsGroup};
use super::error::QuestionError;
use super::front::Service;
use super::questions::StatsQuestion;
use crate::analysis::cost::CostBasis;
use crate::analysis::groups::{Group, columns_to_group, groups};
use crate::query::{Field, parse_field};
use crate::tables::unpriced_models_in;

/// Groups that overlap multiply with each field.
const MAX_FIELDS: usize = 4;

impl Service {
    pub fn stats(&self, question: &StatsQuestion) -> Result<Stats> {
        let StatsQuestion { filter, by, limit } = question;
        let names: Vec<String> =
            by.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect();
        let fields = fields_named(&names)?;
        let selection = self.select(filter)?;
        let tables = selection.load(&columns_to_group(&fields))?;
        self.stop_if_cancelled()?;
        if tables.runs.height() == 0 {
            self.check_names(filter)?;
        }

        let (metrics, mut groups) = groups(&tables, &fields, self.detectors(), &self.mutes()?)?;
        let mut notes = self.notes_on(filter, &selection.gaps())?;
        for (position, field) in fields.iter().enumerate() {
            if !groups.is_empty() && groups.iter().all(|group| group.key[position].is_none()) {
                notes.extend(
                    self.missing_key(field, filter)?.map(|why| format!("No group has a value, since {why}.")),
                );
            }
        }
        let left_out = limit.map(|limit| groups.len().saturating_sub(limit));
        groups.truncate(limit.unwrap_or(usize::MAX));
        let metric_names = || metrics.iter().map(|metric| metric.name.clone());
        let named = |group: Group| StatsGroup {
            key: names.iter().cloned().zip(group.key).collect(),
            runs: group.runs,
            metrics: metric_names().zip(group.figures.iter().map(|(value, _)| *value)).collect(),
            known_runs: metric_names().zip(group.figures.iter().map(|(_, runs)| *runs)).collect(),
            total_cost: group.total_cost,
        };
        Ok(Stats {
            groups: groups.into_iter().map(named).collect(),
            by: names,
            runs: tables.runs.height() as u64,
            groups_overlap: fields.iter().any(Field::overlaps),
            left_out,
            costs: CostBasis::new(self.detectors(), unpriced_models_in(&tables.runs)?),
            notes,
            metrics,
        })
    }
}

fn fields_named(names: &[String]) -> Result<Vec<Field>> {
    ensure!(
        names.len() <= MAX_FIELDS,
        QuestionError::Invalid(format!("group by at most {MAX_FIELDS} fields"))
    );
    let mut fields = Vec::new();
    for name in names {
        let field = parse_field(name)?;
        ensure!(!fields.contains(&field), QuestionError::Invalid(format!("{name} is given twice")));
        fields.push(field);
    }
    Ok(fields)
}
