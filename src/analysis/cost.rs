//! What an answer's costs rest on.

use serde::Serialize;

use crate::detect::Detectors;
use crate::prices::{SHIPPED_PRICES_DATE, US_DOLLARS};
use crate::text::Name;

/// A name may hold an id, and there may then be one for each run.
pub const MAX_UNPRICED_MODELS: usize = 20;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct CostBasis {
    /// `None` for `[prices]` that name no currency.
    pub currency: Option<Name>,
    /// The date of the shipped prices; `None` where they are not in use.
    pub prices_date: Option<&'static str>,
    /// The cost of a run that called one of these is unknown.
    pub unpriced_models: Vec<Name>,
}

impl CostBasis {
    pub fn new(detectors: &Detectors, unpriced_models: impl IntoIterator<Item = Name>) -> Self {
        Self {
            currency: detectors.currency.clone(),
            prices_date: (detectors.currency.as_deref() == Some(US_DOLLARS)).then_some(SHIPPED_PRICES_DATE),
            unpriced_models: unpriced_models.into_iter().take(MAX_UNPRICED_MODELS).collect(),
        }
    }

    /// The sentence that names the models without a price, if there are any.
    pub fn unpriced_warning(&self) -> Option<String> {
        let models = self.unpriced_models.join(", ");
        let them = if self.unpriced_models.len() == 1 { "it" } else { "them" };
        let warning = format!(
            "There is no price for {models}, so the cost of the runs that called {them} is unknown. Add {them} to [prices].{}",
            self.advice_on_dollars()
        );
        (!models.is_empty()).then_some(warning)
    }

    /// A sentence with a space before it, or nothing where the settings name another currency.
    fn advice_on_dollars(&self) -> &'static str {
        if self.currency.is_some() && self.prices_date.is_none() {
            return "";
        }
        " The shipped prices count beside [prices] only with currency = \"USD\" at the top of the file."
    }
}
