//! What a manifest says of a segment's records, so that most questions never open the segment.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::record::Record;
use crate::classify::ResultShape;
use crate::dialect::{Digest, Grade};
use crate::text::Name;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceStats {
    pub rows: u64,
    pub first_start_ns: u64,
    pub last_start_ns: u64,
    /// The (service, tool) pairs that returned a list, and those that returned a blank.
    pub list_tools: BTreeSet<(Option<Name>, Name)>,
    pub blank_tools: BTreeSet<(Option<Name>, Name)>,
    /// The names of the evaluations that scored 0 or 1, and of those that gave another number.
    #[serde(default)]
    pub binary_evaluations: BTreeSet<Digest>,
    #[serde(default)]
    pub scored_evaluations: BTreeSet<Digest>,
}

impl SourceStats {
    pub(super) fn add(&mut self, record: &Record) {
        if self.rows == 0 || record.start_ns < self.first_start_ns {
            self.first_start_ns = record.start_ns;
        }
        self.last_start_ns = self.last_start_ns.max(record.start_ns);
        self.rows += 1;
        let labels = &record.facts.labels;
        for evaluation in &labels.evaluations {
            let names = match evaluation.grade {
                Grade::Binary(_) => &mut self.binary_evaluations,
                Grade::Scored => &mut self.scored_evaluations,
                Grade::Labelled(_) => continue,
            };
            names.insert(evaluation.name);
        }
        let tools = match labels.outcome.shape {
            Some(ResultShape::List) => &mut self.list_tools,
            Some(ResultShape::Blank) => &mut self.blank_tools,
            _ => return,
        };
        if let Some(tool) = &labels.tool {
            tools.insert((labels.service.clone(), tool.clone()));
        }
    }
}
