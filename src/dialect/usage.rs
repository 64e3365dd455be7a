//! A model call's token counts, from what a span reports to what was used.
//!
//! Providers disagree on what their two main counts hold, and instrumentation often passes them on unchanged:
//!
//! ```text
//!              input holds the cache   output holds reasoning
//! OpenAI       yes                     yes
//! Anthropic    no                      yes
//! Bedrock      no                      yes
//! Gemini       yes                     no
//! ```
//!
//! [`ReportedUsage`] is what was reported. [`ReportedUsage::settle`] makes it [`Tokens`], where both answers are yes.

use super::cost;
use crate::json::Json;

/// Token counts that mean the same for every provider. The fresh input is `input` less both cache counts.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Tokens {
    /// Includes `cache_read` and `cache_write`.
    pub input: Option<u64>,
    /// Includes `reasoning`.
    pub output: Option<u64>,
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
    pub reasoning: Option<u64>,
    /// What the span says that they cost, in billionths of a US dollar.
    pub nano_usd: Option<u64>,
}

/// Token counts as a span reports them.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct ReportedUsage {
    pub input: Option<u64>,
    pub output: Option<u64>,
    pub total: Option<u64>,
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
    pub reasoning: Option<u64>,
    pub nano_usd: Option<u64>,
    /// The sender is known to leave the cache out of `input`. Its total would not show that, because it is just
    /// `input + output`.
    pub input_lacks_cache: bool,
    /// The same for reasoning and `output`.
    pub output_lacks_reasoning: bool,
    /// The provider is known to count reasoning in `output`, so a higher total can only be the cache.
    pub output_holds_reasoning: bool,
}

impl ReportedUsage {
    /// From a provider's own usage object, or LangChain's.
    pub fn of_provider(usage: &Json) -> Self {
        let count = |keys| usage.find(keys).and_then(Json::as_count);
        // When Anthropic splits its writes by lifetime, LangChain puts 0 in `cache_creation`.
        let by_lifetime = [count(&["ephemeral_5m_input_tokens"]), count(&["ephemeral_1h_input_tokens"])];
        let written_by_lifetime = by_lifetime.into_iter().flatten().reduce(u64::saturating_add);
        let is_anthropics = usage.get("input_tokens").is_some()
            && usage.any(&["cache_read_input_tokens", "cache_creation_input_tokens"]).is_some();
        Self {
            input: count(INPUT),
            output: count(OUTPUT),
            total: count(&["total_tokens", "total_token_count", "totalTokens", "totalTokenCount"]),
            cache_read: count(CACHE_READ),
            cache_write: count(CACHE_WRITE).max(written_by_lifetime),
            reasoning: count(REASONING),
            // LangSmith's and OpenRouter's.
            nano_usd: usage.any(&["total_cost", "cost"]).and_then(cost::nano_usd),
            input_lacks_cache: is_anthropics,
            output_lacks_reasoning: false,
            output_holds_reasoning: is_anthropics,
        }
    }

    /// Fills the gaps from another account of the same call.
    pub fn or(self, other: Self) -> Self {
        let has_same_input = self.input.is_none() || self.input == other.input;
        let has_same_output = self.output.is_none() || self.output == other.output;
        Self {
            input: self.input.or(other.input),
            output: self.output.or(other.output),
            total: self.total.or(other.total),
            cache_read: self.cache_read.or(other.cache_read),
            cache_write: self.cache_write.or(other.cache_write),
            reasoning: self.reasoning.or(other.reasoning),
            nano_usd: self.nano_usd.or(other.nano_usd),
            input_lacks_cache: self.input_lacks_cache || (other.input_lacks_cache && has_same_input),
            output_lacks_reasoning: self.output_lacks_reasoning
                || (other.output_lacks_reasoning && has_same_output),
            output_holds_reasoning: self.output_holds_reasoning || other.output_holds_reasoning,
        }
    }

