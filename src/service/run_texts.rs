//! Many runs with their words and scores, for a caller that reads them as a person would.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::front::Service;
use crate::analysis::runs::{MatchingRuns, RunCriteria};
use crate::prices::Pricing;
use crate::query::Filter;
use crate::run::{Run, RunState, RunText, StepKind, contents, text_of};
use crate::score::Score;
use crate::store::{Projection, Record, Store, TraceId};
use crate::tables::{Wanted, values_of};
use crate::text::Name;

pub struct ScoredRun {
    /// Its own trace comes first.
    pub trace_ids: Vec<TraceId>,
    /// More of its spans may come, or it waits for an approval.
    pub is_unfinished: bool,
    /// Those that stand, of the names that were asked for.
    pub scores: Vec<Score>,
}

pub struct RunWithText {
    pub run: Run,
    pub text: RunText,
    /// Some of its spans were stored under `--content none`.
    pub lacks_content: bool,
    /// The agent's last reply before this run, as the run's first prompt repeats it.
    pub earlier_answer: Option<String>,
}

pub struct ConversationRuns {
    /// The stored runs of each conversation, in order of their start.
    by_conversation: HashMap<Name, Vec<TraceId>>,
    /// Each run's conversation, and its position there.
    places: HashMap<TraceId, (Name, usize)>,
}

impl ConversationRuns {
    /// The runs that came before this one in its conversation.
    pub fn before(&self, run: TraceId) -> &[TraceId] {
        let Some((conversation, position)) = self.places.get(&run) else { return &[] };
        &self.by_conversation[conversation][..*position]
    }
}

impl Service {
    /// It is an error for exported tables.
    pub fn store(&self) -> Result<&Store> {
        Ok(&self.tables()?.of_store()?.spans.store)
    }

    /// The selected runs, the newest first, and notes on the selection.
    pub fn scored_runs(
        &self,
        filter: &Filter,
        score_names: &[&str],
    ) -> Result<(Vec<ScoredRun>, Vec<String>)> {
        let selection = self.select(filter)?;
        let matching = MatchingRuns::of(&selection, &RunCriteria::default(), self.detectors())?;
        let mut runs = matching.map_page(0..matching.count(), |run| {
            let mut totals = run.totals;
            totals.scores.retain(|score| score_names.contains(&score.name.as_str()));
            let is_unfinished = totals.paused || matches!(totals.state, RunState::Open { .. });
            ScoredRun { trace_ids: totals.trace_ids, is_unfinished, scores: totals.scores }
        })?;
        runs.reverse();
        let mut notes = self.notes_on(filter, &selection.gaps())?;
        if runs.is_empty() {
            self.check_names(filter)?;
            notes.push(self.explain_no_runs(filter)?);
        }
        Ok((runs, notes))
    }

    pub fn conversation_runs(&self) -> Result<ConversationRuns> {
        let wanted = Wanted::only_facts(&["conversation_id", "trace_id"]);
        let runs = self.select(&Filter::default())?.load(&wanted)?.runs;
        let (mut by_conversation, mut places) =
            (HashMap::<Name, Vec<TraceId>>::default(), HashMap::default());
        let conversations = values_of::<Option<Name>>(&runs, "conversation_id")?;
        for (conversation, id) in conversations.into_iter().zip(runs.column("trace_id")?.str()?.iter()) {
            let (Some(conversation), Some(id)) = (conversation, id.and_then(TraceId::from_hex)) else {
                continue;
            };
            let earlier = by_conversation.entry(conversation.clone()).or_default();
            places.insert(id, (conversation, earlier.len()));
            earlier.push(id);
        }
        Ok(ConversationRuns { by_conversation, places })
    }

    /// What `convert` makes of the run of each of these traces, in one pass. A damaged or deleted run is left out.
    pub fn map_run_texts<T: Send>(
        &self,
        trace_ids: &HashSet<TraceId>,
        convert: impl Fn(RunWithText) -> T + Sync,
    ) -> Result<HashMap<TraceId, T>> {
        let tables = self.tables()?;
        let spans = &tables.of_store()?.spans;
        let read = |run: Option<Run>, records: &[Record]| {
            let run = run?;
            let id = *run.totals.trace_ids.iter().find(|id| trace_ids.contains(id))?;
            let first_call = run.steps.iter().find(|step| step.kind == StepKind::Model);
            let is_first_call =
                |record: &&Record| first_call.is_some_and(|it| it.span_id == Some(record.span_id));
            let first_prompt = records.iter().find(is_first_call).map(|it| text_of(it, &tables.normaliser));
            let with_text = RunWithText {
                text: contents(&run, records, &tables.normaliser),
                lacks_content: records.iter().any(|record| record.content_dropped),
                earlier_answer: first_prompt.and_then(|prompt| prompt.earlier_answer),
                run,
            };
            Some((id, convert(with_text)))
        };
        let found = spans.with_snapshot(|snapshot| {
            let resolver = spans.resolver(snapshot)?.with_pricing(Pricing::none());
            let groups = resolver.groups_of(trace_ids);
            let found = resolver.collect(|group| groups.contains(&group), Projection::FactsAndOtlp, read)?;
            spans.warn_of(snapshot.damage().keys());
            Ok(found)
        })?;
        Ok(found.into_iter().collect())
    }
}
