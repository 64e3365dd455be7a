//! A run's words, for people. This needs the records whole; a run's figures never do.

use foldhash::HashMap;

use super::top_spans::TopSpans;
use super::tree::Tree;
use super::{Run, Step, StepKind};
use crate::dialect::{Control, Digest, Normaliser, Role, SpanText};
use crate::store::{Record, SpanOrLog};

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
    let mut spans: Vec<_> = (0..tree.nodes.len()).map(|at| with_logs(&tree, at, normaliser)).collect();
    // Of two spans for one call, either may be the one with content.
    for (at, node) in tree.nodes.iter().enumerate().rev() {
        if let Some(outer) =
            node.within.filter(|outer| node.role() == Role::Model && tree.nodes[*outer].role() == Role::Model)
        {
            let inner = SpanText { mentions: Vec::new(), ..spans[at].1.clone() };
            fill(&mut spans[outer].1, inner);
        }
    }
    let mentions = spans.iter().flat_map(|(_, span_text)| &span_text.mentions);
    let mentions: HashMap<Digest, &String> = mentions.map(|(digest, text)| (*digest, text)).collect();
    let ids =
        || tree.nodes.iter().enumerate().map(|(at, node)| (node.record.span_id, node.record.start_ns, at));
    // Span ids may repeat across a run's traces.
    let by_id_and_start: HashMap<_, _> = ids().map(|(id, start_ns, at)| ((id, start_ns), at)).collect();
    let by_id: HashMap<_, _> = ids().map(|(id, _, at)| (id, at)).collect();
    let node_of = |step: &Step| {
        let id = step.span_id?;
        by_id_and_start.get(&(id, step.start_ns)).or(by_id.get(&id)).copied()
    };
    let span_of = |step: &Step| node_of(step).map(|at| &spans[at]);

    let mentioned = |digest: Option<Digest>| Some(mentions.get(&digest?)?.to_string());
    let content = |step: &Step| {
        let (span_name, span_text) = span_of(step).map(|(name, span_text)| (name.clone(), span_text)).unzip();
        StepText {
            span_name: span_name.flatten(),
            input: span_text.and_then(|own| own.input.clone()).or_else(|| mentioned(step.arguments)),
            output: span_text.and_then(|own| own.output.clone()).or_else(|| mentioned(step.result)),
            error: span_text.and_then(|own| own.error.clone()),
        }
    };

    let top = TopSpans::find(&tree);
    let framed = || top.spans.iter().map(|&at| &spans[at].1);
    // A model that a tool calls speaks to that tool, not to the user.
    let speaks_to_user = |step: &&Step| {
        step.kind == StepKind::Model && node_of(step).is_some_and(|at| tree.nodes[at].host.is_none())
    };
    let has_own_model = run.steps.iter().any(|step| speaks_to_user(&step));
    let replies = || {
        let models = run.steps.iter().filter(|step| step.kind == StepKind::Model);
        models.filter(|step| !has_own_model || speaks_to_user(step)).filter_map(span_of).map(|span| &span.1)
    };
    let input = framed().take(1).chain(replies().take(1)).find_map(|span_text| span_text.question.clone());
    let answer = |span_text: Option<&SpanText>| span_text?.answer.clone();
    // An outer span may give back the state that it was given.
    let stated_answer = answer(framed().next_back()).filter(|answer| Some(answer) != input.as_ref());
    let ended_in = |at: &usize| {
        run.outcome.failure.is_some() && tree.nodes[*at].labels().outcome.failure == run.outcome.failure
    };
    // Some agents answer through a tool, whose result may only say that the answer was taken.
    let is_final =
        |step: &&Step| step.name.as_deref().and_then(Control::of_tool) == Some(Control::FinalAnswer);
    let final_call = run.steps.last().filter(|step| step.kind == StepKind::Control).filter(is_final);
    let final_answer = || final_call.and_then(|step| content(step).input).map(only_text);
    RunText {
        input,
        answer: stated_answer.or_else(final_answer).or_else(|| answer(replies().next_back())),
        error: top.spans.iter().copied().rfind(ended_in).and_then(|at| spans[at].1.error.clone()),
        span_errors: spans.iter().map(|(_, span_text)| span_text.error.clone()).collect(),
        tool_schemas: replies().find_map(|span_text| span_text.tool_schemas.clone()),
        steps: run.steps.iter().map(content).collect(),
    }
}

/// The text in `{"answer": "…"}`. Other arguments stay as they are.
fn only_text(arguments: String) -> String {
    match serde_json::from_str::<HashMap<String, String>>(&arguments) {
        Ok(fields) if fields.len() == 1 => fields.into_values().collect(),
        _ => arguments,
    }
}

/// A span's name and wording, with the gaps filled from the log records written in it.
fn with_logs(tree: &Tree, at: usize, normaliser: &Normaliser) -> (Option<String>, SpanText) {
    let (name, mut span_text) = read(tree.nodes[at].record, normaliser).unwrap_or_default();
    for (_, logged) in tree.logs_in(at).iter().rev().filter_map(|log| read(log, normaliser)) {
        fill(&mut span_text, logged);
    }
    (name, span_text)
}

fn read(record: &Record, normaliser: &Normaliser) -> Option<(Option<String>, SpanText)> {
    let sent = record.decode_otlp()?;
    let sender = normaliser.sender(&sent.resource, &sent.scope);
    let (name, span_text) = match &sent.body {
        SpanOrLog::Span(span) => (Some(span.name.clone()), sender.span_text(span)),
        SpanOrLog::Log(log) => (None, sender.log_text(log)),
    };
    Some((name, if record.content_dropped { SpanText::default() } else { span_text }))
}

fn fill(span_text: &mut SpanText, from: SpanText) {
    span_text.input = span_text.input.take().or(from.input);
    span_text.output = span_text.output.take().or(from.output);
    span_text.error = span_text.error.take().or(from.error);
    span_text.question = span_text.question.take().or(from.question);
    span_text.answer = span_text.answer.take().or(from.answer);
    span_text.tool_schemas = span_text.tool_schemas.take().or(from.tool_schemas);
    span_text.mentions.extend(from.mentions);
}
