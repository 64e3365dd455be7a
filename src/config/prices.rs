//! `[prices]`: what each model's tokens cost.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// By model name. A name that ends in `*` stands for every model that starts with the rest.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Prices(BTreeMap<String, Price>);

/// For a million tokens, in any one currency.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a model's prices, such as { input = 2.50, output = 10.00 }; `currency` goes at the top of the file"
)]
pub struct Price {
    pub input: Amount,
    /// For reading the cache, and for writing to it. Each is the price of `input` when it is not given.
    pub cached_input: Option<Amount>,
    pub cache_write: Option<Amount>,
    pub output: Amount,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Amount(pub f64);

impl Prices {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The exact name wins, and then the longest pattern.
    pub fn of(&self, model: &str) -> Option<&Price> {
        if let Some(price) = self.0.get(model) {
            return Some(price);
        }
        let fits = |name: &str| name.strip_suffix('*').is_some_and(|start| model.starts_with(start));
        let patterns = self.0.iter().filter(|(name, _)| fits(name));
        patterns.max_by_key(|(name, _)| name.len()).map(|(_, price)| price)
    }
}

impl TryFrom<f64> for Amount {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        if !(0.0..=1e12).contains(&amount) {
            return Err("a price is a number from 0 to 1e12, for a million tokens");
        }
        Ok(Self(amount))
    }
}
