//! An exported run's cost, at the prices of whoever reads it.

use crate::dialect::{Billing, Tokens};
use crate::prices::{Pricing, amount, to_the_billionth};
use crate::run::ModelUse;
use crate::tables::summary::Summary;
use crate::text::Name;

#[derive(Clone)]
pub struct Repricing {
    pub pricing: Pricing,
    pub exported_currency: Option<Name>,
}

impl Repricing {
    pub fn apply(&self, mut run: Summary) -> Summary {
        let mut is_changed = false;
        for used in &mut run.totals.models {
            let cost = self.cost_of(used, run.totals.start_ns);
            is_changed |= std::mem::replace(&mut used.cost, cost) != cost;
        }
        if is_changed {
            let cost = run.totals.models.iter().map(|used| used.cost).sum::<Option<f64>>();
            run.totals.cost = cost.map(to_the_billionth);
            // What a hit wasted was priced step by step, and the steps are not at hand.
            for hit in &mut run.hits {
                hit.waste.cost = None;
            }
        }
        run
    }

    /// The exported cost was worked out call by call, so it stays unless it is in another currency, or the reader has
    /// a price of its own.
    fn cost_of(&self, used: &ModelUse, start_ns: u64) -> Option<f64> {
        let model = used.model.as_deref();
        let has_own_price = model.is_some_and(|model| self.pricing.has_own_price(model));
        let is_same_currency =
            self.exported_currency.is_some() && self.exported_currency.as_ref() == self.pricing.currency();
        if used.never_replied() {
            return Some(0.0);
        }
        if is_same_currency && !has_own_price {
            return used.cost;
        }
        let sums = Tokens {
            input: used.input_tokens,
            output: used.output_tokens,
            cache_read: used.cached_tokens,
            cache_write: used.cache_write_tokens,
            ..Tokens::default()
        };
        let calls = used.calls.saturating_sub(used.unanswered_calls);
        self.pricing.cost_of_calls(model, &Billing::AsAsked, start_ns, sums, calls.into()).map(amount)
    }
}
