//! A run's words, for people. This needs the records whole; a run's figures never do.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::model::{Run, Step, StepKind};
use super::top_spans::TopSpans;
use super::tree::Tree;
use crate::dialect::{Control, Digest, Normaliser, Role, SpanText};
use crate::store::{Excerpt, Record, SpanId};
use crate::text::Name;

/// Any text is `None` when the trace, or the store, does not have it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RunText {
    /// What the run was asked.
    pub input: Option<String>,
    pub answer: Option<String>,
    /// The type and whole message of the error that the run ended in.
    pub error: Option<String>,
    /// The same for each failed span, in the order of [`span_tree`].
    pub span_errors: Vec<Option<String>>,
    /// The name of each span, in that order too.
    pub span_names: Vec<Option<String>>,
    /// For each failed step, its [`Step::fault`] and its whole message.
    pub fault_messages: Vec<(Name, String)>,
    /// The system prompt of the first model call that shows one.
    pub instructions: Option<String>,
    /// The tools on offer, as the first model call that lists them does.
    pub tool_schemas: Option<String>,
    /// One for each of the run's steps.
    pub steps: Vec<StepText>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct StepText {
    pub span_name: Option<String>,
    /// Without the framework's envelope. For a model call, what it was given since it last spoke.
    pub input: Option<String>,
    /// For a model call, its reply.
    pub output: Option<String>,
    /// The error's type and whole message.
    pub error: Option<String>,
    /// Of a model call: the part of `input` that the user said, and the names of what was attached.
    pub user_words: Option<String>,
    pub attachments: Vec<String>,
    /// Of a model call: `output` without the tool calls that it asks for.
    pub reply_words: Option<String>,
}

/// One line of a run's tree of spans.
pub struct TreeRow<'a> {
    pub record: &'a Record,
    pub depth: usize,
}

/// The distinct spans, each before its children, and siblings in order of their start.
pub fn span_tree(records: &[Record]) -> Vec<TreeRow<'_>> {
    let mut branches: Vec<TreeRow> = Vec::new();
    for node in Tree::new(records).nodes {
        let depth = node.parent.map_or(0, |parent| branches[parent].depth + 1);
        branches.push(TreeRow { record: node.record, depth });
    }
    branches
}

pub fn contents(run: &Run, records: &[Record], normaliser: &Normaliser) -> RunText {
    let tree = Tree::new(records);
    let top = TopSpans::find(&tree);
    let texts = TreeText::read(&tree, normaliser);
    let steps: Vec<StepText> = run.steps.iter().map(|step| texts.of_step(step)).collect();
    let calls = texts.step_spans.calls_for_user(&tree, run);
    let replies: Vec<&KeptText> = calls.into_iter().map(|at| &texts.spans[at]).collect();

    let first_top = top.spans.first().map(|&at| &texts.spans[at]);
    let last_top = top.spans.last().map(|&at| &texts.spans[at]);
    let of_trace = tree.trace_record().map(|at| &texts.spans[at]);
    let mut askers = of_trace.into_iter().chain(first_top).chain(replies.first().copied());
    let input = askers.find_map(|span| owned(&span.question));
    // An outer span may give back the state that it was given, and that is no answer.
    let mut stated_answers = of_trace.into_iter().chain(last_top).filter_map(|span| span.answer.clone());
    let stated_answer = stated_answers.find(|answer| Some(answer) != input.as_ref());
    let answer =
        stated_answer.or_else(|| answer_through_tool(run, &steps)).or_else(|| replies.last()?.answer.clone());

    let has_the_runs_failure = |at: &usize| {
        run.ending.failure.is_some() && tree.nodes[*at].labels().outcome.failure == run.ending.failure
    };
    let failed_top = top.spans.iter().copied().rfind(has_the_runs_failure);
    RunText {
        input,
        answer,
        error: failed_top.and_then(|at| texts.spans[at].error.clone()),
        span_errors: texts.spans.iter().map(|span| span.error.clone()).collect(),
        fault_messages: run.steps.iter().zip(&steps).filter_map(fault_message).collect(),
        instructions: replies.iter().find_map(|span| owned(&span.instructions)),
        tool_schemas: replies.iter().find_map(|span| owned(&span.tool_schemas)),
        span_names: texts.names,
        steps,
    }
}

