//! What each kind of finding means. These questions need the settings, but no store.

use anyhow::{Result, bail};

use super::answers::explain::{Explanation, ExplanationList};
use super::error::QuestionError;
use super::selector::{kind_named, kind_names};
use crate::config::Config;
use crate::detect::{Detectors, KindInfo};

pub fn explain_kinds(config: &Config) -> Result<ExplanationList> {
    let detectors = Detectors::new(config)?;
    Ok(ExplanationList { kinds: detectors.kinds().iter().map(|kind| explanation(kind, config)).collect() })
}

pub fn explain_kind(config: &Config, name: &str) -> Result<Explanation> {
    let detectors = Detectors::new(config)?;
    let Some(kind) = kind_named(name, &detectors) else {
        bail!(QuestionError::NotFound(format!(
            "{name:?} is not a kind of finding; the kinds are {}",
            kind_names(&detectors)
        )));
    };
    Ok(explanation(detectors.about(kind), config))
}

fn explanation(kind: &KindInfo, config: &Config) -> Explanation {
    let all_thresholds = serde_json::to_value(&config.detectors).unwrap_or_default();
    Explanation {
        kind: kind.name.clone(),
        class: kind.class,
        finds: kind.finds.clone(),
        matters: kind.matters.clone(),
        wrong_when: kind.wrong_when.clone(),
        needs: kind.needs.clone(),
        advice: kind.advice.clone(),
        thresholds: all_thresholds[&kind.name].as_object().cloned().unwrap_or_default(),
    }
}
