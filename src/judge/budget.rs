//! Keeping to a budget while several requests are on their way.
//!
//! A request's cost is known only afterwards. So the most that it can cost is set aside first, and what it did not
//! use is freed when its reply comes:
//!
//! ```text
//! budget 10, each request at most 4    spent  set aside
//! two are sent, and a third waits        0        8
//! one comes back at 1; the third goes    1        8
//! …                                      7        0       another might make it 11, so the command stops
//! ```

use anyhow::{Result, ensure};
use chrono::Utc;
use parking_lot::{Condvar, Mutex};

use crate::config::{Config, Llm};
use crate::dialect::{Billing, Tokens};
use crate::llm::Prompt;
use crate::prices::{BILLIONTHS, Pricing};
use crate::query::nanoseconds_of;

/// In the currency of the prices.
const DEFAULT_BUDGET: f64 = 1.0;
/// For a model without a price.
const DEFAULT_TOKEN_BUDGET: u64 = 1_000_000;
/// What a server may add to a prompt: its chat template, and the reply's schema.
const TEMPLATE_TOKENS: u64 = 200;

#[derive(Debug, Clone, Copy, Default)]
pub struct Limits {
    pub money: Option<f64>,
    pub tokens: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Spend {
    pub tokens: u64,
    /// In billionths. It stays 0 for a model without a price, whose cost is then never shown nor limited.
    pub cost: u64,
}

/// What the model's tokens cost.
pub struct Tariff {
    pub pricing: Pricing,
    model: String,
    max_tokens: u64,
}

pub struct Budget {
    limit: Spend,
    state: Mutex<State>,
    settled: Condvar,
}

#[derive(Default)]
struct State {
    spent: Spend,
    /// One for each request on its way.
    set_aside: Vec<Spend>,
    /// The most that a request took, of those that took more than was set aside. A gateway may add to the prompt.
    surprise: Spend,
    has_settled_any: bool,
}

impl Tariff {
    pub fn new(config: &Config, llm: &Llm) -> Self {
        Self { pricing: Pricing::new(config), model: llm.model.clone(), max_tokens: llm.max_tokens }
    }

    pub fn has_price(&self) -> bool {
        self.cost(tokens(1, 1)).is_some()
    }

    pub fn of(&self, tokens: Tokens) -> Spend {
        let count = tokens.input.unwrap_or(0).saturating_add(tokens.output.unwrap_or(0));
        Spend { tokens: count, cost: self.cost(tokens).unwrap_or(0) }
    }

    /// No token is shorter than a byte.
    pub fn at_most(&self, prompt: &Prompt) -> Spend {
        self.of(tokens(prompt.bytes() as u64 + TEMPLATE_TOKENS, self.max_tokens))
    }

    /// At four bytes for a token, and with a short reason.
    pub fn likely(&self, prompt: &Prompt) -> Spend {
        self.of(tokens(prompt.bytes() as u64 / 4, self.max_tokens.min(80)))
    }

    /// The limits that were asked for, or else the default.
    pub fn limits(&self, asked: Limits) -> Result<Limits> {
        ensure!(
            asked.money.is_none() || self.has_price(),
            "--budget cannot be kept, since the price of {0:?} is unknown. Give --token-budget in its place, or put \
             the prices of a million tokens under [prices], as in {0:?} = {{ input = 2.50, output = 10.00 }}",
            self.model
        );
        Ok(match (asked.money, asked.tokens) {
            (None, None) if self.has_price() => Limits { money: Some(DEFAULT_BUDGET), tokens: None },
            (None, None) => Limits { money: None, tokens: Some(DEFAULT_TOKEN_BUDGET) },
            _ => asked,
        })
    }

    fn cost(&self, tokens: Tokens) -> Option<u64> {
        self.pricing.cost_of_call(Some(&self.model), &Billing::AsAsked, nanoseconds_of(Utc::now()), tokens)
    }
}

fn tokens(input: u64, output: u64) -> Tokens {
    Tokens { input: Some(input), output: Some(output), ..Tokens::default() }
}

impl Spend {
    pub fn plus(self, other: Self) -> Self {
        Self { tokens: self.tokens.saturating_add(other.tokens), cost: self.cost.saturating_add(other.cost) }
    }

    fn at_least(self, other: Self) -> Self {
        Self { tokens: self.tokens.max(other.tokens), cost: self.cost.max(other.cost) }
    }

    fn is_within(self, limit: Self) -> bool {
        self.tokens <= limit.tokens && self.cost <= limit.cost
    }
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        let cost = limits.money.map_or(u64::MAX, |money| (money * BILLIONTHS).round() as u64);
        let limit = Spend { tokens: limits.tokens.unwrap_or(u64::MAX), cost };
        Self { limit, state: Mutex::default(), settled: Condvar::new() }
    }

    /// Waits until there is room for a request, and gives what to [`Self::settle`]. An error gives what did not fit.
    ///
    /// The first request goes alone. It shows whether the server works, which parameters it takes, and how it counts.
    pub fn set_aside(&self, at_most: Spend) -> Result<Spend, Spend> {
        let mut state = self.state.lock();
        loop {
            let needed = at_most.at_least(state.surprise);
            let total = state.set_aside.iter().fold(state.spent.plus(needed), |sum, other| sum.plus(*other));
            let is_alone = state.set_aside.is_empty();
            if total.is_within(self.limit) && (is_alone || state.has_settled_any) {
                state.set_aside.push(needed);
                return Ok(needed);
            }
            if is_alone {
                return Err(needed);
            }
            self.settled.wait(&mut state);
        }
    }

    pub fn settle(&self, set_aside: Spend, spent: Spend) {
        let mut state = self.state.lock();
        if let Some(position) = state.set_aside.iter().position(|other| *other == set_aside) {
            state.set_aside.swap_remove(position);
        }
        if !spent.is_within(set_aside) {
            state.surprise = state.surprise.at_least(spent);
        }
        state.spent = state.spent.plus(spent);
        state.has_settled_any = true;
        self.settled.notify_all();
    }

    pub fn spent(&self) -> Spend {
        self.state.lock().spent
    }
}
