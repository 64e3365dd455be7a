//! What a convention finds in one span or log record, before anything is judged or hashed.

use std::borrow::Cow;

use super::attributes::AttributeLookup;
use super::control::Control;
use super::finish::FinishReason;
use super::labels::{Mapped, Nesting, Role};
use super::origin::{Convention, Framework};
use super::payload::Payload;
use super::session::SessionLabels;
use super::usage::ReportedUsage;
use crate::classify::ResultShape;
use crate::json::Json;
use crate::otlp::Span;
use crate::text::Name;

/// A span, as conventions see it.
pub struct SpanView<'a> {
    pub span: &'a Span,
    pub attributes: AttributeLookup<'a>,
    pub framework: Framework,
    /// The name of the instrumentation scope.
    pub scope: &'a str,
}

impl<'a> SpanView<'a> {
    /// The attributes of the last event of this name.
    pub fn event(&self, name: &str) -> Option<AttributeLookup<'a>> {
        self.span
            .events
            .iter()
            .rfind(|event| event.name == name)
            .map(|event| AttributeLookup::new(&event.attributes))
    }

    pub fn span_name(&self) -> Option<Name> {
        (!self.span.name.is_empty()).then(|| self.span.name.as_str().into())
    }
}

/// Content stays undecoded unless the convention had to look inside it.
#[derive(Default)]
pub struct SpanFields<'a> {
    pub convention: Convention,
    pub role: Role,
    pub agent: Option<Name>,
    pub conversation_id: Option<Name>,
    pub mapped: Mapped,
    /// Only a coding agent's records have it.
    pub session: Option<SessionLabels>,
    /// A tool's arguments, or the messages that a model or an agent was given.
    pub input: Option<Json<'a>>,
    /// A tool's result, or the reply.
    pub output: Option<Json<'a>>,

    // For model calls.
    pub model: Option<Name>,
    pub response_id: Option<Name>,
    pub usage: ReportedUsage,
    pub finish: Option<FinishReason>,
    pub instructions: Option<Json<'a>>,
    pub tool_schemas: Option<Json<'a>>,
    /// The span goes on after the reply, while the tools run.
    pub outlasts_reply: bool,

    // For tool calls and retrievals.
    pub tool: Option<Name>,
    pub call_id: Option<Name>,
    /// The result is a list of content blocks.
    pub in_blocks: bool,
    /// Whether a retrieval found anything, where that shows without its content.
    pub found: Option<bool>,
    /// What the result is, where its words are not to be judged.
    pub shape: Option<ResultShape>,
    /// Another record of the call may have more of its arguments, or a better message.
    pub is_partial: bool,
    pub hides_exit_code: bool,
    /// The user did not let it run.
    pub is_rejected: bool,
    pub control: Option<Control>,
    pub nesting: Option<Nesting>,
    pub carries_usage_over: bool,

    /// The convention's own mark of failure, with its message if it has one.
    pub error: Option<Cow<'a, str>>,
}

impl SpanFields<'_> {
    pub fn new(convention: Convention, role: Role) -> Self {
        Self { convention, role, ..Self::default() }
    }

    /// A tool call's input, without its framework's envelope.
    pub fn arguments(&self) -> Option<Payload<'_>> {
        Payload::of_arguments(self.input.as_ref()?.reborrow())
    }

    /// A tool call's output, without its framework's envelope.
    pub fn result(&self) -> Option<Payload<'_>> {
        Payload::of_result(self.output.as_ref()?.reborrow(), self.in_blocks)
    }
}

/// Sets a field, unless it is set already.
pub fn fill<T>(gap: &mut Option<T>, with: impl FnOnce() -> Option<T>) {
    if gap.is_none() {
        *gap = with();
    }
}
