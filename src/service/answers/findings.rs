//! The answers of `findings`.

use serde::{Serialize, Serializer};

use super::fix::Fix;
use crate::analysis::cost::CostBasis;
use crate::analysis::findings::{Finding, Findings, Problem};

#[derive(Debug, Serialize)]
pub struct FindingList {
    #[serde(flatten)]
    pub found: Findings,
    /// How many findings the limit cut off, if the question had one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problems_left_out: Option<usize>,
    /// See [`FindingsQuestion::examine_up_to_runs`](crate::service::FindingsQuestion).
    #[serde(skip)]
    pub is_examined: bool,
    /// What the query could not search.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct FindingDetail {
    /// In JSON it is a list of one, so that a script reads it as it reads a [`FindingList`].
    #[serde(rename = "findings", serialize_with = "as_list_of_one")]
    pub finding: Finding,
    /// `None` if it has fired only in runs that are dated in the future.
    pub fix: Option<Fix>,
    /// Those of which it is the cause or a symptom, most harmful first.
    pub problems: Vec<Problem>,
    /// The other findings that those name.
    #[serde(skip)]
    pub related: Vec<Finding>,
    pub costs: CostBasis,
    /// What the query could not search.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

fn as_list_of_one<S: Serializer>(finding: &Finding, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq([finding])
}
