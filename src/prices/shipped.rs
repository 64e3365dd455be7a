//! The providers' list prices, from the `genai-prices` crate.
//!
//! A price may depend on the date, on the time of day and on the length of the prompt. The crate knows all that, and
//! takes far longer for a call than resolving the call does. So the rates of a short prompt are asked for once for each
//! model and half hour, and only a long prompt goes to the crate itself.

use std::cell::RefCell;
use std::sync::Once;
use std::time::{Duration, UNIX_EPOCH};

use foldhash::HashMap;
use genai_prices::{Calculator, PriceRequest, Usage, UsageKey};

use super::amounts::in_billionths;
use super::rates::{BilledTokens, Rates};
use crate::dialect::Tokens;
use crate::text::Name;

/// When the version of the crate in `Cargo.toml` was published.
pub const SHIPPED_PRICES_DATE: &str = "2026-10-30";

/// No model's rates change with the length of a prompt up to this many tokens. A test holds the data to that.
const SHORT_PROMPT_TOKENS: u64 = 32_000;
/// Rates that depend on the time of day change on the hour or the half hour.
const HALF_HOUR_S: u64 = 1_800;
const MAX_REMEMBERED_RATES: usize = 10_000;

pub fn start_loading() {
    static STARTED: Once = Once::new();
    // Without the thread, the first price loads them.
    STARTED.call_once(|| drop(std::thread::Builder::new().spawn(Calculator::bundled)));
}

/// In billionths of a US dollar.
pub fn cost(model: &str, start_ns: u64, tokens: Tokens) -> Option<u64> {
    thread_local!(static RATES: RefCell<HashMap<(Name, u64), Option<Rates>>> = RefCell::default());
    let billed = BilledTokens::of(tokens)?;
    let time_s = start_ns / 1_000_000_000 / HALF_HOUR_S * HALF_HOUR_S;
    let rates = RATES.with_borrow_mut(|rates| {
        if rates.len() >= MAX_REMEMBERED_RATES {
            rates.clear();
        }
        *rates.entry((model.into(), time_s)).or_insert_with(|| short_prompt_rates(model, time_s))
    })?;
    if billed.input() <= SHORT_PROMPT_TOKENS {
        return rates.cost(tokens);
    }
    list_price(model, time_s, billed).map(in_billionths)
}

/// `None` for a model that is not listed, or is not billed by tokens.
fn short_prompt_rates(model: &str, time_s: u64) -> Option<Rates> {
    if has_size_tag(model) {
        return None;
    }
    let (none, some) = (BilledTokens::default(), SHORT_PROMPT_TOKENS);
    let request = list_price(model, time_s, none)?;
    let rate = |tokens| Some((list_price(model, time_s, tokens)? - request) / some as f64);
    let rates = Rates {
        request,
        fresh_input: rate(BilledTokens { fresh_input: some, ..none })?,
        cache_read: rate(BilledTokens { cache_read: some, ..none })?,
        cache_write: rate(BilledTokens { cache_write: some, ..none })?,
        output: rate(BilledTokens { output: some, ..none })?,
    };
    // An entry without prices for tokens may be free, but may as well be billed by the second or the image.
    (rates.fresh_input + rates.output > 0.0).then_some(rates)
}

/// `deepseek-r1:7b` is how Ollama names a model on a team's own machine.
fn has_size_tag(model: &str) -> bool {
    let tag = model.rsplit_once(':').map_or("", |(_, tag)| tag);
    let size = tag.split('-').next().and_then(|size| size.strip_suffix('b'));
    tag == "latest" || size.is_some_and(|size| size.parse::<f64>().is_ok())
}

fn list_price(model: &str, time_s: u64, tokens: BilledTokens) -> Option<f64> {
    let usage = Usage::from([
        (UsageKey::INPUT_TOKENS, tokens.input() as f64),
        (UsageKey::CACHE_READ_TOKENS, tokens.cache_read as f64),
        (UsageKey::CACHE_WRITE_TOKENS, tokens.cache_write as f64),
        (UsageKey::OUTPUT_TOKENS, tokens.output as f64),
    ]);
    let price = |provider: Option<&str>, model: &str| {
        let mut request =
            PriceRequest::new(model, &usage).with_timestamp(UNIX_EPOCH + Duration::from_secs(time_s));
        request.provider_id = provider;
        genai_prices::calculate(&request).ok().map(|price| price.total_price)
    };
    // Frameworks write `openai/gpt-4o` or `openai:gpt-4o`, Google `models/gemini-2.5-pro`, and Bedrock
    // `us.anthropic.claude-…`.
    let model = model.strip_prefix("models/").unwrap_or(model);
    let with_provider =
        model.split_once(['/', ':']).and_then(|(provider, model)| price(Some(provider), model));
    with_provider.or_else(|| price(None, model)).or_else(|| price(Some("aws"), model))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 2026-12-21, 00:40 in UTC.
    const TIME_S: u64 = 1_797_813_600;

    fn dollars(model: &str, time_s: u64, input: u64) -> Option<f64> {
        let tokens = Tokens { input: Some(input), output: Some(0), ..Tokens::default() };
        cost(model, time_s * 1_000_000_000, tokens).map(crate::prices::amount)
    }

    #[test]
    fn remembered_rates_give_the_crates_own_price_for_every_model() {
        let tokens = Tokens {
            input: Some(9_000),
            cache_read: Some(3_000),
            cache_write: Some(2_000),
            output: Some(700),
            ..Tokens::default()
        };
        let mut priced = 0;
        for provider in Calculator::bundled().providers() {
            for model in provider.models() {
                let name = format!("{}/{}", provider.id(), model.id());
                let Some(ours) = cost(&name, TIME_S * 1_000_000_000, tokens) else { continue };
                let theirs = list_price(&name, TIME_S, BilledTokens::of(tokens).unwrap()).map(in_billionths);
                assert!(ours.abs_diff(theirs.unwrap()) <= 1, "{name}: {ours} and {theirs:?}");
                priced += 1;
            }
        }
        assert!(priced > 500, "{priced}");
    }

    #[test]
    fn a_price_goes_by_the_date_and_the_length_of_the_prompt() {
        // o3 fell from $10 a million to $2 in June 2025. Gemini 2.5 Pro doubles past 200,000 tokens.
        assert_eq!(dollars("o3", 1_746_100_000, 1_000), Some(0.01));
        assert_eq!(dollars("o3", TIME_S, 1_000), Some(0.002));
        assert_eq!(dollars("models/gemini-2.5-pro", TIME_S, 100_000), Some(0.125));
        assert_eq!(dollars("gemini-2.5-pro", TIME_S, 300_000), Some(0.75));
    }

    #[test]
    fn a_model_is_found_under_the_names_that_traces_give_it() {
        for name in ["gpt-4o-mini-2024-07-18", "openai/gpt-4o-mini", "openai:gpt-4o-mini"] {
            assert_eq!(dollars(name, TIME_S, 10_000), Some(0.0015), "{name}");
        }
        assert!(dollars("us.anthropic.claude-sonnet-4-20250514-v1:0", TIME_S, 10_000).is_some());
        for name in ["", "scripted", "deepseek-r1:7b", "ollama/qwen3"] {
            assert_eq!(dollars(name, TIME_S, 10_000), None, "{name}");
        }
    }

    #[test]
    fn the_date_is_that_of_the_pinned_version() {
        assert!(
            include_str!("../../Cargo.toml").contains("genai-prices = \"=0.2.1\""),
            "renew SHIPPED_PRICES_DATE"
        );
    }
}
