//! The answers of `explain`.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::detect::Class;

#[derive(Debug, Serialize)]
pub struct ExplanationList {
    pub kinds: Vec<Explanation>,
}

#[derive(Debug, Serialize)]
pub struct Explanation {
    pub kind: String,
    pub class: Class,
    pub finds: String,
    pub matters: String,
    pub wrong_when: String,
    pub needs: String,
    pub advice: String,
    /// The values in force, by their keys under `[detectors.KIND]`.
    pub thresholds: Map<String, Value>,
}