    /// Adds to `input` and `output` whatever they leave out.
    ///
    /// ```text
    /// input  output  total  cache  reasoning        input  output
    ///    10       5      -     90          -   ->     100       5   the input is smaller than its cached part
    ///   100       5    125      -         20   ->     100      25   the same for output and reasoning
    ///   100      50    240     90          -   ->     190      50   the total shows that the cache is left out
    /// ```
    pub fn settle(self, model: Option<&str>) -> Tokens {
        let Self { mut input, mut output, cache_read, cache_write, mut reasoning, .. } = self;
        // The parts that `input` and `output` may still leave out. A part that was added becomes 0.
        let mut open_cache = cache_read.unwrap_or(0) + cache_write.unwrap_or(0);
        let mut open_reasoning = reasoning.unwrap_or(0);

        if self.input_lacks_cache || input.is_some_and(|input| input < open_cache) {
            input = input.map(|input| input + open_cache);
            open_cache = 0;
        }
        if self.output_lacks_reasoning || output.is_some_and(|output| output < open_reasoning) {
            output = output.map(|output| output + open_reasoning);
            open_reasoning = 0;
        }

        match (self.total, &mut input, &mut output) {
            (Some(total), Some(input), Some(output)) if total > *input + *output => {
                let uncounted = total - *input - *output;
                let more_output = self.output_among(uncounted, open_cache, open_reasoning, model);
                if more_output > 0 {
                    reasoning.get_or_insert(more_output);
                }
                *output += more_output;
                *input += uncounted - more_output;
            }
            (Some(total), None, Some(output)) => input = total.checked_sub(*output),
            (Some(total), Some(input), None) if total > *input => output = Some(total - *input),
            _ => {}
        }
        Tokens { input, output, cache_read, cache_write, reasoning, nano_usd: self.nano_usd }
    }

    /// How many of the tokens that only the total holds are reasoning. The others are input: the cache, or the
    /// prompts of Gemini's built-in tools.
    fn output_among(&self, uncounted: u64, open_cache: u64, open_reasoning: u64, model: Option<&str>) -> u64 {
        let cache_counts = [Some(open_cache), self.cache_read, self.cache_write];
        let is_cache = open_cache > 0 && cache_counts.contains(&Some(uncounted));
        if uncounted == open_reasoning || (open_reasoning > 0 && uncounted > open_reasoning && !is_cache) {
            return open_reasoning;
        }
        let reasoning_is_counted = self.reasoning.is_some()
            || self.output_holds_reasoning
            || model.is_some_and(counts_thinking_as_output);
        if is_cache || reasoning_is_counted { 0 } else { uncounted }
    }
}

/// For these models and providers, a total above `input + output` can only be the cache.
pub(super) fn counts_thinking_as_output(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["claude", "anthropic", "amazon.", "bedrock"].iter().any(|maker| name.contains(maker))
}

const INPUT: &[&str] =
    &["prompt_tokens", "input_tokens", "prompt_token_count", "inputTokens", "promptTokenCount"];
const OUTPUT: &[&str] =
    &["completion_tokens", "output_tokens", "candidates_token_count", "outputTokens", "candidatesTokenCount"];
const CACHE_READ: &[&str] = &[
    "cached_tokens",
    "cache_read",
    "priority_cache_read",
    "flex_cache_read",
    "cache_read_input_tokens",
    "cacheReadInputTokens",
    "cached_content_token_count",
    "cachedContentTokenCount",
];
const CACHE_WRITE: &[&str] = &[
    "cache_creation_input_tokens",
    "cache_write_input_tokens",
    "cacheWriteInputTokens",
    "cache_write_tokens",
    "cache_creation",
];
const REASONING: &[&str] = &[
    "reasoning_tokens",
    "reasoning",
    "priority_reasoning",
    "flex_reasoning",
    "thinking_tokens",
    "thoughts_token_count",
    "thoughtsTokenCount",
];
