//! What the costs in an answer rest on, in sentences.

use crate::service::CostBasis;

/// Where the prices come from if any cost is shown, and the models that have none.
pub fn notes(costs: &CostBasis, shows_any_cost: bool) -> Vec<String> {
    source(costs).filter(|_| shows_any_cost).into_iter().chain(costs.unpriced_warning()).collect()
}

/// `None` where the amounts say it all: the user's own prices, in a currency that they name.
pub fn source(costs: &CostBasis) -> Option<String> {
    match (costs.prices_date, &costs.currency) {
        (Some(date), _) => Some(format!(
            "Costs are at the list prices shipped on {date}, unless [prices] or the trace gives one."
        )),
        (None, Some(_)) => None,
        (None, None) => {
            Some("Costs are in the currency of [prices]; `currency` in tracemend.toml names it.".into())
        }
    }
}
