//! Whose list price a model call has, where the name that was asked for does not tell.

use serde::{Deserialize, Serialize};

use super::attributes::AttributeLookup;
use crate::text::Name;

/// Programs that serve a model on a team's own machines, as a provider's name starts.
const SELF_HOSTING: [&str; 8] =
    ["ollama", "vllm", "hosted_vllm", "llama.cpp", "llama_cpp", "llamacpp", "lmstudio", "lm_studio"];

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Billing {
    #[default]
    AsAsked,
    /// The model that answered. A gateway or an Azure deployment is asked by an alias, and may fall back to another.
    AnsweredBy(Name),
    /// No provider bills it, although one may sell a model of that name.
    SelfHosted,
}

impl Billing {
    pub(super) fn read(span: &AttributeLookup, asked: Option<&Name>) -> Self {
        let provider =
            span.name(&["gen_ai.provider.name", "gen_ai.system", "llm.provider", "ai.model.provider"]);
        let starts_with = |name: &Name, start: &str| {
            name.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start))
        };
        // Frameworks also write `ollama/qwen3`.
        if provider
            .iter()
            .chain(asked)
            .any(|name| SELF_HOSTING.iter().any(|program| starts_with(name, program)))
        {
            return Self::SelfHosted;
        }
        match span.name(&["gen_ai.response.model", "ai.response.model"]) {
            Some(answered) if Some(&answered) != asked => Self::AnsweredBy(answered),
            _ => Self::AsAsked,
        }
    }
}