/// An error may come as a result's text.
fn fault_message((step, text): (&Step, &StepText)) -> Option<(Name, String)> {
    Some((step.fault()?, text.error.as_ref().or(text.output.as_ref())?.clone()))
}

/// Finds a step's span among [`Tree::nodes`].
#[derive(Default)]
pub(super) struct StepSpans {
    /// Each span's id, start and position, in rising order.
    spans: Vec<(SpanId, u64, usize)>,
}

impl StepSpans {
    pub fn new(tree: &Tree) -> Self {
        let records = tree.nodes.iter().map(|node| node.record).enumerate();
        let mut spans: Vec<_> = records.map(|(at, record)| (record.span_id, record.start_ns, at)).collect();
        spans.sort_unstable();
        Self { spans }
    }

    /// Span ids may repeat across a run's traces, so a step's span is first sought by its start too.
    pub fn position_of(&self, step: &Step) -> Option<usize> {
        let id = step.span_id?;
        let by_start = self.spans.binary_search_by_key(&(id, step.start_ns), |span| (span.0, span.1));
        let found = by_start.or_else(|_| self.spans.binary_search_by_key(&id, |span| span.0)).ok()?;
        Some(self.spans[found].2)
    }

    /// The model calls in order. One that a tool makes speaks to that tool, so it counts only if there is no other.
    pub fn calls_for_user(&self, tree: &Tree, run: &Run) -> Vec<usize> {
        let models = run.steps.iter().filter(|step| step.kind == StepKind::Model && !step.is_side_call);
        let mut positions: Vec<usize> = models.filter_map(|step| self.position_of(step)).collect();
        let speaks_to_user = |at: &usize| tree.nodes[*at].outer_tool.is_none();
        if positions.iter().any(speaks_to_user) {
            positions.retain(speaks_to_user);
        }
        positions
    }
}

/// What a run's text needs of a [`SpanText`].
#[derive(Clone)]
struct KeptText {
    input: Option<String>,
    output: Option<String>,
    error: Option<String>,
    answer: Option<String>,
    user_words: Option<String>,
    attachments: Vec<String>,
    reply_words: Option<String>,
    // Every model call repeats these three, so equal ones are held once.
    question: Option<Rc<str>>,
    instructions: Option<Rc<str>>,
    tool_schemas: Option<Rc<str>>,
}

impl KeptText {
    fn new(mut text: SpanText, shared: &mut HashSet<Rc<str>>) -> Self {
        // A span and its log record may both hold the reply.
        text.reply_words.dedup();
        let mut share = |text: Option<String>| {
            let text = text?;
            let held = shared.get(text.as_str()).cloned().unwrap_or_else(|| text.into());
            shared.insert(held.clone());
            Some(held)
        };
        Self {
            input: text.input,
            output: text.output,
            error: text.error,
            answer: text.answer,
            user_words: text.new_user_words,
            attachments: text.attachments,
            reply_words: (!text.reply_words.is_empty()).then(|| text.reply_words.join("\n\n")),
            question: share(text.question),
            instructions: share(text.instructions),
            tool_schemas: share(text.tool_schemas),
        }
    }

    fn filled_from(self, other: Self) -> Self {
        Self {
            input: self.input.or(other.input),
            output: self.output.or(other.output),
            error: self.error.or(other.error),
            answer: self.answer.or(other.answer),
            user_words: self.user_words.or(other.user_words),
            attachments: if self.attachments.is_empty() { other.attachments } else { self.attachments },
            reply_words: self.reply_words.or(other.reply_words),
            question: self.question.or(other.question),
            instructions: self.instructions.or(other.instructions),
            tool_schemas: self.tool_schemas.or(other.tool_schemas),
        }
    }
}

