//! A price for each kind of token.

use super::amounts::in_billionths;
use crate::config::Price;
use crate::dialect::Tokens;

/// Each for one token, but `request`, which is for the call.
#[derive(Clone, Copy)]
pub struct Rates {
    pub request: f64,
    pub fresh_input: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub output: f64,
}

/// Tokens by the rate that they are billed at. None is in two of these.
#[derive(Clone, Copy, Default)]
pub struct BilledTokens {
    pub fresh_input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl BilledTokens {
    pub fn of(tokens: Tokens) -> Option<Self> {
        let input = tokens.input?;
        let cache_read = tokens.cache_read.unwrap_or(0).min(input);
        let cache_write = tokens.cache_write.unwrap_or(0).min(input - cache_read);
        Some(Self {
            fresh_input: input - cache_read - cache_write,
            cache_read,
            cache_write,
            output: tokens.output?,
        })
    }

    pub fn input(self) -> u64 {
        self.fresh_input + self.cache_read + self.cache_write
    }
}

impl From<&Price> for Rates {
    fn from(price: &Price) -> Self {
        const MILLION: f64 = 1e6;
        Self {
            request: 0.0,
            fresh_input: price.input.0 / MILLION,
            cache_read: price.cached_input.unwrap_or(price.input).0 / MILLION,
            cache_write: price.cache_write.unwrap_or(price.input).0 / MILLION,
            output: price.output.0 / MILLION,
        }
    }
}

impl Rates {
    /// In billionths.
    pub fn cost(&self, tokens: Tokens) -> Option<u64> {
        let billed = BilledTokens::of(tokens)?;
        let cost = self.request
            + billed.fresh_input as f64 * self.fresh_input
            + billed.cache_read as f64 * self.cache_read
            + billed.cache_write as f64 * self.cache_write
            + billed.output as f64 * self.output;
        Some(in_billionths(cost))
    }
}
