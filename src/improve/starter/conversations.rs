//! The runs of one stored conversation, as the messages of a task.

use std::collections::{BTreeSet, HashMap};

use crate::classify::{Effect, is_small_talk};
use crate::ingest::TextMasker;
use crate::run::{RunState, StepKind};
use crate::service::RunWithText;
use crate::service::wording::clip;
use crate::text::Name;

/// Each message costs a run in every execution, and the further a replay goes the less the recorded words fit it.
pub const MAX_MESSAGES: usize = 20;
/// Enough of a reply to know it again in a later prompt.
const REPLY_CHARS: usize = 2000;

/// What a task needs of one run.
pub struct Exchange {
    pub run_id: String,
    pub is_selected: bool,
    message: Option<String>,
    /// Its answer and its model's last words, which differ where the harness rewords them.
    replies: Vec<String>,
    /// The agent's last reply before this run, as the run's first prompt repeats it.
    earlier_reply: Option<String>,
    paused: bool,
    called_a_tool: bool,
    effects: Effects,
}

/// Why it may be unsafe to send the same messages again.
#[derive(Clone, Default)]
pub struct Effects {
    pub writing_tools: BTreeSet<Name>,
    pub unknown_tools: BTreeSet<Name>,
    /// The traces may lack some calls.
    pub has_unseen_calls: bool,
}

pub struct Replay {
    /// That of the last message.
    pub run_id: String,
    pub messages: Vec<String>,
    pub effects: Effects,
    /// Why it ends before the conversation did.
    pub cut: Option<Obstacle>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    MissingMessage,
    TooLong,
    OnlySmallTalk,
}

impl Exchange {
    /// The message is masked again, since a rule may be newer than the spans.
    pub fn of(stored: RunWithText, is_selected: bool, masker: &TextMasker) -> Self {
        let RunWithText { run, text, earlier_answer, .. } = stored;
        let tools = || run.steps.iter().filter(|step| step.kind == StepKind::Tool);
        let named = |has: fn(Effect) -> bool| {
            tools().filter(|step| has(step.effect)).map(|step| Name::from(step.label())).collect()
        };
        let last_call = run.steps.iter().zip(&text.steps).rfind(|(step, _)| step.kind == StepKind::Model);
        let last_words = last_call.and_then(|(_, text)| text.output.as_deref());
        let totals = &run.totals;
        Self {
            run_id: totals.run_id(),
            is_selected,
            replies: text.answer.as_deref().into_iter().chain(last_words).filter_map(comparable).collect(),
            earlier_reply: earlier_answer.as_deref().and_then(comparable),
            message: text.input.filter(|it| !it.trim().is_empty()).map(|it| masker.mask(&it).unwrap_or(it)),
            paused: totals.paused,
            called_a_tool: tools().next().is_some(),
            effects: Effects {
                writing_tools: named(Effect::is_change),
                unknown_tools: named(|effect| effect == Effect::Unknown),
                // A run that waits for an approval was about to make a call.
                has_unseen_calls: totals.tool_calls.is_none()
                    || totals.state != RunState::Complete
                    || totals.paused,
            },
        }
    }
}

fn comparable(reply: &str) -> Option<String> {
    let words = Vec::from_iter(reply.split_whitespace()).join(" ");
    (!words.is_empty()).then(|| clip(&words, REPLY_CHARS).into_owned())
}

impl Effects {
    pub fn may_write(&self) -> bool {
        !self.writing_tools.is_empty() || !self.unknown_tools.is_empty() || self.has_unseen_calls
    }

    pub fn add(&mut self, other: &Self) {
        self.writing_tools.extend(other.writing_tools.iter().cloned());
        self.unknown_tools.extend(other.unknown_tools.iter().cloned());
        self.has_unseen_calls |= other.has_unseen_calls;
    }
}

/// The reply that most conversations start after, such as a fixed greeting or a worked example in the prompt. It is
/// no sign of an earlier message.
pub fn usual_opening<'a>(first_runs: &[&'a Exchange]) -> Option<&'a str> {
    let mut counts = HashMap::<&str, usize>::new();
    for reply in first_runs.iter().filter_map(|run| run.earlier_reply.as_deref()) {
        *counts.entry(reply).or_default() += 1;
    }
    counts.into_iter().find(|(_, count)| *count > 1 && count * 2 > first_runs.len()).map(|(reply, _)| reply)
}

impl Replay {
    /// From the first message, as far as the messages are known. That must reach a selected run. `None` stands for a
    /// run that cannot be read.
    pub fn of(runs: &[Option<&Exchange>], opening: Option<&str>) -> Result<Self, Obstacle> {
        // A run that goes on after an approval brings no message of its own.
        let mut kept: Vec<(&Exchange, Option<&String>)> = Vec::new();
        let mut cut = None;
        for run in runs {
            let previous = kept.last().map(|(run, _)| *run);
            let resumes = |run: &Exchange| {
                previous.is_some_and(|it| it.paused && (run.message.is_none() || run.message == it.message))
            };
            match run {
                Some(run) if resumes(run) => kept.push((run, None)),
                _ if kept.iter().filter(|(_, message)| message.is_some()).count() == MAX_MESSAGES => {
                    cut = Some(Obstacle::TooLong);
                }
                Some(run) if run.message.is_some() && !follows_a_gap(run, &kept, opening) => {
                    kept.push((run, run.message.as_ref()));
                }
                _ => cut = Some(Obstacle::MissingMessage),
            }
            if cut.is_some() {
                break;
            }
        }
        if !kept.iter().any(|(run, _)| run.is_selected) {
            return Err(cut.unwrap_or(Obstacle::MissingMessage));
        }

        // The last answer is the one that is graded. "Yes, thanks" that led to a call is no small talk.
        let is_courtesy = |(run, message): &mut (&Exchange, Option<&String>)| {
            !run.called_a_tool && message.is_some_and(|message| is_small_talk(message))
        };
        while kept.pop_if(is_courtesy).is_some() {}
        let (last, _) = kept.last().ok_or(cut.unwrap_or(Obstacle::OnlySmallTalk))?;
        let mut effects = Effects::default();
        for (run, _) in &kept {
            effects.add(&run.effects);
        }
        let messages = kept.iter().filter_map(|(_, message)| message.cloned()).collect();
        Ok(Self { run_id: last.run_id.clone(), messages, effects, cut })
    }
}

/// Whether the run's prompt repeats a reply that none of the runs before it gave: one was pruned, or never traced.
fn follows_a_gap(run: &Exchange, before: &[(&Exchange, Option<&String>)], opening: Option<&str>) -> bool {
    let Some(repeated) = run.earlier_reply.as_deref().filter(|reply| Some(*reply) != opening) else {
        return false;
    };
    let may_have_given_it = |earlier: &Exchange| {
        let is_same = |reply: &String| reply.contains(repeated) || repeated.contains(reply.as_str());
        earlier.replies.is_empty() || earlier.replies.iter().any(is_same)
    };
    !before.iter().any(|(earlier, _)| may_have_given_it(earlier))
}
