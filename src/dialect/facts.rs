//! What one span shows, whatever convention it speaks.

use std::sync::Arc;

use bytes::Bytes;

use super::digest::{Digest, DigestKey};
use super::evaluation::{Evaluation, Grade};
use super::event_score::EventScore;
use super::exchange::ToolExchange;
use super::labels::{Labels, ReplyLink, Role, TaskResult};
use super::run_attributes::RunAttributes;
use super::usage::Tokens;
use crate::text::Name;

/// What one span or log record shows. The store keeps these in narrow columns, apart from the content.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Facts {
    pub labels: Arc<Labels>,
    pub tokens: Tokens,
    pub detail: SpanDetail,
    /// A hash of the provider's id for the model's reply that this record is about. It links traces across the
    /// whole store, so it keeps all 64 bits.
    pub response_id: Option<u64>,
    pub run_id: Option<Name>,
    pub task_id: Option<Name>,
    pub conversation_id: Option<Name>,
    pub user_id: Option<Name>,
    /// A span's own [`RunAttributes`], encoded. Only those of a run's top spans and their ancestors are decoded.
    pub attributes: Option<Box<str>>,
    /// Shared by all the spans of a resource.
    pub resource_attributes: Option<Arc<RunAttributes>>,
    pub scores: Vec<EventScore>,
    /// An encoded [`ToolExchange`]; most runs never decode it.
    pub exchange: Bytes,
    /// Encoded [`SpanIds`](super::SpanIds).
    pub ids: Bytes,
}

/// Digests of the content that only one kind of record has.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum SpanDetail {
    #[default]
    None,
    /// A tool call or a retrieval.
    ToolCall { call_id: Option<Digest>, arguments: Option<Digest>, result: Option<Digest> },
    /// A model call, or a log record that was written in one. These are not among the [`Labels`] because they
    /// may differ in every span, as instructions that hold the time of day do.
    ModelCall { instructions: Option<Digest>, tool_schemas: Option<Digest> },
    /// A log record with an evaluation, as store format 1 kept it. Later formats use [`Labels::evaluations`].
    Evaluation { name: Digest },
}

impl Facts {
    /// Release 0.1 sought neither ids nor claims, and what it stored without content cannot be read again.
    pub fn lacks_ids(&self) -> bool {
        self.labels.id_search.is_none() && (self.labels.role.is_step() || self.labels.role == Role::Agent)
    }

    /// How many it has of input, output, user, conversation, tokens and cost. Copies of a record are ranked by it.
    pub fn fullness(&self) -> usize {
        let (arguments, result) = match self.detail {
            SpanDetail::ToolCall { arguments, result, .. } => (arguments.is_some(), result.is_some()),
            _ => (
                self.labels.shows_input || self.labels.shows_request,
                self.labels.outcome.shape.is_some() || self.labels.requests.is_some(),
            ),
        };
        let ids = [&self.user_id, &self.conversation_id].map(Option::is_some);
        let figures = [self.tokens.input, self.tokens.nano_usd].map(|figure| figure.is_some());
        [[arguments, result], ids, figures].as_flattened().iter().filter(|has| **has).count()
    }

    pub fn evaluations(&self) -> impl Iterator<Item = Evaluation> {
        self.labels.evaluations.iter().copied().chain(self.evaluation_of_format_1())
    }

    /// Store format 1 had no list of evaluations, and spread a record's one evaluation over other fields.
    fn evaluation_of_format_1(&self) -> Option<Evaluation> {
        let Some(TaskResult::Evaluated(passed)) = self.labels.task_result else { return None };
        let name = match self.detail {
            SpanDetail::Evaluation { name } => name,
            // An evaluation that came as a span's event was stored without its name.
            _ => Digest(0),
        };
        let judges_reply = self.labels.reply_link == Some(ReplyLink::JudgesReply);
        let response_id = if judges_reply { self.response_id } else { None };
        Some(Evaluation { name, grade: Grade::Labelled(passed), response_id })
    }

    pub fn set_evaluations(&mut self, evaluations: Vec<Evaluation>) {
        let labels = Arc::make_mut(&mut self.labels);
        labels.task_result.take_if(|task_result| matches!(task_result, TaskResult::Evaluated(_)));
        labels.evaluations = evaluations;
    }

    /// Its scores as JSON; `None` when it has none.
    pub fn encoded_scores(&self) -> Option<String> {
        if self.scores.is_empty() { None } else { serde_json::to_string(&self.scores).ok() }
    }

    /// Replaces the words that came from content with keyed digests, for `--content none`.
    pub fn forget_text(&mut self, key: DigestKey) {
        Arc::make_mut(&mut self.labels).outcome.forget_text(|words| key.stand_in(words));
        for score in &mut self.scores {
            score.forget_text(key);
        }
        if !self.exchange.is_empty() {
            let mut exchange = ToolExchange::decode(&self.exchange);
            for answer in &mut exchange.answers {
                answer.outcome.forget_text(|words| key.stand_in(words));
            }
            self.exchange = exchange.encode();
        }
    }
}