fn owned(text: &Option<Rc<str>>) -> Option<String> {
    text.as_deref().map(String::from)
}

/// The texts of a run's spans. Positions are those in [`Tree::nodes`].
#[derive(Default)]
struct TreeText {
    names: Vec<Option<String>>,
    spans: Vec<KeptText>,
    /// The arguments and results in any model's messages, each with the start of that call. Results that differ only in
    /// a wall time have one digest.
    tool_texts: HashMap<Digest, BTreeMap<u64, String>>,
    step_spans: StepSpans,
}

impl TreeText {
    fn read(tree: &Tree, normaliser: &Normaliser) -> Self {
        let mut texts = Self { step_spans: StepSpans::new(tree), ..Self::default() };
        let mut shared = HashSet::default();
        for (at, node) in tree.nodes.iter().enumerate() {
            let Excerpt { span_name, mut text } = read(node.record, normaliser);
            for log in tree.logs_in(at).iter().rev() {
                text.fill_from(text_of(log, normaliser));
            }
            for (digest, words) in text.tool_texts.drain(..) {
                texts.tool_texts.entry(digest).or_default().insert(node.record.start_ns, words);
            }
            texts.names.push(span_name);
            texts.spans.push(KeptText::new(text, &mut shared));
        }
        // Of two nested spans for one model call, either may be the one with content.
        for (at, node) in tree.nodes.iter().enumerate().rev() {
            if node.role() == Role::Model
                && let Some(outer) = node.within
                && tree.nodes[outer].role() == Role::Model
            {
                let inner = texts.spans[at].clone();
                texts.spans[outer] = texts.spans[outer].clone().filled_from(inner);
            }
        }
        texts
    }

    /// What the step's own span says, and where that says nothing, what the models' messages do.
    fn of_step(&self, step: &Step) -> StepText {
        let at = self.step_spans.position_of(step);
        let own = at.map(|at| &self.spans[at]);
        let from_messages = |digest: Option<Digest>| {
            let by_time = self.tool_texts.get(&digest?)?;
            by_time.range(step.start_ns..).next().or(by_time.last_key_value()).map(|(_, words)| words.clone())
        };
        StepText {
            span_name: at.and_then(|at| self.names[at].clone()),
            input: own.and_then(|own| own.input.clone()).or_else(|| from_messages(step.arguments)),
            output: own.and_then(|own| own.output.clone()).or_else(|| from_messages(step.result)),
            error: own.and_then(|own| own.error.clone()),
            user_words: own.and_then(|own| own.user_words.clone()),
            attachments: own.map(|own| own.attachments.clone()).unwrap_or_default(),
            reply_words: own.and_then(|own| own.reply_words.clone()),
        }
    }
}

/// Some agents answer in the arguments of a last tool call, whose result only says that the answer was taken.
fn answer_through_tool(run: &Run, texts: &[StepText]) -> Option<String> {
    answering_call(run)?;
    texts.last()?.input.clone().map(only_text)
}

/// The run's last step, if that is a call which hands in the answer.
pub(super) fn answering_call(run: &Run) -> Option<&Step> {
    let last = run.steps.last().filter(|last| last.kind == StepKind::Control)?;
    (Control::of_tool(last.name.as_ref()?) == Some(Control::FinalAnswer)).then_some(last)
}

/// The text in `{"answer": "…"}`. Other arguments stay as they are.
pub(super) fn only_text(arguments: String) -> String {
    match serde_json::from_str::<HashMap<String, String>>(&arguments) {
        Ok(fields) if fields.len() == 1 => fields.into_values().collect(),
        _ => arguments,
    }
}

/// What one record says. Nothing, if its content was dropped.
pub fn text_of(record: &Record, normaliser: &Normaliser) -> SpanText {
    read(record, normaliser).text
}

fn read(record: &Record, normaliser: &Normaliser) -> Excerpt {
    let excerpt = record.excerpt(normaliser).unwrap_or_default();
    if record.content_dropped { Excerpt { text: SpanText::default(), ..excerpt } } else { excerpt }
}
