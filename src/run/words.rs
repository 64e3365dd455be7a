//! Whether a text is among a run's own words: its requests, its replies, or its tools' arguments and results.
//!
//! These are the texts of `contents`. But decoding is most of a search's cost, so here a span is decoded only if
//! its bytes may hold the text, and none is once the text is found.

use std::cell::OnceCell;
use std::iter;

use foldhash::{HashMap, HashSet};

use super::contents::{StepSpans, answering_call, only_text, text_of};
use super::model::{Run, Step, StepKind};
use super::top_spans::TopSpans;
use super::tree::Tree;
use crate::dialect::{Digest, Normaliser, Role, SpanDetail, SpanSide, SpanText};
use crate::query::TextPlace;
use crate::store::Record;

/// Knows the text that is sought.
pub trait Seeker {
    /// A quick test of an undecoded record. False only if the text cannot be on that side of it.
    fn may_be_in(&self, record: &Record, side: SpanSide) -> bool;

    fn is_in(&self, text: &str) -> bool;
}

/// Positions are those in [`Tree::nodes`].
pub struct RunWords<'a> {
    run: &'a Run,
    tree: Tree<'a>,
    step_spans: StepSpans,
    normaliser: &'a Normaliser,
    /// What each span and its log records say, once that was needed.
    texts: Vec<OnceCell<Box<SpanText>>>,
}

#[derive(Clone, Copy)]
enum CallPart {
    Arguments,
    Result,
}

impl<'a> RunWords<'a> {
    pub fn new(run: &'a Run, records: &'a [Record], normaliser: &'a Normaliser) -> Self {
        let tree = Tree::new(records);
        let texts = vec![OnceCell::new(); tree.nodes.len()];
        Self { run, step_spans: StepSpans::new(&tree), tree, normaliser, texts }
    }

    pub fn has(&self, place: TextPlace, seeker: &impl Seeker) -> bool {
        let in_tool_spans = |parts: &[CallPart]| self.in_tool_spans(parts, seeker);
        let in_messages =
            |parts: &[CallPart]| self.in_messages(self.tool_steps(), parts, seeker, &|it| seeker.is_in(it));
        let in_replies = |texts| self.in_replies(texts, seeker);
        match place {
            TextPlace::Input => self.in_requests(seeker) || self.in_later_requests(seeker),
            TextPlace::Output => in_replies(|text| &text.reply_words) || self.in_answer(seeker),
            TextPlace::Arguments => {
                in_tool_spans(&[CallPart::Arguments])
                    || in_replies(|text| &text.requested_arguments)
                    || in_messages(&[CallPart::Arguments])
            }
            TextPlace::Result => in_tool_spans(&[CallPart::Result]) || in_messages(&[CallPart::Result]),
            // Tool spans go first, since they are the quickest to decode.
            TextPlace::Anywhere => {
                let both = [CallPart::Arguments, CallPart::Result];
                in_tool_spans(&both)
                    || self.has(TextPlace::Input, seeker)
                    || self.has(TextPlace::Output, seeker)
                    || in_replies(|text| &text.requested_arguments)
                    || in_messages(&both)
            }
        }
    }

    /// A request is what the top span was asked, or else what the first model call was. A later trace of the run
    /// may have a request of its own.
    fn in_requests(&self, seeker: &impl Seeker) -> bool {
        let nodes = &self.tree.nodes;
        let in_request = |top: Option<usize>, first_call: Option<usize>| {
            let spans = || top.into_iter().chain(first_call).flat_map(|at| self.recordings(at));
            spans().any(|at| self.may_hold(at, SpanSide::Both, seeker))
                && spans().find_map(|at| self.text(at).question.as_ref()).is_some_and(|it| seeker.is_in(it))
        };
        let tops = TopSpans::find(&self.tree).spans;
        let calls = self.calls_for_user();
        if in_request(tops.first().copied(), calls.first().copied())
            || in_request(self.tree.trace_record(), None)
        {
            return true;
        }
        if tops.len() < 2 {
            return false;
        }
        let trace_of = |at: usize| nodes[at].record.trace_id;
        let mut first_calls = HashMap::default();
        for &call in &calls {
            first_calls.entry(trace_of(call)).or_insert(call);
        }
        let mut traces = HashSet::default();
        tops.into_iter()
            .filter(|&top| traces.insert(trace_of(top)) && !nodes[top].role().is_step())
            .any(|top| in_request(Some(top), first_calls.get(&trace_of(top)).copied()))
    }

    /// The user may speak again within a run: a model call is then given the reply of the one before it, and new
    /// words from the user. Other messages in the user's role are the harness's own prompts.
    fn in_later_requests(&self, seeker: &impl Seeker) -> bool {
        let is_for_user = |at: &usize| self.tree.nodes[*at].outer_tool.is_none();
        let field = |at: usize, field: fn(&SpanText) -> &Option<String>| {
            self.recordings(at).find_map(|at| field(self.text(at)).as_deref()).map(str::trim)
        };
        let follows_a_reply = |pair: &&[Step]| pair.iter().all(|step| step.kind == StepKind::Model);
        self.run.steps.windows(2).filter(follows_a_reply).any(|pair| {
            let position = |step| self.step_spans.position_of(step).filter(is_for_user);
            let (Some(earlier), Some(later)) = (position(&pair[0]), position(&pair[1])) else { return false };
            if !self.recordings(later).any(|at| self.may_hold(at, SpanSide::Both, seeker)) {
                return false;
            }
            let question = field(later, |text| &text.question);
            let answered = field(later, |text| &text.earlier_answer);
            question.is_some_and(|question| seeker.is_in(question))
                && answered.is_some()
                && answered == field(earlier, |text| &text.answer)
                && question != field(earlier, |text| &text.question)
        })
    }

