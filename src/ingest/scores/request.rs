//! The body of a request that posts scores.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::given::{FIELDS, GivenScore};
use super::langfuse;
use crate::text::strip_byte_order_mark;

const MAX_SCORES: usize = 10_000;

/// Whose form a body has.
#[derive(Clone, Copy)]
pub enum ScoreApi {
    /// A score, or a list of them.
    Own,
    /// The same, under Langfuse's names.
    Langfuse,
    /// `{"batch": [event]}`
    LangfuseEvents,
}

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("the body is not JSON: {0}")]
    NotJson(#[from] serde_json::Error),
    #[error("the body must be an object with a list under \"batch\"")]
    NoBatch,
    #[error("a request may have {MAX_SCORES} scores, and this one has {0}; send smaller lists")]
    TooMany(usize),
}

#[derive(Default)]
pub struct ScoreRequest {
    pub scores: Vec<GivenScore>,
    /// In the order of the request.
    pub items: Vec<ItemOutcome>,
}

pub struct ItemOutcome {
    /// The sender's own, if it gave one.
    pub id: Option<String>,
    /// Why it was refused, with its place in the list.
    pub problem: Option<String>,
}

impl ScoreRequest {
    pub fn parse(api: ScoreApi, body: &[u8]) -> Result<Self, RequestError> {
        let mut body: Value = serde_json::from_slice(strip_byte_order_mark(body))?;
        if let ScoreApi::LangfuseEvents = api {
            body = body.get_mut("batch").filter(|it| it.is_array()).ok_or(RequestError::NoBatch)?.take();
        }
        let items = body.as_array().map_or(std::slice::from_ref(&body), Vec::as_slice);
        if items.len() > MAX_SCORES {
            return Err(RequestError::TooMany(items.len()));
        }
        let mut request = Self::default();
        for (index, item) in items.iter().enumerate() {
            let score = match api {
                ScoreApi::Own => own_score(item),
                ScoreApi::Langfuse => langfuse::score(item),
                ScoreApi::LangfuseEvents => langfuse::score_in_event(item),
            };
            let problem = score.as_ref().err().map(|cause| format!("score {}: {cause:#}", index + 1));
            request.scores.extend(score.ok());
            request.items.push(ItemOutcome { id: item["id"].as_str().map(str::to_owned), problem });
        }
        Ok(request)
    }

    pub fn problems(&self) -> Vec<&str> {
        self.items.iter().filter_map(|item| item.problem.as_deref()).collect()
    }
}

/// A misspelt `source` or `id` would change what the score means, so an unknown field is refused.
fn own_score(item: &Value) -> Result<GivenScore> {
    let fields = item.as_object().context("it is not a JSON object")?;
    if let Some(unknown) = fields.keys().find(|key| !FIELDS.contains(&key.as_str())) {
        let unknown: String = unknown.chars().take(40).collect();
        bail!("there is no field {unknown:?}; there are {}", FIELDS.join(", "));
    }
    GivenScore::from_fields(fields)
}
