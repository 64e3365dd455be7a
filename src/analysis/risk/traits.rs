//! What the model sees of a run. Each trait has a value from 0 to 1, mostly just 1, and can be said in words.

use super::known_runs::KnownRun;
use super::task_runs::{Comparison, Difference};
use crate::detect::Kind;
use crate::tables::Behaviour;

/// A reply with more distinct words than this spreads the same weight over them, so that length alone decides nothing.
const WORDS_AT_FULL_VALUE: f32 = 16.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Trait<'a> {
    Hit(Kind),
    /// It is not eligible for the kind, which is not the same as having no hit.
    Unchecked(Kind),
    Called(&'a str),
    FirstCall(&'a str),
    /// One tool right after another.
    CallsInTurn(&'a str, &'a str),
    LastCall(&'a str),
    /// A tool and its error's template.
    Error(&'a str, &'a str),
    FoundNothing(&'a str),
    LastCallFailed,
    LastCallFoundNothing,
    NoCalls,
    NoChange,
    AtLeast(Size, u32),
    Unknown(Size),
    Word(&'a str),
    /// Its value is the share of the task's other runs that differ.
    Differs(Comparison),
    /// It has no task, or is the task's only run. That is not the same as agreeing with the others.
    NoOtherRuns,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Size {
    ModelCalls,
    ToolCalls,
    ToolErrors,
    Changes,
    InputTokens,
    OutputTokens,
    Seconds,
    ReplyCharacters,
}

impl Size {
    /// A size has a trait for each of these that it reaches, so its effect need not be a straight line.
    fn thresholds(self) -> &'static [u32] {
        match self {
            Self::ModelCalls | Self::ToolCalls => &[2, 3, 4, 6, 8, 12, 20, 32, 64],
            Self::ToolErrors | Self::Changes => &[1, 2, 3, 5, 8],
            Self::InputTokens => &[1_000, 3_000, 10_000, 30_000, 100_000, 300_000, 1_000_000],
            Self::OutputTokens => &[100, 200, 500, 1_000, 2_000, 5_000, 20_000],
            Self::Seconds => &[1, 3, 10, 30, 100, 300, 1_000],
            Self::ReplyCharacters => &[50, 100, 200, 400, 800, 1_600],
        }
    }
}

impl Trait<'_> {
    /// How far from 0 its weight is expected to be, in log odds, before any outcome is seen. The more traits there are
    /// of a sort, the less each is trusted.
    pub(super) fn expected_weight(self) -> f64 {
        match self {
            Self::Hit(_) | Self::Differs(_) | Self::NoOtherRuns => 0.55,
            Self::LastCallFailed | Self::LastCallFoundNothing | Self::NoCalls | Self::NoChange => 0.4,
            Self::Called(_) | Self::Error(..) | Self::FoundNothing(_) | Self::Word(_) => 0.27,
            Self::AtLeast(..) | Self::Unknown(_) => 0.22,
            Self::FirstCall(_) | Self::CallsInTurn(..) | Self::LastCall(_) | Self::Unchecked(_) => 0.16,
        }
    }
}

/// All that is known of a run.
pub(super) struct ObservedRun<'a> {
    pub known: &'a KnownRun,
    pub behaviour: &'a Behaviour,
    /// `None` if its task has no other runs.
    pub differences: Option<Vec<Difference<'a>>>,
}

impl<'a> ObservedRun<'a> {
    /// Gives `found` each trait with its value. A trait may come more than once.
    pub fn each_trait(&self, mut found: impl FnMut(Trait<'a>, f32)) {
        let mut has = |own| found(own, 1.0);
        self.known.hits.iter().map(Trait::Hit).for_each(&mut has);
        self.known.unchecked.iter().map(Trait::Unchecked).for_each(&mut has);
        self.each_trait_of_calls(&mut has);
        for (size, value) in self.sizes() {
            let Some(value) = value else {
                has(Trait::Unknown(size));
                continue;
            };
            for threshold in size.thresholds().iter().take_while(|threshold| value >= u64::from(**threshold))
            {
                has(Trait::AtLeast(size, *threshold));
            }
        }
        if self.differences.is_none() {
            has(Trait::NoOtherRuns);
        }
        for difference in self.differences.iter().flatten() {
            let share = difference.differing_runs as f32 / difference.other_runs as f32;
            found(Trait::Differs(difference.comparison), share);
        }
        if let Some(reply) = &self.behaviour.last_reply {
            let value = (WORDS_AT_FULL_VALUE / reply.distinct_words as f32).sqrt().min(1.0);
            reply.words().for_each(|word| found(Trait::Word(word), value));
        }
    }

    fn each_trait_of_calls(&self, mut has: impl FnMut(Trait<'a>)) {
        let calls = &self.behaviour.calls;
        for call in calls {
            has(Trait::Called(&call.tool));
            if let Some(error) = &call.error {
                has(Trait::Error(&call.tool, error));
            }
            if call.found_nothing {
                has(Trait::FoundNothing(&call.tool));
            }
        }
        // What came first, next or never is known only if no call is hidden.
        if !self.behaviour.shows_all_calls {
            return;
        }
        let Some((first, last)) = calls.first().zip(calls.last()) else {
            has(Trait::NoCalls);
            return;
        };
        has(Trait::FirstCall(&first.tool));
        for pair in calls.windows(2) {
            has(Trait::CallsInTurn(&pair[0].tool, &pair[1].tool));
        }
        has(Trait::LastCall(&last.tool));
        if last.error.is_some() {
            has(Trait::LastCallFailed);
        }
        if last.found_nothing {
            has(Trait::LastCallFoundNothing);
        }
        if !calls.iter().any(|call| call.made_a_change) {
            has(Trait::NoChange);
        }
    }

    fn sizes(&self) -> [(Size, Option<u64>); 8] {
        let run = self.behaviour;
        let if_all_shown = |calls: usize| run.shows_all_calls.then_some(calls as u64);
        [
            (Size::ModelCalls, run.llm_calls.map(u64::from)),
            (Size::ToolCalls, if_all_shown(run.calls.iter().filter(|call| !call.is_control).count())),
            (Size::ToolErrors, run.tool_errors.map(u64::from)),
            (Size::Changes, if_all_shown(run.calls.iter().filter(|call| call.made_a_change).count())),
            (Size::InputTokens, run.input_tokens),
            (Size::OutputTokens, run.output_tokens),
            (Size::Seconds, run.duration_ms.map(|ms| (ms / 1e3) as u64)),
            (Size::ReplyCharacters, run.last_reply.as_ref().map(|reply| reply.characters as u64)),
        ]
    }
}
