//! One file for each convention. To add one, write its `read` and list it in [`READERS`].

mod adk;
pub mod events;
mod fallback;
pub mod genai;
mod haystack;
mod langchain;
mod langfuse;
mod langsmith;
mod mapped;
mod mastra;
mod memory;
mod openinference;
mod openllmetry;
mod spring;
mod vercel;

use crate::config;
use crate::dialect::fields::{SpanFields, SpanView};
use crate::dialect::labels::Role;
use crate::dialect::origin::Convention;

/// The first that knows a span reads it. Vendors come first, because they also send GenAI attributes,
/// and not always truthfully: LangSmith calls its retriever `embeddings`.
const READERS: &[for<'a> fn(&SpanView<'a>) -> Option<SpanFields<'a>>] = &[
    memory::read,
    langsmith::read,
    openinference::read,
    langfuse::read,
    vercel::read,
    haystack::read,
    adk::read,
    mastra::read,
    spring::read,
    openllmetry::read,
    genai::read,
];

pub fn read<'a>(view: &SpanView<'a>, mapping: Option<&config::Attributes>) -> SpanFields<'a> {
    if view.attributes.is_true("harness.runner") {
        let agent = view.attributes.name(&["gen_ai.agent.name"]);
        let conversation_id = view.attributes.name(&["gen_ai.conversation.id"]);
        return SpanFields { agent, conversation_id, ..SpanFields::new(Convention::None, Role::Runner) };
    }
    let mut fields = READERS.iter().find_map(|read| read(view)).unwrap_or_default();
    if let Some(mapping) = mapping {
        mapped::apply(view, mapping, &mut fields);
    }
    fallback::complete(view, &mut fields);
    // A convention's total is the sum of its own counts, so it must not be used to correct mapped ones.
    if mapping.is_some_and(|mapping| mapped::gives_tokens(view, mapping)) {
        fields.usage.total = None;
    }
    if fields.role == Role::Model && fields.convention != Convention::Mapped && is_embedding(view, &fields) {
        fields.role = Role::Other;
    }
    fields
}

/// Some instrumentation marks every request to a provider as `chat`. A request is taken for an embedding or a
/// ranking if it generated no token, and its model or span is named like one.
fn is_embedding(view: &SpanView, fields: &SpanFields) -> bool {
    if fields.usage.output.is_some_and(|tokens| tokens > 0) {
        return false;
    }
    let names = format!("{} {}", fields.model.as_deref().unwrap_or_default(), view.span.name).to_lowercase();
    view.attributes.has("gen_ai.embeddings.dimension.count")
        || ["embed", "rerank", "voyage-", "bge-", "minilm"].iter().any(|word| names.contains(word))
}
