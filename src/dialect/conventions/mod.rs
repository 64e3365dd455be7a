//! One file for each convention. To add one, write its `read` and list it in [`READERS`].

mod adk;
pub mod events;
mod genai;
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

use super::reading::{Reading, View};
use super::{Convention, Role};
use crate::config;

/// The first that knows a span reads it. Vendors come first, because they also send GenAI attributes,
/// and not always truthfully: LangSmith calls its retriever `embeddings`.
const READERS: &[for<'a> fn(&View<'a>) -> Option<Reading<'a>>] = &[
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

pub fn read<'a>(view: &View<'a>, mapping: Option<&config::Attributes>) -> Reading<'a> {
    if view.attributes.is_true("harness.runner") {
        let agent = view.attributes.name(&["gen_ai.agent.name"]);
        return Reading { agent, ..Reading::new(Convention::None, Role::Runner) };
    }
    let mut reading = READERS.iter().find_map(|read| read(view)).unwrap_or_default();
    if let Some(mapping) = mapping {
        mapped::apply(view, mapping, &mut reading);
    }
    genai::complete(view, &mut reading);
    // A convention's total speaks of its own counts, and must not correct the team's.
    if mapping.is_some_and(|mapping| mapped::gives_tokens(view, mapping)) {
        reading.usage.total = None;
    }
    if reading.role == Role::Model && reading.convention != Convention::Mapped && is_embedding(view, &reading)
    {
        reading.role = Role::Other;
    }
    reading
}

/// Some instrumentation calls every request to a provider `chat`. One that generated no token, from a
/// model that only ranks or embeds, is none.
fn is_embedding(view: &View, reading: &Reading) -> bool {
    if reading.usage.output.is_some_and(|tokens| tokens > 0) {
        return false;
    }
    let names = format!("{} {}", reading.model.as_deref().unwrap_or_default(), view.span.name).to_lowercase();
    view.attributes.has("gen_ai.embeddings.dimension.count")
        || ["embed", "rerank", "voyage-", "bge-", "minilm"].iter().any(|word| names.contains(word))
}
