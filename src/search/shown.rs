//! Which of a run's texts are there to be searched. Where none is, "not found" does not mean "not said".

use crate::dialect::{Normaliser, Role, SpanDetail};
use crate::query::TextPlace;
use crate::run::text_of;
use crate::store::Record;

#[derive(Debug, Clone, Copy, Default)]
pub struct ShownContent {
    input: bool,
    output: bool,
    arguments: bool,
    results: bool,
    has_tool_calls: bool,
    asks_for_tools: bool,
    /// Some record's content was dropped, or cannot be read.
    has_gap: bool,
}

impl ShownContent {
    pub fn of(records: &[Record], normaliser: &Normaliser) -> Self {
        let mut shown = Self::default();
        for record in records {
            let labels = &record.facts.labels;
            shown.has_gap |= record.content_dropped || record.body_bytes().is_none();
            shown.input |= labels.shows_input;
            shown.output |= labels.requests.is_some();
            shown.asks_for_tools |= labels.requests.is_some_and(|count| count > 0);
            if let SpanDetail::ToolCall { arguments, result, .. } = record.facts.detail {
                shown.has_tool_calls = true;
                shown.arguments |= arguments.is_some();
                // A failed call has a result's digest even where its sender leaves all content out.
                shown.results |=
                    result.is_some() && (labels.outcome.failure.is_none() || arguments.is_some());
            }
        }
        // The facts do not say whether the spans around the steps have content.
        for record in records.iter().filter(|record| may_stand_for_the_run(record)) {
            if shown.has_gap || (shown.input && shown.output) {
                break;
            }
            let text = text_of(record, normaliser);
            shown.input |= text.question.is_some();
            shown.output |= text.answer.is_some();
        }
        shown
    }

    /// Adds what another piece of the run shows.
    pub fn add(&mut self, other: Self) {
        self.input |= other.input;
        self.output |= other.output;
        self.arguments |= other.arguments;
        self.results |= other.results;
        self.has_tool_calls |= other.has_tool_calls;
        self.asks_for_tools |= other.asks_for_tools;
        self.has_gap |= other.has_gap;
    }

    /// Whether a text that was not found in this place is known not to be there.
    pub fn covers(self, place: TextPlace) -> bool {
        let shows_no_tool_call = self.output && !self.has_tool_calls && !self.asks_for_tools;
        let is_shown = match place {
            TextPlace::Input => self.input,
            TextPlace::Output => self.output,
            TextPlace::Arguments => self.arguments || self.asks_for_tools || shows_no_tool_call,
            TextPlace::Result => self.results || (self.asks_for_tools && self.input) || shows_no_tool_call,
            TextPlace::Anywhere => self.input || self.output || self.arguments || self.results,
        };
        is_shown && !self.has_gap
    }
}

fn may_stand_for_the_run(record: &Record) -> bool {
    match record.facts.labels.role {
        Role::Agent | Role::Workflow | Role::Chain => true,
        Role::Other => !record.is_log && record.parent_id.is_none(),
        Role::Model | Role::Tool | Role::Retrieval | Role::Runner => false,
    }
}
