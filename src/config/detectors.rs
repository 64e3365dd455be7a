//! Detector thresholds and a team's own rules.

use serde::{Deserialize, Serialize};

/// `[detectors.KIND]`, for the kinds that have a threshold.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Thresholds {
    pub repeated_empty_retrieval: Turns,
    pub call_loop: Turns,
    pub handoff_loop: Handoffs,
    pub no_tool_use: ToolShare,
    pub context_growth: Growth,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Turns {
    pub min_turns: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Handoffs {
    pub min_handoffs: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolShare {
    pub min_share: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Growth {
    pub factor: f64,
    pub min_extra_tokens: u64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            repeated_empty_retrieval: Turns { min_turns: 2 },
            call_loop: Turns { min_turns: 3 },
            handoff_loop: Handoffs { min_handoffs: 3 },
            no_tool_use: ToolShare { min_share: 0.8 },
            context_growth: Growth::default(),
        }
    }
}

impl Default for Growth {
    fn default() -> Self {
        Self { factor: 3.0, min_extra_tokens: 2000 }
    }
}

/// `[[rule]]`: fires in a run where all its conditions hold.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: String,
    #[serde(default)]
    pub class: RuleClass,
    /// For `explain`.
    pub description: Option<String>,
    pub advice: Option<String>,
    pub agent: Option<String>,
    #[serde(rename = "where")]
    pub query: Option<String>,

    /// A glob of tool names.
    pub tool: Option<String>,
    pub result: Option<CallResult>,
    /// A regular expression, sought in the error's template.
    pub error_matches: Option<String>,
    pub slower_than_ms: Option<f64>,
    /// A glob: only calls that no successful call of such a tool came before.
    pub without_earlier: Option<String>,
    /// How many calls of one tool must match; 1 by default.
    pub min_calls: Option<usize>,

    pub max_llm_calls: Option<u32>,
    pub max_tool_calls: Option<u32>,
    pub max_input_tokens: Option<u64>,
    pub max_duration_ms: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleClass {
    Failure,
    Waste,
    #[default]
    Risk,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallResult {
    Ok,
    Empty,
    /// Any failure, timeouts and refusals included.
    Error,
    Timeout,
    Denied,
}
