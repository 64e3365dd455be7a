//! What a model call costs: by `[prices]`, else as its span reports, else by the shipped prices.
//!
//! The last two are US dollars. So they count only with no `[prices]` at all, or where the settings say that theirs are
//! dollars too.

mod amounts;
mod rates;
mod shipped;

use serde::Serialize;

pub use self::amounts::{BILLIONTHS, amount, to_the_billionth};
use self::rates::Rates;
pub use self::shipped::SHIPPED_PRICES_DATE;
use crate::config::{Config, Prices};
use crate::dialect::{Billing, Tokens};
use crate::text::Name;

pub const US_DOLLARS: &str = "USD";

#[derive(Debug, Clone, Serialize)]
pub struct Pricing {
    own: Prices,
    /// `None` for `[prices]` that name no currency.
    currency: Option<Name>,
}

impl Default for Pricing {
    fn default() -> Self {
        Self::new(&Config::default())
    }
}

impl Pricing {
    pub fn new(config: &Config) -> Self {
        let stated = config.currency.as_ref().map(|code| Name::from(code.trim().to_uppercase()));
        let currency = stated.or_else(|| config.prices.is_empty().then(|| US_DOLLARS.into()));
        Self { own: config.prices.clone(), currency }
    }

    /// For work that needs no cost, and so need not wait for the shipped prices to load.
    pub fn none() -> Self {
        Self { own: Prices::default(), currency: None }
    }

    /// The shipped prices take some tens of milliseconds to load. This starts that, beside the caller's other work.
    pub fn prepare(&self) {
        if self.is_in_dollars() {
            shipped::start_loading();
        }
    }

    pub fn currency(&self) -> Option<&Name> {
        self.currency.as_ref()
    }

    pub fn is_in_dollars(&self) -> bool {
        self.currency.as_deref() == Some(US_DOLLARS)
    }

    /// Of one call that started at this time, in billionths. `None` without a price, or without its tokens.
    pub fn cost_of_call(
        &self,
        model: Option<&str>,
        billing: &Billing,
        start_ns: u64,
        tokens: Tokens,
    ) -> Option<u64> {
        let answered_by = match billing {
            Billing::AnsweredBy(model) => Some(model.as_str()),
            Billing::AsAsked | Billing::SelfHosted => None,
        };
        // Users know a model by the name that was asked for, so their own prices go by that first.
        if let Some(price) = model.into_iter().chain(answered_by).find_map(|model| self.own.of(model)) {
            return Rates::from(price).cost(tokens);
        }
        if !self.is_in_dollars() {
            return None;
        }
        if tokens.nano_usd.is_some() || *billing == Billing::SelfHosted {
            return tokens.nano_usd;
        }
        answered_by.into_iter().chain(model).find_map(|model| shipped::cost(model, start_ns, tokens))
    }

    /// The same for the sums of several calls, which are taken to be equally long.
    pub fn cost_of_calls(
        &self,
        model: Option<&str>,
        billing: &Billing,
        start_ns: u64,
        sums: Tokens,
        calls: u64,
    ) -> Option<u64> {
        if sums.nano_usd.is_some() || model.is_some_and(|model| self.has_own_price(model)) {
            return self.cost_of_call(model, billing, start_ns, sums);
        }
        let mut cost: u64 = 0;
        for call in 0..calls {
            // The first calls take what the division leaves over.
            let share = |sum: Option<u64>| sum.map(|sum| sum / calls + u64::from(call < sum % calls));
            let tokens = Tokens {
                input: share(sums.input),
                output: share(sums.output),
                cache_read: share(sums.cache_read),
                cache_write: share(sums.cache_write),
                ..Tokens::default()
            };
            cost = cost.saturating_add(self.cost_of_call(model, billing, start_ns, tokens)?);
        }
        Some(cost)
    }

    pub fn has_own_price(&self, model: &str) -> bool {
        self.own.of(model).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const IN_2026_NS: u64 = 1_797_000_000_000_000_000;

    fn cost(settings: &str, model: &str, nano_usd: Option<u64>) -> Option<f64> {
        let tokens = Tokens {
            input: Some(1_000),
            cache_read: Some(400),
            output: Some(100),
            nano_usd,
            ..Tokens::default()
        };
        Pricing::new(&toml::from_str(settings).unwrap())
            .cost_of_call(Some(model), &Billing::AsAsked, IN_2026_NS, tokens)
            .map(amount)
    }

    #[test]
    fn own_prices_go_before_a_reported_cost_and_that_before_the_shipped_prices() {
        // 600 fresh tokens at $2.50 a million, 400 cached at $1.25, and 100 of output at $10.
        assert_eq!(cost("", "gpt-4o", None), Some(0.003));
        assert_eq!(cost("", "gpt-4o", Some(7_000_000)), Some(0.007));
        assert_eq!(
            cost("prices.gpt-4o = { input = 1, output = 10 }", "gpt-4o", Some(7_000_000)),
            Some(0.002)
        );
        assert_eq!(cost("", "our-own-model", None), None);
    }

    #[test]
    fn dollars_are_not_mixed_with_another_currency() {
        let prices = "prices.other = { input = 1, output = 10 }";
        assert_eq!(cost(prices, "gpt-4o", Some(7_000_000)), None);
        assert_eq!(cost(&format!("currency = 'EUR'\n{prices}"), "gpt-4o", None), None);
        assert_eq!(cost(&format!("currency = 'usd'\n{prices}"), "gpt-4o", None), Some(0.003));
    }
}
