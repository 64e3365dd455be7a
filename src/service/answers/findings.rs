//! The answers of `findings`.

use serde::{Serialize, Serializer};

use crate::analysis::cost::CostBasis;
use crate::analysis::findings::{Finding, Findings};

#[derive(Debug, Serialize)]
pub struct FindingList {
    #[serde(flatten)]
    pub found: Findings,
    /// How many findings the limit cut off, if the question had one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out: Option<usize>,
    /// What the query could not search.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct FindingDetail {
    /// In JSON it is a list of one, so that a script reads it as it reads a [`FindingList`].
    #[serde(rename = "findings", serialize_with = "as_list_of_one")]
    pub finding: Finding,
    /// The other findings that fire on its steps.
    #[serde(skip)]
    pub on_same_steps: Vec<Finding>,
    pub costs: CostBasis,
    /// What the query could not search.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

fn as_list_of_one<S: Serializer>(finding: &Finding, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq([finding])
}