    fn in_replies(&self, texts: fn(&SpanText) -> &Vec<String>, seeker: &impl Seeker) -> bool {
        (0..self.tree.nodes.len())
            .filter(|&at| self.tree.nodes[at].role() == Role::Model)
            .filter(|&at| self.may_hold(at, SpanSide::Reply, seeker))
            .any(|at| texts(self.text(at)).iter().any(|text| seeker.is_in(text)))
    }

    /// An answer need not be a model's reply: a top span may state it, or a last tool call hand it in.
    fn in_answer(&self, seeker: &impl Seeker) -> bool {
        let tops = TopSpans::find(&self.tree).spans;
        let question_of = |at: Option<usize>| self.text(at?).question.as_ref();
        // An outer span may give back the state that it was given, and that is no answer.
        let is_request = |answer: &String| {
            let request = question_of(tops.first().copied())
                .or_else(|| question_of(self.calls_for_user().first().copied()));
            request == Some(answer)
        };
        let is_stated = tops
            .iter()
            .chain(&self.tree.trace_record())
            .filter(|&&at| self.may_hold(at, SpanSide::Reply, seeker))
            .filter_map(|&at| self.text(at).answer.as_ref())
            .any(|answer| seeker.is_in(answer) && !is_request(answer));
        if is_stated {
            return true;
        }
        let Some(call) = answering_call(self.run) else { return false };
        let is_in_answer = |arguments: &str| seeker.is_in(&only_text(arguments.to_owned()));
        let own = self.step_spans.position_of(call).filter(|&at| self.may_hold(at, SpanSide::Both, seeker));
        own.and_then(|at| self.text(at).input.as_deref()).is_some_and(is_in_answer)
            || self.in_messages(iter::once(call), &[CallPart::Arguments], seeker, &is_in_answer)
    }

    fn in_tool_spans(&self, parts: &[CallPart], seeker: &impl Seeker) -> bool {
        let is_in = |text: &Option<String>| text.as_ref().is_some_and(|text| seeker.is_in(text));
        let spans = self.tool_steps().filter_map(|step| self.step_spans.position_of(step));
        spans.filter(|&at| self.may_hold(at, SpanSide::Both, seeker)).any(|at| {
            let text = self.text(at);
            parts.iter().any(|part| match part {
                CallPart::Arguments => is_in(&text.input),
                CallPart::Result => is_in(&text.output) || is_in(&text.error),
            })
        })
    }

    /// What the steps' own spans lack may be in a model's messages. It is found there by its digest, which tells it
    /// from the calls of earlier runs.
    fn in_messages(
        &self,
        steps: impl Iterator<Item = &'a Step>,
        parts: &[CallPart],
        seeker: &impl Seeker,
        is_match: &dyn Fn(&str) -> bool,
    ) -> bool {
        let lacking: HashSet<Digest> =
            steps.flat_map(|step| parts.iter().filter_map(|part| self.lacking_digest(step, *part))).collect();
        if lacking.is_empty() {
            return false;
        }
        (0..self.tree.nodes.len())
            .filter(|&at| self.may_hold(at, SpanSide::Both, seeker))
            .flat_map(|at| &self.text(at).tool_texts)
            .any(|(digest, text)| lacking.contains(digest) && is_match(text))
    }

    /// The digest of a step's arguments or result, unless its own span has them.
    fn lacking_digest(&self, step: &Step, part: CallPart) -> Option<Digest> {
        let span = self.step_spans.position_of(step).map(|at| self.tree.nodes[at].record);
        let (own_arguments, own_result) =
            match span.filter(|span| !span.content_dropped).map(|span| span.facts.detail) {
                Some(SpanDetail::ToolCall { arguments, result, .. }) => (arguments, result),
                _ => (None, None),
            };
        match part {
            CallPart::Arguments => step.arguments.filter(|_| own_arguments.is_none()),
            CallPart::Result => step.result.filter(|_| own_result.is_none()),
        }
    }

    fn tool_steps(&self) -> impl Iterator<Item = &'a Step> + use<'a> {
        self.run.steps.iter().filter(|step| step.kind != StepKind::Model)
    }

    fn calls_for_user(&self) -> Vec<usize> {
        self.step_spans.calls_for_user(&self.tree, self.run)
    }

    /// A span, and for a model call also the spans inside it that record the same call. Any of them may be the one
    /// with content.
    fn recordings(&self, at: usize) -> impl Iterator<Item = usize> {
        let nodes = &self.tree.nodes;
        let is_model = |at: usize| nodes[at].role() == Role::Model;
        let is_inside =
            |inner: &usize| is_model(at) && nodes[*inner].parent.is_some_and(|parent| parent >= at);
        let end = at + 1 + (at + 1..nodes.len()).take_while(is_inside).count();
        let is_copy = move |inner: &usize| is_model(*inner) && nodes[*inner].dialogue == nodes[at].dialogue;
        iter::once(at).chain((at + 1..end).rev().filter(is_copy))
    }

    fn may_hold(&self, at: usize, side: SpanSide, seeker: &impl Seeker) -> bool {
        let mut records = iter::once(self.tree.nodes[at].record).chain(self.tree.logs_in(at).iter().copied());
        records.any(|record| seeker.may_be_in(record, side))
    }

    fn text(&self, at: usize) -> &SpanText {
        self.texts[at].get_or_init(|| {
            let mut text = text_of(self.tree.nodes[at].record, self.normaliser);
            for log in self.tree.logs_in(at).iter().rev() {
                text.fill_from(text_of(log, self.normaliser));
            }
            Box::new(text)
        })
    }
}
