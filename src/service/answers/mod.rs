//! What the service answers. Serialised, these types are the JSON contract.
//!
//! A field marked `#[serde(skip)]` is no part of it: it serves the terminal or the page. `Comparison`, `Report`,
//! `Pruned` and `Exported` are answers too, and are defined where they are worked out.

pub mod alerts;
pub mod doctor;
pub mod explain;
pub mod findings;
pub mod fix;
pub mod metrics;
pub mod refusal;
pub mod risk;
pub mod run_detail;
pub mod runs;
pub mod search_box;
pub mod stats;
pub mod task;
pub mod versions;
