//! What a convention finds in one span or log record, before anything is judged or hashed.

use std::borrow::Cow;

use super::attributes::Attributes;
use super::json::Json;
use super::{Control, Convention, Finish, Framework, Role};
use crate::otlp::Span;
use crate::text::Name;

/// A span, as conventions see it.
pub struct View<'a> {
    pub span: &'a Span,
    pub attributes: Attributes<'a>,
    pub framework: Framework,
}

impl<'a> View<'a> {
    pub fn event(&self, name: &str) -> Option<Attributes<'a>> {
        self.span
            .events
            .iter()
            .rfind(|event| event.name == name)
            .map(|event| Attributes::new(&event.attributes))
    }

    pub fn span_name(&self) -> Option<Name> {
        (!self.span.name.is_empty()).then(|| self.span.name.as_str().into())
    }
}

/// Content stays undecoded unless the convention had to look inside it.
#[derive(Default)]
pub struct Reading<'a> {
    pub convention: Convention,
    pub role: Role,
    pub agent: Option<Name>,
    pub conversation_id: Option<Name>,
    /// A tool's arguments, or the messages that a model or an agent was given.
    pub input: Option<Json<'a>>,
    /// A tool's result, or the reply.
    pub output: Option<Json<'a>>,

    pub model: Option<Name>,
    pub response_id: Option<Name>,
    pub usage: Usage,
    pub finish: Option<Finish>,
    pub instructions: Option<Json<'a>>,
    pub tool_schemas: Option<Json<'a>>,
    /// The span goes on after the reply, while the tools run.
    pub outlasts_reply: bool,

    pub tool: Option<Name>,
    pub call_id: Option<Name>,
    /// The result is a list of content blocks.
    pub in_blocks: bool,
    /// Whether a retrieval found anything, where that shows without its content.
    pub found: Option<bool>,
    pub control: Option<Control>,

    /// The convention's own mark of failure, with its message if it has one.
    pub error: Option<Cow<'a, str>>,
}

impl Reading<'_> {
    pub fn new(convention: Convention, role: Role) -> Self {
        Self { convention, role, ..Self::default() }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Usage {
    /// Includes cached tokens.
    pub input: Option<u64>,
    pub output: Option<u64>,
    pub cached: Option<u64>,
}

impl Usage {
    /// Some instrumentation passes on Anthropic's input count, which leaves out the cache. That shows
    /// when the count is smaller than the part it should include.
    pub fn new(input: Option<u64>, output: Option<u64>, cached: Option<u64>, written: Option<u64>) -> Self {
        let cache = cached.unwrap_or(0) + written.unwrap_or(0);
        Self { input: input.map(|input| if input < cache { input + cache } else { input }), output, cached }
    }

    /// From a provider's own usage object.
    pub fn of_provider(usage: &Json) -> Self {
        let count = |keys| usage.find(keys).and_then(Json::as_count);
        let mut input = count(&["prompt_tokens", "input_tokens", "prompt_token_count", "inputTokens"]);
        let beside_input = ["cache_read_input_tokens", "cache_creation_input_tokens"];
        if usage.get("input_tokens").is_some() {
            input = input.map(|own| {
                own + beside_input.iter().filter_map(|key| usage.get(key)?.as_count()).sum::<u64>()
            });
        }
        Self::new(
            input,
            count(&["completion_tokens", "output_tokens", "candidates_token_count", "outputTokens"]),
            count(&["cached_tokens", "cache_read", "cache_read_input_tokens", "cached_content_token_count"]),
            count(&["cache_creation_input_tokens"]),
        )
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            input: self.input.or(other.input),
            output: self.output.or(other.output),
            cached: self.cached.or(other.cached),
        }
    }
}

impl Finish {
    /// From one reason or a list of them, which may be a JSON string.
    pub(super) fn of(reason: &Json) -> Option<Self> {
        let word = reason.items().first().unwrap_or(reason).as_str()?;
        let word = word.trim_matches(['[', ']', '"', '\'', ' ']).rsplit('.').next()?;
        let is_among = |words: &[&str]| words.iter().any(|known| known.eq_ignore_ascii_case(word));
        if is_among(&["", "unknown", "none", "null"]) {
            None
        } else if is_among(&["length", "max_tokens", "max_output_tokens", "model_length"]) {
            Some(Self::TokenLimit)
        } else if is_among(&[
            "tool_calls",
            "tool_call",
            "tool-calls",
            "tool_use",
            "function_call",
            "toolcalls",
        ]) {
            Some(Self::ToolCalls)
        } else {
            Some(Self::Done)
        }
    }

    /// From wherever a provider's response keeps it.
    pub(super) fn inside(response: &Json) -> Option<Self> {
        let cut_short = response.at(&["incomplete_details", "reason"]);
        cut_short
            .or_else(|| response.find(&["finish_reason", "stop_reason", "finishReason"]))
            .and_then(Self::of)
    }
}
