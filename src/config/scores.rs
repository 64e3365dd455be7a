//! `[scores.NAME]`: what a score means.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::score::Score;
use crate::text::Name;
use crate::value::PlainValue;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct DeclaredScores(pub BTreeMap<Name, DeclaredScore>);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeclaredScore {
    pub better: Option<Better>,
    /// Any of these three makes the score an outcome.
    fails_below: Option<f64>,
    fails_above: Option<f64>,
    #[serde(default)]
    fails_on: Vec<PlainValue>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Better {
    High,
    Low,
}

impl DeclaredScores {
    /// A run passes if all its scores that are outcomes do. `None` if it has no such score.
    pub fn outcome<'a>(&self, scores: impl Iterator<Item = &'a Score>) -> Option<bool> {
        let outcomes = scores.filter_map(|score| self.0.get(&score.name)?.passes(score.value.as_ref()?));
        outcomes.reduce(|all, passed| all && passed)
    }

    /// What a score adds to a mean. A label counts only where `fails_on` sorts it: as 1 if it passes and 0 if it
    /// fails, or the other way round where low is better.
    pub fn number_of(&self, score: &Score) -> Option<f64> {
        let value = score.value.as_ref()?;
        if let Some(number) = value.as_number() {
            return Some(number);
        }
        let declared = self.0.get(&score.name)?;
        let is_high = declared.passes(value)? != (declared.better == Some(Better::Low));
        Some(f64::from(is_high))
    }
}

impl DeclaredScore {
    /// `None` when the settings do not say, as for a label where they give only a limit.
    fn passes(&self, value: &PlainValue) -> Option<bool> {
        let is_same = |listed: &PlainValue| match listed.as_number().zip(value.as_number()) {
            Some((listed, own)) => listed == own,
            None => listed.to_string().to_lowercase() == value.to_string().to_lowercase(),
        };
        let number = value.as_number();
        let failures = [
            self.fails_below.zip(number).map(|(limit, number)| number < limit),
            self.fails_above.zip(number).map(|(limit, number)| number > limit),
            (!self.fails_on.is_empty()).then(|| self.fails_on.iter().any(is_same)),
        ];
        failures.into_iter().flatten().reduce(|any, fails| any || fails).map(|fails| !fails)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_the_settings_sort_is_an_outcome_or_a_number() {
        let settings = "thumbs.fails_below = 1\ntone = { fails_on = ['Rude', 0] }\nlength.better = 'low'";
        let declared: DeclaredScores = toml::from_str(settings).unwrap();
        for (name, value, outcome, number) in [
            ("thumbs", json!(false), Some(false), Some(0.0)),
            ("thumbs", json!(1), Some(true), Some(1.0)),
            ("thumbs", json!("up"), None, None),
            ("tone", json!("rude"), Some(false), Some(0.0)),
            ("tone", json!("kind"), Some(true), Some(1.0)),
            ("tone", json!(0.0), Some(false), Some(0.0)),
            ("length", json!(80), None, Some(80.0)),
        ] {
            let score: Score = serde_json::from_value(json!({"name": name, "value": value})).unwrap();
            assert_eq!(
                (declared.outcome([&score].into_iter()), declared.number_of(&score)),
                (outcome, number),
                "{score:?}"
            );
        }
    }
}
