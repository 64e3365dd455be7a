//! The words that a list gives with each run: its request, and where it says what was searched for.

use anyhow::Result;

use super::answers::runs::{RunRow, TextMatch};
use super::front::Service;
use super::run_texts::RunWithText;
use super::wording::clip;
use crate::query::{Marks, TextPlace};
use crate::run::StepKind;

const REQUEST_CHARS: usize = 200;

impl Service {
    pub(super) fn add_requests(&self, runs: &mut [RunRow], marks: &Marks) -> Result<()> {
        let start_of = |input: &str| clip(input.trim(), REQUEST_CHARS).into_owned();
        let trace_ids = Vec::from_iter(runs.iter().filter_map(|run| run.own_trace));
        if marks.is_empty() {
            for (run, text) in runs.iter_mut().zip(self.tables()?.texts(&trace_ids)?) {
                run.request = text.input.as_deref().map(start_of);
            }
            return Ok(());
        }
        let mut found = self.map_run_texts(&trace_ids.into_iter().collect(), |run| {
            let request = run.text.input.as_deref().map(start_of);
            let shows_match = request.as_ref().is_some_and(|it| !marks.find(it, TextPlace::Input).is_empty());
            (request, if shows_match { None } else { first_match(&run, marks) })
        })?;
        for run in runs {
            (run.request, run.text_match) =
                run.own_trace.and_then(|id| found.remove(&id)).unwrap_or_default();
        }
        Ok(())
    }
}

fn first_match(RunWithText { run, text, .. }: &RunWithText, marks: &Marks) -> Option<TextMatch> {
    let mut texts = vec![(TextPlace::Input, None, &text.input)];
    for (step, words) in run.steps.iter().zip(&text.steps) {
        let tool = step.name.as_ref();
        match step.kind {
            StepKind::Model => {
                texts.extend([
                    (TextPlace::Input, None, &words.user_words),
                    (TextPlace::Output, None, &words.reply_words),
                ]);
            }
            StepKind::Tool | StepKind::Control => texts.extend([
                (TextPlace::Arguments, tool, &words.input),
                (TextPlace::Result, tool, &words.output),
                (TextPlace::Result, tool, &words.error),
            ]),
        }
    }
    texts.push((TextPlace::Output, None, &text.answer));
    texts.into_iter().find_map(|(place, tool, text)| {
        let text = marks.starting_near_match(text.as_deref()?, place)?;
        Some(TextMatch { place, tool: tool.cloned(), text: clip(&text, REQUEST_CHARS).into_owned() })
    })
}
