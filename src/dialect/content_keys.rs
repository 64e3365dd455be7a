//! Which attributes a search can pass over unread.
//!
//! Every model call repeats its instructions and the conversation so far. A word in those would have each such span
//! decoded for nothing. A key that is missing here costs only that time.

use super::normaliser::Normaliser;

/// Which part of what a span says is wanted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SpanSide {
    /// What it was given and what it gave, without instructions and tool schemas.
    Both,
    /// Only what a model or an agent replied.
    Reply,
}

/// What of an attribute may be among the wanted text.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum AttributeText {
    Nothing,
    Value,
    /// It is one field of a flattened result, which is shown with the fields' names.
    KeyAndValue,
}

// A key that ends in a dot stands for all the keys under it.
const INSTRUCTIONS_AND_SCHEMAS: &[&str] = &[
    "gen_ai.system_instructions",
    "gen_ai.tool.definitions",
    "gen_ai.tool.description",
    "llm.tools.",
    "llm.invocation_parameters",
    "llm.request.functions.",
    "tool.description",
    "ai.prompt.tools",
];
const PROMPTS: &[&str] = &[
    "gen_ai.input.messages",
    "gen_ai.prompt",
    "gen_ai.prompt.",
    "input.value",
    "llm.input_messages.",
    "llm.prompts.",
    "langfuse.observation.input",
    "traceloop.entity.input",
    "ai.prompt",
    "ai.prompt.messages",
    "gcp.vertex.agent.llm_request",
];
const FLATTENED_RESULTS: &[&str] = &["retrieval.documents."];

impl Normaliser {
    pub fn text_in(&self, key: &[u8], side: SpanSide) -> AttributeText {
        let is_apart =
            is_among(key, INSTRUCTIONS_AND_SCHEMAS) || (side == SpanSide::Reply && is_among(key, PROMPTS));
        if is_apart && !self.maps_text_from(key, side) {
            AttributeText::Nothing
        } else if is_among(key, FLATTENED_RESULTS) {
            AttributeText::KeyAndValue
        } else {
            AttributeText::Value
        }
    }

    fn maps_text_from(&self, key: &[u8], side: SpanSide) -> bool {
        let Some(mapping) = self.mapping() else { return false };
        let keys: &[&Option<String>] = match side {
            SpanSide::Both => {
                &[&mapping.input, &mapping.output, &mapping.arguments, &mapping.result, &mapping.error]
            }
            SpanSide::Reply => &[&mapping.output],
        };
        keys.iter().copied().flatten().any(|mapped| mapped.as_bytes() == key)
    }
}

fn is_among(key: &[u8], known: &[&str]) -> bool {
    let fits = |known: &[u8]| if known.ends_with(b".") { key.starts_with(known) } else { key == known };
    known.iter().any(|known| fits(known.as_bytes()))
}
