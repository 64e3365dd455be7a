//! Which convention a span speaks, and which library wrote it.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Origin(pub Convention, pub Framework);

impl Origin {
    pub fn framework(self) -> Framework {
        self.1
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Convention {
    #[default]
    None,
    GenAi,
    GenAiLegacy,
    OpenInference,
    OpenLlmetry,
    Langfuse,
    LangSmith,
    Vercel,
    Adk,
    Haystack,
    Mastra,
    SpringAi,
    /// A coding agent's own spans and events.
    CodingAgent,
    /// The team's own attributes, mapped in the settings.
    Mapped,
}

impl Convention {
    pub fn name(self) -> Option<&'static str> {
        Some(match self {
            Self::None => return None,
            Self::GenAi => "GenAI",
            Self::GenAiLegacy => "GenAI (legacy)",
            Self::OpenInference => "OpenInference",
            Self::OpenLlmetry => "OpenLLMetry",
            Self::Langfuse => "Langfuse",
            Self::LangSmith => "LangSmith",
            Self::Vercel => "Vercel AI",
            Self::Adk => "Google ADK",
            Self::Haystack => "Haystack",
            Self::Mastra => "Mastra",
            Self::SpringAi => "Spring AI",
            Self::CodingAgent => "its own telemetry",
            Self::Mapped => "mapped attributes",
        })
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Framework {
    #[default]
    Unknown,
    Adk,
    Agno,
    ClaudeCode,
    Codex,
    CrewAi,
    GeminiCli,
    Haystack,
    LangChain,
    LlamaIndex,
    Mastra,
    Microsoft,
    OpenAiAgents,
    PydanticAi,
    Smolagents,
    Spring,
    Strands,
    Vercel,
    /// The instrumentation of a provider's client library, which sees model calls only.
    Client,
}

/// A part of the instrumentation scope's name; the first that fits counts.
const SCOPES: &[(&str, Framework)] = &[
    ("gcp.vertex.agent", Framework::Adk),
    ("google_adk", Framework::Adk),
    ("instrumentation.agno", Framework::Agno),
    ("crewai", Framework::CrewAi),
    ("haystack", Framework::Haystack),
    ("langchain", Framework::LangChain),
    ("langsmith", Framework::LangChain),
    ("llama_index", Framework::LlamaIndex),
    ("llamaindex", Framework::LlamaIndex),
    ("@mastra/", Framework::Mastra),
    ("org.springframework", Framework::Spring),
    ("agent_framework", Framework::Microsoft),
    ("Microsoft.Agents", Framework::Microsoft),
    ("openai_agents", Framework::OpenAiAgents),
    ("openai-agents", Framework::OpenAiAgents),
    ("pydantic-ai", Framework::PydanticAi),
    ("smolagents", Framework::Smolagents),
    ("strands", Framework::Strands),
];
const PROVIDERS: &[&str] =
    &["openai", "anthropic", "bedrock", "google_genai", "vertexai", "mistral", "groq", "ollama", "litellm"];

impl Framework {
    pub(super) fn of_scope(scope: &str) -> Self {
        match SCOPES.iter().find(|(part, _)| scope.contains(part)) {
            Some((_, framework)) => *framework,
            None if matches!(scope, "ai" | "gen_ai") => Self::Vercel,
            None if PROVIDERS.iter().any(|provider| scope.contains(provider)) => Self::Client,
            None => Self::Unknown,
        }
    }

    pub fn name(self) -> Option<&'static str> {
        Some(match self {
            Self::Unknown => return None,
            Self::Adk => "Google ADK",
            Self::Agno => "Agno",
            Self::ClaudeCode => "Claude Code",
            Self::Codex => "Codex",
            Self::CrewAi => "CrewAI",
            Self::GeminiCli => "Gemini CLI",
            Self::Haystack => "Haystack",
            Self::LangChain => "LangChain",
            Self::LlamaIndex => "LlamaIndex",
            Self::Mastra => "Mastra",
            Self::Microsoft => "Microsoft Agent Framework",
            Self::OpenAiAgents => "OpenAI Agents SDK",
            Self::PydanticAi => "Pydantic AI",
            Self::Smolagents => "smolagents",
            Self::Spring => "Spring",
            Self::Strands => "Strands Agents",
            Self::Vercel => "Vercel AI SDK",
            Self::Client => "a model client",
        })
    }
}
